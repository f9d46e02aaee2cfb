"""A chapter's tables, figures and sentences, and the HTML report."""
