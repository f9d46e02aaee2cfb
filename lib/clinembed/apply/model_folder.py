"""The folder of an exported model: its header, and the checks that come before any use.

A study's own settings of de-identification name staff and places, so they stay in the study's
folder, and no copy of the model holds them. Its header says only that there were some.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from clinembed import __version__
from clinembed.errors import InputError
from clinembed.files import (
    digest,
    files_under,
    make_private,
    read_json,
    sha256,
    write_atomically,
    write_json,
)

# Format 1 (0.1.0) has no checksum of its own. Format 2 (0.2.0) has no lists, and holds patterns.
FORMAT = 3
HEADER, CARD, OUTDATED = "model.json", "README.md", "OUTDATED.txt"
IDENTITY = ".study"  # a checksum of the study's settings and data at the export
EARLIER = ".earlier"  # the model that an unfinished export was to replace
OUTDATED_NOTICE = (
    "This model is outdated: its study's settings, reports or labels changed after it was "
    "exported, so the study's report no longer describes it. Run the study or export it again."
)
_KEYS_OF_FORMAT_1 = {
    "classifier": ("model", "keywords", "labels", "thresholds", "preparation", "deidentify"),
    "tagger": ("model", "scheme", "tags"),
}
FOLDER = "deidentify"
LEFT = "left_with_study"  # the header's key


def write_header(folder: Path, kind: str, recipe: dict[str, Any]) -> None:
    files = {name: sha256(folder / name) for name in files_under(folder)}
    header = {"format": FORMAT, "kind": kind, "clinembed": __version__, **recipe, "files": files}
    header = json.loads(json.dumps(header))  # as it will be read
    write_json(folder / HEADER, header | {"checksum": _checksum(header)})


def _checksum(header: dict[str, Any]) -> str:
    """Of the values, so that other line ends or indents, as git may give it, do no harm."""
    return digest({key: value for key, value in header.items() if key != "checksum"})


def _is_whole(header: dict[str, Any]) -> bool:
    if header["format"] != 1 or "checksum" in header:
        return header.get("checksum") == _checksum(header)
    keys = _KEYS_OF_FORMAT_1.get(str(header.get("kind")))
    return keys is not None and {*keys, "settings"} <= set(header)


def files_of(folder: Path) -> Path:
    """Return the folder that holds the model's files: this one, unless an export was killed."""
    return folder / EARLIER if (folder / EARLIER).is_dir() else folder


def load_header(folder: Path) -> dict[str, Any]:
    """Read `model.json`, and check it and the files that it lists."""
    try:
        header = read_json(files_of(folder) / HEADER)
        is_newer, files = header["format"] > FORMAT, dict(header["files"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{folder} is not an exported model: it has no readable {HEADER}. "
            "Give a folder such as models/quick/binary."
        ) from None
    if is_newer:
        raise InputError(f"{folder} was written by a newer clinembed; upgrade to use it")
    if not _is_whole(header):
        raise InputError(
            f"{folder / HEADER} is damaged or has been edited; copy or export the model again. "
            "A threshold is changed in the study's params."
        )
    folder = files_of(folder)
    for name, checksum in files.items():
        if not (folder / name).is_file() or sha256(folder / name) != checksum:
            raise InputError(
                f"{folder / name} is missing or damaged; copy or export the model again"
            )
    return dict(header)


def header_in_use(folder: Path) -> dict[str, Any]:
    """Load the header, with any settings that its study keeps for it."""
    return with_private_settings(folder, load_header(folder))


def notices(folder: Path, header: Mapping[str, Any]) -> list[str]:
    """What anyone who uses the model must be told, given its `header_in_use`."""
    lines = [OUTDATED_NOTICE] if (files_of(folder) / OUTDATED).exists() else []
    if header["format"] < FORMAT or header.get("clinembed") != __version__:
        lines.append(
            "This model was exported by an earlier or other version of clinembed, which may have "
            "read some reports otherwise, so it needs validating again: run `clinembed validate` "
            "on labelled reports, or export it again."
        )
    if header["format"] < FORMAT:
        lines[-1] += " Its folder may hold names; hand on only a new export."
    if LEFT in header:
        lines.append(
            "This model is running without its study's own de-identification settings "
            f"({', '.join(header[LEFT]['settings'])}), which stay with the study: only the "
            "built-in rules find identifiers. To use them, run it from the study's folder, which "
            f"holds {FOLDER}/."
        )
    return lines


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


def public_part(deidentification: Mapping[str, Any] | None, data: str) -> dict[str, Any]:
    """Return what a header says of de-identification. `data` is the key of the training data.

    That key covers the settings and the reports, so no guess at a name can be tested against it.
    """
    names = [name for name, value in (deidentification or {}).items() if value]
    left = {LEFT: {"settings": names, "key": digest(data)[:24]}} if names else {}
    return {"deidentify": None if deidentification is None else {}} | left


def _file(study: Path, header: Mapping[str, Any]) -> Path:
    return study / FOLDER / f"{Path(header[LEFT]['key']).name}.json"


def leave_with_study(study: Path, header: Mapping[str, Any], settings: object) -> None:
    """Keep the settings of this model in the study's folder, if it has any."""
    if LEFT in header:
        make_private(study / FOLDER)
        write_atomically(_file(study, header), json.dumps(settings), private=True)


def with_private_settings(model: Path, header: dict[str, Any]) -> dict[str, Any]:
    """Return the header with its study's settings, if the model or this process is in the study."""
    if LEFT not in header:
        return header
    here = Path.cwd()
    studies = [
        folder.parents[2]
        for folder in (model.absolute(), model.resolve())
        if len(folder.parents) > 2 and folder.parents[1].name in ("models", "store")
    ]
    for study in (*studies, here, *([here.parent] if here.name == "notebooks" else [])):
        if (file := _file(study, header)).exists():
            try:
                settings = dict(read_json(file))
            except (ValueError, TypeError):
                raise InputError(f"{file} is damaged; export the model again") from None
            return {k: v for k, v in header.items() if k != LEFT} | {"deidentify": settings}
    return header
