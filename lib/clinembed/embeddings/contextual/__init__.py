"""Embeddings that give a word a vector for each context."""
