"""Runs the jobs that the store lacks, in parallel and in the order of their needs."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from clinembed.errors import InputError, Unavailable, failed_write, is_disk_full, refused_access
from clinembed.jobs.job import Context, Job
from clinembed.jobs.pools import ClusterPool, LocalPool, Pool
from clinembed.jobs.progress import read_fraction
from clinembed.jobs.shared_pool import PriorityPool, connect_to_pool, serve_pool
from clinembed.jobs.store import Store


class JobFailed(RuntimeError):
    """A job stopped for a reason other than bad input or missing public data."""


class Scheduler:
    def __init__(
        self,
        store: Store,
        context: Context,
        workers: int | None = None,
        threads: int = 1,
        address: str | None = None,
    ) -> None:
        self.store, self.context, self.address = store, context, address
        self.workers, self.threads = workers, threads
        self._pool: Pool | None = None

    def run(
        self, jobs: list[Job], report: Callable[[float, int], None] = lambda done, total: None
    ) -> dict[str, str]:
        """Store every job that can run. Return, by key, why each of the others could not.

        After a failure no more jobs are handed out, but the others finish and are kept.
        """
        try:
            return self._run(self.store.missing(jobs), report)
        except BaseException:
            self.close()  # an interrupt or a killed worker leaves the pool unusable
            raise

    def _run(self, waiting: list[Job], report: Callable[[float, int], None]) -> dict[str, str]:
        total = len(waiting)
        unfinished = {job.key for job in waiting}
        running: dict[Future[Path], Job] = {}
        not_run: dict[str, str] = {}
        failure: Exception | None = None
        begun = False  # no bar is drawn for jobs whose data is unavailable
        while running or (waiting and not failure):
            for job in [] if failure else list(waiting):
                needs = [need.key for need in job.needs.values()]
                if reasons := [not_run[key] for key in needs if key in not_run]:
                    not_run[job.key] = reasons[0]
                    unfinished.remove(job.key)
                    waiting.remove(job)
                elif unfinished.isdisjoint(needs) and (started := self._submit(job)):
                    running[started] = job
                    waiting.remove(job)
            time.sleep(0.1 if waiting and not running else 0)  # shared workers may be busy
            for future in wait(running, timeout=0.3, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                unfinished.remove(job.key)
                error = CancelledError() if future.cancelled() else future.exception()
                if isinstance(error, Unavailable):
                    not_run[job.key] = str(error)
                elif error and not failure:
                    failure = _explain(job, error, self.store.path(job))
            partial = sum(read_fraction(self.store.progress_file(j)) for j in running.values())
            ended = total - len(unfinished)
            if begun := begun or bool(running) or ended > len(not_run):
                report(ended + partial, total)
        if failure:
            raise failure
        return not_run

    def _submit(self, job: Job) -> Future[Path] | None:
        self._pool = self._pool or connect_to_pool(self._configuration()) or self._start()
        return self._pool.submit(job)

    def _start(self) -> Pool:
        if self.address:
            return ClusterPool(self.store, self.context, self.address, self.threads)
        return LocalPool(self.store, self.context, self.workers, self.threads)

    def _configuration(self) -> object:
        context = replace(self.context, processes=1)  # which varies with the free memory
        return self.store.root, context, self.workers, self.threads, self.address

    @contextmanager
    def sharing_workers(self, later: Sequence[Job] = ()) -> Iterator[PriorityPool]:
        """Let the schedulers of child processes use this one's workers.

        Workers that they leave idle take the `later` jobs, whose failures are raised on request.
        """
        self.close()
        pool, ahead = PriorityPool(self._start()), Scheduler(self.store, self.context)
        ahead._pool = pool.low_priority

        def work_ahead() -> None:
            with suppress(Exception):
                ahead.run(list(later))

        threading.Thread(target=work_ahead, daemon=True).start()
        with serve_pool(pool, self._configuration()):
            yield pool

    def close(self) -> None:
        """Stop the workers. They start again when needed."""
        if self._pool:
            self._pool.close()
            self._pool = None


def _explain(job: Job, error: BaseException, folder: Path) -> Exception:
    explained: Exception
    if isinstance(bad_input := refused_access(error) or error, InputError):
        explained = InputError(f"{job.title}: {bad_input}")
    elif is_disk_full(error):
        explained = InputError(f"{job.title}: {failed_write(folder, error)}")
    elif isinstance(error, CancelledError):
        explained = JobFailed(f"{job.title}: the cluster went away. Finished jobs are kept.")
    elif isinstance(error, BrokenProcessPool) or type(error).__name__ == "KilledWorker":
        explained = JobFailed(
            f"{job.title}: its process was killed, most often for want of memory. "
            "Finished jobs are kept. Run again, with fewer compute.workers if it recurs."
        )
    else:
        explained = JobFailed(f"{job.title}: {type(error).__name__}: {error}")
    explained.__cause__ = error
    return explained
