"""A study as a whole: its plan of jobs, and running its notebooks."""
