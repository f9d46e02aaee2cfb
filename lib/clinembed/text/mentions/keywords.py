"""Keywords as a pattern over folded text."""

import re
from collections.abc import Sequence

from anyascii import anyascii

from clinembed.patterns import with_wildcards
from clinembed.text.cleaning import to_ascii

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def _fold_character(match: re.Match[str]) -> str:
    plain = anyascii(match[0])
    return plain if len(plain) == 1 else match[0].lower()[0]


def fold(text: str) -> str:
    """Return the text in lower case, without accents or underscores, and with every offset kept."""
    if not text.isascii():
        text = _NOT_ASCII.sub(_fold_character, text)
    return text.lower().replace("_", " ")


def spellings(keywords: Sequence[str]) -> list[list[str]]:
    """Return each keyword's words as raw text has them and as prepared text does, longest first."""
    forms = {fold(form) for keyword in keywords for form in (keyword, to_ascii(keyword))}
    return [f.replace("-", " ").split() for f in sorted(forms, key=lambda f: (-len(f), f))]


def keyword_pattern(keywords: Sequence[str]) -> re.Pattern[str]:
    """Match whole words of folded text, with `*` for any letters."""
    either = "|".join(
        r"[\s-]++".join(with_wildcards(word, r"\w") for word in words)
        for words in spellings(keywords)
    )
    return re.compile(rf"(?<!\w)(?:{either or '(?!)'})(?!\w)")
