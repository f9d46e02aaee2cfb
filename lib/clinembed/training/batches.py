"""Batches of texts of similar length, split further when a GPU runs out of memory."""

import gc
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from clinembed.errors import InputError

Rows = NDArray[np.int64]
# Examples are sorted within pools of this many batches, so that each epoch's batches differ.
_POOL = 16
Result = TypeVar("Result")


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


def _is_out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)  # MPS


class Splitter:
    """Halves batches until they fit the GPU's memory, and keeps that size for later calls."""

    def __init__(self) -> None:
        self.pieces = 1

    def run(self, action: Callable[[list[Rows]], Result], batches: Iterable[Rows]) -> Result:
        """Return `action(batches)`. It is called again with smaller ones if memory runs out."""
        batches = list(batches)
        largest = max(map(len, batches), default=0)
        while True:
            parts = (part for rows in batches for part in np.array_split(rows, self.pieces))
            try:
                return action([part for part in parts if len(part)])
            except RuntimeError as error:
                if not _is_out_of_memory(error):
                    raise
            # Only here, past the handler, has the traceback let go of the failed tensors.
            gc.collect()
            torch.cuda.empty_cache()
            if self.pieces >= largest:
                raise InputError(
                    "the GPU ran out of memory on a single text. Set gradient_checkpointing: true, "
                    "or lower max_length."
                )
            self.pieces *= 2
            warnings.warn(
                f"The GPU ran out of memory, so batches of {largest} were taken in {self.pieces} "
                "parts. Their gradients accumulate, so an update still covers the whole batch.",
                stacklevel=1,
            )
