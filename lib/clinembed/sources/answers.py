"""The database of annotators' answers. Entries are only ever added, and no text is stored."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from clinembed.errors import InputError
from clinembed.files import make_private

FORMAT = 1
ACCEPT, REJECT, IGNORE = ANSWERS = ("accept", "reject", "ignore")
SAME = "same"  # a random draw fell on a text that had its answer already
UNDO, CONFLICT = "undo", "conflict"
RANDOM, UNCERTAIN, SEED, REVIEW, UNKNOWN = "random", "uncertain", "seed", "review", "unknown"
_TABLE = """CREATE TABLE entries (
    id INTEGER PRIMARY KEY, at TEXT NOT NULL, annotator TEXT NOT NULL, label TEXT NOT NULL,
    report TEXT NOT NULL, digest TEXT NOT NULL, answer TEXT NOT NULL, chosen TEXT NOT NULL,
    undoes INTEGER REFERENCES entries)"""


class Entry(NamedTuple):
    """`digest` ties an answer to its text, should the report's identifier change."""

    annotator: str
    label: str
    report: str
    digest: str
    answer: str
    chosen: str
    at: str = ""
    undoes: int | None = None
    id: int = 0


class Answers:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                    raise InputError(f"{self.path} was written by a newer clinembed; upgrade")
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self.path}: the annotations cannot be used ({error}). The file is left as it "
                "is. Free some space, or restore a copy."
            ) from None

    def add(self, entries: Iterable[Entry]) -> None:
        """Write all or none, and return only once they are on the disk."""
        make_private(self.path.parent)
        os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.execute(_TABLE)
                database.execute(f"PRAGMA user_version = {FORMAT}")
            database.executemany(
                f"INSERT INTO entries ({', '.join(Entry._fields[:-1])}) VALUES (?{', ?' * 7})",
                (entry._replace(at=entry.at or now)[:-1] for entry in entries),
            )

    def undo(self, entry: Entry) -> None:
        self.add([entry._replace(answer=UNDO, undoes=entry.id, at="")])

    def log(self) -> list[Entry]:
        if not self.path.is_file() or not self.path.stat().st_size:
            return []
        with self._opened() as database:
            rows = database.execute(f"SELECT {', '.join(Entry._fields)} FROM entries ORDER BY id")
            return [Entry(*row) for row in rows]

    def standing(self, label: str | None = None, up_to: int | None = None) -> list[Entry]:
        """Return the entries that have not been undone, as they stood at entry `up_to`."""
        log = [entry for entry in self.log() if up_to is None or entry.id <= up_to]
        undone = {entry.undoes for entry in log}
        return [
            e for e in log if e.answer != UNDO and e.id not in undone and label in (None, e.label)
        ]


def verdicts(entries: Iterable[Entry]) -> dict[str, str]:
    """Merge one label's answers by text. A review overrules all that came before it."""
    given: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.chosen == REVIEW:
            given[entry.digest].clear()
        if entry.answer in ANSWERS:
            given[entry.digest].add(entry.answer)
    decided = {digest: answers - {IGNORE} for digest, answers in given.items()}
    return {d: CONFLICT if len(a) > 1 else min(a, default=IGNORE) for d, a in decided.items()}
