"""Splitting prepared text into tokens, and counting them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TOKEN = re.compile(r"\d+(?:\.\d+)+|\w+|[^\w\s]")
# A full stop ends a sentence unless a digit follows it at once, as in "1.5 cm".
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n")
_MARKS_AS_SPACES = {code: chr(code) if chr(code).isalnum() else " " for code in range(128)}


def tokenize(text: str, lower: bool = True) -> list[str]:
    """Split text into words, decimal numbers and single punctuation marks.

    Punctuation and stop words stay: "no" and the full stop that ends its scope carry meaning.
    """
    return _TOKEN.findall(text.lower() if lower else text)


def split_sentences(text: str) -> list[str]:
    """Split after closing punctuation and at blank lines, and put each sentence on one line."""
    return [" ".join(part.split()) for part in _SENTENCE_END.split(text) if part.strip()]


def fingerprint(text: str) -> str:
    """Return what is left of a text when case, spacing and punctuation are set aside."""
    if text.isascii():  # the same, many times as fast
        return " ".join(text.lower().translate(_MARKS_AS_SPACES).split())
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def is_word(token: str) -> bool:
    """Whether a token is more than a number, a mark or a removed identifier."""
    return token[0].isalpha() and not token.startswith("xxxx")


def word_counts(documents: Iterable[Sequence[str]]) -> Counter[str]:
    return Counter(token for document in documents for token in document if is_word(token))


def numbered(terms: Iterable[str]) -> dict[str, int]:
    return {term: column for column, term in enumerate(terms)}


def term_counts(documents: Sequence[Sequence[str]], columns: Mapping[str, int]) -> "csr_array":
    """Count, in a row for each document, the terms that have a column."""
    import numpy as np  # these are slow to import, and reading the params needs neither
    from scipy.sparse import csr_array

    found = np.fromiter(map(columns.get, chain.from_iterable(documents), repeat(-1)), np.int32)
    rows = np.repeat(np.arange(len(documents), dtype=np.int32), list(map(len, documents)))
    known = found >= 0  # liblinear needs indices of 32 bits
    shape = len(documents), len(columns)
    return csr_array((np.ones(known.sum()), (rows[known], found[known])), shape)
