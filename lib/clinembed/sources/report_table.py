"""A table of reports, and which of its columns holds what."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from clinembed.errors import InputError, nearest
from clinembed.sources import column_names
from clinembed.sources.column_names import TEXT_KEYS, USUAL_KEYS, USUAL_NAMES
from clinembed.sources.report_files import FileHeader, numbered_file
from clinembed.sources.tables import NotText, Row, first_rows, name_key
from clinembed.sources.values import plain_word

__all__ = ["QUERY", "USUAL_NAMES", "ReportTable"]

QUERY = "the query"
_START = 1000  # characters of a cell that are looked at
_HEAD, _SAMPLE = 1000, 50  # rows whose values are counted, and rows whose words are
_PROSE = 4  # the words that prose has on average
# As spreadsheets, psql, sqlcmd and pg_dump end a table.
_BARE_FOOTER = re.compile(
    r"(?i)(?:grand |sub)?totals?[\d :=,.]*|\(?\d+ rows?(?: affected| selected)?[).]?|\\\."
)
_FOOTER = re.compile(rf"{_BARE_FOOTER.pattern}|.* total|total .*|sum|count|average")
_LONGEST_FOOTER = 40
_NUMBER = re.compile(r"\d[\d.,e+]*")
_DIGIT = re.compile(r"\d")
_NO_HEADER = "Add a row of names, such as id,text."


class ReportTable:
    """`rows` starts the source anew, given the names that its header may hold.

    `setting` words the option that names a role's column, for messages. No message quotes a cell.
    """

    def __init__(
        self,
        where: str,
        rows: Callable[[Collection[str]], Iterator[Row]],
        columns: Mapping[str, Any],
        setting: Callable[[str], str],
        further: Collection[str] = (),
    ) -> None:
        self.where, self._rows, self.setting = where, rows, setting
        self.patient_is_inferred, self._further = False, set(map(name_key, further))
        self.footers: set[int] = set()  # the lines of rows of totals, which are no reports
        texts = columns.get("text")
        texts = [texts] if isinstance(texts, str) else list(texts or [])
        given = [name for name in columns.values() if isinstance(name, str)]
        self._expect = [*texts, *given, *further, *itertools.chain(*USUAL_NAMES.values())]
        started = rows(self._expect)
        if (header := next(started, None)) is None:
            raise InputError(f"{where}: the file is empty")
        self._head = first_rows(started, _HEAD)
        self._unread: Iterator[Row] | None = itertools.chain(self._head, started)
        self.names = [header.cell(at) for at in range(header.width)]
        self._keys = [name_key(name) for name in self.names]
        self._of_files = isinstance(header, FileHeader)
        self.has_footers = not self._of_files
        self.layout = column_names.layout_of(self.names)
        roles = {"line": None, "status": None} | {r: columns[r] for r in columns if r != "text"}
        self.at = {role: self._role(role, given) for role, given in roles.items()}
        self.text_at = [self.require(n, setting("text")) for n in texts] or [self._find_text()]
        if self.at["line"] in self.text_at:
            self.at["line"] = None

    def find(self, name: str) -> int | None:
        if self.names.count(name) == 1:
            return self.names.index(name)
        if self._keys.count(name_key(name)) > 1:
            raise InputError(f"{self.where}: several columns are named '{name}'. Rename one.")
        return self._keys.index(name_key(name)) if name_key(name) in self._keys else None

    def require(self, name: str, setting: str) -> int:
        if (at := self.find(name)) is None:
            named = column_names.could_be_header(self.names) and self._heads_its_prose()
            hint = nearest(name, self.names) if named else "Add a row of names."
            raise InputError(f"{self.where}: {setting}: no column is named '{name}'. {hint}")
        return at

    def _role(self, role: str, given: str | bool | None) -> int | None:
        if isinstance(given, str):
            return self.require(given, self.setting(role))
        if given is False:
            return None
        if role == "id" and self.layout == "MIMIC-CXR":
            return 0
        found = [at for at in map(self.find, USUAL_NAMES[role]) if at is not None]
        if role == "patient":  # a column that is just "Patient" holds names, which two may share
            found += [at for at, n in enumerate(self.names) if column_names.is_patient_number(n)]
            found.sort(key=lambda at: self._keys[at] == "patient")
        if role == "line":  # a line may be a sentence or a catheter, and a sequence has a name
            found = list(filter(self._has_numbers, found))
        return next(iter(found), None)

    def _start_of(self, column: int) -> list[str]:
        rows = self._head[:_SAMPLE]
        return [plain_word(row.cells[column][:_START]) for row in rows if column < len(row.cells)]

    def _has_numbers(self, column: int) -> bool:
        return any(_NUMBER.fullmatch(cell) for cell in self._start_of(column))

    def seems_in_parts(self) -> bool:
        """Whether a column numbers the rows of each report, and not those of the file."""
        if (at := self.at["line"]) is None or not self._has_numbers(at):
            return False
        return 1 < len(set(self._start_of(at))) < len(self._head[:_SAMPLE])

    def likely_patients(self) -> list[str]:
        """The columns that may name the patient, although none has a usual name."""
        taken = {*self.at.values(), *self.text_at}
        others = (name for at, name in enumerate(self.names) if at not in taken)
        return list(filter(column_names.may_name_patient, others))

    def infer_patient(self) -> None:
        """Take a likely column for the patient, unless one is known. Never a label or subgroup."""
        if self.at["patient"] is not None:
            return
        samples = {
            name: ["".join(row.cells[at : at + 1]) for row in self._head]
            for name in self.likely_patients()
            if self._keys[at := self.names.index(name)] not in self._further
        }
        if name := column_names.likely_patient(samples):
            self.at["patient"], self.patient_is_inferred = self.names.index(name), True

    def _prose(self) -> list[int]:
        return [
            at
            for at, key in enumerate(self._keys)
            if key in TEXT_KEYS or key not in USUAL_KEYS
            if (cells := self._start_of(at))
            and sum(len(cell.split()) for cell in cells) >= _PROSE * len(cells)
        ]

    def _heads_numbers(self, name: str) -> bool:
        """A name without a digit is no value of a column whose every value has one."""
        cells = self._start_of(self.names.index(name))
        numbered = all(_DIGIT.search(cell) and " " not in cell for cell in cells)
        return bool(name and cells) and numbered and not _DIGIT.search(name)

    def _heads_its_prose(self) -> bool:
        """Without one usual name, the first row may be a short report."""
        if USUAL_KEYS.intersection(self._keys) or any(map(self._heads_numbers, self.names)):
            return True
        return all(column_names.could_head_text(self.names[at]) for at in self._prose())

    def _find_text(self) -> int:
        found = [at for at, key in enumerate(self._keys) if key in TEXT_KEYS]
        if not found and not column_names.could_be_header(self.names):
            raise InputError(f"{self.where}: the first row holds no names of columns. {_NO_HEADER}")
        if not self._heads_its_prose():
            raise InputError(
                f"{self.where}: the first row may be a report, and no header. {_NO_HEADER} If it "
                f"has one, name the text's column with {self.setting('text')}."
            )
        prose = self._prose()
        # A column named "note" may hold remarks, beside another that holds the reports.
        if len(found) == 1 and self._keys[found[0]] in ("note", "report") and found[0] not in prose:
            found += prose
        found = found or prose
        if len(found) > 1:
            names = " and ".join(f"'{self.names[at]}'" for at in found)
            raise InputError(
                f"{self.where}: the columns {names} could both be meant as the text. "
                f"Name one with {self.setting('text')}."
            )
        if not found:
            raise InputError(
                f"{self.where}: cannot tell which column holds the text. "
                f"Name it with {self.setting('text')}."
            )
        return found[0]

    def __iter__(self) -> Iterator[Row]:
        rows, self._unread = self._unread, None
        for row in rows or itertools.islice(self._rows(self._expect), 1, None):
            if self._is_footer(row):
                self.footers.add(row.line)
                continue
            if len(row.cells) > len(self.names) and row.width > len(self.names):
                raise self.error(
                    row,
                    f"{row.width} cells, but the header has {len(self.names)}. Put quotes around "
                    "a cell that holds the separator.",
                )
            if len(row.cells) <= max(self.text_at):
                raise self.error(
                    row,
                    "the row ends before its text. Put quotes around a report that has several "
                    "lines, or remove the line.",
                )
            for at in (*self.text_at, self.at.get("id"), self.at.get("patient")):
                if at is not None and at < len(row.cells) and isinstance(row.cells[at], NotText):
                    raise InputError(row.cells[at].problem)  # type: ignore[attr-defined]
            yield row

    def _is_footer(self, row: Row) -> bool:
        """Its id or its first filled cell says so, and its text has no other words."""
        texts = [row.cells[at] for at in self.text_at if at < len(row.cells)]
        if not self.has_footers or sum(map(len, texts)) > _LONGEST_FOOTER:
            return False
        first = next(filter(None, map(str.strip, row.cells)), "")
        if any(text.strip() == first for text in texts):
            return bool(_BARE_FOOTER.fullmatch(first))
        said = _FOOTER.fullmatch(first) or _BARE_FOOTER.fullmatch(row.cell(self.at.get("id")))
        return bool(said) and not any(map(str.isalpha, "".join(texts)))

    def text(self, row: Row) -> str:
        """The text keeps its outer spaces, or a tagger's offsets would shift."""
        parts: Sequence[str] = [row.cells[at] for at in self.text_at]
        return parts[0] if len(parts) == 1 else "\n\n".join(filter(str.strip, parts))

    def text_columns(self, row: Row) -> tuple[tuple[str, str], ...]:
        """If the text has several columns, return the name and the text of each that is filled."""
        several = self.text_at if len(self.text_at) > 1 else []
        return tuple((self.names[at], row.cells[at]) for at in several if row.cells[at].strip())

    def place(self, row: Row) -> str:
        return numbered_file(row.line) if self._of_files else f"line {row.line}"

    def error(self, row: Row, message: str, column: int | None = None) -> InputError:
        field = "" if column is None else f", column '{self.names[column]}'"
        return InputError(f"{self.where}, {self.place(row)}{field}: {message}")
