"""A pattern, with the surroundings in which its match is clinical and no identifier."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from clinembed.identifiers.pattern_set import PatternSet

_REACH = 60  # characters of context on each side

UNIT = (
    r"[ -]?(?:%|°|x ?\d|(?:[mckuµ]?(?:m|g|l|ci|gy|sv|bq)|mcg|cc|hu|hounsfield|mmhg|kpa|kvp?|mas"
    r"|[km]?hz|ms|msec|sec|seconds|iu|units?|fr|french|gauge|degrees|frames|images|slices|views"
    r"|(?:milli|centi|micro)\w+|[pn]g|mmol|bpm|ppm|rpm)\b)"
)
IMAGE = (
    r"\b(?:series|ser|se|sr|images?|imgs?|ims?|slices?|frames?|sequences?|seq|ribs?|levels?"
    r"|stations?|segments?|grade|score|gleason|apgars?|pain|ratio|tit(?:er|re)s?)\b[ .:#]*"
)


class Span(NamedTuple):
    start: int
    end: int
    kind: str


Finder = Callable[[str], Iterable[Span]]


class Rule:
    """The identifier is the group named `it`, or else the whole match. Case is ignored.

    Every repeat in a pattern is bounded, so that the time it takes grows linearly with the text.
    """

    def __init__(
        self,
        kind: str,
        pattern: str,
        *,
        not_after: str | None = None,
        not_before: str | None = None,
        only_if: Callable[[re.Match[str]], object] = bool,
    ) -> None:
        self.kind, self.only_if = kind, only_if
        self.pattern = re.compile(pattern, re.IGNORECASE | re.MULTILINE)
        self.group = "it" if "it" in self.pattern.groupindex else 0
        self.not_after = not_after and re.compile(rf"(?:{not_after})\Z", re.IGNORECASE)
        self.not_before = not_before and re.compile(not_before, re.IGNORECASE)

    def span(self, match: re.Match[str]) -> Span | None:
        """Return the identifier in a match of the pattern, unless its surroundings rule it out."""
        text, (start, end) = match.string, match.span(self.group)
        if self.not_before and self.not_before.match(text, match.end()):
            return None
        if self.not_after and self.not_after.search(text, max(start - _REACH, 0), start):
            return None
        return Span(start, end, self.kind) if start < end and self.only_if(match) else None


class RuleSet:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules, self._patterns = rules, PatternSet(*(rule.pattern for rule in rules))

    def __call__(self, text: str) -> Iterator[Span]:
        found = self._patterns.matches(text)
        return filter(None, (self._rules[number].span(match) for number, match in found))


def around(match: re.Match[str], reach: int = _REACH) -> str:
    return match.string[max(match.start() - reach, 0) : match.end() + reach]
