"""The documented home of `MentionFinder`."""

from clinembed.text.mentions import MentionFinder, find_mentions

__all__ = ["MentionFinder", "find_mentions"]
