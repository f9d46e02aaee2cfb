"""What embeddings are tested on. Each task yields predictions, never scores."""
