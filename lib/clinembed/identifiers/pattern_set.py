"""Searching for many patterns at once, with exactly the matches that `re.finditer` gives.

Python tries a pattern at every character, one pattern after another. RE2 runs many in one pass,
but has no lookarounds. So RE2 gets a looser form of each, which matches wherever the pattern does,
and Python tries the pattern only there.
"""

import re
from collections.abc import Iterator
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

import re2

# RE2's \b knows only ASCII. It sees "_" for any other letter or digit and "?" for any other mark.
_OTHER_LETTER = re.compile(r"[^\W\x00-\x7f]")
_ASCII = "".join(map(chr, range(128)))
_LONGEST_COUNT = 4  # counting further would multiply RE2's states
_GROUP = 16  # patterns in one pass; the states of many more would not fit RE2's cache


class PatternSet:
    """No pattern may match an empty string."""

    def __init__(self, *patterns: re.Pattern[str]) -> None:
        loose = [_looser(_parser.parse(p.pattern, p.flags), p.flags, {}).encode() for p in patterns]
        self._patterns, self._loose = patterns, list(map(re2.compile, loose))
        self._groups = {at: _group(loose[at : at + _GROUP]) for at in range(0, len(loose), _GROUP)}

    def matches(self, text: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Yield the matches of each pattern in turn, each after its pattern's number."""
        known = text if text.isascii() else _OTHER_LETTER.sub("_", text)
        plain = known.encode("ascii", "replace")
        for number in self._candidates(plain):
            match_at, free = self._patterns[number].match, 0
            for stretch in self._loose[number].finditer(plain):
                for at in range(*stretch.span()):
                    if at >= free and (match := match_at(text, at)):
                        free = match.end()
                        yield number, match

    def _candidates(self, plain: bytes) -> Iterator[int]:
        for first, group in self._groups.items():
            if (found := group.Match(plain)) is None:
                raise MemoryError("RE2 could not search the text")
            if len(found) > 1:
                yield from (first + number for number in sorted(found)[:-1])


def _group(patterns: list[bytes]) -> Any:
    """RE2 reports a failure as no match, so a last pattern is added that always matches."""
    options = re2.Options()
    options.max_mem = 16 * 2**20
    group = re2.Set.SearchSet(options)
    for pattern in (*patterns, b""):
        group.Add(pattern)
    group.Compile()
    return group


def _looser(parsed: Any, flags: int, groups: dict[int, str]) -> str:
    return "".join(_looser_part(operation, value, flags, groups) for operation, value in parsed)


def _looser_part(operation: Any, value: Any, flags: int, groups: dict[int, str]) -> str:
    match str(operation):
        case "LITERAL" | "NOT_LITERAL" | "ANY":
            return _characters(operation, value, flags)
        case "IN":
            return _characters(operation, tuple(value), flags)
        case "BRANCH":
            return f"(?:{'|'.join(_looser(branch, flags, groups) for branch in value[1])})"
        case "SUBPATTERN":
            number, added, removed, inside = value
            groups[number] = _looser(inside, (flags | added) & ~removed, groups)
            return groups[number]
        case "GROUPREF":
            return groups[value].replace(r"\b", "")
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inside = value
            limit = most if most <= _LONGEST_COUNT else ""
            return f"(?:{_looser(inside, flags, groups)}){{{least},{limit}}}"
        case "AT" | "ASSERT" | "ASSERT_NOT":
            return r"\b" if value is _parser.AT_BOUNDARY else ""
    raise ValueError(f"{operation} has no looser form")


@cache
def _characters(operation: Any, value: Any, flags: int) -> str:
    """Return a class of the ASCII characters that Python would match, and the two stand-ins."""
    one = _compiler.compile(_parser.SubPattern(_parser.State(), [(operation, value)]), flags)
    listed = "".join(rf"\x{ord(character):02x}" for character in one.findall(_ASCII))
    return f"[{listed}_?]"
