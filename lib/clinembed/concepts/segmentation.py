"""Sentences and tokens as character offsets, so that a mention points into the original text."""

import re

from clinembed.readers.concepts.documents import Span

_TOKEN = re.compile(r"\d+(?:\.\d+)+|[^\W_]+|\S")
_ABBREVIATIONS = {"dr", "mr", "mrs", "ms", "vs", "fig", "st", "al", "approx"}


def segment(text: str) -> list[list[Span]]:
    """Return the sentences, each as its tokens' spans. Only white space is left out."""
    sentences: list[list[Span]] = []
    for token in _TOKEN.finditer(text):
        if not sentences or _ends_sentence(text, sentences[-1], token.start()):
            sentences.append([])
        sentences[-1].append(token.span())
    return sentences


def _ends_sentence(text: str, sentence: list[Span], following: int) -> bool:
    start, end = sentence[-1]
    breaks = text.count("\n", end, following)
    if breaks > 1:
        return True
    # Notes are often wrapped in mid-sentence, so lower case goes on even after a line break.
    if text[following].islower() or following == end:
        return False
    before = text[slice(*sentence[-2])].lower() if len(sentence) > 1 else ""
    return breaks > 0 or (text[start:end] in ".!?" and before not in _ABBREVIATIONS)
