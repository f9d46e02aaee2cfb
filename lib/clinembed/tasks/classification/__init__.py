"""Labelling whole reports."""
