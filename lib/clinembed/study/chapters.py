"""A study's chapters: finding them, which apply, and whether their code fits this version.

A cell's tags, such as `needs-concepts`, say what a study must have for it to be shown.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from clinembed import __version__
from clinembed.catalogue import FEATURES
from clinembed.errors import InputError, nearest
from clinembed.files import read_json
from clinembed.params.loading import template_dir
from clinembed.params.schema import Params

if TYPE_CHECKING:
    from clinembed.study.study import Study


def shipped_chapters() -> list[Path]:
    return sorted((template_dir() / "notebooks").glob("*.ipynb"))


def find_notebooks(params: Params) -> list[Path]:
    folder = Path(params.notebooks) if params.notebooks else template_dir() / "notebooks"
    found = sorted(path for path in folder.glob("*.ipynb") if re.match(r"\d\w*?_", path.name))
    if not found:
        raise InputError(f"{folder} holds no notebook named like 01_introduction.ipynb")
    for path in found:
        try:
            read_json(path)["cells"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is not a readable notebook; restore or remove it") from None
    return found


def choose_notebooks(
    notebooks: list[Path], names: list[str], setting: str = "--only"
) -> list[Path]:
    """Return the notebooks given by their files or the starts of their names, or else all."""
    starts = [Path(name).name.removesuffix(".ipynb") for name in names]
    for start in starts:
        if not any(path.stem.startswith(start) for path in notebooks):
            stems = [path.stem for path in notebooks]
            raise InputError(
                f"{setting}: no notebook starts with '{start}'. {nearest(start, stems)}"
            )
    return [path for path in notebooks if not starts or path.stem.startswith(tuple(starts))]


def unmet_tags(params: Params) -> set[str]:
    has: dict[str, object] = {}
    for feature in FEATURES.values():
        has |= resolve_name(feature).conditions(params)
    return {f"needs-{name}" for name, met in has.items() if not met}


def _tags(notebook: Path) -> list[set[str]]:
    return [set(cell.get("metadata", {}).get("tags", [])) for cell in read_json(notebook)["cells"]]


def applies(notebook: Path, unmet: set[str]) -> bool:
    """Whether the study meets the tags of the first cell, which speak for the whole chapter."""
    return all(unmet.isdisjoint(tags) for tags in _tags(notebook)[:1])


def needs_labels(notebook: Path) -> bool:
    """Whether a cell is tagged so, in which case bad labels stop the run before any training."""
    return any("needs-labels" in tags for tags in _tags(notebook))


def names_used(notebook: Path) -> Iterator[str]:
    """Yield each dotted name that the code imports, or reads from a variable."""
    for cell in read_json(notebook)["cells"]:
        if cell.get("cell_type") != "code":
            continue
        with suppress(SyntaxError):  # the kernel will say so, unless it is one of IPython's magics
            for node in ast.walk(ast.parse("".join(cell.get("source", "")))):
                if isinstance(node, ast.ImportFrom):
                    yield from (f"{node.module}.{alias.name}" for alias in node.names)
                elif isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.Attribute):
                    yield ast.unparse(node)


def check_fit(notebooks: list[Path], study: "Study") -> None:
    """Refuse a copied chapter that uses a name which this version lacks."""
    shipped = {path.name for path in shipped_chapters()}
    for path in notebooks:
        used = list(names_used(path))
        opens = "clinembed.open_study" in used
        for name in used:
            owner, _, member = name.partition(".")
            if owner == "study" and opens and member.isidentifier():
                lacking = not hasattr(study, member)
            else:
                lacking = owner == "clinembed" and not _exists(name)
            if not lacking:
                continue
            folder = path.parent.parent if path.parent.name == "notebooks" else path.parent
            remedy = "Edit it to use the names in docs/chapters.md. For the shipped chapters, run"
            raise InputError(
                f"{path} uses {name}, which clinembed {__version__} lacks. "
                f"{'Run' if path.name in shipped else remedy} `clinembed init --update {folder}`, "
                "which brings this version's chapters and keeps the earlier ones and your own."
            )


def _exists(name: str) -> bool:
    try:
        resolve_name(name.removesuffix(".*"))
    except (ImportError, AttributeError):
        return False
    except ValueError:  # no plain name, but part of an expression
        pass
    return True
