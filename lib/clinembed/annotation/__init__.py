"""Getting labels: which report to ask about next, and how many answers a label needs."""
