"""The processes in which jobs run."""

import ctypes
import multiprocessing
import os
import platform
import shutil
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

import psutil

_THREAD_LIMITS = ("OMP", "MKL", "OPENBLAS", "NUMEXPR", "RAYON")
_MEMORY_PER_WORKER = 1.5 * 2**30
QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_workers(threads: int, device: str) -> int:
    """Fill the cores as far as memory allows, but let one job at a time have an accelerator."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if device != "cpu" and (device != "auto" or apple or shutil.which("nvidia-smi")):
        return 1
    room = int(psutil.virtual_memory().available / _MEMORY_PER_WORKER)
    return max(1, min(usable_cores() // threads, room))


def start_pool(workers: int, threads: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        workers, multiprocessing.get_context("spawn"), initializer=_set_up, initargs=(threads,)
    )


def _set_up(threads: int) -> None:
    """Runs before a worker imports NumPy or torch, which read their limits only once."""
    os.environ.update({f"{library}_NUM_THREADS": str(threads) for library in _THREAD_LIMITS})
    os.environ.update(QUIET_LIBRARIES)
    _keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _keep_freed_memory() -> None:
    """glibc would hand each step's tensors back to the system, then fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)


def _die_with_parent() -> None:
    """An orphan would keep a core busy and a job locked long after its run was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
