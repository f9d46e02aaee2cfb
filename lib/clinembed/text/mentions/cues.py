"""Cue phrases, built in and given, and finding them among a sentence's tokens."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from clinembed.errors import InputError, nearest
from clinembed.text.lists import lists_in_force
from clinembed.text.mentions.keywords import fold
from clinembed.text.tokens import word_set

Cues = Mapping[str, Sequence[str]]

# A hyphen inside a word is no token, and nor are the marks that only decorate.
TOKEN = re.compile(r"""\d+(?:\.\d+)+|\w+|(?<!\w)-|-(?!\w)|[^\w\s*\[\]"-]""")
_MOST_FILLERS = 3
_WORD_LISTS = ("fillers", "earlier", "studies", "stands_for", "parts", "later")  # no cues
NUMBER = "#"  # in a phrase, any number
_NUMBERS = word_set(
    """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty"""
)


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
        self.words: dict[str, set[str]] = {kind: set() for kind in _WORD_LISTS}
        self.fillers = self.words["fillers"]
        for layer in layers:
            meanings: dict[tuple[str, ...], set[str]] = {}
            for kind, phrases in layer.items():
                for tokens in itertools.chain.from_iterable(map(_expanded, phrases)):
                    if kind in self.words:
                        self.words[kind].update(tokens)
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
            if not child and (tokens[at].isdigit() or tokens[at] in _NUMBERS):
                child = node.following.get(NUMBER)
            if child and (longer := self._longest(child, tokens, at + 1, 0)):
                found.append(longer)
            may_skip = tokens[at] in self.fillers and skipped < _MOST_FILLERS
            if may_skip and (longer := self._longest(node, tokens, at + 1, skipped + 1)):
                found.append(longer)
        return max(found, key=lambda pair: pair[0], default=None)


def _expanded(phrase: str) -> Iterator[tuple[str, ...]]:
    for words in itertools.product(*(word.split("|") for word in fold(phrase).split())):
        yield tuple(TOKEN.findall(" ".join(words)))


@lru_cache(64)
def _built_in(lists: str) -> dict[str, list[str]]:
    return dict(json.loads(lists)["cues"])


@lru_cache(64)
def _table(lists: str, added: tuple[tuple[str, tuple[str, ...]], ...]) -> CueTable:
    return CueTable(_built_in(lists), dict(added))


def cue_table(cues: Cues | None = None) -> CueTable:
    """Return the built-in cues with the given ones."""
    lists = lists_in_force()
    if cues is None:
        return _table(lists, ())
    if not isinstance(cues, Mapping):
        raise InputError("cues: give a list for each kind, as in {'negated': ['devoid of']}")
    kinds = _built_in(lists)
    for kind, phrases in cues.items():
        if kind not in kinds:
            raise InputError(f"cues: '{kind}' is no kind of cue. {nearest(str(kind), kinds)}")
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
    return _table(lists, tuple((kind, tuple(phrases)) for kind, phrases in cues.items()))
