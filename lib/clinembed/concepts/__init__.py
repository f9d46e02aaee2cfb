"""Finding the mentions of concepts in text (Si et al. 2019)."""
