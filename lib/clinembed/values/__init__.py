"""Numbers as labels: reading them, and the models and scores of such a label."""
