"""Positive pointwise mutual information, and its truncated SVD as word vectors."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh
from threadpoolctl import threadpool_limits

from clinembed.embeddings.static.cooccurrence import count_cooccurrences
from clinembed.embeddings.static.stream import Corpus
from clinembed.embeddings.static.vectors import Matrix, Vectors
from clinembed.errors import InputError
from clinembed.jobs.progress import advance
from clinembed.params.embeddings import PpmiSvd

Floats = NDArray[np.float64]

# Below this many words for each dimension, a full decomposition is as quick as an iterative one.
_DENSE_BELOW = 6


def train_ppmi_svd(corpus: Corpus, settings: PpmiSvd, seed: int) -> Vectors:
    """Count within the window, without weights, subsampling or smoothing, and factorise."""
    association = ppmi(count_cooccurrences(corpus, settings.window))
    if not association.nnz:
        raise InputError(
            "The corpus is too small for PPMI: no two words occur together more often than chance. "
            "Give more text, or lower min_count."
        )
    advance(0.1)
    # The last digits of a BLAS sum depend on how many threads share it.
    with threadpool_limits(int(settings.workers)):
        return Vectors(corpus.words, factorise(association, settings.dimensions, seed))


def ppmi(counts: sparse.sparray | sparse.spmatrix | NDArray) -> sparse.csr_array:
    """Return max(0, log(P(w, c) / (P(w) P(c)))) from counts of words (rows) by contexts."""
    cells = sparse.csr_array(counts, dtype=np.float64, copy=True)
    cells.sum_duplicates()
    by_chance = np.repeat(cells.sum(axis=1), np.diff(cells.indptr))
    by_chance *= cells.sum(axis=0)[cells.indices]
    observed = cells.data * cells.data.sum()
    above = observed > by_chance
    cells.data = np.log(np.divide(observed, by_chance, out=np.ones_like(observed), where=above))
    cells.eliminate_zeros()
    return cells


def factorise(symmetric: sparse.csr_array, dimensions: int, seed: int = 42) -> Matrix:
    """Return U √S from the truncated SVD of a symmetric matrix, strongest dimension first.

    A matrix of n words has only n dimensions; any further ones are zero.
    """
    values, directions = _eigenpairs(symmetric, dimensions, seed)
    order = np.argsort(-np.abs(values), kind="stable")[:dimensions]
    columns = directions[:, order] * np.sqrt(np.abs(values[order]))
    # A direction's sign is arbitrary, so fix it: its largest entry is positive.
    columns *= np.sign(columns[np.abs(columns).argmax(axis=0), np.arange(len(order))])
    # Rounding would give a word without associations a direction, and so cosines, of pure noise.
    columns[np.diff(symmetric.indptr) == 0] = 0
    return np.pad(columns, ((0, 0), (0, dimensions - len(order)))).astype(np.float32)


def _eigenpairs(symmetric: sparse.csr_array, k: int, seed: int) -> tuple[Floats, Floats]:
    """Return the k eigenpairs of largest size: the SVD of a symmetric matrix, at less cost."""
    if symmetric.shape[0] <= _DENSE_BELOW * k:
        return linalg.eigh(symmetric.toarray())
    rng = np.random.default_rng(seed)
    return eigsh(symmetric, k, v0=rng.standard_normal(symmetric.shape[0]), tol=1e-6, rng=rng)
