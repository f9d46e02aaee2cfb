"""Units of work, the store that keeps their results, and the scheduler that runs them."""
