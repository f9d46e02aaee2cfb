"""Finding and replacing the identifiers in a report. `engine` is the way in."""
