"""Sentences and captions that are computed from results, so that they hold on any data."""
