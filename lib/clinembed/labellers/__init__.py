"""Answers that come from outside the study: a file of predictions, or a prompted model."""
