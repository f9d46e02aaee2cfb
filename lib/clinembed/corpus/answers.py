"""The database of annotators' answers. Entries are only ever added, and no text is stored."""

import os
import sqlite3
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from clinembed.corpus.answer_copies import check_whole, copies_in, keep_copy
from clinembed.errors import InputError
from clinembed.files import digest, make_private, writing

FORMAT = 2
ACCEPT, REJECT, IGNORE = ANSWERS = ("accept", "reject", "ignore")
VALUE = "="  # starts any other answer: a class, a number with its unit, or "not stated"
SAME = "same"  # a random draw fell on a text that had its answer already
UNDO, CONFLICT = "undo", "conflict"
RANDOM, UNCERTAIN, SEED, REVIEW, UNKNOWN = "random", "uncertain", "seed", "review", "unknown"
MARKED = "marked"  # the model chose it, and a sentence was highlighted
STRATIFIED = "stratified"  # drawn at random within a stratum
DRAWS = (RANDOM, STRATIFIED)  # the ways of choosing whose answers test
UNDATED = "1970-01-01T00:00:00+00:00"  # the time of an imported answer whose file gives none
_TABLE = """CREATE TABLE entries (
    id INTEGER PRIMARY KEY, at TEXT NOT NULL, annotator TEXT NOT NULL, label TEXT NOT NULL,
    report TEXT NOT NULL, digest TEXT NOT NULL, answer TEXT NOT NULL, chosen TEXT NOT NULL,
    undoes INTEGER REFERENCES entries)"""
_SINCE_FORMAT_2 = ("rule TEXT", "stratum TEXT", "chance REAL")
_NO_DAMAGE = tuple(f"SQLITE_{cause}" for cause in ("BUSY", "CANTOPEN", "FULL", "IOERR", "READONLY"))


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


def is_answer(answer: str) -> bool:
    """Whether it is a person's word on a report, unlike a carried draw or an undoing."""
    return answer in ANSWERS or answer.startswith(VALUE)


def person(name: str) -> str:
    """Return what two spellings of one name share. Case and spacing make no second person."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def moment(at: str) -> datetime:
    """Read an entry's time, as UTC unless it says otherwise. One that cannot be read is undated."""
    try:
        time = datetime.fromisoformat(at)
    except (ValueError, TypeError):
        return moment(UNDATED)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _last_of(log: list[Entry], count: int) -> str:
    """Return a checksum of the last of so many entries, or nothing if there are fewer."""
    return digest(log[count - 1][1:7])[:8] if 0 < count <= len(log) else ""


class Answers:
    """The database at `path`, which is checked whenever it is read.

    Copies are kept beside it, and in the folder `spare` if one is given. They also tell a
    database that has gone, or has lost entries, from one that never had any.
    """

    def __init__(self, path: Path, spare: Path | None = None) -> None:
        self.path, self._seen = path, (0, "")
        self._folders = [path.with_name(f"{path.name}.copies")]
        if spare:
            place = path.relative_to(spare.parent) if path.is_relative_to(spare.parent) else path
            self._folders.append(spare / digest(place.as_posix())[:8])

    def _lost(self, problem: str) -> InputError:
        """Say what is wrong with the file, and name the copy that mends it."""
        remedy = "Restore a copy of your own."
        if copy := next((c for c in copies_in(self._folders) if c.is_whole()), None):
            remedy = f"Restore a copy: {copy.path} has {copy.entries:,} entries."
        places = " and ".join(str(folder) for folder in self._folders if folder.exists())
        return InputError(
            f"{self.path}{problem}. {remedy} To go on without the lost answers instead, delete "
            f"{places and f'{places}, and '}the database if it is damaged; then open the study "
            "again."
        )

    @contextmanager
    def _opened(self, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.stat().st_size:
                raise self._lost(": the file is empty")
            address = f"{self.path.absolute().as_uri()}?mode=rw"  # which never makes a new file
            with closing(sqlite3.connect(address, timeout=30, uri=True)) as database, database:
                database.execute(begin)
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                    raise InputError(f"{self.path} was written by a newer clinembed; upgrade")
                check_whole(database, self.path)
                yield database
        except sqlite3.Error as error:
            problem = f": the annotations cannot be used ({error}). The file is left as it is"
            if str(getattr(error, "sqlite_errorname", "")).startswith(_NO_DAMAGE):
                raise InputError(
                    f"{self.path}{problem}. Free some space, check its permissions, and close "
                    "other programs that have it open."
                ) from None
            raise self._lost(problem) from None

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

    def add(self, entries: Iterable[Entry], undone: Iterable[Entry] = ()) -> None:
        """Write all or none, and return only once they are on the disk.

        The entries in `undone` are withdrawn; one without an `id` is added first. An entry without
        a time gets one after all others on its text, even if their clocks ran ahead of ours.
        """
        latest = {entry.digest: moment(entry.at) for entry in _in_time(self.log())}
        now, tick = datetime.now(UTC), timedelta(microseconds=1)
        marks = ", ".join(f":{field}" for field in Entry._fields)
        statement = f"INSERT INTO entries ({', '.join(Entry._fields)}) VALUES ({marks})"

        def insert(entry: Entry) -> int | None:
            nonlocal now
            if not entry.at:
                now = max(now, latest.get(entry.digest, now)) + tick
                entry = entry._replace(at=now.isoformat(timespec="microseconds"))
            return database.execute(statement, entry._asdict() | {"id": None}).lastrowid

        if not self.path.exists():
            with writing(self.path):
                self._create()
        with self._opened("BEGIN IMMEDIATE") as database:
            if database.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
                for column in _SINCE_FORMAT_2:
                    database.execute(f"ALTER TABLE entries ADD COLUMN {column}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            for entry in entries:
                insert(entry)
            for entry in undone:
                insert(entry._replace(answer=UNDO, undoes=entry.id or insert(entry), at=""))
        self.log()  # which copies it

    def undo(self, entry: Entry) -> None:
        self.add([], [entry])

    def log(self) -> list[Entry]:
        """Return every entry in the order of storing, and bring the copies up to date.

        The file itself is not changed, so one of format 1 lacks the later fields until an `add`.
        """
        seen, copies = self._seen, copies_in(self._folders)  # first, since others may be adding
        if not self.path.is_file():
            if copies or seen[0]:
                raise self._lost(" has gone, and it held answers")
            return []
        with self._opened() as database:
            later = database.execute("PRAGMA user_version").fetchone()[0] == FORMAT
            fields = Entry._fields if later else Entry._fields[: -len(_SINCE_FORMAT_2)]
            rows = database.execute(f"SELECT {', '.join(fields)} FROM entries ORDER BY id")
            log = [Entry(*row) for row in rows]
            fuller = (c for c in copies if _last_of(log, c.entries) != c.last)
            if _last_of(log, seen[0]) != seen[1] or any(copy.is_whole() for copy in fuller):
                raise self._lost(" has been replaced, and lacks answers that it held")
            self._seen = len(log), _last_of(log, len(log))
            for folder in self._folders if log else ():
                keep_copy(database, folder, *self._seen)
        return log

    def standing(self, label: str | None = None, up_to: int | None = None) -> list[Entry]:
        """Return the entries that have not been undone, as they stood at entry `up_to`.

        They come in the order in which they were given, whatever that of importing them, and
        each person has one spelling.
        """
        log = [entry for entry in self.log() if up_to is None or entry.id <= up_to]
        undone = {entry.undoes for entry in log}
        kept = _in_time(e for e in log if e.answer != UNDO and e.id not in undone)
        spellings = dict.fromkeys(e.annotator for e in sorted(kept, key=lambda e: e.at == UNDATED))
        first = {person(name): name for name in reversed(spellings)}
        others = {name: first[person(name)] for name in spellings if name not in first.values()}
        return [
            e._replace(annotator=others[e.annotator]) if e.annotator in others else e
            for e in kept
            if label in (None, e.label)
        ]


def _in_time(entries: Iterable[Entry]) -> list[Entry]:
    """Sort by time. Some times are whole seconds, within which a review comes last."""
    return sorted(entries, key=lambda e: (moment(e.at), e.answer if e.chosen == REVIEW else ""))


def answers_checksum(entries: Iterable[Entry]) -> str:
    """Of all that bears on a label. Entries of format 1 keep the checksum that they had."""
    return digest([(*e[2:6], e.rule, e.stratum) if e.rule else e[2:6] for e in entries])


def verdicts(entries: Iterable[Entry]) -> dict[str, str]:
    """Merge one label's answers by text. A review overrules all that came before it."""
    given: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.chosen == REVIEW:
            given[entry.digest].clear()
        if is_answer(entry.answer):
            given[entry.digest].add(entry.answer)
    decided = {text: answers - {IGNORE} for text, answers in given.items()}
    return {d: CONFLICT if len(a) > 1 else min(a, default=IGNORE) for d, a in decided.items()}
