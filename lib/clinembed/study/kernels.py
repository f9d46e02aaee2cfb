"""A fresh kernel for each notebook, which loads the library while the notebook before it runs."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

_OPTIONS = (
    "--HistoryManager.enabled=False",
    "--IPKernelApp.log_level=ERROR",
    # This binds no name, so a notebook that lacks an import fails here as it would in JupyterLab.
    # Freezing spares the garbage collector, in each cell and at exit, from walking the libraries.
    "--IPKernelApp.exec_lines=__import__('clinembed.study.publishing'); __import__('gc').freeze()",
)


class Kernel(AsyncKernelManager):
    """It runs this very Python, whichever kernels the user has installed."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        # ipykernel now and then hangs on its way out, and is terminated after half this time.
        super().__init__(shutdown_wait_time=2)
        self._leftovers = ExitStack()
        if os.name == "posix":  # a socket file, which no other user or machine can reach
            sockets = self._leftovers.enter_context(tempfile.TemporaryDirectory())
            self.transport, self.ip = "ipc", f"{sockets}/kernel"
        run_sync(self.start_kernel)(cwd=str(folder), env={**os.environ, **environment})

    @property
    def kernel_spec(self) -> KernelSpec:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*command, *_OPTIONS], language="python", display_name="Python 3")

    @property
    def alive(self) -> bool:
        return bool(run_sync(self.is_alive)())

    def client(self, **options: Any) -> Any:
        """papermill closes neither a kernel that it is handed, nor its own line to it."""
        client = super().client(**options)
        self._leftovers.callback(client.stop_channels)
        return client

    def close(self, now: bool = False) -> None:
        with self._leftovers:
            run_sync(_cancel_tasks)()
            if self.has_kernel:
                run_sync(self.shutdown_kernel)(now=now or not self.alive)


async def _cancel_tasks() -> None:
    """An interrupt leaves papermill's tasks waiting, and each would end in a traceback."""
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


class Kernels:
    """Hands out so many kernels, one after another, and keeps the next one waiting."""

    def __init__(self, folder: Path, count: int, environment: Mapping[str, str]) -> None:
        self._start, self._left = partial(Kernel, folder, environment), count
        self._waiting: Kernel | None = None

    @contextmanager
    def next(self) -> Iterator[Kernel]:
        if self._waiting and not self._waiting.alive:  # killed, as for want of memory
            self.close()
        kernel, self._waiting = self._waiting or self._start(), None
        try:
            self._left -= 1
            if self._left > 0:
                self._waiting = self._start()
            yield kernel
        except KeyboardInterrupt:  # asked to stop in the middle of a cell, it prints a traceback
            kernel.close(now=True)
            raise
        finally:
            kernel.close()

    def close(self) -> None:
        if self._waiting:
            self._waiting.close(now=True)
            self._waiting = None
