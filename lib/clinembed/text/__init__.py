"""A report's words, sections, sentences and mentions."""
