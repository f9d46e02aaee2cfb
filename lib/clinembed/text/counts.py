"""Counting words and n-grams."""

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


def ngram_counts(documents: Iterable[Sequence[str]], n: int) -> Counter[str]:
    """Count runs of n words that no punctuation interrupts."""
    runs = (document[at : at + n] for document in documents for at in range(len(document) - n + 1))
    return Counter(" ".join(run) for run in runs if all(map(is_word, run)))


def numbered(terms: Iterable[str]) -> dict[str, int]:
    return {term: column for column, term in enumerate(terms)}


def term_counts(documents: Sequence[Sequence[str]], columns: Mapping[str, int]) -> sparse.csr_array:
    """Count, in a row for each document, the terms that have a column."""
    found = np.fromiter(map(columns.get, chain.from_iterable(documents), repeat(-1)), np.int32)
    rows = np.repeat(np.arange(len(documents), dtype=np.int32), list(map(len, documents)))
    known = found >= 0  # liblinear needs indices of 32 bits
    shape = len(documents), len(columns)
    return sparse.csr_array((np.ones(known.sum()), (rows[known], found[known])), shape)


def window_counts(
    documents: Iterable[Sequence[str]], words: Sequence[str], window: int
) -> sparse.csr_array:
    """Count how often each of `words` has each other within `window` tokens of it."""
    index = numbered(words)
    gap = [-1] * window  # keeps a window from spanning two documents
    ids = np.array(
        [i for document in documents for i in [*(index.get(w, -1) for w in document), *gap]]
    )
    counts = sparse.csr_array((len(words), len(words)))
    for distance in range(1, window + 1):
        left, right = ids[:-distance], ids[distance:]
        both = (left >= 0) & (right >= 0)
        counts += sparse.csr_array(
            (np.ones(both.sum()), (left[both], right[both])), shape=counts.shape
        )
    return counts + counts.T
