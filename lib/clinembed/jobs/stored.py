"""A finished job, as its readers see it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from clinembed.files import read_json
from clinembed.jobs.store import RECORD


@dataclass(frozen=True)
class Stored:
    folder: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What the job says of its result."""
        return dict(read_json(self.folder / "summary.json"))

    @cached_property
    def record(self) -> dict[str, Any]:
        """What the store noted when the job ran."""
        return dict(read_json(self.folder / RECORD))
