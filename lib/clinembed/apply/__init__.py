"""Exporting a model, applying it to new reports, and validating it."""
