"""A study as a whole: it gathers the features, and runs its notebooks."""
