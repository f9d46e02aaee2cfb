"""The runner shares its workers with each notebook, so that torch is imported once, not in each."""

import json
import os
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path

from clinembed.jobs.job import Job
from clinembed.jobs.pools import Pool

_ADDRESS = "CLINEMBED_WORKERS"


@contextmanager
def serve_pool(pool: Pool, configuration: object) -> Iterator[None]:
    """While this is open, a process started from here with that configuration uses the pool.

    They talk through a socket file, or a named pipe, under a key that only they have.
    """
    key = secrets.token_bytes(32)

    def serve(listener: Listener) -> None:
        while True:
            with suppress(OSError, EOFError, AuthenticationError):
                line = listener.accept()
                if (job := line.recv()) is None:
                    return
                _submit(pool, job, line)

    with Listener(authkey=key) as listener:
        server = threading.Thread(target=serve, args=(listener,), daemon=True)
        server.start()
        os.environ[_ADDRESS] = json.dumps([listener.address, key.hex(), repr(configuration)])
        try:
            yield
        finally:
            del os.environ[_ADDRESS]
            with Client(listener.address, authkey=key) as line:
                line.send(None)
            server.join()
            pool.close()


def _submit(pool: Pool, job: Job, line: Connection) -> None:
    started: Future[Path] | None
    try:
        started = pool.submit(job)
    except Exception as error:
        started = Future()
        started.set_exception(error)
    line.send(started is not None)
    if started:
        started.add_done_callback(partial(_answer, line))


def _answer(line: Connection, finished: Future[Path]) -> None:
    with suppress(OSError), line:
        if not finished.cancelled():
            line.send(finished.exception() or finished.result())


class SharedPool:
    def __init__(self, address: str, key: bytes) -> None:
        self._address, self._key = address, key
        self._refused: dict[tuple[bool, bool], float] = {}

    def submit(self, job: Job) -> Future[Path] | None:
        # Of hundreds of jobs that wait for the same room, one asks.
        if time.monotonic() < self._refused.get(sort := (job.kind.neural, job.kind.local), 0):
            return None
        line = Client(self._address, authkey=self._key)
        line.send(job)
        if not line.recv():
            self._refused[sort] = time.monotonic() + 0.05
            line.close()
            return None
        future: Future[Path] = Future()
        future.add_done_callback(lambda _: self._refused.clear())
        threading.Thread(target=_await, args=(line, future), daemon=True).start()
        return future

    def close(self) -> None:
        return None


def _await(line: Connection, future: Future[Path]) -> None:
    with line:
        try:
            outcome = line.recv()
        except (OSError, EOFError):
            outcome = BrokenProcessPool()
    (future.set_exception if isinstance(outcome, BaseException) else future.set_result)(outcome)


def connect_to_pool(configuration: object) -> Pool | None:
    """Return the pool that a parent process serves, if it has this configuration."""
    address, key, offered = json.loads(os.environ.get(_ADDRESS, "[null, null, null]"))
    return SharedPool(address, bytes.fromhex(key)) if offered == repr(configuration) else None
