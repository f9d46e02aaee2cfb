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

from clinembed.catalogue import FEATURES

_LOADED = ["clinembed.plots", *(feature.split(":")[0] for feature in FEATURES.values())]
_OPTIONS = (
    "--HistoryManager.enabled=False",
    "--IPKernelApp.log_level=ERROR",
    # This binds no name, so a notebook that lacks an import fails here as it would in JupyterLab.
    # Freezing spares the garbage collector, in each cell and at exit, from walking the libraries.
    "--IPKernelApp.exec_lines="
    + "".join(f"__import__('{module}'); " for module in _LOADED)
    + "__import__('gc').freeze()",
)


class Kernel(AsyncKernelManager):
    """A kernel of the running Python, whichever kernels the user has installed."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        # ipykernel now and then hangs on its way out, and is terminated after half this time.
        super().__init__(shutdown_wait_time=2)
        self._cleanup = ExitStack()
        if os.name == "posix":  # a socket file, which no other user or machine can reach
            sockets = self._cleanup.enter_context(tempfile.TemporaryDirectory())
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
        """Return a client that is closed with the kernel, since papermill leaves it open."""
        client = super().client(**options)
        self._cleanup.callback(client.stop_channels)
        return client

    def close(self, now: bool = False) -> None:
        with self._cleanup:
            run_sync(_cancel_tasks)()
            if self.has_kernel:
                run_sync(self.shutdown_kernel)(now=now or not self.alive)


async def _cancel_tasks() -> None:
    """Cancel the tasks that an interrupt leaves waiting. Each would print a traceback."""
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


class Kernels:
    """Provides `count` kernels in turn, and starts each one while the previous one is in use."""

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
