"""Which chapters, and which of their cells, apply to a study. A cell's tags say what it needs."""

from pathlib import Path
from pkgutil import resolve_name

from clinembed.catalogue import FEATURES
from clinembed.files import read_json
from clinembed.params.schema import Params


def unmet_tags(params: Params) -> set[str]:
    has: dict[str, object] = {}
    for feature in FEATURES.values():
        has |= resolve_name(feature).conditions(params)
    return {f"needs-{name}" for name, met in has.items() if not met}


def _tags(notebook: Path) -> list[set[str]]:
    return [set(cell.get("metadata", {}).get("tags", [])) for cell in read_json(notebook)["cells"]]


def applies(notebook: Path, unmet: set[str]) -> bool:
    """The first cell's tags speak for the whole chapter."""
    return all(unmet.isdisjoint(tags) for tags in _tags(notebook)[:1])


def needs_labels(notebook: Path) -> bool:
    """Whether a cell is tagged so, in which case bad labels stop the run before any training."""
    return any("needs-labels" in tags for tags in _tags(notebook))
