"""Reading new reports as a model's study read its own: the same columns, headings and joins."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from clinembed.corpus.filters import ROLES, RowFilter
from clinembed.errors import InputError
from clinembed.params.corpus import MAX_CHARACTERS, Corpus, Filters
from clinembed.readers.column_names import TEXT_KEYS, USUAL_NAMES, section_of
from clinembed.readers.encoded import plain_text
from clinembed.readers.report_parts import CANCELLED, OUTDATED, Report, standing_reports
from clinembed.readers.report_rows import file_rows
from clinembed.readers.report_table import ReportTable
from clinembed.readers.reports import (
    check_length,
    decoded,
    distinct_reports,
    no_reports,
    row_notes,
    unjoined_parts,
)
from clinembed.readers.rows import Row, name_key, typed_row
from clinembed.readers.screening import LANGUAGE, STUB, UNREAD, Screen
from clinembed.readers.tables import is_workbook
from clinembed.readers.values import Unreadable
from clinembed.text.structure.headings import find_headings, heading_table, under_column_headings

_SKIPPED = {
    None: "",
    "error": "flagged as an error",
    "description": "outside the study's descriptions",
    "no_age": "no age",
    "age": "outside the study's ages",
    UNREAD: "only a scan or an attachment",
    STUB: "a stub",
    LANGUAGE: "not in English",
    CANCELLED: "cancelled",
    OUTDATED: "replaced by another version",
}
_OF_FILES = ("id", "line", "repeated_ids", "headings")  # a frame has a whole report in each row
_REPEATED_IDS = "--repeated-ids"


class Options(NamedTuple):
    """What the command line says of a file. Each one overrides the model's own."""

    text: Sequence[str] = ()
    id: str | None = None
    sheet: str | None = None
    repeated_ids: str | None = None
    patient: str | None = None
    cut_texts: str | None = None
    date: str | None = None


class Document(NamedTuple):
    """A report's raw text as the model reads it, and which column each stretch of it is from."""

    text: str
    stretches: tuple[tuple[str, int, int], ...] = ()  # a column, its start here, and that in it
    skipped: str = ""  # why the report gets no label, if it gets none

    def quote(self, start: int, end: int) -> tuple[str, str | None, int, int]:
        """Return the text of a span, its column, and its offsets in that column."""
        begun = [stretch for stretch in self.stretches if stretch[1] < end]
        column, here, there = begun[-1] if begun else (None, 0, 0)
        start = max(start, here)
        return self.text[start:end], column, start - here + there, end - here + there


def study_reading(corpus: Corpus, summary: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return how a study read its own file, given the import's summary, for a model to keep."""
    reading: dict[str, Any] = dict.fromkeys(("text", "id", "patient"))
    if summary:
        reading |= {role: summary["columns"].get(role) for role in ("id", "patient", "line")}
        reading["text"] = summary["text_columns"]
        reading["text_found"] = not corpus.columns.text
        reading["date_order"] = summary.get("date_order")
        # Dates do not filter new reports: later ones are what a model is for.
        reading["filters"] = corpus.filters.model_dump(exclude={"first_date", "last_date"})
        given = corpus.columns.model_dump(include={*ROLES, "status"})
        reading["columns"] = {role: summary["columns"].get(role, given[role]) for role in given}
    if corpus.columns.patient is False:
        reading["infer_patient"] = False
    kept = {"sheet", "repeated_ids", "max_characters", "cut_texts", "language"}
    return reading | corpus.model_dump(include=kept)


def reading_of(header: Mapping[str, Any]) -> dict[str, Any]:
    """What a model's header says of its study's file. 0.1.0 joined columns without headings."""
    return {**(header.get("reading") or {}), "headings": header.get("preparation") != "plain-1"}


def _section(name: str) -> str | None:
    return next(find_headings(under_column_headings([(name, "")]), heading_table())).section


def _headings(names: Sequence[str], stored: Sequence[str]) -> dict[str, str]:
    """Give each column the heading of the study's column that it stands for, or else its own.

    Columns pair off by name, then by the section that they name. If the counts agree, those that
    name no section take the places that are left. One column that stands for none has no heading.
    """
    free, paired = list(stored) if len(stored) > 1 else [], {}
    for key in (name_key, _section):
        for name in names:
            same = [old for old in free if key(name) and key(old) == key(name)]
            if same and name not in paired:
                paired[name] = free.pop(free.index(same[0]))
    if len(names) == len(stored):
        unknown = [name for name in names if name not in paired and not _section(name)]
        paired |= zip(unknown, free, strict=False)
    if len(paired) == len(names):
        return dict(sorted(paired.items(), key=lambda pair: stored.index(pair[1])))
    return {name: paired.get(name, name) for name in names} if len(names) > 1 else {}


class Reports(ReportTable):
    """A table of new reports. `notes` says where it is read otherwise than the study's was.

    `read` starts the rows anew, and tells its argument of anything that it leaves unread.
    """

    def __init__(
        self,
        where: str,
        read: Callable[[Callable[[str], None]], Iterator[Row]],
        reading: Mapping[str, Any],
        options: Options,
        roles: Collection[str] = ("id",),
        setting: str = "--{}-column",
        further: Collection[str] = (),
    ) -> None:
        self._notes: list[str] = []
        rows = read(self._notes.append)
        head = list(itertools.islice(rows, 1))
        present = {name_key(cell) for row in head for cell in row.cells}
        stored = list(reading.get("text") or [])
        missing = [name for name in stored if name_key(name) not in present]
        # Where the study found its columns, a new file's are found too, and may be more or fewer.
        finds = not options.text and (reading.get("text_found") or not stored or bool(missing))
        needed = [name for name in missing if section_of(name) != "addendum"]
        is_whole = reading.get("text_found") and present & TEXT_KEYS - set(map(name_key, stored))
        if head and needed and len(stored) > 1 and not options.text and not is_whole:
            raise InputError(
                f"{where}: no column is named {_quoted(missing, 'or')}, and the model was trained "
                f"on {_quoted(stored)}. Name the columns that hold the same, in that order, with "
                f"{setting.format('text')}. If one column holds it all, give that one alone."
            )
        kept = [] if needed else [name for name in stored if name not in missing]
        columns: dict[str, Any] = {"text": options.text or kept, "id": False}
        absent = []
        for role in roles:
            given, old = getattr(options, role), reading.get(role)
            columns[role] = given or (old if old and name_key(old) in present else None)
            if old and not columns[role]:
                absent.append(role)
        if (line := reading.get("line")) and name_key(line) in present:
            columns["line"] = line
        for role, old in (reading.get("columns") or {}).items():
            columns[role] = None if old and name_key(old) not in present else old
        started, labels = [itertools.chain(head, rows)], reading.get("labels") or {}
        super().__init__(
            where,
            lambda _: started.pop() if started else read(self._notes.append),
            columns,
            setting.format,
            [*further, *(label.get("column") or name for name, label in labels.items())],
            bool(finds) and not reading.get("one_column"),
        )
        self._notes += self.unread_prose()
        if (options.cut_texts or reading.get("cut_texts")) != "keep":
            self.cut_remedy = "give --cut-texts keep"
        usual = map(self.find, USUAL_NAMES["date"])
        self.date_at = self.at.get("date", next((at for at in usual if at is not None), None))
        if options.date:
            self.date_at = self.require(options.date, "--date-column")
        self._filter = self._study_filter(reading)
        if "patient" in roles and reading.get("infer_patient", True):
            self.infer_patient()

        names = [self.names[at] for at in dict.fromkeys(self.text_at)]
        self._headings, self._headed = _headings(names, stored), reading.get("headings", True)
        self.text_at = [self.names.index(name) for name in self._headings or names]
        self._repeated_ids = options.repeated_ids
        if not self._repeated_ids and reading.get("repeated_ids") == "join":
            if "id" in absent and self.at["id"] is None:
                raise InputError(
                    f"{where}: no column is named '{reading['id']}', by which the study joined a "
                    "report's rows. Name it with --id-column, or give --repeated-ids refuse if "
                    "each row is a whole report."
                )
            self._repeated_ids = None if self.at["id"] is None else "join"
        if not self._repeated_ids and reading.get("repeated_ids") == "last":
            self._repeated_ids = "last"
        self.set_aside, self._screen = Counter[str](), Screen(reading.get("language") or ())
        self._longest = _longest(reading)
        self._notes += [self._stand_in(role, reading[role]) for role in absent]
        if stored and set(map(name_key, names)) != set(map(name_key, stored)):
            used = [
                f"'{name}'" if heading == name else f"'{name}' as '{heading}'"
                for name, heading in (self._headings or {names[0]: names[0]}).items()
            ]
            self._notes.append(
                f"The model was trained on {_quoted(stored)}, and read {' and '.join(used)}."
            )

    def _study_filter(self, reading: Mapping[str, Any]) -> RowFilter:
        """Return the study's filters, as far as this table has their columns."""
        filters = Filters.model_validate(reading.get("filters") or {"errors": "keep"})
        row_filter = RowFilter(self, filters, None, reading.get("date_order"))
        self._notes += (
            f"The study kept reports by their {role}, and no column here gives it, so all were "
            "taken to be of the study's kind. To have them filtered, add a column named "
            f"'{reading['columns'].get(role) or role}'."
            for role in row_filter.lacking
        )
        for role in ROLES:  # unlike the id and the patient, they may serve as subgroups
            self.at.pop(role, None)
        return row_filter

    def _stand_in(self, role: str, name: str) -> str:
        at = self.at[role]
        found = "none was found" if at is None else f"'{self.names[at]}' was used"
        return f"The file lacks the study's {role} column, '{name}'; {found} in its place."

    @property
    def notes(self) -> list[str]:
        counts = row_notes(self.set_aside)
        language = self._screen.warning()
        return list(filter(None, [*dict.fromkeys(self._notes), *counts, language]))

    def text_columns(self, row: Row) -> tuple[tuple[str, str], ...]:
        """A single column is named too: these cells keep the line ends that offsets count."""
        cells = ((self.names[at], row.cells[at]) for at in self.text_at)
        return tuple(cell for cell in cells if cell[1].strip() or not self._headings)

    def reports(self, default: str | None = None, agreeing: Sequence[int] = ()) -> Iterator[Report]:
        """Yield the reports, once. With no rule for repeated ids, only versions are merged."""
        rule = self._repeated_ids or default
        if self.at["id"] is None and rule == "join" and not self._repeated_ids:
            rule = None  # a study of 0.1.0 could ask for a join, and have no id to join by
        self._notes += unjoined_parts(self, rule, _REPEATED_IDS)
        if rule:
            reports = distinct_reports(self, rule, _REPEATED_IDS, self.set_aside, agreeing)
        else:
            reports = standing_reports(self, None, _REPEATED_IDS, self.set_aside, agreeing)
        is_empty = True
        for report in reports:
            if report.skipped in (CANCELLED, OUTDATED):
                self.set_aside[report.skipped] += 1
            else:
                is_empty = False
                yield self.screened(report)
        if is_empty:
            raise no_reports(self, self.set_aside)

    def screened(self, report: Report) -> Report:
        """Return a report with its plain text, and the step at which it is set aside, if any."""
        report = decoded(self, report)
        check_length(self, report, self._longest, "split the report")
        step = report.skipped or self._filter.reason(report.row)
        return report._replace(skipped=step or self._screen.reason(report.text))

    def document(self, report: Report) -> Document:
        """Over joined rows, a column's offsets count in its cells with a line end after each."""
        text, stretches, read = "", [], Counter[str]()
        for name, group in itertools.groupby(report.columns, key=lambda column: column[0]):
            cells = "\n".join(cell for _, cell in group)
            text += "\n\n" if text else ""
            if self._headings and self._headed:
                text += under_column_headings([(self._headings[name], "")])
            stretches.append((name, len(text), read[name]))
            text += cells
            read[name] += len(cells) + 1
        return Document(text, tuple(stretches), _SKIPPED[report.skipped])


def _longest(reading: Mapping[str, Any]) -> int:
    return int(reading.get("max_characters") or MAX_CHARACTERS)


def _quoted(names: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(f"'{name}'" for name in names)


def open_reports(
    path: Path,
    reading: Mapping[str, Any],
    options: Options,
    roles: Collection[str] = ("id",),
    further: Collection[str] = (),
) -> Reports:
    """`further` lists other names that the header may hold, which help to find it."""
    given = [*options.text, options.id, options.patient, *further]
    stored = [*(reading.get("text") or []), *map(reading.get, ("id", "patient", "line"))]
    expect = [name for name in itertools.chain(given, stored, *USUAL_NAMES.values()) if name]
    sheet = options.sheet or (reading.get("sheet") if is_workbook(path) else None)
    try:
        read = partial(file_rows, path, expect, sheet)
        return Reports(str(path), read, reading, options, roles, further=further)
    except InputError as error:
        if sheet and f"no sheet is named '{sheet}'" in str(error):
            raise InputError(f"{error} Name one with --sheet.") from None
        raise


def frame_documents(frame: pd.DataFrame, reading: Mapping[str, Any]) -> list[Document]:
    """Return a document for each row."""
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    names = tuple(map(str, frame.columns))
    rows = [Row(0, names)]
    rows += (typed_row("the frame", line, names, row) for line, row in enumerate(cells, start=1))
    kept = {key: value for key, value in reading.items() if key not in _OF_FILES}
    table = Reports(
        "the frame", lambda _: iter(rows), kept, Options(), (), "frame.rename(columns=...)"
    )
    table.at["id"], table.has_footers = None, False
    reports = standing_reports(table, None, "", Counter())
    return [table.document(table.screened(report)) for report in reports]


def text_documents(texts: Iterable[str], reading: Mapping[str, Any]) -> list[Document]:
    """Return a document for each text, decoded as a file's would be."""
    documents, screen = [], Screen(reading.get("language") or ())
    for place, text in enumerate(texts):
        try:
            text = plain_text(text)
        except Unreadable as error:
            raise InputError(f"text {place}: {error}") from None
        if len(text) > _longest(reading):
            raise InputError(
                f"text {place} has {len(text):,} characters, and the limit is "
                f"{_longest(reading):,}. Split it."
            )
        documents.append(Document(text, skipped=_SKIPPED[screen.reason(text)]))
    return documents
