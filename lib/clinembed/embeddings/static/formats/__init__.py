"""Readers for the files in which word vectors are released."""
