"""The folder of an exported model: its header, and the checks that come before any use."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clinembed import __version__
from clinembed.errors import InputError
from clinembed.files import files_under, read_json, sha256, write_json

FORMAT = 1
HEADER = "model.json"


def write_header(folder: Path, kind: str, recipe: dict[str, Any]) -> None:
    files = {name: sha256(folder / name) for name in files_under(folder)}
    header = {"format": FORMAT, "kind": kind, "clinembed": __version__, **recipe, "files": files}
    write_json(folder / HEADER, header)


def load_header(folder: Path) -> dict[str, Any]:
    """Read `model.json`, and check the files that it lists."""
    try:
        header = read_json(folder / HEADER)
        version, files = header["format"], header["files"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} is not an exported model: it has no readable {HEADER}. "
            "Give a folder such as models/quick/binary."
        ) from None
    if version > FORMAT:
        raise InputError(f"{folder} was written by a newer clinembed; upgrade to use it")
    for name, checksum in files.items():
        if not (folder / name).is_file() or sha256(folder / name) != checksum:
            raise InputError(
                f"{folder / name} is missing or damaged; copy or export the model again"
            )
    return dict(header)


def checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise InputError("give a list of texts, such as [text], not one string")
    if getattr(texts, "ndim", 1) != 1:
        raise InputError("give the texts as a list or as one column, such as reports['text']")
    texts = list(texts)
    for place, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"text {place} is a {type(text).__name__}, not a string")
    return texts
