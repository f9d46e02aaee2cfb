"""Runs the jobs that the store lacks, in parallel and in the order of their needs."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from clinembed.errors import InputError, Unavailable
from clinembed.jobs.job import Context, Job
from clinembed.jobs.progress import read_fraction
from clinembed.jobs.store import Store
from clinembed.jobs.workers import count_workers, start_pool


class JobFailed(RuntimeError):
    """A job stopped for a reason other than bad input or missing public data."""


class Scheduler:
    def __init__(
        self, store: Store, context: Context, workers: int | None = None, threads: int = 1
    ) -> None:
        self.store, self.context, self.threads = store, context, threads
        self.workers = workers or count_workers(threads, context.device)
        self._pool: ProcessPoolExecutor | None = None

    def run(
        self, jobs: list[Job], report: Callable[[float, int], None] = lambda done, total: None
    ) -> dict[str, str]:
        """Store every job that can run. Return, by key, why each of the others could not.

        After a failure no job starts, but those already running finish and are kept.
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
        while running or (waiting and not failure):
            for job in [] if failure else list(waiting):
                needs = [need.key for need in job.needs.values()]
                if reasons := [not_run[key] for key in needs if key in not_run]:
                    not_run[job.key] = reasons[0]
                    unfinished.remove(job.key)
                    waiting.remove(job)
                elif len(running) < self.workers and unfinished.isdisjoint(needs):
                    running[self._submit(job)] = job
                    waiting.remove(job)
            for future in wait(running, timeout=0.3, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                unfinished.remove(job.key)
                error = future.exception()
                if isinstance(error, Unavailable):
                    not_run[job.key] = str(error)
                elif error and not failure:
                    failure = _explain(job, error)
            partial = sum(read_fraction(self.store.progress_file(j)) for j in running.values())
            report(total - len(unfinished) + partial, total)
        if failure:
            raise failure
        return not_run

    def _submit(self, job: Job) -> Future[Path]:
        self._pool = self._pool or start_pool(self.workers, self.threads)
        return self._pool.submit(self.store.execute, job, self.context)

    def close(self) -> None:
        """Let the workers go. They start again when needed."""
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            self._pool = None


def _explain(job: Job, error: BaseException) -> Exception:
    explained: Exception
    if isinstance(error, InputError):
        explained = InputError(f"{job.title}: {error}")
    elif isinstance(error, BrokenProcessPool):
        explained = JobFailed(
            f"{job.title}: its process was killed, most often for want of memory. "
            "Finished jobs are kept. Run again, with fewer compute.workers if it recurs."
        )
    else:
        explained = JobFailed(f"{job.title}: {type(error).__name__}: {error}")
    explained.__cause__ = error
    return explained
