"""Going on with smaller batches when a device runs out of memory."""

import gc
import warnings
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
import torch

from clinembed.errors import InputError
from clinembed.training.batches import Rows

Result = TypeVar("Result")


def _is_out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)  # MPS


class Splitter:
    """Runs an action on batches. What it learns about their size holds for later calls."""

    def __init__(self) -> None:
        self.pieces = 1

    def run(self, action: Callable[[list[Rows]], Result], batches: Iterable[Rows]) -> Result:
        """The action must be one that can start over."""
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
