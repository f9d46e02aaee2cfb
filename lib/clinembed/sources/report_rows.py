"""The rows of a file or folder of reports, one at a time, so that its size does not matter."""

import bz2
import gzip
import itertools
import lzma
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from clinembed.errors import InputError
from clinembed.files import files_under
from clinembed.sources import fhir, hl7_messages, rich_text
from clinembed.sources.decoding import read_text
from clinembed.sources.delimited import stream_delimited
from clinembed.sources.json_records import Record, json_records
from clinembed.sources.limits import MOST_COLUMNS, too_wide
from clinembed.sources.report_files import ReportFiles, is_shown
from clinembed.sources.tables import (
    Row,
    count_names,
    find_header,
    first_rows,
    is_spreadsheet,
    name_key,
    read_rows,
)
from clinembed.sources.text_stream import JSON, Opener, lines_of, read_to_end, text_blocks
from clinembed.sources.typed_cells import typed_row

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD = 20  # rows among which the header is sought
_NULL = "\\N"  # as PostgreSQL and MySQL write it
_RULE = re.compile(r"[\s|+]*-{2,}[-\s|+]*")  # under the header, from sqlcmd and psql
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_DOCUMENTS = (".pdf", ".doc", ".docx", ".xml", ".html", ".htm", ".dcm")
_KINDS = "a .txt or .rtf file for each report, HL7 messages, or FHIR resources"


def file_rows(
    path: Path,
    expect: Collection[str],
    sheet: str | None = None,
    note: Callable[[str], object] | None = None,
) -> Iterator[Row]:
    """Yield the header, then the rows. `expect` lists names that the header may hold.

    At the end, `note` is told of all that was not read. Without it, that is a warning.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file")
    passed_over, rows = Counter[str](), 0
    with read_to_end(str(path)):
        for row in _rows(path, expect, sheet, passed_over):
            rows += 1
            yield row
    notes = [f"{what}: {count:,}." for what, count in (+passed_over).items()]
    if notes and rows == 1:
        raise InputError(f"{path}: it holds no report. {' '.join(notes)} Give {_KINDS}.")
    for text in notes:
        if note:
            note(text)
        else:
            warnings.warn(f"{path.name}: {text}", stacklevel=1)


def _rows(
    path: Path, expect: Collection[str], sheet: str | None, passed_over: Counter[str]
) -> Iterator[Row]:
    suffix = path.suffix.lower()
    if path.is_dir():
        names = sorted(filter(is_shown, files_under(path)), key=lambda name: name.split("/"))
        files = ReportFiles(str(path), names, lambda name: (path / name).open("rb"), passed_over)
        yield from _or_refuse(files.rows(), f"{path}: the folder holds no reports. Give {_KINDS}.")
    elif is_spreadsheet(path):
        rows = read_rows(path, expect, sheet=sheet)
        header_at = find_header(rows, expect)
        padding = ("",) * rows[header_at].width
        for row in rows[header_at:]:
            yield Row(row.line, row.cells + padding[len(row.cells) :])
    elif suffix == ".zip":
        yield from _archive(path, expect, passed_over)
    elif ".tar" in path.suffixes or suffix in (".tgz", ".7z", ".rar", ".zst"):
        raise InputError(f"{path}: this kind of archive cannot be read. Unpack it.")
    else:
        name = path.stem if suffix in _OPENERS else path.name
        opener = partial(_OPENERS.get(suffix, open), path, "rb")
        yield from _table(str(path), name, opener, expect, passed_over)


def _or_refuse(rows: Iterator[Row], message: str) -> Iterator[Row]:
    if (header := next(rows, None)) is None:
        raise InputError(message)
    return itertools.chain([header], rows)


def _archive(path: Path, expect: Collection[str], passed_over: Counter[str]) -> Iterator[Row]:
    """A zip file holds one table, or what a folder may hold."""
    with zipfile.ZipFile(path) as archive:
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError(f"{path}: the archive has a password. Unpack it.")
        members = (member.filename for member in archive.infolist() if not member.is_dir())
        names = sorted(filter(is_shown, members))
        if len(names) == 1:
            opener = partial(archive.open, names[0])
            yield from _table(str(path), names[0], opener, expect, passed_over)
            return
        yield from _or_refuse(
            ReportFiles(str(path), names, archive.open, passed_over).rows(fewest_texts=2),
            f"{path}: the archive has {len(names)} files. Give one that holds one table, {_KINDS}.",
        )


def _table(
    where: str, name: str, opener: Opener, expect: Collection[str], passed_over: Counter[str]
) -> Iterator[Row]:
    suffix, read = Path(name).suffix.lower(), partial(text_blocks, opener, where)
    if is_spreadsheet(name):
        raise InputError(f"{where}: a workbook cannot be read while it is compressed. Unpack it.")
    if suffix in (".parquet", ".pq"):
        yield from _parquet(where, opener)
        return
    if suffix in _DOCUMENTS:
        raise InputError(f"{where}: {suffix} files cannot be read. Give a table, {_KINDS}.")
    start = next(blocks := read(), "")
    lines = lines_of(itertools.chain([start], blocks), where)
    if suffix in JSON or _JSON_START.match(start):
        yield from _json(where, lambda: json_records(read(), where), passed_over)
    elif (start and suffix == ".hl7") or hl7_messages.is_hl7(start):
        yield Row(0, hl7_messages.COLUMNS)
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
        yield Row(0, fhir.COLUMNS)
        yield from fhir.fhir_rows(itertools.chain([first], records), where, passed_over)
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
    records = stream_delimited(where, lines, lambda cells: count_names(cells, keys))
    stream = (
        Row(line, tuple(("" if c == _NULL else c for c in cells) if _NULL in cells else cells))
        for line, cells in records
    )
    head = first_rows(stream, _HEAD)
    head = head[find_header(head, expect) :] if head else []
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
