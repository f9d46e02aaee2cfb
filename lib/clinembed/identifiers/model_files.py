"""Where the files of a name model are. This is light to import, for the plan and the params."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clinembed.datasets.hub import fetch_model, mirror_name
from clinembed.errors import InputError, Unavailable
from clinembed.jobs.job import Context


def is_hub_name(name: str) -> bool:
    """A name on the hub reads OWNER/MODEL. A folder of that name comes first."""
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)) and not Path(name).is_dir()


def model_place(name: str, context: Context) -> str:
    """Return the folder of a model from the hub, and any other name as it is."""
    try:
        return str(fetch_model(name, "main", context).absolute()) if is_hub_name(name) else name
    except Unavailable:  # which a study would show as "not run", and go on
        cause = "the run is offline" if context.offline else "the hub did not serve it"
        raise InputError(
            f"the name model '{name}' is not on this machine, and {cause}. Check its name, or "
            f"save the files of https://huggingface.co/{name} in the folder ./{name}."
        ) from None


def with_model_folder(
    deidentification: Mapping[str, Any] | None, context: Context
) -> Mapping[str, Any] | None:
    """Find the model once, as `--data-dir` and `--offline` allow, for every process to load."""
    if not deidentification or not deidentification.get("name_model"):
        return deidentification
    return {**deidentification, "name_model": model_place(deidentification["name_model"], context)}


def for_export(
    deidentification: Mapping[str, Any] | None, context: Context
) -> Mapping[str, Any] | None:
    """An exported model knows no `--data-dir`, so it is told the folder of a copy that is there."""
    name = (deidentification or {}).get("name_model") or ""
    if context.data_dir and is_hub_name(name) and (context.data_dir / mirror_name(name)).is_dir():
        return with_model_folder(deidentification, context)
    return deidentification
