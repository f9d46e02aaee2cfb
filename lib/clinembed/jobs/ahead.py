"""Gives workers that the present chapter leaves idle to the jobs of later chapters."""

import threading
import time
from concurrent.futures import CancelledError, Future
from pathlib import Path

from clinembed.jobs.job import Job
from clinembed.jobs.pools import Pool

_PRECEDENCE = 1.0  # seconds; a chapter that was refused a worker asks again well within them


class UrgentFirst:
    """A pool for urgent jobs, whose `spare` room is a pool for others. No job starts twice."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._lock = pool, threading.Lock()
        self._started: dict[str, Future[Path]] = {}
        self._early: set[str] = set()
        self._refused, self._closed = -_PRECEDENCE, False
        self.retried: list[Job] = []  # each had failed, and was asked for again
        self.spare: Pool = _Spare(self)

    def submit(self, job: Job) -> Future[Path] | None:
        with self._lock:
            future = self._started.get(job.key)
            # A job that failed early is heard of now. One that is asked for again runs again.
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


class _Spare:
    def __init__(self, pool: UrgentFirst) -> None:
        self.submit = pool.submit_early

    def close(self) -> None:
        return None
