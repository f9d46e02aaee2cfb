"""Tests of the embeddings themselves: term pairs, cloze prompts and the survey."""
