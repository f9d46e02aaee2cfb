"""Rolling copies of the database of answers, and the check that an SQLite file is whole."""

import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from clinembed.errors import InputError
from clinembed.files import make_private

_KEPT = 3  # in each folder


class Copy(NamedTuple):
    """Its name gives its number of `entries`, and a checksum of the `last` of them."""

    entries: int
    last: str
    path: Path

    def is_whole(self) -> bool:
        with suppress(sqlite3.Error, OSError):
            address = f"{self.path.absolute().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True)) as database:
                check_whole(database, self.path)
                return True
        return False


def check_whole(database: sqlite3.Connection, path: Path) -> None:
    """Raise `sqlite3.Error` for a damaged file. SQLite reads a cut page as ending in zeros."""
    size, page = path.stat().st_size, database.execute("PRAGMA page_size").fetchone()[0]
    if not size or size % page:
        raise sqlite3.DatabaseError("it is cut short")
    if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise sqlite3.DatabaseError("it is damaged")


def copies_in(folders: Sequence[Path]) -> list[Copy]:
    """List the copies, the fullest first."""
    paths = (path for folder in folders for path in folder.glob("[0-9]*-*.sqlite"))
    names = ((path.stem.split("-", 1), path) for path in paths)
    found = (Copy(int(count), last, path) for (count, last), path in names if count.isdecimal())
    return sorted(found, key=lambda copy: -copy.entries)


def keep_copy(database: sqlite3.Connection, folder: Path, entries: int, last: str) -> None:
    """Copy the database unless the folder has it, and drop the oldest copies.

    A full or read-only disk leaves the older ones as they are, and is no reason to stop.
    """
    with suppress(sqlite3.Error, OSError, InputError):
        if (target := folder / f"{entries:06}-{last}.sqlite").exists():
            return
        make_private(folder.parent)
        make_private(folder)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
            (new := Path(scratch) / target.name).touch(0o600)
            with closing(sqlite3.connect(new)) as copy:
                copy.execute("PRAGMA synchronous = OFF")  # it is checked before it is offered
                database.backup(copy)
            new.replace(target)
        for old in copies_in([folder])[_KEPT:]:
            old.path.unlink(missing_ok=True)
