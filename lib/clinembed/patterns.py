"""Patterns that users write, matched in bounded time and memory."""

import re
import time
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import regex

from clinembed.errors import InputError

MAX_GROWTH = 100_000  # the characters that writing out every `{n}` may add to a pattern
SECONDS = 2.0  # of processor time, for one pattern on one text
SLOWEST = 10_000  # characters a second, below which a pattern uses those seconds up over many texts


def with_wildcards(text: str, character: str) -> str:
    """Return a regular expression in which `*` stands for any number of a `character`.

    A piece between two stars takes its first place and keeps it. That loses no match, and
    trying the other places would multiply the time with every star.
    """
    first, *rest = map(re.escape, re.split(r"\*+", text))
    middle = "".join(f"(?>{character}*?{piece})" for piece in rest[:-1])
    return f"{first}{middle}{character}*{rest[-1]}" if rest else first


class UserPattern:
    """A regular expression in Python's syntax. Messages call it by its `name`."""

    def __init__(self, pattern: str, name: str) -> None:
        self.name, self._seconds = name, SECONDS
        try:
            re.compile(pattern)
            if _size(_parser.parse(pattern)) > len(pattern) + MAX_GROWTH:
                raise OverflowError
            self._compiled = regex.compile(pattern)  # unlike `re`, it can be given a timeout
        except (re.error, regex.error, ValueError) as error:
            raise InputError(f"'{name}' is no regular expression: {error}") from None
        except OverflowError:
            raise InputError(
                f"'{name}' repeats more than {MAX_GROWTH:,} characters; lower the numbers in "
                "its braces, or write + instead"
            ) from None
        except RecursionError:
            raise InputError(f"'{name}' has too many brackets inside one another") from None

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return the start and end of each match that is not empty."""
        # A long list of names needs time in proportion, and is no runaway.
        seconds = self._seconds + len(text) * len(self._compiled.pattern) / 1e8
        start, self._seconds = time.process_time(), SECONDS
        try:
            spans = [m.span() for m in self._compiled.finditer(text, timeout=seconds) if m[0]]
        except (TimeoutError, MemoryError):
            raise InputError(
                f"the pattern '{self.name}' takes too long, and was stopped. Rewrite it so that it "
                r"can match a text in one way only, unlike (a|aa)+ or (\w+ ?)+."
            ) from None
        left = max(seconds - (time.process_time() - start), 0)
        self._seconds = min(left + len(text) / SLOWEST, SECONDS)
        return spans


def _size(node: Any) -> int:
    """`regex` holds a copy of a repeated part for each time that it must occur."""
    if not isinstance(node, _parser.SubPattern | list | tuple):
        return 0
    if isinstance(node, tuple) and str(node[0]).endswith("_REPEAT"):
        least, _, part = node[1]
        return (least + 1) * _size(part)
    return sum(map(_size, node)) or 1
