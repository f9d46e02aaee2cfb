"""The processes in which jobs run."""

import ctypes
import multiprocessing
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.context import SpawnContext, SpawnProcess
from pkgutil import resolve_name
from types import ModuleType

import psutil

_THREAD_LIMITS = ("OMP", "MKL", "OPENBLAS", "NUMEXPR", "RAYON")
_MEMORY_PER_WORKER = 1.5 * 2**30
QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "USE_HUB_KERNELS": "0",
}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_workers(threads: int) -> int:
    """Fill the cores as far as memory allows."""
    room = int(psutil.virtual_memory().available / _MEMORY_PER_WORKER)
    return max(1, min(usable_cores() // threads, room))


def accelerators(device: str) -> list[str]:
    """Name the GPUs as CUDA_VISIBLE_DEVICES does, without waiting for torch to load."""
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


def gpu_problem() -> str:
    """Ask torch why it cannot use the GPUs, in a process that lets go of them again."""
    with start_pool(1, 1) as pool:
        return pool.submit(_ask_torch).result()


def _ask_torch() -> str:
    return resolve_name("clinembed.training.device:cuda_problem")() or ""


def start_pool(
    workers: int, threads: int, environment: Mapping[str, str] | None = None
) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, _WorkerContext(), _set_up, (threads, environment or {}))


class _Worker(SpawnProcess):
    def start(self) -> None:
        """A new process would run the user's script again, unless that has a `__main__` guard."""
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = script


class _WorkerContext(SpawnContext):
    Process = _Worker


def limit_threads(threads: int) -> None:
    """Call this before importing NumPy or torch, which read their limits only once."""
    os.environ.update({f"{library}_NUM_THREADS": str(threads) for library in _THREAD_LIMITS})
    os.environ.update(QUIET_LIBRARIES)


def _set_up(threads: int, environment: Mapping[str, str]) -> None:
    limit_threads(threads)
    os.environ.update(environment)
    _keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _keep_freed_memory() -> None:
    """glibc would hand each step's tensors back to the system, then fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)


def release_memory() -> None:
    """Hand back what a finished job freed, which would otherwise add up over a study."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _die_with_parent() -> None:
    """An orphan would keep a core busy and a job locked long after its run was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
