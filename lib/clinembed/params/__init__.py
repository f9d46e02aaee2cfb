"""The settings of a study: their schema, and how a file extends a profile."""
