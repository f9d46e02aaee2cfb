"""Intervals and tests over results."""
