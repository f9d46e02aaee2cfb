"""A job, which is a pure function of its settings and inputs, and a feature, which plans jobs."""

from collections.abc import Iterable, Mapping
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

    `reads` has the checksum of each file of the user's that the job opens. Its settings hold that
    checksum too, or else the path, for which the checksum stands in the key.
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
    processes: int = 1  # for the import of the reports, beside which nothing else can run


@dataclass(frozen=True)
class Work:
    """What a job's function is handed. It writes its result into `out`.

    `scratch` survives a killed run, so a long job can keep a checkpoint there.
    """

    settings: Mapping[str, Any]
    inputs: Mapping[str, Path]
    locations: Mapping[str, str]
    out: Path
    scratch: Path
    context: Context


def with_needs(jobs: Iterable[Job]) -> list[Job]:
    """Return the jobs and all that they need, each once and after its needs."""
    ordered: dict[str, Job] = {}

    def visit(job: Job) -> None:
        if job.key not in ordered:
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

    def planned(self) -> list[Job]:
        """Return the jobs that a whole run needs. Planning reads no data and trains nothing."""
        return []

    @staticmethod
    def conditions(params: "Params") -> dict[str, object]:
        """Say, for each cell tag `needs-NAME`, whether the study has what it names."""
        return {}

    def check_inputs(self) -> None:
        """Read the user's files, so that bad input shows before any training."""
