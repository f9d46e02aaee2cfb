"""Scores, intervals and tests, as plain functions of arrays and frames."""
