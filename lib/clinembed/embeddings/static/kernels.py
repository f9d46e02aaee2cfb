"""What the numba trainers share: compiler options, the layout of rows, and threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np

from clinembed.embeddings.static.lanes import LINE
from clinembed.embeddings.static.vectors import Matrix
from clinembed.jobs.progress import advance
from clinembed.params.embeddings import GradientDescent

Function = TypeVar("Function", bound=Callable[..., Any])
Span = tuple[int, int]

# Sums may be reordered, which is what lets them vectorise; NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "arcp", "afn", "nsz"},
    "error_model": "numpy",
}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code for later runs if a folder can hold it."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a part of a kernel's inner loop, where a call would cost as much as the work."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def aligned(rows: int, dimensions: int) -> Matrix:
    """Return zeros whose rows are padded to whole cache lines, so that no two rows share one."""
    width = -(-dimensions // LINE) * LINE
    memory = np.zeros(rows * width + LINE, dtype=np.float32)
    skip = -(memory.ctypes.data // memory.itemsize) % LINE
    return memory[skip : skip + rows * width].reshape(rows, width)


def run_epochs(
    train: Callable[[int, Span], float], spans: Sequence[Span], settings: GradientDescent
) -> Iterator[float]:
    """Call `train(epoch, span)` on every span, and yield the sum of its results after each epoch.

    Threads update the same tables without locks (Hogwild). One worker takes the spans in order.
    """
    pool = ThreadPoolExecutor(settings.workers)
    try:
        for epoch in range(settings.epochs):
            total = 0.0
            for done, result in enumerate(pool.map(partial(train, epoch), spans), start=1):
                total += result
                advance((epoch + done / len(spans)) / settings.epochs)
            yield total
    finally:
        pool.shutdown(cancel_futures=True)
