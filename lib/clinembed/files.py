"""Checksums, and writes that are never seen half done."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

_digests: dict[tuple[str, int, int], str] = {}


def sha256(path: Path) -> str:
    """Return the checksum of a file, or of the names and contents of the files in a folder."""
    if path.is_dir():
        return digest({name: sha256(path / name) for name in files_under(path)})
    status = path.stat()
    identity = (str(path), status.st_size, status.st_mtime_ns)
    if identity not in _digests:
        with path.open("rb") as file:
            _digests[identity] = hashlib.file_digest(file, "sha256").hexdigest()
    return _digests[identity]


def digest(value: Any) -> str:
    """Return the checksum of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def files_under(folder: Path) -> list[str]:
    """List a folder's files by relative name, leaving out hidden ones."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(n.as_posix() for n in names if not any(p.startswith(".") for p in n.parts))


def make_private(folder: Path) -> None:
    """Make a folder that may hold report text: closed to other users, and ignored by git."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(folder / ".gitignore", "*\n", private=True)


def close_to_others(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # some network file systems keep no modes
            path.chmod(0o700 if path.is_dir() else 0o600)


def write_atomically(path: Path, content: str | bytes, private: bool = False) -> None:
    """Replace a file in one step, so that a reader sees the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.touch(0o600 if private else 0o666)
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=1) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
