"""`clinembed init`: a folder with editable notebooks and a commented params file."""

from contextlib import ExitStack
from pathlib import Path

from clinembed.errors import InputError
from clinembed.files import replacing
from clinembed.params.loading import template_dir

PARAMS_FILE = "study.yaml"
_IGNORED = """\
# These can hold patient text or identifiers. Put your own export under data/.
/annotations/
/data/
/deidentify/
/models/
/reports/
/store/
.ipynb_checkpoints/
"""


def init_study(folder: Path) -> None:
    files = {PARAMS_FILE: (template_dir() / "params" / "new_study.yaml").read_text("utf-8")}
    for notebook in sorted((template_dir() / "notebooks").glob("*.ipynb")):
        text = notebook.read_text("utf-8")
        own = text.replace(r"params = \"quick\"", rf"params = \"../{PARAMS_FILE}\"")
        files[f"notebooks/{notebook.name}"] = own
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError(
            f"{folder / taken[0]} exists already, and is left as it is; give a new folder"
        )
    if not (folder / ".gitignore").exists():
        files[".gitignore"] = _IGNORED
    with ExitStack() as stack:  # a half-made study would stand in the way of another try
        for name, content in files.items():
            stack.enter_context(replacing(folder / name)).write_text(content, encoding="utf-8")
