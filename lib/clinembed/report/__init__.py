"""The HTML report, built from executed notebooks."""
