"""Reading a user's reports: all at once, one at a time, or with repeated identifiers resolved."""

import hashlib
import itertools
import sqlite3
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from clinembed.errors import InputError
from clinembed.sources.report_rows import file_rows
from clinembed.sources.report_table import ReportTable
from clinembed.sources.sql import query_rows
from clinembed.sources.tables import Row

QUERY = "the query"
REPEATED, SUPERSEDED, JOINED = "repeated", "superseded", "joined"


class Report(NamedTuple):
    id: str
    text: str
    row: Row
    columns: tuple[tuple[str, str], ...] = ()  # names and texts, if the text has several


def text_digest(text: str) -> str:
    """Identify a text whatever its line ends and spacing."""
    content = " ".join(text.split()).encode(errors="replace")
    return hashlib.blake2b(content, digest_size=10).hexdigest()


def numbered_reports(table: ReportTable) -> Iterator[Report]:
    """Without a column of identifiers, a report's number in the file stands in."""
    at = table.at["id"]
    for number, row in enumerate(table, start=1):
        name = str(number) if at is None else row.cell(at)
        yield Report(name, table.text(row), row, table.text_columns(row))


def distinct_reports(
    table: ReportTable,
    repeated_ids: str,
    setting: str,
    set_aside: Counter[str],
    agreeing: Sequence[int] = (),
) -> Iterator[Report]:
    """Yield each identifier's report once, with plain line ends, and count the other rows.

    Copies of a report must also be equal in the `agreeing` columns.
    """
    reports = numbered_reports(table)
    if repeated_ids == "join":
        reports = _joined(reports, set_aside)
    # A temporary database, which holds only checksums, keeps memory from growing with the file.
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE seen (id PRIMARY KEY, text, rest, line) WITHOUT ROWID")
        for report in reports:
            if not report.id:
                problem = "the identifier is blank. Fill it in, or name another column as the id."
                raise table.error(report.row, problem, table.at["id"])
            rest = "\0".join(report.row.cell(at).lower() for at in agreeing)
            entry = (*map(text_digest, (report.id, report.text, rest)), report.row.line)
            if seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", entry).rowcount:
                text = report.text.replace("\r\n", "\n").replace("\r", "\n")
                yield report._replace(text=text)
                continue
            first = seen.execute("SELECT * FROM seen WHERE id = ?", entry[:1]).fetchone()
            if first[1:3] == entry[1:3] or repeated_ids == "first":
                set_aside[REPEATED if first[1:3] == entry[1:3] else SUPERSEDED] += 1
                continue
            remedy = f"Set {setting} to 'first', or to 'join' if the rows are parts of one report."
            if repeated_ids == "join":
                remedy = "To be joined, a report's rows must follow each other. Sort them."
            raise table.error(
                report.row,
                f"the identifier is that of line {first[3]}, with "
                f"{'different text' if first[1] != entry[1] else 'another label'}. {remedy}",
            )


def _joined(reports: Iterator[Report], set_aside: Counter[str]) -> Iterator[Report]:
    for _, group in itertools.groupby(reports, key=lambda report: report.id):
        parts = list(group)
        set_aside[JOINED] += len(parts) - 1
        columns = itertools.zip_longest(*(part.row.cells for part in parts), fillvalue="")
        cells = tuple(next(filter(str.strip, column), "") for column in columns)
        text = "\n".join(part.text for part in parts)
        named = tuple(column for part in parts for column in part.columns)
        yield Report(parts[0].id, text, Row(parts[0].row.line, cells), named)


def read_reports(
    path: str | Path | None = None,
    text_column: str | Sequence[str] | None = None,
    *,
    id_column: str | None = None,
    sheet: str | None = None,
    repeated_ids: str = "refuse",
    query: str | None = None,
    url_variable: str = "CLINEMBED_DATABASE",
) -> pd.DataFrame:
    """Return `id`, `text` and the other columns, all as strings. The text is not de-identified.

    Give the `path` of a file or folder, or a `query` for the database in `url_variable`.
    """
    if (path is None) == (query is None):
        raise InputError("give either the path of the reports, or a query")
    if repeated_ids not in ("refuse", "first", "join"):
        raise InputError(f"repeated_ids is '{repeated_ids}'; give refuse, first or join")
    table = ReportTable(
        str(path or QUERY),
        partial(file_rows, Path(path), sheet=sheet)
        if path is not None
        else lambda _: query_rows(str(query), url_variable),
        {"text": text_column, "id": id_column},
        "{}_column".format,
    )
    others = [at for at in range(len(table.names)) if at not in (table.at["id"], *table.text_at)]
    set_aside: Counter[str] = Counter()
    rows = [
        (report.id, report.text, *map(report.row.cell, others))
        for report in distinct_reports(table, repeated_ids, "repeated_ids", set_aside)
    ]
    if dropped := set_aside[REPEATED] + set_aside[SUPERSEDED]:
        warnings.warn(f"{table.where}: rows left out as repeats of an id: {dropped}", stacklevel=2)
    names = ["id", "text"]
    for at in others:
        name = table.names[at] or f"column {at + 1}"
        names.append(f"{name} (column {at + 1})" if name in names else name)
    return pd.DataFrame(rows, columns=names, dtype=str)
