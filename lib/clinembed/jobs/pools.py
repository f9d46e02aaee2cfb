"""Where jobs run: in processes on this machine, or on a Dask cluster."""

import os
import sys
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

from loky import ProcessPoolExecutor

from clinembed import __version__
from clinembed.errors import InputError
from clinembed.jobs.devices import accelerators
from clinembed.jobs.job import Context, Job
from clinembed.jobs.store import Store
from clinembed.jobs.workers import count_workers, release_memory, start_pool, worker_environment

_CPU = None


class Pool(Protocol):
    def submit(self, job: Job) -> Future[Path] | None:
        """Start a job, or return None if no worker is free for it."""
        ...

    def close(self) -> None: ...


class LocalPool:
    """Runs jobs on this machine. Each GPU has its own process, for one neural job at a time."""

    def __init__(self, store: Store, context: Context, workers: int | None, threads: int) -> None:
        self.store, self.context, self.threads = store, context, threads
        self.devices = accelerators(context.device)
        self.workers = workers or max(count_workers(threads), len(self.devices))
        self._pools: dict[str | None, ProcessPoolExecutor] = {}
        self._running: dict[Future[Path], str | None] = {}

    @cached_property
    def _accelerated(self) -> bool:
        """Whether neural jobs go to a GPU. The driver may list one that torch cannot use."""
        unproven = self.context.device == "auto" and self.devices not in ([], ["mps"])
        if unproven and (problem := gpu_problem()):
            print(f"The GPU is not used, since {problem}", file=sys.stderr)
            return False
        return bool(self.devices)

    def submit(self, job: Job) -> Future[Path] | None:
        self._running = {f: device for f, device in self._running.items() if not f.done()}
        free: list[str | None] = [_CPU]
        if job.kind.neural and self._accelerated:
            free = [device for device in self.devices if device not in self._running.values()]
        if not free or len(self._running) >= self.workers:
            return None
        if (device := free[0]) not in self._pools:
            visible = {"CUDA_VISIBLE_DEVICES": device or ""} if self.devices else {}
            offline = {"HF_HUB_OFFLINE": "1"} if self.context.offline else {}
            size = self.workers if device is _CPU else 1
            self._pools[device] = start_pool(size, self.threads, visible | offline)
        hidden = device is _CPU and self.devices
        context = replace(self.context, device="cpu") if hidden else self.context
        future = self._pools[device].submit(_in_worker, self.store, job, context)
        self._running[future] = device
        return future

    def close(self) -> None:
        """Stop the workers. Python would otherwise wait at exit for a job that still runs."""
        busy = not all(future.done() for future in self._running)
        for pool in self._pools.values():
            pool.shutdown(wait=False, kill_workers=busy)


def gpu_problem() -> str | None:
    """Return why torch cannot use the GPUs. A new process asks, so that none stays in use."""
    with start_pool(1, 1) as pool:
        return pool.submit(_ask_torch).result()


def _ask_torch() -> str | None:
    return resolve_name("clinembed.training.device:cuda_problem")()


def _in_worker(store: Store, job: Job, context: Context) -> Path:
    try:
        return store.execute(job, context)
    finally:
        release_memory()


class ClusterPool:
    """Runs jobs on Dask. Text and results pass through the shared store, never the scheduler.

    Every job that is ready is handed over, so that an adaptive cluster can see the demand. Dask
    gives the job of a worker that dies to another.
    """

    def __init__(self, store: Store, context: Context, address: str, threads: int) -> None:
        from distributed import Client

        self.store, self.context, self.threads = store, context, threads
        place = {"scheduler_file" if address.endswith(".json") else "address": address}
        if address.endswith(".json") and not Path(address).is_file():
            raise InputError(f"compute.scheduler: {address} does not exist. Start the cluster.")
        try:
            self._client = Client(**place, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"compute.scheduler: no Dask scheduler answers at {address}. Start it, or remove "
                "that key to run on this machine."
            ) from None
        self._executor = self._client.get_executor(pure=False)
        # Importing the reports takes the user's credentials, which stay on this machine.
        self._local = LocalPool(store, context, 1, threads)
        store.create()

    def submit(self, job: Job) -> Future[Path] | None:
        if job.kind.local:
            return self._local.submit(job)
        arguments = (self.store, job, self.context, self.threads, __version__)
        return self._executor.submit(_on_cluster, *arguments)

    def close(self) -> None:
        self._local.close()
        self._executor.shutdown(wait=False)
        self._client.close()


def _on_cluster(store: Store, job: Job, context: Context, threads: int, version: str) -> Path:
    from distributed import get_worker
    from threadpoolctl import threadpool_limits

    if get_worker().state.nthreads > 1:  # two jobs in one process would share their seeds
        raise InputError("start each Dask worker with one thread (--nthreads 1)")
    if version != __version__:
        raise InputError(f"a Dask worker has clinembed {__version__}; install {version} there")
    if not store.root.is_dir():
        raise InputError(f"a Dask worker cannot see {store.root}; give an --output that all share")
    os.environ.update(worker_environment(threads))
    if context.offline:
        os.environ["HF_HUB_OFFLINE"] = "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
    with threadpool_limits(threads):
        return store.execute(job, context)
