"""Results on disk: a folder for each job, named by the job's key."""

import os
import shutil
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from filelock import FileLock

from clinembed import __version__
from clinembed.errors import InputError
from clinembed.files import (
    Unchanged,
    check_contents,
    close_to_others,
    files_under,
    read_json,
    sha256,
    write_atomically,
    write_json,
)
from clinembed.jobs.job import Context, Job, Work, with_needs
from clinembed.jobs.progress import reporting_to

FORMAT = 1
RECORD = "job.json"
_PACKAGE = str(Path(__file__).parents[1])


class Store:
    """A result is built in `.work/` under a lock, and appears by one rename or not at all."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, job: Job) -> Path:
        return self.root / job.kind.name / job.key

    def progress_file(self, job: Job) -> Path:
        return self.root / ".work" / job.key / "progress"

    def record(self, job: Job) -> dict[str, Any]:
        """Return what was noted when the job ran: its settings, times and checksums."""
        return dict(read_json(self.path(job) / RECORD))

    def damage(self, job: Job) -> str | None:
        """Return the name of a missing or altered file of a stored result, if there is one."""
        folder = self.path(job)
        if not folder.exists():
            return None
        name = RECORD
        try:
            record = self.record(job)
            if record["format"] <= FORMAT:
                for name, checksum in record["files"].items():
                    if sha256(folder / name) != checksum:
                        return name
                return None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return name
        raise InputError(f"{folder} was written by a newer clinembed; upgrade to read it")

    def has(self, job: Job) -> bool:
        return self.path(job).exists() and self.damage(job) is None

    def missing(self, jobs: list[Job]) -> list[Job]:
        """Return what must run for these jobs to be stored, each job after its needs."""
        return with_needs(jobs, skip=self.has)

    def execute(
        self, job: Job, context: Context, on_start: Callable[[], None] | None = None
    ) -> Path:
        """Run a job whose needs are stored, unless another process gets there first."""
        self.create()
        # The operating system frees this lock when its holder dies, so none is ever stale.
        with FileLock(self.root / ".work" / f"{job.key}.lock"):
            if not self.has(job):
                try:
                    self._build(job, context, on_start)
                finally:  # what a failed job wrote may be what fills the disk
                    shutil.rmtree(self.progress_file(job).parent / "out", ignore_errors=True)
        return self.path(job)

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.root / ".work").mkdir(mode=0o700, exist_ok=True)
        if not (self.root / ".gitignore").exists():
            write_atomically(self.root / ".gitignore", "*\n", private=True)

    def perform(self, job: Job, out: Path, context: Context) -> None:
        """Call a job's function, with no lock and no record."""
        inputs = {role: self.path(need) for role, need in job.needs.items()}
        scratch = self.progress_file(job).parent / "scratch"
        with Unchanged(map(Path, job.reads)):
            check_contents(job.reads)
            _function(job)(Work(job.settings, inputs, job.locations, out, scratch, context))

    def _build(self, job: Job, context: Context, on_start: Callable[[], None] | None) -> None:
        place = self.progress_file(job).parent
        out, scratch = place / "out", place / "scratch"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        scratch.mkdir(exist_ok=True)
        _function(job)  # importing it is no part of its time
        if on_start:
            on_start()

        start, processor_start = time.perf_counter(), time.process_time()
        with reporting_to(self.progress_file(job)), warnings.catch_warnings(record=True) as caught:
            self.perform(job, out, context)
        ours = [w for w in caught if w.filename.startswith(_PACKAGE) and w.category is UserWarning]
        record = {
            "format": FORMAT,
            "kind": job.kind.name,
            "version": job.kind.version,
            "title": job.title,
            "settings": dict(job.settings),
            "needs": {role: need.key for role, need in job.needs.items()},
            "clinembed": __version__,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": round(time.perf_counter() - start, 3),
            "processor_seconds": round(time.process_time() - processor_start, 3),
            "notes": sorted({str(w.message) for w in ours}),
            "library_warnings": sorted({str(w.message) for w in caught if w not in ours}),
            "bytes": sum((out / name).stat().st_size for name in files_under(out)),
            "files": {name: sha256(out / name) for name in files_under(out)},
        }
        write_json(out / RECORD, record)
        for name in files_under(out):
            with (out / name).open("rb+") as file:
                os.fsync(file.fileno())
        close_to_others([out, *out.rglob("*")])

        target = self.path(job)
        target.parent.mkdir(exist_ok=True)
        shutil.rmtree(target, ignore_errors=True)
        out.rename(target)
        shutil.rmtree(place, ignore_errors=True)


def _function(job: Job) -> Callable[[Work], None]:
    return resolve_name(job.kind.function)


@dataclass(frozen=True)
class Stored:
    """A finished job's folder in the store."""

    folder: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The job's own summary of its result."""
        return dict(read_json(self.folder / "summary.json"))

    @cached_property
    def record(self) -> dict[str, Any]:
        """What the store noted when the job ran."""
        return dict(read_json(self.folder / RECORD))
