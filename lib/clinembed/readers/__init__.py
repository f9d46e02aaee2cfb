"""Readers of users' files and databases."""
