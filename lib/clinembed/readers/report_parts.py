"""Rows that share an id: the parts of one report, or its versions."""

import itertools
import re
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from clinembed.errors import InputError
from clinembed.readers.decoding import LONGEST
from clinembed.readers.encoded import plain_text
from clinembed.readers.report_table import ReportTable
from clinembed.readers.rich_text import START
from clinembed.readers.rows import Row
from clinembed.readers.screening import UNREAD
from clinembed.readers.values import Unreadable, is_blank, plain_word
from clinembed.readers.versions import (
    ADDENDUM,
    LAST,
    MOST_PARTS,
    MOST_VERSIONS,
    Life,
    Stage,
    Text,
    Version,
    is_addendum,
)

REPEATED, SUPERSEDED, JOINED, REPLACED = "repeated", "superseded", "joined", "replaced"
OUTDATED, CANCELLED = "outdated", "cancelled"
_ENDS = {Stage.CANCELLED: CANCELLED, Stage.SUPERSEDED: OUTDATED}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.{0,20}")


class Report(NamedTuple):
    id: str
    text: str
    row: Row  # of a joined report, the first cell that is filled in each column
    columns: tuple[tuple[str, str], ...]  # names and texts, if the text has several
    parts: Sequence[Row]  # as the file has them
    skipped: str | None = None  # the step at which it is set aside
    earlier: Sequence[str] = ()  # parts of its text, which could once be read as the report


def report_of(table: ReportTable, name: str, parts: Sequence[Row]) -> Report:
    """Return the report that these rows make up."""
    if len(parts) == 1:
        return Report(name, table.text(parts[0]), parts[0], table.text_columns(parts[0]), parts)
    columns = itertools.zip_longest(*(part.cells for part in parts), fillvalue="")
    row = Row(parts[0].line, tuple(next(filter(str.strip, column), "") for column in columns))
    named = tuple(column for part in parts for column in table.text_columns(part))
    return Report(name, "\n".join(map(table.text, parts)), row, named, parts)


def standing_reports(
    table: ReportTable,
    rule: str | None,
    setting: str,
    set_aside: Counter[str],
    agreeing: Sequence[int] = (),
) -> Iterator[Report]:
    """Yield each report as it finally stood, with `skipped` set if it is cancelled or unread.

    `rule` is for rows that no status tells apart; without one, ids may repeat. A report and its
    addenda must be equal in the `agreeing` columns. Without a column of ids, reports are numbered.
    """
    joins = table.is_in_lines() and rule != "first"
    joins |= rule == "join" and not table.is_feed
    if joins and table.at["id"] is None and table.at["line"] is not None:
        raise InputError(
            f"{table.where}: {setting} is 'join', but no column is known to say which rows are one "
            f"report. Name it with {table.setting('id')}."
        )
    if joins or table.seems_in_parts() or not table.has_footers:
        table.cut_remedy = None  # a report's rows are cut on purpose, and files are not cut
    for number, rows in enumerate(_rows_by_id(table, rule, joins, set_aside), start=1):
        name = str(number) if table.at["id"] is None else rows[0].cell(table.at["id"])
        written = [[row] for row in rows]
        if joins and len(rows) > 1:
            written, agreeing = _by_stage(table, rows, set_aside), ()
        for parts, skipped, earlier in _standing(table, written, rule, set_aside, agreeing):
            report = report_of(table, name, parts)
            if isinstance(text := parts[0].cells[table.text_at[0]], Text) and text.unread:
                skipped = skipped or UNREAD
            yield (
                report._replace(skipped=skipped, earlier=earlier) if skipped or earlier else report
            )
    set_aside.update(table.not_reports)


def _rows_by_id(
    table: ReportTable, rule: str | None, joins: bool, set_aside: Counter[str]
) -> Iterator[list[Row]]:
    """Yield together the rows of an id that has parts or versions, and every other row alone.

    A joined report stands at its first row, and any other at its last.
    """
    at, most = table.at["id"], MOST_PARTS if joins else MOST_VERSIONS
    left = Counter[int]() if at is None or table.has_unique_ids else _repeated_ids(table)
    if not left:
        yield from ([row] for row in table)
        return
    kept = set(left)
    if not joins and not table.is_feed:
        keyed = ((hash(row.cell(at)), row) for row in table)
        kept = {key for key, row in keyed if key in left and _has_versions(table, row)}
    if rule != "last":
        left = Counter({key: left[key] for key in kept})
    waiting, sizes = OrderedDict[int, list[Row]](), Counter[int]()
    for number, row in enumerate(table):
        key = hash(row.cell(at))
        if key not in left or not row.cell(at):
            key = 2**64 + number  # no checksum is so high
        else:
            left[key] -= 1
            sizes[key] += sum(map(len, row.cells))
        if left.get(key) and key not in kept:
            set_aside[REPLACED] += 1
            continue
        (rows := waiting.setdefault(key, [])).append(row)
        if len(rows) > 1 and (sizes[key] > LONGEST or len(rows) > most):
            raise table.error(
                rows[0],
                f"the rows with this id are past the limit of {LONGEST:,} characters and "
                f"{most:,} rows for one report. Check {table.setting('id')}.",
            )
        while waiting and (due := next(iter(waiting)) if joins else key) in waiting:
            if left.get(due):
                break
            del sizes[due]
            yield waiting.pop(due)
    yield from waiting.values()  # some are left only if the source changed between the readings


def _repeated_ids(table: ReportTable) -> Counter[int]:
    """Count the rows of each id that repeats, by its checksum, with eight bytes for each row."""
    checksums = np.fromiter((hash(row.cell(table.at["id"])) for row in table), np.int64)
    keys, counts = np.unique(checksums, return_counts=True)
    return Counter(dict(zip(keys[counts > 1].tolist(), counts[counts > 1].tolist(), strict=True)))


def _has_versions(table: ReportTable, row: Row) -> bool:
    if table.stage(row) != Stage.FINAL:
        return True
    return bool(ADDENDUM.search(text := table.text(row))) or is_addendum(text)


def _version(table: ReportTable, rows: Sequence[Row]) -> Version:
    text, stage = table.text(rows[0]), table.stage(rows[0])
    if not isinstance(text, Text) or text.stage is None:
        text = "\n".join(map(table.text, rows))
        with suppress(Unreadable):  # which is reported if the row stands
            text = plain_text(text) if START in text else text
        day = _ISO_DATE.fullmatch(rows[0].cell(table.date_at))
        time = tuple(map(float, re.findall(r"\d+", day[0]))) if day else (0.0,)
        # A cancellation ends all of its day, and a superseded row only makes way for another.
        time = {Stage.CANCELLED: time + LAST if day else LAST, Stage.SUPERSEDED: ()}.get(
            stage, time
        )
        text = Text(text).having(time=time)
    return Version(rows, text, stage, rows[0].cell(table.at.get("patient")))


def _standing(
    table: ReportTable,
    written: Sequence[Sequence[Row]],
    rule: str | None,
    set_aside: Counter[str],
    agreeing: Sequence[int],
) -> Iterator[tuple[Sequence[Row], str | None, Sequence[str]]]:
    """Yield the `parts`, `skipped` and `earlier` of what stands, given each version's rows."""
    if len(written) == 1:
        yield written[0], _ENDS.get(table.stage(written[0][0])), ()
        return
    versions = [_version(table, rows) for rows in written]
    life = Life(versions)
    rivals, addenda = life.rivals, life.addenda
    if life.ended or rule == "first":
        set_aside[OUTDATED if life.ended else SUPERSEDED] += len(written) - 1
        yield written[0], life.ended and _ENDS[life.ended.stage], ()
        return
    rivals = rivals[-1:] if rule == "last" else rivals
    parts = [*rivals[-1:], *addenda] or versions[-1:]
    rows = [row for part in parts for row in _rows_of(table, part, versions)]
    for at in (table.at.get("patient"), *agreeing):
        _check_equal(table, rows, at)
    set_aside[JOINED] += len(parts) - 1
    set_aside[OUTDATED] += len(written) - len(parts) - len(rivals[:-1])
    yield from ((rival.rows, None, ()) for rival in rivals[:-1])
    copies = [version for version in versions if version.stage == Stage.COPY]
    yield rows, None, ["\n".join(map(table.text, v.rows)) for v in (*parts, *copies)]


def _rows_of(table: ReportTable, part: Version, versions: Sequence[Version]) -> Sequence[Row]:
    """Return a version's rows, with the text, status or date that a feed's later ones gave it."""
    if part.text.stage is None:
        return part.rows
    cells = list(part.rows[0].cells)
    cells[table.text_at[0]] = part.text
    sender = next((v for v in versions if v.stage == part.stage), part)
    if (at := table.status_at) is not None:
        cells[at] = sender.rows[0].cells[at]
    for copy in (version.rows[0] for version in versions if version.stage == Stage.COPY):
        cells[:-1] = (own or other for own, other in zip(cells[:-1], copy.cells, strict=False))
    return [Row(part.rows[0].line, tuple(cells))]


def _check_equal(table: ReportTable, rows: Sequence[Row], at: int | None) -> None:
    filled = [row for row in rows if not is_blank(row.cell(at))]
    for row in filled:
        if plain_word(row.cell(at)) != plain_word(filled[0].cell(at)):
            problem = "label. Give all of a report's rows the label of the whole."
            if at == table.at.get("patient"):
                problem = (
                    "patient. Name a column that tells the reports apart with "
                    f"{table.setting('id')}."
                )
            place = table.place(filled[0])
            raise table.error(row, f"{place} has the same id, and another {problem}", at)


def _by_stage(table: ReportTable, rows: list[Row], set_aside: Counter[str]) -> list[list[Row]]:
    """Return the rows of each version: in the order of their numbers, or of the file."""
    _check_equal(table, rows, table.at.get("patient"))
    versions: dict[Stage, dict[int, Row]] = {}
    for place, row in enumerate(rows):
        numbered = versions.setdefault(table.stage(row), {})
        first = numbered.setdefault(place if table.at["line"] is None else _number(table, row), row)
        if table.text(first) != table.text(row):
            raise table.error(
                row,
                f"{table.place(first)} has the same id and number, with different text. Export one "
                "version of each report, or name the id that tells them apart with "
                f"{table.setting('id')}.",
                table.at["line"],
            )
        set_aside[REPEATED] += first is not row
    set_aside[JOINED] += sum(len(numbered) - 1 for numbered in versions.values())
    return [[numbered[n] for n in sorted(numbered)] for numbered in versions.values()]


def _number(table: ReportTable, row: Row) -> int:
    with suppress(ValueError):
        if (number := float(plain_word(row.cell(table.at["line"])))).is_integer():
            return int(number)
    problem = "not a whole number, so the row's place in its report is unknown. Fill it in."
    raise table.error(row, problem, table.at["line"])
