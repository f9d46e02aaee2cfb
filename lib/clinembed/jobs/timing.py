"""What it costs to predict, and on which device."""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")
CPU = "cpu"
# Seconds. A quicker action is repeated, since Windows counts processor time in steps of 1/64 s.
_SHORTEST = 8 / 64


def device_of(model: object) -> str:
    """Return "cpu", or the name of the GPU that a model computes on."""
    kind = str(getattr(model, "device", CPU)).partition(":")[0]
    if kind == "cuda":
        return sys.modules["torch"].cuda.get_device_name()
    return "Apple GPU" if kind == "mps" else kind


def clock(device: str) -> float:
    """Processor time, which other jobs do not lengthen. For a GPU's work, elapsed time."""
    return time.process_time() if device == CPU else time.perf_counter()


def timed(action: Callable[[], Result], device: str) -> tuple[Result, float]:
    """Return what the action gives, and the seconds that it takes."""
    start, result, passes = clock(device), action(), 1
    while (seconds := clock(device) - start) < _SHORTEST:
        action()
        passes += 1
    return result, seconds / passes
