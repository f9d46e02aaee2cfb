"""The rows of a file or folder of reports, one at a time, so that its size does not matter."""

import bz2
import datetime
import gzip
import io
import itertools
import json
import lzma
import math
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from clinembed.errors import InputError
from clinembed.sources.decoding import damaged, decode, encoding_of, read_text
from clinembed.sources.delimited import stream_delimited
from clinembed.sources.tables import (
    Row,
    count_names,
    find_header,
    is_spreadsheet,
    name_key,
    read_rows,
)

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD = 20  # rows among which the header is sought
_SAMPLED_MEGABYTES = 8
_BROKEN = (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
Opener = Callable[[], IO[bytes]]


def file_rows(path: Path, expect: Collection[str], sheet: str | None = None) -> Iterator[Row]:
    """Yield the header, then the rows. `expect` lists names that the header may hold."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            yield from _folder(path)
        elif is_spreadsheet(path):
            rows = read_rows(path, expect, sheet=sheet)
            header_at = find_header(rows, expect)
            padding = ("",) * rows[header_at].width
            yield from (Row(row.line, row.cells + padding) for row in rows[header_at:])
        elif suffix == ".zip":
            yield from _archive(path, expect)
        elif ".tar" in path.suffixes or suffix in (".tgz", ".7z", ".rar", ".zst"):
            raise InputError(f"{path}: this kind of archive cannot be read. Unpack it.")
        else:
            name = path.stem if suffix in _OPENERS else path.name
            yield from _table(path, name, partial(_OPENERS.get(suffix, open), path, "rb"), expect)
    except _BROKEN as error:
        raise InputError(f"{path}: cannot be read to its end ({error}). Copy it again.") from error


def text_files(folder: Path) -> list[Path]:
    return sorted(f for f in folder.rglob("*") if _is_shown(f.relative_to(folder)) and f.is_file())


def _is_shown(name: Path | PurePosixPath) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in name.parts)


def _is_text(name: str) -> bool:
    return name.lower().endswith(".txt")


def _folder(path: Path) -> Iterator[Row]:
    files = text_files(path)
    reports = [file for file in files if _is_text(file.name)]
    if not reports:
        raise InputError(f"{path}: the folder holds no .txt file")
    _mention_others(path, len(files) - len(reports))
    yield Row(0, ("id", "text"))
    for number, file in enumerate(reports, start=1):
        yield Row(number, (file.relative_to(path).with_suffix("").as_posix(), read_text(file)))


def _mention_others(path: Path, others: int) -> None:
    if others:
        warnings.warn(f"{path.name}: files not read, for not being .txt: {others:,}.", stacklevel=1)


def _archive(path: Path, expect: Collection[str]) -> Iterator[Row]:
    """A zip file holds one table, or a text file for each report."""
    with zipfile.ZipFile(path) as archive:
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError(f"{path}: the archive has a password. Unpack it.")
        members = (member.filename for member in archive.infolist() if not member.is_dir())
        names = sorted(name for name in members if _is_shown(PurePosixPath(name)))
        reports = list(filter(_is_text, names))
        if len(names) == 1:
            yield from _table(path, names[0], partial(archive.open, names[0]), expect)
        elif len(reports) > 1:
            _mention_others(path, len(names) - len(reports))
            yield Row(0, ("id", "text"))
            for number, name in enumerate(reports, start=1):
                yield Row(number, (name[:-4], decode(archive.read(name), f"{path}, file {number}")))
        else:
            raise InputError(
                f"{path}: the archive has {len(names)} files. Give one that holds one table, or "
                "a .txt file for each report."
            )


def _table(path: Path, name: str, opener: Opener, expect: Collection[str]) -> Iterator[Row]:
    suffix = Path(name).suffix.lower()
    if is_spreadsheet(name):
        raise InputError(f"{path}: a workbook cannot be read while it is compressed. Unpack it.")
    if suffix in (".parquet", ".pq"):
        yield from _parquet(path, opener)
        return
    with opener() as file:  # ASCII reads alike in all but UTF-16, so the sample starts after it
        blocks = iter(partial(file.read, 2**20), b"")
        telling = itertools.dropwhile(lambda block: block.isascii() and 0 not in block, blocks)
        encoding = encoding_of(b"".join(itertools.islice(telling, _SAMPLED_MEGABYTES)))

    def lines(errors: str = "strict") -> IO[str]:
        return io.TextIOWrapper(opener(), encoding, errors, newline="")

    try:
        yield from _text_table(path, suffix, lines, expect)
    except UnicodeDecodeError:
        with lines("replace") as text:
            raise damaged(path, encoding, text) from None


def _text_table(
    path: Path, suffix: str, lines: Callable[[], IO[str]], expect: Collection[str]
) -> Iterator[Row]:
    if suffix in (".jsonl", ".ndjson", ".json"):
        # A key may first appear on any line, so the names take a pass of their own.
        names = tuple(dict.fromkeys(key for _, record in _objects(path, lines) for key in record))
        yield from [Row(0, names)] * bool(names)
        for line, record in _objects(path, lines):
            yield Row(line, tuple(as_cell(record.get(key)) for key in names))
        return
    keys = {name_key(name) for name in expect}
    with lines() as text:
        records = stream_delimited(path, text, lambda cells: count_names(cells, keys))
        stream = (Row(line, tuple(cells)) for line, cells in records)
        head = list(itertools.islice(stream, _HEAD))
        yield from itertools.chain(head[find_header(head, expect) :] if head else [], stream)


def as_cell(value: Any) -> str:
    """Write a typed value as a spreadsheet would show it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | Decimal):
        whole = math.isfinite(value) and value == int(value)
        return "" if math.isnan(value) else str(int(value) if whole else value)
    if isinstance(value, bytes | memoryview):
        return decode(bytes(value), "a binary cell")
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _parquet(path: Path, opener: Opener) -> Iterator[Row]:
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
                yield Row(number, tuple(map(as_cell, record.values())))
    except pyarrow.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from error


def _objects(path: Path, lines: Callable[[], IO[str]]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the objects of JSON Lines, or of one JSON list, which is read whole."""
    with lines() as file:
        for number, line in enumerate(file, start=1):
            if not (line := line.lstrip("\ufeff").strip()):
                continue
            listed = number == 1 and line.startswith("[")
            try:
                records = json.loads(line + file.read()) if listed else [json.loads(line)]
            except ValueError:
                records = [None]
            for place, record in enumerate(records, start=number):
                if not isinstance(record, dict):
                    raise InputError(
                        f"{path}, line {place}: not a JSON object. Give one object a line."
                    )
                yield place, record


def json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    return _objects(path, lambda: io.StringIO(read_text(path).lstrip(), newline=""))
