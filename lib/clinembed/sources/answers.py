"""The database of annotators' answers. Entries are only ever added, and no text is stored."""

import os
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from clinembed.errors import InputError
from clinembed.files import digest, make_private

FORMAT = 2
ACCEPT, REJECT, IGNORE = ANSWERS = ("accept", "reject", "ignore")
SAME = "same"  # a random draw fell on a text that had its answer already
UNDO, CONFLICT = "undo", "conflict"
RANDOM, UNCERTAIN, SEED, REVIEW, UNKNOWN = "random", "uncertain", "seed", "review", "unknown"
MARKED = "marked"  # the model chose it, and a sentence was highlighted
STRATIFIED = "stratified"  # drawn at random within a stratum
DRAWS = (RANDOM, STRATIFIED)  # the ways of choosing whose answers test
_TABLE = """CREATE TABLE entries (
    id INTEGER PRIMARY KEY, at TEXT NOT NULL, annotator TEXT NOT NULL, label TEXT NOT NULL,
    report TEXT NOT NULL, digest TEXT NOT NULL, answer TEXT NOT NULL, chosen TEXT NOT NULL,
    undoes INTEGER REFERENCES entries)"""
_SINCE_FORMAT_2 = ("rule TEXT", "stratum TEXT", "chance REAL")


class Entry(NamedTuple):
    """`digest` ties an answer to its text, should the report's identifier change.

    A stratified draw also has the keyword `rule` that made the strata, its `stratum`, and the
    `chance` of being drawn that the pool's reports in that stratum had by then.
    """

    annotator: str
    label: str
    report: str
    digest: str
    answer: str
    chosen: str
    at: str = ""
    undoes: int | None = None
    id: int = 0
    rule: str | None = None
    stratum: str | None = None
    chance: float | None = None


class Answers:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def _opened(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            if create and not self.path.exists():
                self._create()
            if not self.path.stat().st_size:
                raise InputError(
                    f"{self.path}: the file is empty, so any answers that it held are lost. "
                    "Restore a copy, or delete it to start without answers."
                )
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                    raise InputError(f"{self.path} was written by a newer clinembed; upgrade")
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self.path}: the annotations cannot be used ({error}). The file is left as it "
                "is. Free some space, or restore a copy."
            ) from None

    def _create(self) -> None:
        """The file gets its name only once it is whole, and never replaces another writer's."""
        make_private(self.path.parent)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.path.parent) as folder:
            new = Path(folder) / self.path.name
            new.touch(0o600)
            with closing(sqlite3.connect(new)) as database:
                database.executescript(f"{_TABLE}; PRAGMA user_version = 1")
            try:
                os.link(new, self.path)
            except OSError:  # it exists by now, or the file system has no links
                if not self.path.exists():
                    new.rename(self.path)

    def add(self, entries: Iterable[Entry]) -> None:
        """Write all or none, and return only once they are on the disk."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with self._opened(create=True) as database:
            database.execute("BEGIN IMMEDIATE")
            if database.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
                for column in _SINCE_FORMAT_2:
                    database.execute(f"ALTER TABLE entries ADD COLUMN {column}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            marks = ", ".join(f":{field}" for field in Entry._fields)
            database.executemany(
                f"INSERT INTO entries ({', '.join(Entry._fields)}) VALUES ({marks})",
                (entry._asdict() | {"at": entry.at or now, "id": None} for entry in entries),
            )

    def undo(self, entry: Entry) -> None:
        self.add([entry._replace(answer=UNDO, undoes=entry.id, at="")])

    def log(self) -> list[Entry]:
        """Reading changes nothing, so a file of format 1 lacks the later fields until an `add`."""
        if not self.path.is_file():
            return []
        with self._opened() as database:
            later = database.execute("PRAGMA user_version").fetchone()[0] == FORMAT
            fields = Entry._fields if later else Entry._fields[: -len(_SINCE_FORMAT_2)]
            rows = database.execute(f"SELECT {', '.join(fields)} FROM entries ORDER BY id")
            return [Entry(*row) for row in rows]

    def standing(self, label: str | None = None, up_to: int | None = None) -> list[Entry]:
        """Return the entries that have not been undone, as they stood at entry `up_to`."""
        log = [entry for entry in self.log() if up_to is None or entry.id <= up_to]
        undone = {entry.undoes for entry in log}
        return [
            e for e in log if e.answer != UNDO and e.id not in undone and label in (None, e.label)
        ]


def answers_checksum(entries: Iterable[Entry]) -> str:
    """Of all that bears on a label. Entries of format 1 keep the checksum that they had."""
    return digest([(*e[2:6], e.rule, e.stratum) if e.rule else e[2:6] for e in entries])


def verdicts(entries: Iterable[Entry]) -> dict[str, str]:
    """Merge one label's answers by text. A review overrules all that came before it."""
    given: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.chosen == REVIEW:
            given[entry.digest].clear()
        if entry.answer in ANSWERS:
            given[entry.digest].add(entry.answer)
    decided = {text: answers - {IGNORE} for text, answers in given.items()}
    return {d: CONFLICT if len(a) > 1 else min(a, default=IGNORE) for d, a in decided.items()}
