"""Text as sentences of tokens, and mentions as one tag a token and back, by BIO or BIOHD.

Tokens are character offsets, so that a mention points into the original text. Both schemes lose
information. Of mentions that cross or nest, the longest is kept, and BIO leaves out any that has a
gap. To a scheme, a mention is a label and the numbers of its tokens in one sentence.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from clinembed.readers.concepts.documents import Mention, Span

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


Marked = tuple[str, tuple[int, ...]]
OUTSIDE = "O"


def _runs(tokens: Iterable[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for token in sorted(tokens):
        if runs and runs[-1][-1] == token - 1:
            runs[-1].append(token)
        else:
            runs.append([token])
    return runs


def _has_gap(mention: Marked) -> bool:
    return len(_runs(mention[1])) > 1


def _families(mentions: Sequence[Marked]) -> Iterator[list[Marked]]:
    """Group each mention that has a gap with those of its label that share a token with it."""
    left = list(mentions)
    while left:
        family = [left.pop(next((i for i, m in enumerate(left) if _has_gap(m)), 0))]
        for label, tokens in family if _has_gap(family[0]) else ():  # it grows as it is read
            relatives = [m for m in left if m[0] == label and not set(m[1]).isdisjoint(tokens)]
            family += relatives
            left = [m for m in left if m not in relatives]
        yield family


def encode(mentions: Iterable[Marked], length: int, scheme: str) -> list[str]:
    """HB and HI mark a piece that mentions share, DB and DI their other pieces."""
    usable = sorted({m for m in mentions if m[1] and (scheme == "biohd" or not _has_gap(m))})
    families = [(Counter(t for _, tokens in f for t in tokens), f) for f in _families(usable)]
    tags = [OUTSIDE] * length
    for uses, family in sorted(families, key=lambda pair: -len(pair[0])):
        if any(tags[token] != OUTSIDE for token in uses):
            continue
        own = "D" if _has_gap(family[0]) else ""
        pieces = [("H", run) for run in _runs(token for token, n in uses.items() if n > 1)]
        pieces += [
            (own, run) for _, tokens in family for run in _runs(t for t in tokens if uses[t] == 1)
        ]
        for kind, run in pieces:
            for token in run:
                tags[token] = f"{kind}{'B' if token == run[0] else 'I'}-{family[0][0]}"
    return tags


def decode(tags: Sequence[str]) -> list[Marked]:
    """An inside tag that continues nothing starts a piece.

    Each D piece joins the nearest H piece of its label. Where there is none, D pieces join in
    twos. A piece that finds no partner is a mention by itself.
    """
    pieces: dict[tuple[str, str], list[list[int]]] = {}
    for token, tag in enumerate(tags):
        if tag != OUTSIDE:
            prefix, label = tag.split("-", 1)
            runs = pieces.setdefault((prefix[:-1], label), [])
            if prefix[-1] == "I" and runs and runs[-1][-1] == token - 1:
                runs[-1].append(token)
            else:
                runs.append([token])

    found: list[Marked] = []
    for label in dict.fromkeys(label for _, label in pieces):
        plain, heads, others = (pieces.get((kind, label), []) for kind in ("", "H", "D"))
        if heads:
            partners = [min(heads, key=lambda head: _distance(head, piece)) for piece in others]
            joined = [piece + head for piece, head in zip(others, partners, strict=True)]
            joined += [head for head in heads if head not in partners]
        else:
            joined = [
                [t for piece in others[i : i + 2] for t in piece] for i in range(0, len(others), 2)
            ]
        found += [(label, tuple(sorted(tokens))) for tokens in plain + joined]
    return found


def _distance(a: list[int], b: list[int]) -> int:
    return max(a[0] - b[-1], b[0] - a[-1])


def tags_of(sentence: Sequence[Span], mentions: Iterable[Mention], scheme: str) -> list[str]:
    """A mention takes every token that it touches."""
    first, last = sentence[0][0], sentence[-1][1]
    marked = [
        (
            m.label,
            tuple(
                i for i, (a, b) in enumerate(sentence) if any(a < e and s < b for s, e in m.spans)
            ),
        )
        for m in mentions
        if m.spans[0][0] < last and first < m.spans[-1][1]
    ]
    return encode(marked, len(sentence), scheme)


def mentions_of(sentence: Sequence[Span], tags: Sequence[str]) -> list[Mention]:
    mentions = (
        Mention(label, tuple((sentence[run[0]][0], sentence[run[-1]][1]) for run in _runs(tokens)))
        for label, tokens in decode(tags)
    )
    return sorted(mentions, key=lambda mention: mention.spans)
