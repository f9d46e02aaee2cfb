"""Words and sentences of prepared text."""

import re

_TOKEN = re.compile(r"\d+(?:\.\d+)+|\w+|[^\w\s]")
# A full stop ends a sentence unless a digit follows it at once, as in "1.5 cm".
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n")


def tokenize(text: str, lower: bool = True) -> list[str]:
    """Split text into words, decimal numbers and single punctuation marks.

    Punctuation and stop words stay: "no" and the full stop that ends its scope carry meaning.
    """
    return _TOKEN.findall(text.lower() if lower else text)


def split_sentences(text: str) -> list[str]:
    """Split after closing punctuation and at blank lines, and put each sentence on one line."""
    return [" ".join(part.split()) for part in _SENTENCE_END.split(text) if part.strip()]


def fingerprint(text: str) -> str:
    """Return what is left of a text when case, spacing and punctuation are set aside."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
