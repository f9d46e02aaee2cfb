"""Embeddings that give a word the same vector everywhere."""
