"""GloVe: vectors whose dot products fit log co-occurrence counts (Pennington et al. 2014).

For a word w and a context c that occur together x times, the loss is
min(1, x / x_max)^0.75 (w·c + b_w + b_c - log x)² / 2.

AdaGrad takes the form that it has in Stanford's program, from which the published vectors and the
default rate come: the sums of squares start at one, a vector's gradient is clipped and scaled by
the rate before it joins its sum, and the biases step at a rate of one.
"""

import numpy as np

from clinembed.embeddings.static.cooccurrence import count_cooccurrences
from clinembed.embeddings.static.kernels import (
    LINE,
    Lanes,
    Span,
    aligned,
    clip,
    inlined,
    kernel,
    load,
    prefetch,
    run_epochs,
    spread,
    sqrt,
    store,
    total,
)
from clinembed.embeddings.static.stream import Corpus, Ids
from clinembed.embeddings.static.vectors import Matrix, Vectors
from clinembed.params.embeddings import Glove

_BATCH = 100_000
_AHEAD = 2  # how many pairs early their rows are fetched
_EXPONENT = np.float32(0.75)
_CLIP = np.float32(100)


def train_glove(corpus: Corpus, settings: Glove, seed: int) -> Vectors:
    """Return the sum of each word's vector and its context vector, and each epoch's mean loss."""
    n_words, dimensions = len(corpus.words), settings.dimensions
    words, contexts, counts = _shuffled_pairs(corpus, settings, seed)
    contexts += n_words
    table, squares, biases = _starting_point(2 * n_words, dimensions, seed)
    x_max, rate = np.float32(settings.x_max), np.float32(settings.rate)

    def train(_: int, span: Span) -> float:
        part = slice(*span)
        pairs = words[part], contexts[part], counts[part]
        return fit_pairs(table, squares, biases, *pairs, x_max, rate)

    spans = [(start, start + _BATCH) for start in range(0, len(counts), _BATCH)]
    losses = [loss / len(counts) for loss in run_epochs(train, spans, settings)]
    matrix = table[:n_words, :dimensions] + table[n_words:, :dimensions]
    return Vectors(corpus.words, matrix, losses=losses)


def _shuffled_pairs(corpus: Corpus, settings: Glove, seed: int) -> tuple[Ids, Ids, Matrix]:
    cells = count_cooccurrences(corpus, settings.window, weighted=True).tocoo(copy=False)
    pairs = (
        cells.row.astype(np.int32, copy=False),
        cells.col.astype(np.int32, copy=False),
        cells.data,
    )
    # One seed gives all three the same order, in place: these are the largest arrays of the run.
    for column in pairs:
        np.random.default_rng([seed, 1]).shuffle(column)
    return pairs


def _starting_point(rows: int, dimensions: int, seed: int) -> tuple[Matrix, Matrix, Matrix]:
    """Return the vectors, their sums of squares, and each row's bias beside its sum of squares."""
    start = (
        np.random.default_rng(seed).random((rows, dimensions + 1), np.float32) - 0.5
    ) / dimensions
    table, squares = aligned(rows, dimensions), aligned(rows, dimensions)
    table[:, :dimensions] = start[:, :-1]
    squares.fill(1)
    biases = np.ones((rows, 2), dtype=np.float32)
    biases[:, 0] = start[:, -1]
    return table, squares, biases


@inlined
def _dot(table: Matrix, w: int, c: int) -> np.float32:
    parts = spread(0)
    for i in range(0, table.shape[1], LINE):
        parts += load(table, w, i) * load(table, c, i)
    return total(parts)


@inlined
def _descend(
    table: Matrix, squares: Matrix, row: int, i: int, gradient: Lanes, rate: Lanes
) -> None:
    step = rate * clip(gradient, spread(-_CLIP), spread(_CLIP))
    so_far = load(squares, row, i)
    store(table, row, i, load(table, row, i) - step / sqrt(so_far))
    store(squares, row, i, so_far + step * step)


@kernel
def fit_pairs(
    table: Matrix,
    squares: Matrix,
    biases: Matrix,
    words: Ids,
    contexts: Ids,
    counts: Matrix,
    x_max: np.float32,
    rate: np.float32,
) -> float:
    """Take one AdaGrad step for each pair of rows, in order. Return the summed loss."""
    loss = 0.0
    for pair in range(len(counts)):
        soon = min(pair + _AHEAD, len(counts) - 1)
        w, c, next_w, next_c = words[pair], contexts[pair], words[soon], contexts[soon]
        error = _dot(table, w, c) + biases[w, 0] + biases[c, 0] - np.log(counts[pair])
        slope = error * (min(counts[pair], x_max) / x_max) ** _EXPONENT
        loss += 0.5 * slope * error
        for i in range(0, table.shape[1], LINE):
            # Asked for a line at a time, the coming rows arrive while this arithmetic runs.
            for row in (next_w, next_c):
                prefetch(table, row, i)
                prefetch(squares, row, i)
            old_w, old_c = load(table, w, i), load(table, c, i)
            _descend(table, squares, w, i, spread(slope) * old_c, spread(rate))
            _descend(table, squares, c, i, spread(slope) * old_w, spread(rate))
        for row in (w, c):
            biases[row, 0] -= slope / np.sqrt(biases[row, 1])
            biases[row, 1] += slope * slope
    return loss
