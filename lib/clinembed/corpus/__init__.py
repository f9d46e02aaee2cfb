"""Prepared text: cleaning, tokens, folds and counts."""
