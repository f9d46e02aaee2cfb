"""Putting a model into a folder, and marking it once its study has moved on.

A failure or a kill leaves the earlier model whole. The new files and a copy of the earlier model
are made first, in hidden folders. While that copy exists, it is the model that opens. Renaming it
away is the one step that changes the model.
"""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from clinembed.apply.model_folder import CARD, EARLIER, HEADER, IDENTITY, OUTDATED, OUTDATED_NOTICE
from clinembed.errors import InputError, refused_access
from clinembed.files import read_json, write_atomically, writing

_NEW, _SPARE = ".new", ".spare"
_BESIDE_WEIGHTS = [HEADER, CARD, IDENTITY, OUTDATED]
_BANNER = f"**{OUTDATED_NOTICE}**\n\n".encode()


def check_target(target: Path) -> None:
    """Fail unless the folder is new, empty, or holds a model."""
    with writing(target):
        if not target.exists() or (target / HEADER).is_file() or (target / EARLIER).is_dir():
            return
        if target.is_file() or {path.name for path in target.iterdir()} - {_NEW, _SPARE}:
            raise InputError(f"{target} exists and is not an exported model; give a new folder")


def write_model(target: Path, files: Mapping[str, Path | str]) -> None:
    """Write each file, from a path or a text, in place of an earlier model's. Others stay."""
    new, spare, earlier = target / _NEW, target / _SPARE, target / EARLIER
    _check_own(target, files)
    with writing(target):
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            _discard(new, spare)
            for name, content in files.items():
                with writing(target / name):
                    _put(content, new / name)
            if not earlier.exists():  # else an export was killed, and this is the model still
                spare.mkdir(mode=0o700)
                for name in _present(target):
                    _link(target / name, spare / name)
                spare.rename(earlier)
            _move_in(new, target)
            earlier.rename(spare)
        finally:
            _discard(new, spare)
            with suppress(OSError, InputError):  # the copy then stays, and serves
                _put_back(target)
            _discard(new, spare)


def _put_back(target: Path) -> None:
    """Undo an unfinished export, if there is one."""
    if (earlier := target / EARLIER).exists():
        for name in _present(earlier):
            _link(earlier / name, target / _NEW / name)
        _move_in(target / _NEW, target)
        earlier.rename(target / _SPARE)


def _listed(folder: Path) -> list[str] | None:
    """The files that the header lists inside this folder, or None if it cannot be read."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        names = read_json(folder / HEADER)["files"]
        return [n for n in names if (folder / n).resolve().is_relative_to(folder.resolve())]
    return None


def _present(folder: Path) -> list[str]:
    """The model's own files, with the header first."""
    return [name for name in _BESIDE_WEIGHTS + (_listed(folder) or []) if (folder / name).is_file()]


def _check_own(target: Path, names: Iterable[str]) -> None:
    with writing(target):
        own = _listed(target)
    for name in names if own is not None else ():
        if name not in _BESIDE_WEIGHTS + (own or []) and (target / name).exists():
            raise InputError(
                f"{target / name} is not part of the model there, and the new one needs its name. "
                "Move it, or give another folder."
            )


def _put(content: Path | str, path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(content.encode())
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _link(source: Path, path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        os.link(source, path)
    except OSError:  # some file systems have no links
        _put(source, path)


def _move_in(source: Path, target: Path) -> None:
    """At every step the header in `target` lists all that is ours, so no file is left astray."""
    names = _present(source)
    for name in reversed(_present(target)):
        if name not in names:
            (target / name).unlink()
            with suppress(OSError):  # it holds other files
                for folder in Path(name).parents[:-1]:
                    (target / folder).rmdir()
    for name in names:
        with writing(target / name):
            (target / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (source / name).replace(target / name)


def _discard(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def mark_outdated(models: Path, identity: str) -> list[Path]:
    """Mark and return the models exported under another identity, and clear the others' marks."""
    outdated = []
    for model in sorted(header.parent for header in models.glob(f"*/{HEADER}")):
        record = model / IDENTITY
        is_outdated = not record.is_file() or record.read_bytes() != identity.encode()
        if is_outdated:
            outdated.append(model)
        if is_outdated != (model / OUTDATED).exists():
            try:
                _mark(model, is_outdated)
            except (InputError, PermissionError) as error:
                if not refused_access(error.__cause__ or error):  # else it is kept read-only
                    raise
    return outdated


def _mark(model: Path, is_outdated: bool) -> None:
    card = (model / CARD).read_bytes().removeprefix(_BANNER) if (model / CARD).is_file() else b""
    write_atomically(model / CARD, _BANNER + card if is_outdated else card, private=True)
    if is_outdated:
        write_atomically(model / OUTDATED, f"{OUTDATED_NOTICE}\n", private=True)
    else:
        (model / OUTDATED).unlink()
