"""One thing that a study does, with its jobs, its frames and the chapters that need it."""

from typing import TYPE_CHECKING, ClassVar

from clinembed.jobs.job import Job
from clinembed.params.schema import Params

if TYPE_CHECKING:
    from clinembed.study.study import Study


class Feature:
    """A study has one of each feature in `catalogue.FEATURES`, under the name given there."""

    offered: ClassVar[tuple[str, ...]] = ()  # its methods that are also methods of the study

    def __init__(self, study: "Study") -> None:
        self.study, self.params, self.jobs = study, study.params, study.jobs

    def planned(self) -> list[Job]:
        """Return the jobs that a whole run needs. Planning reads no data and trains nothing."""
        return []

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        """Say, for each cell tag `needs-NAME`, whether the study has what it names."""
        return {}

    def check_inputs(self) -> None:
        """Read the user's files, so that bad input shows before any training."""
