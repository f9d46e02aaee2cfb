"""Reads a file of reports a row at a time, so that its size does not matter."""

import bz2
import gzip
import io
import itertools
import json
import lzma
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from clinembed.errors import InputError, nearest
from clinembed.sources.decoding import detect_encoding, read_text
from clinembed.sources.delimited import stream_delimited
from clinembed.sources.tables import Row, find_header, is_workbook, name_key, read_rows

TEXT_NAMES = ("text", "note_text", "report_text", "report", "note", "transcription", "narrative")
ID_NAMES = ("id", "note_id", "report_id", "row_id", "uid", "accession", "accession_number")
_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD = 20  # rows among which the header is sought


class Report(NamedTuple):
    id: str
    text: str


def stream_reports(
    path: Path, text_column: str | None = None, id_column: str | None = None
) -> Iterator[Report]:
    """Yield each report. Without a column of identifiers, its number in the file stands in."""
    if path.is_dir():
        yield from _folder(path)
        return
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    expect = [name for name in (text_column, id_column, *TEXT_NAMES, *ID_NAMES) if name]
    try:
        rows = _rows(path, expect)
        header = next(rows, None)
        if header is None:
            raise InputError(f"{path}: the file is empty")
        text_at = _column(path, header.cells, text_column, TEXT_NAMES, "--text-column")
        id_at = _column(path, header.cells, id_column, ID_NAMES, "--id-column")
        if text_at is None:
            raise InputError(
                f"{path}: cannot tell which column holds the text. Name it with --text-column."
            )
        for number, row in enumerate(rows, start=1):
            if row.width > header.width:
                raise InputError(
                    f"{path}, line {row.line}: {row.width} cells, but the header has "
                    f"{header.width}. Put quotes around a cell that holds the separator."
                )
            if len(row.cells) <= text_at and not is_workbook(path):
                raise InputError(
                    f"{path}, line {row.line}: the row ends before its text. Put quotes around a "
                    "report that has several lines, or remove the line."
                )
            # The text keeps its outer spaces, or a tagger's offsets would shift.
            text = row.cells[text_at] if text_at < len(row.cells) else ""
            yield Report(str(number) if id_at is None else row.cell(id_at), text)
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise InputError(f"{path}: cannot be read to its end ({error}). Copy it again.") from error


def _column(
    path: Path, header: Sequence[str], given: str | None, usual: Sequence[str], flag: str
) -> int | None:
    wanted = {name_key(name) for name in ([given] if given else usual)}
    found = [at for at, name in enumerate(header) if name_key(name) in wanted]
    if given and not found:
        raise InputError(f"{path}: {flag}: no column is named '{given}'. {nearest(given, header)}")
    if len(found) > 1:
        names = " and ".join(f"'{header[at]}'" for at in found)
        raise InputError(f"{path}: the columns {names} could both be meant. Name one with {flag}.")
    return found[0] if found else None


def _folder(path: Path) -> Iterator[Report]:
    files = sorted(file for file in path.rglob("*") if file.suffix.lower() == ".txt")
    if not files:
        raise InputError(f"{path}: the folder holds no .txt file")
    for file in files:
        yield Report(file.relative_to(path).with_suffix("").as_posix(), read_text(file))


def _rows(path: Path, expect: list[str]) -> Iterator[Row]:
    """Yield the header, then the rows."""
    suffix = (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()
    if suffix == ".parquet":
        yield from _parquet(path)
    elif is_workbook(path) or suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        rows = read_rows(path, expect)
        yield from rows[find_header(rows, expect) :]
    else:
        with _open_text(path) as file:
            if suffix in (".jsonl", ".ndjson"):
                yield from _json_lines(path, file)
                return
            keys = {name_key(name) for name in expect}
            records = stream_delimited(
                path, file, lambda cells: sum(name_key(c) in keys for c in cells)
            )
            stream = (Row(line, tuple(cells)) for line, cells in records)
            head = list(itertools.islice(stream, _HEAD))
            yield from itertools.chain(head[find_header(head, expect) :] if head else [], stream)


def _open_text(path: Path) -> IO[str]:
    opener: Any = _OPENERS.get(path.suffix.lower(), open)
    with opener(path, "rb") as file:
        encoding = detect_encoding(iter(lambda: file.read(2**20), b""), path)
    return io.TextIOWrapper(opener(path, "rb"), encoding, newline="")


def _cell(value: Any) -> str:
    return "" if value is None else str(value)


def _parquet(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
        yield Row(0, tuple(file.schema_arrow.names))
        records = (record for batch in file.iter_batches(1024) for record in batch.to_pylist())
        for number, record in enumerate(records, start=1):
            yield Row(number, tuple(map(_cell, record.values())))
    except pyarrow.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from error


def _json_lines(path: Path, file: IO[str]) -> Iterator[Row]:
    names: tuple[str, ...] = ()
    for number, line in enumerate(file, start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: not a JSON object. Give one object a line.")
        if not names:
            names = tuple(record)
            yield Row(number, names)
        yield Row(number, tuple(_cell(record.get(name)) for name in names))
