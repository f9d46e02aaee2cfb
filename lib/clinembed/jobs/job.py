"""A job, which is a pure function of its settings and inputs, and a feature, which plans jobs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from clinembed.files import digest

if TYPE_CHECKING:
    from clinembed.params.schema import Params
    from clinembed.study.study import Study


@dataclass(frozen=True)
class Kind:
    """What a job does. Raise `version` whenever the same inputs would give another result.

    The function is named, not imported, so that finding a stored result never loads torch.
    """

    name: str
    version: int
    function: str
    neural: bool = False  # it uses a GPU where there is one
    local: bool = False  # it never goes to a cluster


@dataclass(frozen=True, eq=False)
class Job:
    """`settings` and `needs` decide the result. `title` and `locations` are not in the key.

    `reads` maps each of the user's files that the job opens to its checksum. Where a setting is
    such a path, the checksum replaces it in the key.
    """

    kind: Kind
    title: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    needs: Mapping[str, "Job"] = field(default_factory=dict)
    locations: Mapping[str, str] = field(default_factory=dict)
    reads: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        needs = {role: job.key for role, job in self.needs.items()}
        settings = self._by_content(dict(self.settings))
        return digest([self.kind.name, self.kind.version, settings, needs])[:24]

    def _by_content(self, value: Any) -> Any:
        if self.reads and isinstance(value, dict):
            return {key: self._by_content(part) for key, part in value.items()}
        return self.reads.get(value, value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Context:
    """Where and how jobs run. Nothing here is part of a key."""

    data_dir: Path | None = None
    offline: bool = False
    device: str = "auto"
    processes: int = 1  # for importing the reports, during which no other job can run


@dataclass(frozen=True)
class Work:
    """The argument of a job's function, which writes its result into `out`.

    `scratch` survives a killed run, so a long job can keep a checkpoint there.
    """

    settings: Mapping[str, Any]
    inputs: Mapping[str, Path]
    locations: Mapping[str, str]
    out: Path
    scratch: Path
    context: Context


def with_needs(jobs: Iterable[Job], skip: Callable[[Job], bool] = lambda job: False) -> list[Job]:
    """Return the jobs and all that they need, each after its needs. `skip` prunes a branch."""
    ordered: dict[str, Job] = {}

    def visit(job: Job) -> None:
        if job.key not in ordered and not skip(job):
            for need in job.needs.values():
                visit(need)
            ordered[job.key] = job

    for job in jobs:
        visit(job)
    return list(ordered.values())


class Feature:
    """A study has one of each feature in `catalogue.FEATURES`, under the name given there."""

    offered: ClassVar[tuple[str, ...]] = ()  # its methods that are also methods of the study

    def __init__(self, study: "Study") -> None:
        self.study, self.params, self.jobs = study, study.params, study.jobs
        self.names = study.names

    def planned(self) -> list[Job]:
        """Return the jobs that a whole run needs. Planning reads no data and trains nothing."""
        return []

    @staticmethod
    def conditions(params: "Params") -> dict[str, object]:
        """Say, for each cell tag `needs-NAME`, whether the study has what it names."""
        return {}

    def check_inputs(self) -> None:
        """Read the user's files, so that bad input shows before any training."""
