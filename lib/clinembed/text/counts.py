"""Counting words and other terms."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat

import numpy as np
from scipy import sparse


def is_word(token: str) -> bool:
    """Whether a token is more than a number, a mark or a removed identifier."""
    return token[0].isalpha() and not token.startswith("xxxx")


def word_counts(documents: Iterable[Sequence[str]]) -> Counter[str]:
    return Counter(token for document in documents for token in document if is_word(token))


def numbered(terms: Iterable[str]) -> dict[str, int]:
    return {term: column for column, term in enumerate(terms)}


def term_counts(documents: Sequence[Sequence[str]], columns: Mapping[str, int]) -> sparse.csr_array:
    """Count, in a row for each document, the terms that have a column."""
    found = np.fromiter(map(columns.get, chain.from_iterable(documents), repeat(-1)), np.int32)
    rows = np.repeat(np.arange(len(documents), dtype=np.int32), list(map(len, documents)))
    known = found >= 0  # liblinear needs indices of 32 bits
    shape = len(documents), len(columns)
    return sparse.csr_array((np.ones(known.sum()), (rows[known], found[known])), shape)
