"""Batches of like length, so that little work goes into padding."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

Rows = NDArray[np.int64]
# Sorting all examples would fix the batches for good; sorting pools of this many leaves chance.
_POOL = 16


def shuffled_batches(lengths: ArrayLike, batch_size: int, rng: np.random.Generator) -> list[Rows]:
    """Return one epoch: every example once, batched with others of about its length."""
    lengths = np.asarray(lengths)
    order, size = rng.permutation(len(lengths)), batch_size * _POOL
    pools = (order[start : start + size] for start in range(0, len(order), size))
    batches = [pool[rows] for pool in pools for rows in sorted_batches(lengths[pool], batch_size)]
    return [batches[i] for i in rng.permutation(len(batches))]


def sorted_batches(lengths: ArrayLike, batch_size: int) -> list[Rows]:
    order = np.argsort(lengths, kind="stable")
    return [order[start : start + batch_size] for start in range(0, len(order), batch_size)]


def pad(sequences: Sequence[ArrayLike], value: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the sequences padded on the right, and a mask that is true on real tokens."""
    arrays = [np.asarray(sequence, dtype=np.int64) for sequence in sequences]
    lengths = np.array([len(array) for array in arrays])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, value, dtype=np.int64)
    ids[mask] = np.concatenate(arrays)
    return torch.from_numpy(ids), torch.from_numpy(mask)
