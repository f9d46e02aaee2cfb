"""Gives the results of jobs, after running those that the store lacks."""

import shutil
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Protocol, TypeVar

from clinembed.errors import InputError
from clinembed.jobs.job import Job, with_needs
from clinembed.jobs.progress import show_progress
from clinembed.jobs.scheduler import Scheduler
from clinembed.jobs.store import Stored

Key = TypeVar("Key", bound=Hashable)


class Listener(Protocol):
    def note(self, text: str) -> None: ...
    def not_run(self, reason: str) -> None: ...


class _Terminal:
    def __init__(self) -> None:
        self._told: set[str] = set()

    def note(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            print(text)

    def not_run(self, reason: str) -> None:
        self.note(f"Not run: {reason}")


class JobRunner:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler, self.store, self.context = scheduler, scheduler.store, scheduler.context
        self.listener: Listener = _Terminal()

    def results(self, jobs: Mapping[Key, Job], title: str) -> dict[Key, Stored]:
        """Return the jobs' results. The listener is told of each job that could not run."""
        not_run = self.run(jobs.values(), title)
        for reason in dict.fromkeys(not_run.values()):
            self.listener.not_run(reason)
        done = {name: job for name, job in jobs.items() if job.key not in not_run}
        for job in done.values():
            for note in self.store.record(job)["notes"]:
                self.listener.note(f"{job.title[0].upper()}{job.title[1:]}: {note}")
        return {name: Stored(self.store.path(job)) for name, job in done.items()}

    def result(self, job: Job) -> Stored:
        """Return a job's result, or raise `InputError` if it cannot run."""
        if not_run := self.run([job], job.title):
            raise InputError(not_run[job.key])
        return Stored(self.store.path(job))

    def result_or_reason(self, job: Job) -> tuple[Stored | None, str]:
        """Return a job's result, or None and the reason, such as a lack of labels."""
        try:
            return self.result(job), ""
        except InputError as error:
            return None, str(error)

    def stored(self, jobs: Mapping[Key, Job]) -> dict[Key, Stored]:
        """Return the results that are in the store already. Nothing runs."""
        return {name: Stored(self.store.path(j)) for name, j in jobs.items() if self.store.has(j)}

    def run(self, jobs: Iterable[Job], title: str) -> dict[str, str]:
        """Store every job that can run. Return, by key, why each of the others could not."""
        jobs = list(jobs)
        for job in with_needs(jobs):
            if name := self.store.damage(job):
                self.listener.note(
                    f"The stored '{job.title}' is damaged ({name}); it is made again."
                )
                shutil.rmtree(self.store.path(job), ignore_errors=True)
        return self.scheduler.run(jobs, partial(show_progress, title))
