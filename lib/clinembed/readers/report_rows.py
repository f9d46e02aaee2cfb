"""The rows of a file or folder of reports, one at a time, so that its size does not matter."""

import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from clinembed.errors import InputError
from clinembed.readers import fhir, hl7_messages, rich_text
from clinembed.readers.archives import ending, files_in, is_archive
from clinembed.readers.decoding import Opener, lines_of, text_blocks
from clinembed.readers.delimited import delimited_rows
from clinembed.readers.json_records import JSON, Record, json_records
from clinembed.readers.report_files import KINDS, UNREAD_KINDS, folder_rows
from clinembed.readers.rows import (
    HEADER_WITHIN,
    MOST_COLUMNS,
    Header,
    Row,
    find_header,
    first_rows,
    place_of,
    too_wide,
    typed_row,
)
from clinembed.readers.tables import is_spreadsheet
from clinembed.readers.versions import Text

_DOCUMENTS = (".docx", ".pdf", ".rtf")
_STATISTICS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
}
_XPORT_RECORD = 80  # bytes
_NULLS = frozenset({"\\N", "\0"})  # as PostgreSQL and MySQL write none, and SQL Server's bcp
_RULE = re.compile(r"[\s|+]*--[-\s|+]*")  # under the header, from sqlcmd and psql
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')


def file_rows(
    path: Path,
    expect: Collection[str],
    sheet: str | Sequence[str] | None = None,
    note: Callable[[str], object] | None = None,
) -> Iterator[Row]:
    """Yield the header, then the rows. `expect` lists names that the header may hold.

    At the end, `note` is told of all that was not read. Without it, that is a warning.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file")
    passed_over, rows, unread, problem = Counter[str](), 0, 0, ""
    for row in _rows(path, expect, sheet, passed_over):
        if not rows:
            header = row
        elif row.cells and isinstance(text := row.cells[-1], Text) and text.unread:
            unread, problem = unread + 1, problem or f"{place_of(header, row)}: {text.unread}"
        rows += 1
        yield row
    if unread and unread == rows - 1:
        raise InputError(
            f"{path}, {problem} No other report has text either. "
            "Export the reports as text, or have their text recognised (OCR)."
        )
    notes = [f"{what}: {count:,}." for what, count in (+passed_over).items()]
    if notes and rows == 1:
        raise InputError(f"{path}: it holds no report. {' '.join(notes)} Give {KINDS}.")
    for text in notes:
        if note:
            note(text)
        else:
            warnings.warn(f"{path.name}: {text}", stacklevel=1)


def _rows(
    path: Path,
    expect: Collection[str],
    sheet: str | Sequence[str] | None,
    passed_over: Counter[str],
) -> Iterator[Row]:
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in _STATISTICS:
        yield from _statistics(path, _STATISTICS[suffix])
    elif is_spreadsheet(f"a{suffix}"):
        from clinembed.readers.workbooks import workbook_rows  # openpyxl is slow to import

        yield from workbook_rows(path, expect, sheet)
    elif suffix in (".7z", ".rar", ".zst") or (suffix not in ("", ".zip") and is_archive(path)):
        raise InputError(f"{path}: this kind of archive cannot be read. Unpack it.")
    else:
        with files_in(path) as files:
            if path.is_dir() or len(files) != 1 or ending(name := next(iter(files))) in _DOCUMENTS:
                yield from folder_rows(path, files, passed_over)
            else:
                yield from _table(str(path), name, files[name], expect, passed_over)


def _table(
    where: str, name: str, opener: Opener, expect: Collection[str], passed_over: Counter[str]
) -> Iterator[Row]:
    suffix, read = ending(name), partial(text_blocks, opener, where)
    if is_spreadsheet(f"a{suffix}") or suffix in _STATISTICS:
        raise InputError(f"{where}: a compressed {suffix} file cannot be read. Unpack it.")
    if suffix in (".parquet", ".pq"):
        yield from _parquet(where, opener)
        return
    if kind := UNREAD_KINDS.get(suffix):
        raise InputError(
            f"{where}: {suffix} files cannot be read, nor other {kind}. Give a table, {KINDS}."
        )
    start = next(blocks := read(), "")
    lines = lines_of(itertools.chain([start], blocks), where)
    if suffix in JSON or _JSON_START.match(start):
        yield from _json(where, lambda: json_records(read(), where), passed_over)
    elif (start and suffix == ".hl7") or hl7_messages.is_hl7(start):
        yield Header.of(hl7_messages.COLUMNS, "feed")
        yield from hl7_messages.hl7_rows(lines, where, passed_over)
    elif start.lstrip().startswith(rich_text.START):
        raise InputError(f"{where}: RTF is read as one report. Give the folder that holds it.")
    else:
        yield from _delimited(where, lines, expect)


def _json(
    where: str, read: Callable[[], Iterator[Record]], passed_over: Counter[str]
) -> Iterator[Row]:
    records = read()
    if (first := next(records, None)) is None:
        return
    if fhir.is_fhir(first[1]):
        yield Header.of(fhir.COLUMNS, "feed")
        (export := fhir.Export(passed_over)).survey(itertools.chain([first], records), where)
        yield from export.rows(read(), where)
        return
    # A key may first appear on any line, so the names take a pass of their own.
    keys: dict[str, None] = {}
    for line, record in itertools.chain([first], records):
        keys |= dict.fromkeys(record)
        if len(keys) > MOST_COLUMNS:
            raise too_wide(f"{where}, line {line}")
    yield Row(0, names := tuple(keys))
    for line, record in read():
        yield typed_row(where, line, names, map(record.get, names))


def _delimited(where: str, lines: Iterator[str], expect: Collection[str]) -> Iterator[Row]:
    stream = (
        Row(row.line, tuple("" if cell in _NULLS else cell for cell in row.cells))
        for row in delimited_rows(where, lines, expect)
    )
    head = first_rows(stream, HEADER_WITHIN)
    head = head[find_header(head, expect) :] if head else []
    if head and any("\0" in name for name in head[0].cells):
        raise InputError(f"{where}: not a table of text, since it has zero bytes. Save it as CSV.")
    head[1:2] = [row for row in head[1:2] if not _RULE.fullmatch("|".join(row.cells))]
    yield from itertools.chain(head, stream)


def _parquet(where: str, opener: Opener) -> Iterator[Row]:
    import pyarrow
    from pyarrow import parquet

    try:
        with opener() as source:
            file = parquet.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_")]
            yield Row(0, tuple(names))
            batches = file.iter_batches(1024, columns=names)
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, start=1):
                yield typed_row(where, number, names, map(record.get, names))
    except pyarrow.ArrowException as error:
        raise InputError(f"{where}: not a readable Parquet file ({error})") from error


def _statistics(path: Path, reader: str) -> Iterator[Row]:
    """Read SAS, Stata or SPSS. A coded value is read as its label, except for 0 and 1."""
    import pyreadstat  # slow to import

    damaged = InputError(f"{path}: not a readable {path.suffix} file. Export it again, or as CSV.")
    is_xport = reader == "read_xport"
    if is_xport and path.stat().st_size % _XPORT_RECORD:
        raise damaged  # the library would give the rows before the cut
    try:
        with warnings.catch_warnings(action="ignore"):
            columns, about = getattr(pyreadstat, reader)(
                str(path), output_format="dict", encoding="latin1" if is_xport else None
            )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
        raise damaged from None
    for name, labels in about.variable_value_labels.items():
        if name in columns and not {0, 1} <= set(labels):
            columns[name] = [labels.get(value, value) for value in columns[name]]
    yield Row(0, names := tuple(map(str, columns)))
    for number, values in enumerate(zip(*columns.values(), strict=False), start=1):
        if is_xport:  # it names no encoding, so its texts are taken as bytes
            values = tuple(v.encode("latin1") if isinstance(v, str) else v for v in values)
        yield typed_row(str(path), number, names, values)
