"""Mapping spans of prepared text back to the raw text that it came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from clinembed.text.cleaning import blank_markup, strip_html, to_ascii

Span = tuple[int, int]

_TOKEN = re.compile(r"[^\W_]+|\S")
_RAW_TOKEN = re.compile(r"&#?\w+;|[^\W_]+|\S")
_WINDOW = 100  # tokens that difflib is given at once
_ANCHOR = 3  # tokens that must agree in a row before two texts count as in step again


def _keys(text: str) -> list[str]:
    return _TOKEN.findall(text.replace("_", "-"))


def _next_anchor(ours: Sequence[str], raw: Sequence[str], i: int, j: int) -> tuple[int, int]:
    """Return the nearest places at which the two agree again, or else their ends."""
    seen_ours: dict[tuple[str, ...], int] = {}
    seen_raw: dict[tuple[str, ...], int] = {}
    for step in range(max(len(ours) - i, len(raw) - j)):
        a, b = (
            tuple(ours[i + step : i + step + _ANCHOR]),
            tuple(raw[j + step : j + step + _ANCHOR]),
        )
        seen_ours.setdefault(a, i + step)
        seen_raw.setdefault(b, j + step)
        if b and b in seen_ours:
            return seen_ours[b], j + step
        if a and a in seen_raw:
            return i + step, seen_raw[a]
    return len(ours), len(raw)


def _differing(
    ours: Sequence[str], raw: Sequence[str], left: range, raw_left: range
) -> Iterator[Span]:
    """Pair a stretch a window at a time, each from the last tokens that agreed."""
    while left:
        window, raw_window = left[:_WINDOW], raw_left[:_WINDOW]
        matcher = SequenceMatcher(None, [ours[at] for at in window], [raw[at] for at in raw_window])
        steps = matcher.get_opcodes()
        if (window, raw_window) != (left, raw_left):
            if len(steps) > 1 and steps[-1][0] != "equal":
                steps.pop()
            elif steps[-1][0] != "equal" and len(raw_left) > len(left) + _WINDOW:
                steps = [("delete", 0, 0, 0, _WINDOW)]
        for tag, first, end, raw_first, raw_end in steps:
            start, stop = raw_left.start + raw_first, raw_left.start + raw_end
            for n in range(end - first):
                yield (start + n, start + n + 1) if tag == "equal" else (start, stop)
        left, raw_left = left[steps[-1][2] :], raw_left[steps[-1][4] :]


def _sources(ours: Sequence[str], raw: Sequence[str]) -> Iterator[Span]:
    """Yield, for each of our tokens, the range of raw tokens that it stands for.

    difflib sees only the stretches that differ: on a whole report it is quadratic, and it may pair
    a repeated sentence with the wrong copy.
    """
    i = j = 0
    while i < len(ours):
        if j < len(raw) and ours[i] == raw[j]:
            yield j, j + 1
            i, j = i + 1, j + 1
            continue
        next_i, next_j = _next_anchor(ours, raw, i, j)
        yield from _differing(ours, raw, range(i, next_i), range(j, next_j))
        i, j = next_i, next_j


class Alignment:
    """One report's raw and prepared text, aligned once for any number of spans."""

    def __init__(self, raw: str, prepared: str) -> None:
        keys: list[str] = []
        spans: list[Span] = []
        for token in _RAW_TOKEN.finditer(blank_markup(raw)):
            plain = token[0].isascii() and token[0].isalnum()
            for key in [token[0]] if plain else _keys(to_ascii(strip_html(token[0]))):
                keys.append(key)
                spans.append(token.span())
        spans.append((len(raw), len(raw)))
        tokens = list(_TOKEN.finditer(prepared))
        self._starts, self._ends = [t.start() for t in tokens], [t.end() for t in tokens]
        self._raw = [
            (spans[first][0], spans[end - 1][1] if end > first else spans[first][0])
            for first, end in _sources(_keys(prepared), keys)
        ]
        self._raw.append(spans[-1])

    def raw_span(self, start: int, end: int) -> Span:
        """Return where `prepared[start:end]` came from, in whole words.

        A token such as PERSON maps to all that it replaced.
        """
        first, last = bisect_right(self._ends, start), bisect_left(self._starts, end) - 1
        begins = self._raw[first][0]
        return begins, (max(begins, self._raw[last][1]) if last >= first else begins)


def raw_span(raw: str, prepared: str, start: int, end: int) -> Span:
    """Return the span of `raw` that became `prepared[start:end]`."""
    return Alignment(raw, prepared).raw_span(start, end)
