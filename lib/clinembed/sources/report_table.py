"""A table of reports, and which of its columns holds what."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from clinembed.errors import InputError, nearest
from clinembed.sources.tables import Row, name_key

# For each role the first name that a column has wins, except for the text, where two are an error.
USUAL_NAMES = {
    "text": ("text", "note_text", "report_text", "report", "note", "transcription", "narrative"),
    "id": (
        *("id", "note_id", "report_id", "row_id", "uid", "document_id", "accession"),
        *("accession_number", "accession_no", "accession_num"),
    ),
    "patient": ("person_id", "subject_id", "patient_id", "pat_id", "mrn", "pat_mrn_id", "patient"),
    "description": (
        *("note_title", "category", "study_description", "exam_description", "description"),
        *("procedure", "exam", "modality"),
    ),
    "date": ("note_date", "chartdate", "study_date", "exam_date", "report_date", "date"),
    "age": ("age", "patient_age", "age_years"),
    "birth_date": ("birth_datetime", "birth_date", "date_of_birth", "dob"),
    "error": ("iserror", "error_flag"),
}
_LAYOUTS = {
    "OMOP NOTE": {"noteid", "personid", "notetext"},
    "MIMIC NOTEEVENTS": {"rowid", "subjectid", "category", "text"},
}
_SAMPLE, _PROSE = 50, 4  # rows that are looked at, and the words that prose has on average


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
        self.where, self._rows, self._setting = where, rows, setting
        texts = columns.get("text")
        texts = [texts] if isinstance(texts, str) else list(texts or [])
        given = [name for name in columns.values() if isinstance(name, str)]
        self._expect = [*texts, *given, *further, *itertools.chain(*USUAL_NAMES.values())]
        self._unread: Iterator[Row] | None = rows(self._expect)
        header = next(self._unread, None)
        if header is None:
            raise InputError(f"{where}: the file is empty")
        self.names = [header.cell(at) for at in range(header.width)]
        self._keys = [name_key(name) for name in self.names]
        self.layout = next((n for n, keys in _LAYOUTS.items() if keys <= set(self._keys)), None)
        self.at = {role: self._role(role, columns[role]) for role in columns if role != "text"}
        self.text_at = [self.require(n, setting("text")) for n in texts] or [self._find_text()]

    def find(self, name: str) -> int | None:
        if self.names.count(name) == 1:
            return self.names.index(name)
        if self._keys.count(name_key(name)) > 1:
            raise InputError(f"{self.where}: several columns are named '{name}'. Rename one.")
        return self._keys.index(name_key(name)) if name_key(name) in self._keys else None

    def require(self, name: str, setting: str) -> int:
        if (at := self.find(name)) is None:
            hint = nearest(name, self.names) if self._has_header() else "Add a row of names."
            raise InputError(f"{self.where}: {setting}: no column is named '{name}'. {hint}")
        return at

    def _has_header(self) -> bool:
        """In a file without one, the "names" would be a patient's data."""
        return all(len(name.split()) <= 5 and not name[:1].isdigit() for name in self.names)

    def _role(self, role: str, given: str | bool | None) -> int | None:
        if isinstance(given, str):
            return self.require(given, self._setting(role))
        usual = () if given is False else USUAL_NAMES[role]
        return next((at for at in map(self.find, usual) if at is not None), None)

    def _find_text(self) -> int:
        usual = set(map(name_key, USUAL_NAMES["text"]))
        found = [at for at, key in enumerate(self._keys) if key in usual]
        if not self._has_header() and not found:
            raise InputError(
                f"{self.where}: the first row holds no names of columns. Add one, such as id,text."
            )
        assert self._unread
        head = list(itertools.islice(self._unread, _SAMPLE))
        self._unread = itertools.chain(head, self._unread)
        taken = {
            name_key(n) for role, names in USUAL_NAMES.items() for n in names if role != "text"
        }
        prose = [
            at
            for at, key in enumerate(self._keys)
            if key not in taken
            and sum(len(row.cell(at).split()) for row in head) >= _PROSE * max(len(head), 1)
        ]
        # A column named "note" may hold remarks, beside another that holds the reports.
        if len(found) == 1 and self._keys[found[0]] in ("note", "report") and found[0] not in prose:
            found += prose
        found = found or prose
        if len(found) > 1:
            names = " and ".join(f"'{self.names[at]}'" for at in found)
            raise InputError(
                f"{self.where}: the columns {names} could both be meant as the text. "
                f"Name one with {self._setting('text')}."
            )
        if not found:
            raise InputError(
                f"{self.where}: cannot tell which column holds the text. "
                f"Name it with {self._setting('text')}."
            )
        return found[0]

    def __iter__(self) -> Iterator[Row]:
        rows, self._unread = self._unread, None
        for row in rows or itertools.islice(self._rows(self._expect), 1, None):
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
            yield row

    def text(self, row: Row) -> str:
        """The text keeps its outer spaces, or a tagger's offsets would shift."""
        parts: Sequence[str] = [row.cells[at] for at in self.text_at]
        return parts[0] if len(parts) == 1 else "\n\n".join(filter(str.strip, parts))

    def text_columns(self, row: Row) -> tuple[tuple[str, str], ...]:
        """If the text has several columns, return the name and the text of each that is filled."""
        several = self.text_at if len(self.text_at) > 1 else []
        return tuple((self.names[at], row.cells[at]) for at in several if row.cells[at].strip())

    def error(self, row: Row, message: str, column: int | None = None) -> InputError:
        field = "" if column is None else f", column '{self.names[column]}'"
        return InputError(f"{self.where}, line {row.line}{field}: {message}")
