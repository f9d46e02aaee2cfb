"""Mentions of a finding, and what their sentence and section say of them."""

from clinembed.text.mentions.finder import Mention, MentionFinder, find_mentions

__all__ = ["Mention", "MentionFinder", "find_mentions"]
