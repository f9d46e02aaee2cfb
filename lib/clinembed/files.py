"""Checksums, detecting files that change while they are read, and atomic writes."""

import errno
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from clinembed.errors import InputError, failed_write, is_disk_full

_digests: dict[tuple[str, object], str] = {}


def stamp(path: Path) -> object:
    """Return a value that any write changes, even a copy that keeps the size and the date."""
    try:
        if path.is_dir():
            return [(name, stamp(path / name)) for name in files_under(path)]
        status = path.stat()
    except OSError:  # the reader reports the error
        return None
    if not path.is_file():  # a pipe is written while it is read
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Unchanged:
    """A `with` block fails if one of these files or folders has changed since this was made.

    That error replaces any other that the block raised, since the change probably caused it.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self._stamps = {path: stamp(path) for path in paths}

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error and not isinstance(error, Exception):
            return
        for path, before in self._stamps.items():
            if stamp(path) != before:
                raise InputError(
                    f"{path} changed while it was being read, so nothing read from it is kept. "
                    "Run again once it is complete."
                ) from None


def check_contents(checksums: Mapping[str, str]) -> None:
    """Fail unless each file or folder still has the checksum that its study took."""
    for path, checksum in checksums.items():
        if not Path(path).exists() or sha256(Path(path)) != checksum:
            raise InputError(
                f"{path} has changed since the study was opened. Run the study again, or in "
                "Python open it again."
            )


def sha256(path: Path) -> str:
    """Return the checksum of a file, or of the names and contents of the files in a folder."""
    if path.is_dir():
        checksums: dict[str, str] = {}
        for number, name in enumerate(files_under(path), start=1):
            try:
                checksums[name] = sha256(path / name)
            except OSError as error:  # a report's file may be named after its patient
                place = f"{path}, file {number} in the order of names"
                raise OSError(error.errno, error.strerror, place) from None
        return digest(checksums)
    identity = (str(path), stamp(path))
    if identity not in _digests:
        with path.open("rb") as file:
            _digests[identity] = hashlib.file_digest(file, "sha256").hexdigest()
    return _digests[identity]


def digest(value: Any) -> str:
    """Return the checksum of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def files_under(folder: Path) -> list[str]:
    """List a folder's files by relative name, leaving out hidden ones. Links are followed."""

    def refuse(error: OSError) -> None:
        if isinstance(error, PermissionError):  # its name may be a patient's
            raise OSError(error.errno, error.strerror, f"{folder}, or a folder in it") from None

    names, seen = [], set()
    for place, inner, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(place)
        if (real := here.resolve()) in seen:
            inner.clear()
            continue
        seen.add(real)
        inner[:] = sorted(n for n in inner if not n.startswith(".") and n != "lost+found")
        start = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        names += [start + n for n in files if not n.startswith(".") and (here / n).is_file()]
    return sorted(names)


def make_private(folder: Path) -> None:
    """Make a folder that may hold report text: closed to other users, and ignored by git."""
    if not folder.exists():
        with writing(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(folder / ".gitignore", "*\n", private=True)


def close_to_others(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # some network file systems keep no modes
            path.chmod(0o700 if path.is_dir() else 0o600)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a write that fails in this block into an `InputError` that names `path`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) or is_disk_full(error):
            raise failed_write(path, error) from error
        raise


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a hidden file to write, which takes the place of `path` if the block succeeds."""
    partial = path.parent / f".{path.stem}.{os.getpid()}{path.suffix}"
    with writing(path):
        if path.is_dir() or (path.exists() and not os.access(path, os.W_OK)):
            cause = errno.EISDIR if path.is_dir() else errno.EACCES  # a rename ignores its mode
            raise OSError(cause, os.strerror(cause))
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.touch(0o600 if private else 0o666)
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, private: bool = False) -> None:
    """Replace a file in one step, so that a reader sees the old content or the new."""
    with replacing(path, private) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=1) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply. Check the file.") from None
