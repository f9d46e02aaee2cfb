"""The rows of a file or folder of reports, one at a time, so that its size does not matter."""

import bz2
import gzip
import itertools
import lzma
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from clinembed.errors import InputError
from clinembed.files import files_under
from clinembed.readers import fhir, hl7_messages, rich_text
from clinembed.readers.decoding import read_text
from clinembed.readers.delimited import delimited_records
from clinembed.readers.documents import SIGNATURES
from clinembed.readers.json_records import Record, json_records
from clinembed.readers.limits import MOST_COLUMNS, too_wide
from clinembed.readers.report_files import FeedHeader, ReportFiles, is_shown, place_of, unread_kind
from clinembed.readers.sheets import workbook_rows
from clinembed.readers.statistics_files import READERS, statistics_rows
from clinembed.readers.tables import (
    Row,
    count_names,
    find_header,
    first_rows,
    is_spreadsheet,
    name_key,
)
from clinembed.readers.text_stream import JSON, Opener, lines_of, read_to_end, text_blocks
from clinembed.readers.typed_cells import typed_row
from clinembed.readers.versions import Text

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD = 20  # rows among which the header is sought
_NULLS = frozenset({"\\N", "\0"})  # as PostgreSQL and MySQL write none, and SQL Server's bcp
_RULE = re.compile(r"[\s|+]*-{2,}[-\s|+]*")  # under the header, from sqlcmd and psql
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_KINDS = "a .txt, .rtf, .docx or .pdf file for each report, HL7 messages, or FHIR resources"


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
    with read_to_end(str(path)):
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
        raise InputError(f"{path}: it holds no report. {' '.join(notes)} Give {_KINDS}.")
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
    suffix = path.suffix.lower()
    if path.is_dir():
        names = sorted(filter(is_shown, files_under(path)), key=lambda name: name.split("/"))
        files = ReportFiles(str(path), names, lambda name: (path / name).open("rb"), passed_over)
        yield from _or_refuse(files, 1, f"{path}: the folder holds no reports.", "Give")
    elif suffix in SIGNATURES:
        files = ReportFiles(str(path), [path.name], lambda _: path.open("rb"), passed_over)
        yield from _or_refuse(files, 1, f"{path}: not a {suffix} file, despite its name.", "Give")
    elif suffix in READERS:
        yield from statistics_rows(path)
    elif is_spreadsheet(path):
        yield from workbook_rows(path, expect, sheet)
    elif suffix == ".zip":
        yield from _archive(path, expect, passed_over)
    elif ".tar" in path.suffixes or suffix in (".tgz", ".7z", ".rar", ".zst"):
        raise InputError(f"{path}: this kind of archive cannot be read. Unpack it.")
    else:
        name = path.stem if suffix in _OPENERS else path.name
        opener = partial(_OPENERS.get(suffix, open), path, "rb")
        yield from _table(str(path), name, opener, expect, passed_over)


def _or_refuse(files: ReportFiles, fewest: int, problem: str, remedy: str) -> Iterator[Row]:
    rows = files.rows(fewest)
    if (header := next(rows, None)) is None:
        raise InputError(f"{problem}{files.unread()} {remedy} {_KINDS}.")
    return itertools.chain([header], rows)


def _archive(path: Path, expect: Collection[str], passed_over: Counter[str]) -> Iterator[Row]:
    """A zip file holds one table, or what a folder may hold."""
    with zipfile.ZipFile(path) as archive:
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError(f"{path}: the archive has a password. Unpack it.")
        members = (member.filename for member in archive.infolist() if not member.is_dir())
        names = sorted(filter(is_shown, members))
        if len(names) == 1 and Path(names[0]).suffix.lower() not in SIGNATURES:
            opener = partial(archive.open, names[0])
            yield from _table(str(path), names[0], opener, expect, passed_over)
            return
        yield from _or_refuse(
            ReportFiles(str(path), names, archive.open, passed_over),
            2 if len(names) > 1 else 1,
            f"{path}: the archive has {len(names)} files.",
            "Give one that holds one table,",
        )


def _table(
    where: str, name: str, opener: Opener, expect: Collection[str], passed_over: Counter[str]
) -> Iterator[Row]:
    suffix, read = Path(name).suffix.lower(), partial(text_blocks, opener, where)
    if is_spreadsheet(name) or suffix in READERS or suffix in SIGNATURES:
        raise InputError(
            f"{where}: a {suffix} file cannot be read while it is compressed. Unpack it."
        )
    if suffix in (".parquet", ".pq"):
        yield from _parquet(where, opener)
        return
    if (kind := unread_kind(name)) and not kind.startswith("tables"):
        raise InputError(
            f"{where}: {suffix} files cannot be read, nor other {kind}. Give a table, {_KINDS}."
        )
    start = next(blocks := read(), "")
    lines = lines_of(itertools.chain([start], blocks), where)
    if suffix in JSON or _JSON_START.match(start):
        yield from _json(where, lambda: json_records(read(), where), passed_over)
    elif (start and suffix == ".hl7") or hl7_messages.is_hl7(start):
        yield FeedHeader(0, hl7_messages.COLUMNS)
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
        yield FeedHeader(0, fhir.COLUMNS)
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
    keys = {name_key(name) for name in expect}
    records = delimited_records(where, lines, lambda cells: count_names(cells, keys))
    stream = (
        Row(line, tuple("" if cell in _NULLS else cell for cell in cells))
        for line, cells in records
    )
    head = first_rows(stream, _HEAD)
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


def json_objects(path: Path) -> Iterator[Record]:
    return json_records([read_text(path)], str(path))
