"""Reading a user's reports: all at once, one at a time, or with repeated identifiers resolved."""

import hashlib
import sqlite3
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd

from clinembed.errors import InputError
from clinembed.readers.encoded import plain_parts
from clinembed.readers.report_parts import (
    CANCELLED,
    JOINED,
    OUTDATED,
    REPEATED,
    REPLACED,
    SUPERSEDED,
    Report,
    report_of,
    standing_reports,
)
from clinembed.readers.report_rows import file_rows
from clinembed.readers.report_table import HEADERS, QUERY, TOTALS, ReportTable
from clinembed.readers.rows import NotText, Row
from clinembed.readers.screening import STUB, UNREAD, Screen
from clinembed.readers.sql import query_rows
from clinembed.readers.values import Unreadable
from clinembed.readers.versions import Text

# Why a row is no report of its own, in the order of the flow table, and as a note words it.
SET_ASIDE_ROWS = {
    HEADERS: "Rows left out as further headers",
    TOTALS: "Rows left out as totals",
    REPEATED: "Rows left out as exact repeats",
    SUPERSEDED: "Rows left out for having the id of an earlier report",
    REPLACED: "Rows left out for having the id of a later report",
    OUTDATED: "Versions of a report left out, since another replaced them",
    CANCELLED: "Reports left out as cancelled",
    JOINED: "Rows joined to another row of their report",
}
Item = TypeVar("Item")
RULES = ("refuse", "first", "last", "join")  # for rows that share an id


def text_digest(text: str) -> str:
    """Identify a text whatever its line ends and spacing."""
    content = " ".join(text.split()).encode(errors="replace")
    return hashlib.blake2b(content, digest_size=10).hexdigest()


def written_digest(table: ReportTable, report: Report) -> str:
    """Return the digest that answers are tied to: of the text as written, in the file's order."""
    return text_digest("\n".join(map(table.text, sorted(report.parts))))


def earlier_digests(table: ReportTable, report: Report) -> list[str]:
    """Return the digests of the parts that an answer may have been given on, in a smaller reading.

    They are each of its columns, the text before an addendum, and a message without its comments.
    """
    texts, parts = list(report.earlier), sorted(report.parts)
    for at in table.text_at:
        cells = [part.cells[at] for part in parts]
        texts += (text for cell in cells if isinstance(cell, Text) for text in cell.earlier)
        if len(table.text_at) > 1:
            texts += ["\n".join(cells), *(cells if report.earlier else ())]
    digests = {text_digest(text) for text in texts if text.strip()}
    return sorted(digests - {written_digest(table, report)}) if digests else []


def decoded(table: ReportTable, report: Report) -> Report:
    """Return the report with plain text in place of RTF and escapes."""
    plain = {}
    for at in table.text_at:
        written = [part.cells[at] for part in report.parts]
        try:
            if (texts := plain_parts(written)) != written:
                plain[at] = texts
        except Unreadable as error:
            raise table.error(report.row, str(error), at) from None
    if not plain:
        return report
    rows = [list(part.cells) for part in report.parts]
    for at, texts in plain.items():
        for place, row in enumerate(rows):  # RTF has become one text
            row[at] = texts[place] if place < len(texts) else ""
    parts = [Row(report.row.line, tuple(row)) for row in rows]
    while len(parts) > 1 and not table.text(parts[-1]):
        parts.pop()
    plainer = report_of(table, report.id, parts)
    return report._replace(text=_with_line_feeds(plainer.text), columns=plainer.columns)


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_length(table: ReportTable, report: Report, limit: int, remedy: str) -> None:
    if len(report.text) > limit:
        raise table.error(
            report.row,
            f"the report has {len(report.text):,} characters, and the limit is {limit:,}. Look "
            f"for a stray quotation mark, or {remedy}.",
        )


def unjoined_parts(table: ReportTable, repeated_ids: str | None, setting: str) -> list[str]:
    """Return a note on numbered rows that cannot be joined. Call it before reading any."""
    if repeated_ids == "join" and table.at["id"] is None:
        return [f"{setting} is 'join', but there is no id column, so each row is one report."]
    unnoticed = repeated_ids is None or table.at["id"] is None
    if repeated_ids == "join" or not unnoticed or not table.seems_in_parts() or table.is_in_lines():
        return []
    return [
        f"The column '{table.names[table.at['line'] or 0]}' seems to number the rows of a report, "
        f"yet each row was read as a whole one. To join them, set {setting} to 'join'."
    ]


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
    reports = standing_reports(table, repeated_ids, setting, set_aside, agreeing)
    # A temporary database, which holds only checksums, keeps memory from growing with the file.
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE seen (id PRIMARY KEY, text, rest, line) WITHOUT ROWID")
        for report in reports:
            if report.skipped in (CANCELLED, OUTDATED):
                yield report
                continue
            if not report.id:
                problem = "the identifier is blank. Fill it in, or name another column as the id."
                raise table.error(report.row, problem, table.at["id"])
            rest = "\0".join(report.row.cell(at).lower() for at in agreeing)
            entry = (*map(text_digest, (report.id, report.text, rest)), report.row.line)
            if seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", entry).rowcount:
                yield report._replace(text=_with_line_feeds(report.text))
                continue
            first = seen.execute("SELECT * FROM seen WHERE id = ?", entry[:1]).fetchone()
            if first[1:3] == entry[1:3] or repeated_ids == "first":
                set_aside[REPEATED if first[1:3] == entry[1:3] else SUPERSEDED] += 1
                continue
            remedy = (
                f"Set {setting} to 'first' or 'last' to keep one, or to 'join' if the rows are "
                "parts of one report."
            )
            if table.is_feed:
                remedy = "Its patient is another, so give each report a number of its own."
            raise table.error(
                report.row,
                f"the identifier is that of {table.place(Row(first[3], ()))}, with "
                f"{'different text' if first[1] != entry[1] else 'another label'}. {remedy}",
            )


def in_blocks(
    items: Iterable[Item], length: Callable[[Item], int], most: int, characters: int
) -> Iterator[list[Item]]:
    """Yield lists that end at `most` items, or once their lengths add up to `characters`."""
    block: list[Item] = []
    size = 0
    for item in items:
        block.append(item)
        size += length(item)
        if len(block) >= most or size >= characters:
            yield block
            block, size = [], 0
    if block:
        yield block


def row_notes(set_aside: Counter[str]) -> list[str]:
    return [f"{what}: {set_aside[k]:,}." for k, what in SET_ASIDE_ROWS.items() if set_aside[k]]


def no_reports(table: ReportTable, set_aside: Counter[str]) -> InputError:
    causes = " ".join(row_notes(set_aside)) or "It has only a header."
    return InputError(f"{table.where}: it holds no report. {causes} Check the export.")


def read_reports(
    path: str | Path | None = None,
    text_column: str | Sequence[str] | None = None,
    *,
    id_column: str | None = None,
    sheet: str | Sequence[str] | None = None,
    repeated_ids: str = "refuse",
    query: str | None = None,
    url_variable: str = "CLINEMBED_DATABASE",
    cut_texts: str = "refuse",
) -> pd.DataFrame:
    """Return `id`, `text` and the other columns as strings. The text is not de-identified.

    Give the `path` of a file or folder, or a `query` for the database in `url_variable`.
    """
    if (path is None) == (query is None):
        raise InputError("give either the path of the reports, or a query")
    if repeated_ids not in RULES:
        raise InputError(f"repeated_ids is '{repeated_ids}'; give refuse, first, last or join")
    if cut_texts not in ("refuse", "keep"):
        raise InputError(f"cut_texts is '{cut_texts}'; give refuse or keep")
    notes: list[str] = []
    table = ReportTable(
        str(path or QUERY),
        partial(file_rows, Path(path), sheet=sheet, note=notes.append)
        if path is not None
        else lambda _: query_rows(str(query), url_variable),
        {"text": text_column, "id": id_column, "patient": None, "date": None},
        "{}_column".format,
    )
    table.cut_remedy = "give cut_texts='keep'" if cut_texts == "refuse" else None
    notes += unjoined_parts(table, repeated_ids, "repeated_ids")
    notes += [] if text_column else table.unread_prose()
    set_aside, screen = Counter[str](), Screen()
    others = [at for at in range(len(table.names)) if at not in (table.at["id"], *table.text_at)]
    rows, padding = [], ("",) * len(table.names)
    for report in distinct_reports(table, repeated_ids, "repeated_ids", set_aside):
        text = "" if report.skipped else decoded(table, report).text
        step = report.skipped or screen.reason(text)
        set_aside[step or ""] += 1
        if step in (CANCELLED, OUTDATED):
            continue
        text = "" if step == STUB else text
        cells = report.row.cells + padding
        rows.append((report.id, text, *(cells[at].strip() for at in others)))
    if not rows:
        raise no_reports(table, set_aside)
    names = ["id", "text"]
    for at in others:
        name = table.names[at] or f"column {at + 1}"
        names.append(f"{name} (column {at + 1})" if name in names else name)
    frame = pd.DataFrame(rows, columns=names, dtype=str)

    if nested := [name for name in names[2:] if (frame[name] == NotText.NOTHING).any()]:
        notes.append(f"columns left out for holding nested or binary values: {', '.join(nested)}")
    if dropped := set_aside[REPEATED] + set_aside[SUPERSEDED] + set_aside[REPLACED]:
        notes.append(f"rows left out as repeats of an id: {dropped}")
    steps = {step: SET_ASIDE_ROWS[step].lower() for step in (HEADERS, TOTALS, OUTDATED, CANCELLED)}
    steps[STUB] = "texts left blank as stubs, such as 'see attached'"
    steps[UNREAD] = "texts left blank, for being only a scan, a link or an attachment"
    notes += (f"{what}: {set_aside[step]}" for step, what in steps.items() if set_aside[step])
    for note in filter(None, (*dict.fromkeys(notes), screen.warning())):
        warnings.warn(f"{table.where}: {note}", stacklevel=2)
    return frame.drop(columns=nested)
