"""SIGTERM, which schedulers and containers send, stops a command as Ctrl-C does."""

import multiprocessing
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Terminated(KeyboardInterrupt):
    """Whatever cleans up after an interrupt cleans up after this."""


def _terminate(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one would cut the cleaning short
    # A terminal's Ctrl-C reaches the workers too, and Python would wait for their jobs to end.
    for worker in multiprocessing.active_children():
        worker.terminate()
    raise Terminated


@contextmanager
def interrupted_by_sigterm() -> Iterator[None]:
    is_ours = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
