"""How often each two words occur near each other."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from clinembed.embeddings.static.kernels import kernel
from clinembed.embeddings.static.stream import Corpus, Counts, Ids
from clinembed.embeddings.static.vectors import Matrix

_BLOCK = 1 << 21


def count_cooccurrences(corpus: Corpus, window: int, weighted: bool = False) -> sparse.csr_array:
    """Return the symmetric counts of words at most `window` apart in one document.

    If `weighted`, a pair at distance d adds 1/d, as in GloVe. Memory grows with the number of
    distinct pairs, not with the length of the corpus.
    """
    distances = np.arange(1.0, min(window, np.diff(corpus.offsets).max()) + 1)
    weights = 1 / distances if weighted else np.ones_like(distances)
    total = _count_block(corpus, 0, weights)
    for start in range(_BLOCK, len(corpus.ids), _BLOCK):
        total += _count_block(corpus, start, weights)
    return total


def _count_block(corpus: Corpus, start: int, weights: NDArray[np.float64]) -> sparse.csr_array:
    """Count the neighbours of one block of positions; they may lie outside it."""
    n_words = len(corpus.words)
    block = corpus.ids[start : start + _BLOCK]
    order = np.argsort(block, kind="stable")
    owners = np.searchsorted(corpus.offsets, np.arange(start, start + len(block)), "right") - 1
    occurrences = np.bincount(block, minlength=n_words)
    room = np.minimum(2 * len(weights) * occurrences, n_words).sum()
    values, columns, ends = _count_rows(
        corpus.ids, corpus.offsets, start + order, owners[order], occurrences, weights, room
    )
    # Filled by columns and converted, which sorts the indices in linear time.
    return sparse.csc_array((values, columns, ends), shape=(n_words, n_words)).tocsr()


@kernel
def _count_rows(
    ids: Ids,
    offsets: Counts,
    positions: Counts,
    owners: Counts,
    occurrences: Counts,
    weights: NDArray[np.float64],
    room: int,
) -> tuple[Matrix, Ids, Ids]:
    """Take the positions word by word, so that one dense row gathers all of a word's neighbours."""
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    ends = np.zeros(len(occurrences) + 1, np.int32)
    row = np.zeros(len(occurrences))
    filled = taken = 0
    for word in range(len(occurrences)):
        for k in range(taken, taken + occurrences[word]):
            centre = positions[k]
            first = max(centre - len(weights), offsets[owners[k]])
            for place in range(first, min(centre + len(weights) + 1, offsets[owners[k] + 1])):
                if place != centre:
                    if row[ids[place]] == 0:
                        columns[filled] = ids[place]
                        filled += 1
                    row[ids[place]] += weights[abs(place - centre) - 1]
        for cell in range(ends[word], filled):
            values[cell] = row[columns[cell]]
            row[columns[cell]] = 0
        ends[word + 1] = filled
        taken += occurrences[word]
    return values[:filled], columns[:filled], ends
