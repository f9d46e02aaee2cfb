"""Load word vectors from a file, an archive, a folder or a URL, whatever their format."""

import gzip
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import numpy as np

from clinembed.embeddings.static.binary_files import FASTTEXT_MAGIC, read_fasttext, read_word2vec
from clinembed.embeddings.static.selection import CUT_REMEDY, Malformed, Selection
from clinembed.embeddings.static.text_files import (
    count_numbers,
    parse_header,
    read_text,
    usual_dimensions,
)
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, nearest

UNPACKING_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)
Reader = Callable[[IO[bytes], Selection], Vectors]
# Best first: a fastText model can compose, and binary numbers are not rounded.
READERS: list[Reader] = [read_fasttext, read_word2vec, read_text]

_HEAD_BYTES = 2**18
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_MISTAKES = {
    rb"(\xef\xbb\xbf)?\s*\Z": f"the file is empty. {CUT_REMEDY}",
    rb"\xff\xfe|\xfe\xff": "the file is in UTF-16. Save it as UTF-8.",
    rb"\x80[\x02-\x05]": (
        "this is a pickle, such as gensim's own format, and opening one can run code. "
        "Export it with gensim's save_word2vec_format."
    ),
    rb"(?s)(..\0\0){6}[\1-\3]\0\0\0[\1-\3]\0\0\0": (
        "this is a fastText model in the early format that has no version. Use its .vec file."
    ),
    rb"(?i)\s*<(!doctype html|html)": "this is a web page. Download the file that it links to.",
    rb"version https://git-lfs": "this is a Git LFS pointer. Fetch the file with `git lfs pull`.",
    rb"(?s)BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|.{257}ustar[\x00 ][0 ]": (
        "this archive is neither gzip nor zip alone. Unpack it first."
    ),
    rb"[^\r\n]*\r[^\n]+\Z": "its lines end in a bare carriage return. Save it with LF or CRLF.",
}


def load_vectors(
    path: str | Path,
    words: Iterable[str] | None = None,
    *,
    member: str | None = None,
    strip_tags: bool = False,
) -> Vectors:
    """Read word2vec (text or binary), GloVe or fastText (`.vec` or `.bin`) vectors.

    The format is told from the content, also inside gzip or zip. `path` may be an http(s) address,
    or a folder written by `Vectors.save`.

    With `words`, the file is streamed and only those words are kept, in their own case and in
    lower case. A fastText `.bin` can still compose those of them that it never saw.
    `member` names the file to read in a zip archive that holds several sets of vectors.
    `strip_tags` reads `lung_NOUN` as `lung`; of a word's several tags, the first in the file wins.
    """
    if isinstance(words, str):
        raise InputError(f"words must be a collection of words, such as [{words!r}], not a string.")
    local = _locate(path)
    selection = Selection(words, strip_tags)
    try:
        if local.is_dir():
            vectors = _read_folder(local, selection)
        else:
            vectors = _read_file(local, member, selection)
        _require_finite(vectors)
    except Malformed as error:
        raise InputError(f"{local}{f' ({member})' if member else ''}: {error}") from error
    for remark in selection.remarks():
        warnings.warn(f"{local}: {remark}", stacklevel=2)
    return vectors


def _locate(path: str | Path) -> Path:
    if isinstance(path, str) and path.lower().startswith(("http://", "https://")):
        from clinembed.datasets.download import fetch_url

        return fetch_url(path)
    return Path(path).expanduser()


def _read_file(path: Path, member: str | None, selection: Selection) -> Vectors:
    try:
        with open_unpacked(path, member) as stream:
            return choose_reader(stream)(stream, selection)
    except FileNotFoundError as error:
        raise Malformed("there is no such file. Check the path.") from error
    except UNPACKING_ERRORS as error:
        raise Malformed(
            f"the archive is cut short or damaged after {selection.n_keys:,} words ({error}). "
            f"{CUT_REMEDY}"
        ) from error
    except OSError as error:
        raise Malformed(f"cannot be read ({error}). Check the file and its permissions.") from error


def _read_folder(folder: Path, selection: Selection) -> Vectors:
    if not (folder / "vectors.json").is_file():
        raise Malformed("this folder holds no vectors.json. Give the path of a file of vectors.")
    saved = Vectors.load(folder)
    if selection.wanted is None and not selection.strip_tags:
        return saved
    rows = [row for row, word in enumerate(saved.words) if selection.admit(word)]
    subwords = saved.subwords
    if subwords and selection.wanted is not None:
        subwords = subwords.only_for(selection.unseen())
    return Vectors(
        selection.words,
        saved.matrix[rows],
        subwords=subwords,
        composed=saved.composed,
        losses=saved.losses,
    )


def _require_finite(vectors: Vectors) -> None:
    finite = np.isfinite(vectors.matrix).all(axis=1)
    if not finite.all():
        raise Malformed(
            f"the vector of {vectors.words[finite.argmin()]!r} holds NaN or infinity. "
            "Remove that word, or train or download the vectors again."
        )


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


def peek(stream: IO[bytes], size: int) -> bytes:
    head = stream.read(size)
    stream.seek(0)
    return head


def choose_reader(stream: IO[bytes]) -> Reader:
    head = peek(stream, _HEAD_BYTES)
    if head.startswith(FASTTEXT_MAGIC):
        return read_fasttext
    first_line, _, body = head.partition(b"\n")
    header = parse_header(first_line)
    if header and _is_binary(body, header[1]):
        return read_word2vec
    for pattern, mistake in _MISTAKES.items():
        if re.match(pattern, head):
            raise Malformed(mistake)
    if header or usual_dimensions(head.split(b"\n")):
        return read_text
    raise Malformed(
        f"line 1 starts with {first_line[:40]!r}, and the file is not word2vec, GloVe or fastText. "
        "Text needs a word and its numbers on each line, with spaces between and decimal points."
    )


def _is_binary(body: bytes, dimensions: int) -> bool:
    """Return whether the first vector is binary. Keys may hold any bytes in either format."""
    line = body.partition(b"\n")[0]
    if count_numbers(line) >= min(dimensions, 2):
        return False
    vector = body.partition(b" ")[2][: 4 * dimensions]
    return bool(_CONTROL.search(body)) or not vector.isascii()
