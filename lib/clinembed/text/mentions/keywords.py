"""Keywords as a pattern over folded text. One between slashes is a regular expression."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence

from anyascii import anyascii

from clinembed.patterns import UserPattern, with_wildcards
from clinembed.text.cleaning import to_ascii

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_HYPHEN = re.compile(r"(\\[^-]|\[(?:\\.|[^\]])+\]|\(\?\w*-)|\\?-")  # or what only looks like one
_ANYTHING = re.compile(".*", re.DOTALL)


def _fold_character(match: re.Match[str]) -> str:
    plain = anyascii(match[0])
    return plain if len(plain) == 1 else match[0].lower()[0]


def fold(text: str) -> str:
    """Return the text in lower case, without accents or underscores, and with every offset kept."""
    if not text.isascii():
        text = _NOT_ASCII.sub(_fold_character, text)
    return text.lower().replace("_", " ")


def is_expression(keyword: str) -> bool:
    return len(keyword) > 2 and keyword[0] == keyword[-1] == "/"


def _expression(keyword: str) -> UserPattern:
    """Return the keyword's pattern for folded text, in which a hyphen may have become a space."""
    plain = _NOT_ASCII.sub(_fold_character, keyword[1:-1])
    return UserPattern("(?im)" + _HYPHEN.sub(lambda found: found[1] or "[- ]", plain), keyword)


def spellings(keywords: Sequence[str]) -> list[list[str]]:
    """Return each keyword's words as raw text has them and as prepared text does, longest first.

    A regular expression could match anything, and so counts as `*`.
    """
    keywords = ["*" if is_expression(keyword) else keyword for keyword in keywords]
    forms = {fold(form) for keyword in keywords for form in (keyword, to_ascii(keyword))}
    return [f.replace("-", " ").split() for f in sorted(forms, key=lambda f: (-len(f), f))]


class WithExpressions:
    """Offers the methods of a compiled pattern, for keywords of which some are expressions."""

    def __init__(self, words: re.Pattern[str] | None, expressions: Sequence[str]) -> None:
        self._words, self._expressions = words, list(map(_expression, expressions))
        self._text, self._spans = "", list[tuple[int, int]]()

    def finditer(self, text: str, start: int, end: int) -> Iterator[re.Match[str]]:
        """Yield the matches that start in this part of the text, cut at its end, and apart."""
        if text != self._text:  # the sentences of a text come one after another
            found = [span for pattern in self._expressions for span in pattern.spans(text)]
            found += [match.span() for match in self._words.finditer(text)] if self._words else []
            found = [(b - len(text[a:b].lstrip()), b) for a, b in found if text[a:b].strip()]
            self._text, self._spans = text, sorted(found, key=lambda span: (span[0], -span[1]))
        for first, last in self._spans[bisect(self._spans, (start,)) : bisect(self._spans, (end,))]:
            if start <= first < end and (match := _ANYTHING.match(text, first, min(last, end))):
                yield match
                start = last

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return next((m for m in self.finditer(text, 0, len(text)) if m[0] == text), None)


def keyword_pattern(keywords: Sequence[str]) -> re.Pattern[str] | WithExpressions:
    """Match whole words of folded text, with `*` for any letters, and regular expressions."""
    either = "|".join(
        r"[\s-]++".join(with_wildcards(word, r"\w") for word in words)
        for words in spellings([keyword for keyword in keywords if not is_expression(keyword)])
    )
    words = re.compile(rf"(?<!\w)(?:{either or '(?!)'})(?!\w)")
    expressions = list(filter(is_expression, keywords))
    return WithExpressions(words if either else None, expressions) if expressions else words
