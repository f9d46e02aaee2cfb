"""Scores, derived from stored predictions."""
