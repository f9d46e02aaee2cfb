"""One pool of workers for all the notebooks of a run.

The workers then import torch only once, and those that a chapter leaves idle can start the jobs
of later chapters.
"""

import json
import os
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path

from clinembed.jobs.job import Job
from clinembed.jobs.pools import Pool

_ADDRESS = "CLINEMBED_WORKERS"
_PRECEDENCE = 1.0  # seconds for which a free worker is held for a chapter that was refused one


@contextmanager
def serve_pool(pool: Pool, configuration: object) -> Iterator[None]:
    """While this is open, a process started from here with that configuration uses the pool.

    They talk through a socket file, or a named pipe, under a key that only they have.
    """
    key = secrets.token_bytes(32)

    def serve(listener: Listener) -> None:
        while True:
            with suppress(OSError, EOFError, AuthenticationError):
                connection = listener.accept()
                if (job := connection.recv()) is None:
                    return
                _submit(pool, job, connection)

    with Listener(authkey=key) as listener:
        server = threading.Thread(target=serve, args=(listener,), daemon=True)
        server.start()
        os.environ[_ADDRESS] = json.dumps([listener.address, key.hex(), repr(configuration)])
        try:
            yield
        finally:
            del os.environ[_ADDRESS]
            with Client(listener.address, authkey=key) as connection:
                connection.send(None)
            server.join()
            pool.close()


def _submit(pool: Pool, job: Job, connection: Connection) -> None:
    started: Future[Path] | None
    try:
        started = pool.submit(job)
    except Exception as error:
        started = Future()
        started.set_exception(error)
    connection.send(started is not None)
    if started:
        started.add_done_callback(partial(_answer, connection))


def _answer(connection: Connection, finished: Future[Path]) -> None:
    with suppress(OSError), connection:
        if not finished.cancelled():
            connection.send(finished.exception() or finished.result())


class SharedPool:
    def __init__(self, address: str, key: bytes) -> None:
        self._address, self._key = address, key
        self._refused: dict[tuple[bool, bool], float] = {}

    def submit(self, job: Job) -> Future[Path] | None:
        # After a refusal, the many other jobs that wait for the same resource do not ask at once.
        if time.monotonic() < self._refused.get(resource := (job.kind.neural, job.kind.local), 0):
            return None
        connection = Client(self._address, authkey=self._key)
        connection.send(job)
        if not connection.recv():
            self._refused[resource] = time.monotonic() + 0.05
            connection.close()
            return None
        future: Future[Path] = Future()
        future.add_done_callback(lambda _: self._refused.clear())
        threading.Thread(target=_await, args=(connection, future), daemon=True).start()
        return future

    def close(self) -> None:
        return None


def _await(connection: Connection, future: Future[Path]) -> None:
    with connection:
        try:
            outcome = connection.recv()
        except (OSError, EOFError):
            outcome = BrokenProcessPool()
    (future.set_exception if isinstance(outcome, BaseException) else future.set_result)(outcome)


def connect_to_pool(configuration: object) -> Pool | None:
    """Return the pool that a parent process serves, if it has this configuration."""
    address, key, offered = json.loads(os.environ.get(_ADDRESS, "[null, null, null]"))
    return SharedPool(address, bytes.fromhex(key)) if offered == repr(configuration) else None


class PriorityPool:
    """Runs the present chapter's jobs first, and later ones in idle time. None starts twice."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._lock = pool, threading.Lock()
        self._started: dict[str, Future[Path]] = {}
        self._early: set[str] = set()
        self._refused, self._closed = -_PRECEDENCE, False
        self.retried: list[Job] = []  # jobs that failed, and were asked for again
        self.low_priority: Pool = _LowPriority(self)

    def submit(self, job: Job) -> Future[Path] | None:
        with self._lock:
            future = self._started.get(job.key)
            # A job that failed ahead of time reports that once. Asked for again, it runs again.
            failed_early = (
                future and future.done() and job.key in self._early and future.exception()
            )
            self._early.discard(job.key)
            if future and (failed_early or not future.done()):
                return future
            if future and future.exception():
                self.retried.append(job)
            if future := self._pool.submit(job):
                self._started[job.key] = future
            else:
                self._refused = time.monotonic()
            return future

    def submit_early(self, job: Job) -> Future[Path] | None:
        with self._lock:
            if self._closed:
                raise CancelledError
            idle = time.monotonic() - self._refused >= _PRECEDENCE
            if job.key not in self._started and idle and (future := self._pool.submit(job)):
                self._started[job.key] = future
                self._early.add(job.key)
            return self._started.get(job.key)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._pool.close()


class _LowPriority:
    def __init__(self, pool: PriorityPool) -> None:
        self.submit = pool.submit_early

    def close(self) -> None:
        return None
