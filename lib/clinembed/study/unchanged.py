"""Whether a run would only write again what the last one wrote."""

from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from clinembed.files import digest, files_under, read_json, sha256, stamp, write_atomically
from clinembed.study.publishing import Folders

# The checksums of the chapters' code as it is shipped, which reads nothing but its study.
SHIPPED = Path(__file__).with_name("shipped.json")
_LIBRARY = Path(__file__).parents[1]


def code_checksum(notebook: Path) -> str:
    cells = [cell for cell in read_json(notebook)["cells"] if cell.get("cell_type") == "code"]
    own = [cell for cell in cells if "parameters" not in cell.get("metadata", {}).get("tags", [])]
    return digest(["".join(cell.get("source", "")) for cell in own])


class LastRun:
    """A whole run stands while its settings, its code and all that it wrote stay as they are.

    A notebook with code of the user's may read any file, so a study that has one always runs.
    """

    def __init__(self, folders: Folders, notebooks: Sequence[Path], given: Mapping[str, Any]):
        self._record = folders.report / ".last-run"
        self._written = [folders.output / "store", folders.figures, folders.report, folders.models]
        shipped = read_json(SHIPPED).values()
        self._foreseeable = all(code_checksum(path) in shipped for path in notebooks)
        packages = sorted(f"{found.name} {found.version}" for found in metadata.distributions())
        sources = {path.name: sha256(path) for path in notebooks}
        code = {n: stamp(_LIBRARY / n) for n in files_under(_LIBRARY) if "__pycache__" not in n}
        self._read = [given, sources, packages, code]

    def _state(self) -> str:
        return digest([self._read, *map(stamp, self._written)])

    def stands(self) -> bool:
        known = self._foreseeable and self._record.exists()
        return known and self._record.read_bytes() == self._state().encode()

    def note(self) -> None:
        write_atomically(self._record, self._state(), private=True)
