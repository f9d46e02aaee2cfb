"""Reading new reports as a model's study read its own: the same columns, headings and joins."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from clinembed.corpus.structure.headings import find_headings, heading_table, under_column_headings
from clinembed.errors import InputError
from clinembed.sources.report_rows import as_cell, file_rows
from clinembed.sources.report_table import USUAL_NAMES, ReportTable
from clinembed.sources.reports import (
    JOINED,
    REPEATED,
    SUPERSEDED,
    Report,
    distinct_reports,
    numbered_reports,
)
from clinembed.sources.tables import Row, is_workbook, name_key

_SET_ASIDE = {
    JOINED: "Rows joined to the row above, whose id they share",
    REPEATED: "Rows left out as exact repeats",
    SUPERSEDED: "Rows left out for having the id of an earlier report",
}


class Options(NamedTuple):
    """What the command line says of a file. Each one overrides the model's own."""

    text: Sequence[str] = ()
    id: str | None = None
    sheet: str | None = None
    repeated_ids: str | None = None
    patient: str | None = None


class Document(NamedTuple):
    """A report's raw text as the model reads it, and which column each stretch of it is from."""

    text: str
    stretches: tuple[tuple[str, int, int], ...] = ()  # a column, its start here, and that in it

    def quote(self, start: int, end: int) -> tuple[str, str | None, int, int]:
        """Return the text of a span, its column, and its offsets in that column."""
        begun = [stretch for stretch in self.stretches if stretch[1] < end]
        column, here, there = begun[-1] if begun else (None, 0, 0)
        start = max(start, here)
        return self.text[start:end], column, start - here + there, end - here + there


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
    """A table of new reports. `notes` says where it is read otherwise than the study's was."""

    def __init__(
        self,
        where: str,
        rows: Iterator[Row],
        reading: Mapping[str, Any],
        options: Options,
        roles: Collection[str] = ("id",),
        setting: str = "--{}-column",
    ) -> None:
        head = list(itertools.islice(rows, 1))
        present = {name_key(cell) for row in head for cell in row.cells}
        stored = list(reading.get("text") or [])
        missing = [name for name in stored if name_key(name) not in present]
        if head and missing and len(stored) > 1 and not options.text:
            raise InputError(
                f"{where}: no column is named {_quoted(missing, 'or')}, and the model was trained "
                f"on {_quoted(stored)}. Name the columns that hold the same, in that order, with "
                f"{setting.format('text')}. If one column holds it all, give that one alone."
            )
        columns: dict[str, Any] = {"text": options.text or ([] if missing else stored)}
        absent = []
        for role in roles:
            given, old = getattr(options, role), reading.get(role)
            columns[role] = given or (old if old and name_key(old) in present else None)
            if old and not columns[role]:
                absent.append(role)
        super().__init__(where, lambda _: itertools.chain(head, rows), columns, setting.format)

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
            self._repeated_ids = "join"
        self.set_aside = Counter[str]()
        self._notes = [self._stand_in(role, reading[role]) for role in absent]
        if stored and set(map(name_key, names)) != set(map(name_key, stored)):
            read = [
                f"'{name}'" if heading == name else f"'{name}' as '{heading}'"
                for name, heading in (self._headings or {names[0]: names[0]}).items()
            ]
            self._notes.append(
                f"The model was trained on {_quoted(stored)}, and read {' and '.join(read)}."
            )

    def _stand_in(self, role: str, name: str) -> str:
        at = self.at[role]
        found = "none was found" if at is None else f"'{self.names[at]}' was used"
        return f"The file lacks the study's {role} column, '{name}'; {found} in its place."

    @property
    def notes(self) -> list[str]:
        counts = self.set_aside
        return self._notes + [f"{_SET_ASIDE[k]}: {counts[k]:,}." for k in _SET_ASIDE if counts[k]]

    def text_columns(self, row: Row) -> tuple[tuple[str, str], ...]:
        """A single column is named too: these cells keep the line ends that offsets count."""
        cells = ((self.names[at], row.cells[at]) for at in self.text_at)
        return tuple(cell for cell in cells if cell[1].strip() or not self._headings)

    def reports(self, default: str | None = None, agreeing: Sequence[int] = ()) -> Iterator[Report]:
        """Yield the reports, once. With no rule for repeated ids, every row is a report."""
        if rule := self._repeated_ids or default:
            return distinct_reports(self, rule, "--repeated-ids", self.set_aside, agreeing)
        return numbered_reports(self)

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
        return Document(text, tuple(stretches))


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
    stored = [*(reading.get("text") or []), reading.get("id"), reading.get("patient")]
    expect = [name for name in itertools.chain(given, stored, *USUAL_NAMES.values()) if name]
    sheet = options.sheet or (reading.get("sheet") if is_workbook(path) else None)
    try:
        return Reports(str(path), file_rows(path, expect, sheet), reading, options, roles)
    except InputError as error:
        if sheet and f"no sheet is named '{sheet}'" in str(error):
            raise InputError(f"{error} Name one with --sheet.") from None
        raise


def frame_documents(frame: pd.DataFrame, reading: Mapping[str, Any]) -> list[Document]:
    """Return a document for each row."""
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    rows = (
        Row(line, tuple(map(as_cell, row)))
        for line, row in enumerate(itertools.chain([frame.columns], cells))
    )
    only_text = {"text": reading.get("text")}
    table = Reports("the frame", rows, only_text, Options(), setting="frame.rename(columns=...)")
    return [table.document(report) for report in table.reports()]
