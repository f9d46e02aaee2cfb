"""Classifying reports: the models, their comparison, and the answer for each label."""
