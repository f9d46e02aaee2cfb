"""`clinembed init`: a folder with editable notebooks and a commented params file."""

import itertools
import shutil
from contextlib import ExitStack
from pathlib import Path

from clinembed.errors import InputError
from clinembed.files import make_private, replacing, write_atomically
from clinembed.params.loading import template_dir
from clinembed.study.chapters import shipped_chapters
from clinembed.words import counted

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


def _chapters() -> dict[str, str]:
    """The shipped notebooks by name, set to open the study's params file."""
    usual, own = r"params = \"quick\"", rf"params = \"../{PARAMS_FILE}\""
    return {path.name: path.read_text("utf-8").replace(usual, own) for path in shipped_chapters()}


def update_study(folder: Path) -> str:
    """Bring this version's chapters, after copying any that they replace to a new folder."""
    notebooks = folder / "notebooks" if (folder / "notebooks").is_dir() else folder
    if not any(notebooks.glob("*.ipynb")):
        raise InputError(f"{folder} holds no chapters; give the folder that `clinembed init` made")
    changed = {
        notebooks / name: text
        for name, text in _chapters().items()
        if not (notebooks / name).exists() or (notebooks / name).read_bytes() != text.encode()
    }
    if not changed:
        return f"The chapters in {notebooks} are this version's already."
    earlier = next(p for n in itertools.count(1) if not (p := notebooks / f"earlier-{n}").exists())
    for path in filter(Path.exists, changed):
        make_private(earlier)  # a notebook's outputs may quote reports
        shutil.copy2(path, earlier)
    for path, text in changed.items():
        write_atomically(path, text)
    kept = f" The earlier ones, with any edits of yours, are in {earlier}." * earlier.exists()
    return f"Wrote {counted(len(changed), 'chapter')} to {notebooks}.{kept}"


def init_study(folder: Path) -> None:
    files = {PARAMS_FILE: (template_dir() / "params" / "new_study.yaml").read_text("utf-8")}
    files |= {f"notebooks/{name}": text for name, text in _chapters().items()}
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError(
            f"{folder / taken[0]} exists already, and is left as it is; give a new folder, or "
            "--update for this version's chapters"
        )
    if not (folder / ".gitignore").exists():
        files[".gitignore"] = _IGNORED
    with ExitStack() as stack:  # a half-made study would stand in the way of another try
        for name, content in files.items():
            stack.enter_context(replacing(folder / name)).write_text(content, encoding="utf-8")
