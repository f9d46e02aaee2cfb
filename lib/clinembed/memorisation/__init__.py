"""What a model remembers of the names in its training text."""
