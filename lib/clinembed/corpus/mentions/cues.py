"""Cue phrases, built in and given, and finding them among a sentence's tokens."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import yaml

from clinembed.corpus.mentions.keywords import fold
from clinembed.errors import InputError, nearest

Cues = Mapping[str, Sequence[str]]

# A hyphen inside a word is no token, and nor are the marks that only decorate.
TOKEN = re.compile(r"""\d+(?:\.\d+)+|\w+|(?<!\w)-|-(?!\w)|[^\w\s*\[\]"-]""")
_MOST_FILLERS = 3


class Cue(NamedTuple):
    first: int
    end: int  # both count tokens
    kinds: frozenset[str]


@dataclass
class _Node:
    kinds: frozenset[str] = frozenset()
    following: dict[str, "_Node"] = field(default_factory=dict)


class CueTable:
    """Phrases as a tree of tokens, so that a search costs the same however many there are."""

    def __init__(self, *layers: Cues) -> None:
        """A phrase of a later layer loses the meaning that an earlier one gave it."""
        self._root = _Node()
        self.fillers: set[str] = set()
        for layer in layers:
            meanings: dict[tuple[str, ...], set[str]] = {}
            for kind, phrases in layer.items():
                for tokens in itertools.chain.from_iterable(map(_expanded, phrases)):
                    if kind == "fillers":
                        self.fillers.update(tokens)
                    else:
                        meanings.setdefault(tokens, set()).add(kind)
            for tokens, kinds in meanings.items():
                node = self._root
                for token in tokens:
                    node = node.following.setdefault(token, _Node())
                node.kinds = frozenset(kinds)

    def find(self, tokens: Sequence[str]) -> Iterator[Cue]:
        """Yield the longest phrase at each place, from left to right and without overlaps."""
        free = 0
        for first, token in enumerate(tokens):
            node = self._root.following.get(token)
            if node and first >= free and (found := self._longest(node, tokens, first + 1, 0)):
                yield Cue(first, *found)
                free = found[0]

    def _longest(
        self, node: _Node, tokens: Sequence[str], at: int, skipped: int
    ) -> tuple[int, frozenset[str]] | None:
        found = [(at, node.kinds)] if node.kinds and not skipped else []
        if at < len(tokens):
            child = node.following.get(tokens[at])
            if child and (longer := self._longest(child, tokens, at + 1, 0)):
                found.append(longer)
            may_skip = tokens[at] in self.fillers and skipped < _MOST_FILLERS
            if may_skip and (longer := self._longest(node, tokens, at + 1, skipped + 1)):
                found.append(longer)
        return max(found, key=lambda pair: pair[0], default=None)


def _expanded(phrase: str) -> Iterator[tuple[str, ...]]:
    for words in itertools.product(*(word.split("|") for word in fold(phrase).split())):
        yield tuple(TOKEN.findall(" ".join(words)))


@cache
def _built_in() -> dict[str, list[str]]:
    return dict(yaml.safe_load((files(__package__) / "cues.yaml").read_text("utf-8")))


@lru_cache(64)
def _table(added: tuple[tuple[str, tuple[str, ...]], ...]) -> CueTable:
    return CueTable(_built_in(), dict(added))


def cue_table(cues: Cues | None = None) -> CueTable:
    """Return the built-in cues with the given ones."""
    if cues is None:
        return _table(())
    if not isinstance(cues, Mapping):
        raise InputError("cues: give a list for each kind, as in {'negated': ['devoid of']}")
    for kind, phrases in cues.items():
        if kind not in _built_in():
            raise InputError(f"cues: '{kind}' is no kind of cue. {nearest(str(kind), _built_in())}")
        if isinstance(phrases, str) or not isinstance(phrases, Sequence):
            raise InputError(f"cues.{kind}: give a list of phrases, such as [{phrases!r}]")
        for phrase in phrases:
            if not isinstance(phrase, str):
                raise InputError(
                    f"cues.{kind}: {phrase!r} is not text. In YAML, put quotes around a word "
                    "such as no, and around a number."
                )
            if "*" in phrase:
                raise InputError(f"cues.{kind}: '{phrase}' has a *. List its forms, as in a|b.")
            if not all(_expanded(phrase)):
                raise InputError(f"cues.{kind}: '{phrase}' has no words. Remove it.")
    return _table(tuple((kind, tuple(phrases)) for kind, phrases in cues.items()))
