"""The machine's GPUs, and timing on a device. Nothing here imports torch."""

import os
import platform
import re
import shutil
import subprocess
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
    """Return processor time, which other jobs do not affect, or elapsed time for a GPU."""
    return time.process_time() if device == CPU else time.perf_counter()


def timed(action: Callable[[], Result], device: str) -> tuple[Result, float]:
    """Return what the action gives, and the seconds that it takes."""
    start, result, passes = clock(device), action(), 1
    while (seconds := clock(device) - start) < _SHORTEST:
        action()
        passes += 1
    return result, seconds / passes


def accelerators(device: str) -> list[str]:
    """Return the GPUs' names, in the form that CUDA_VISIBLE_DEVICES takes."""
    if device == "cpu":
        return []
    if device == "mps" or (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return ["mps"]
    if not shutil.which("nvidia-smi"):
        return []
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in map(str.strip, visible.split(",")) if name not in ("", "-1")]
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return re.findall(r"MIG-[\w-]+", listed) or re.findall(r"GPU-[\w-]+", listed)
