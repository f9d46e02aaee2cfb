"""Readers for corpora of annotated concepts. `reading.read_concepts` is the way in."""
