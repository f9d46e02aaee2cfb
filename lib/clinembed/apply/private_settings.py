"""A study's own settings of de-identification, which stay with it when a model is exported.

`patterns` and `keep` name staff and places, and `name_model` may be a path. They are kept outside
the model's folder, so that no copy of it holds them. Its header says only that there were some.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clinembed.errors import InputError
from clinembed.files import digest, make_private, read_json, write_atomically

FOLDER = "deidentify"
LEFT = "left_with_study"  # the header's key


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
