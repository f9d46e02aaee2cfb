"""Open the stream of vectors inside a plain, gzip or zip file, without unpacking it to disk."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from clinembed.embeddings.static.formats.detection import READERS, Reader, choose_reader, peek
from clinembed.embeddings.static.formats.selection import Malformed
from clinembed.errors import nearest

UNPACKING_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)


@contextmanager
def open_unpacked(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        if peek(stream, 4) in (b"PK\x03\x04", b"PK\x05\x06"):
            archive = stack.enter_context(zipfile.ZipFile(stream))
            stream = stack.enter_context(_open_member(archive, member or _choose_member(archive)))
        elif member:
            raise Malformed("this is not a zip archive. Leave `member` out.")
        yield stack.enter_context(_gunzipped(stream))


def _gunzipped(stream: IO[bytes]) -> IO[bytes]:
    if peek(stream, 2) == b"\x1f\x8b":
        return cast(IO[bytes], gzip.GzipFile(fileobj=stream))
    return stream


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    if name not in archive.namelist():
        raise Malformed(f"the archive has no such member. {nearest(name, archive.namelist())}")
    try:
        # zipfile's own readline is several times slower than a buffer's.
        return BufferedReader(cast(Any, archive.open(name)), 2**16)
    except (NotImplementedError, RuntimeError) as error:
        raise Malformed(f"cannot unpack {name} ({error}). Unzip it with another tool.") from error


def _choose_member(archive: zipfile.ZipFile) -> str:
    """Find the one set of vectors. `model.bin` and `model.txt` are two forms of the same set."""
    names = [name for name in archive.namelist() if not name.endswith("/")]
    if len(names) == 1:
        return names[0]
    readers = {name: reader for name in names if (reader := _reader_of(archive, name))}
    if not readers:
        raise Malformed(
            f"no file in this archive looks like word vectors: {', '.join(names) or 'it is empty'}."
            " Check that it is the right download."
        )
    stems = {PurePosixPath(name).with_suffix("") for name in readers}
    if len(stems) > 1 or len(set(readers.values())) < len(readers):
        raise Malformed(
            f"this archive holds several sets of vectors: {', '.join(readers)}. "
            "Choose one with `member`."
        )
    return min(readers, key=lambda name: READERS.index(readers[name]))


def _reader_of(archive: zipfile.ZipFile, name: str) -> Reader | None:
    with _open_member(archive, name) as packed, _gunzipped(packed) as stream:
        try:
            return choose_reader(stream)
        except Malformed:
            return None
