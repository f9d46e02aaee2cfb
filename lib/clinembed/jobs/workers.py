"""Worker processes: how many to start, their limits, and how they are stopped."""

import ctypes
import gc
import multiprocessing
import os
import platform
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import psutil
from loky import ProcessPoolExecutor

_THREADED_LIBRARIES = ("OMP", "MKL", "OPENBLAS", "NUMEXPR", "RAYON")
_MEMORY_PER_WORKER = 1.5 * 2**30
# loky restarts a worker that has grown by 300 MB, which importing torch alone would cause.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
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
    """Return how many workers fill the cores, as far as memory allows."""
    room = int(psutil.virtual_memory().available / _MEMORY_PER_WORKER)
    return max(1, min(usable_cores() // threads, room))


def worker_environment(threads: int) -> dict[str, str]:
    """Return the variables that limit threads. NumPy and torch read them only when imported."""
    limits = {f"{library}_NUM_THREADS": str(threads) for library in _THREADED_LIBRARIES}
    return limits | QUIET_LIBRARIES


def start_pool(
    workers: int, threads: int, environment: Mapping[str, str] | None = None
) -> ProcessPoolExecutor:
    """Return a pool whose workers end with this process, and never run the user's script again."""
    variables = {**worker_environment(threads), **_NO_RESTARTS, **(environment or {})}
    return ProcessPoolExecutor(workers, initializer=_set_up, initargs=(os.getpid(),), env=variables)


def _set_up(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback
    gc.set_threshold(50_000)  # jobs make millions of small lists, and few cycles
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    if platform.libc_ver()[0] == "glibc":
        # It would return each step's tensors to the system, and then fault them in again.
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)


def _exit_with(parent: int) -> None:
    """End this worker once its parent is gone. An orphan would hold a core and its job's lock."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def release_memory() -> None:
    """Return a finished job's freed memory to the system, so that it does not add up."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Terminated(KeyboardInterrupt):
    """Raised on SIGTERM, so that the code that cleans up after Ctrl-C runs too."""


def _terminate(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one would cut the cleaning short
    # Ctrl-C reaches the workers too, but SIGTERM does not, and Python would wait for their jobs.
    for worker in multiprocessing.active_children():
        worker.terminate()
    raise Terminated


@contextmanager
def interrupted_by_sigterm() -> Iterator[None]:
    """Within this block SIGTERM, which schedulers and containers send, acts as Ctrl-C does."""
    is_default = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if not is_default or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
