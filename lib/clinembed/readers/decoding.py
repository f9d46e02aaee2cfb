"""The text of a user's file: whole, in blocks or in lines."""

import codecs
import io
import lzma
import re
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import chardet

from clinembed.errors import InputError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
LONGEST = 20_000_000  # characters in a line, cell, message, JSON value or text file
_BLOCK = 2**18  # bytes
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_DAMAGE = (lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


def too_long(place: str, what: str) -> InputError:
    return InputError(
        f"{place}: {what} has more than {LONGEST:,} characters, which is the limit. Check that "
        "this is the right file, and export it again with each report on its own."
    )


@contextmanager
def reading(where: str | Path) -> Iterator[None]:
    """Raise an `InputError` for a failed read. A library's own message may name a report's file."""
    try:
        yield
    except (OSError, EOFError, NotImplementedError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or "it is cut short or damaged"
        remedy = "its permissions" if isinstance(error, PermissionError) else "the path"
        raise InputError(
            f"{where}: cannot be read: {cause}. Check {remedy}, or copy it again."
        ) from None


def read_text(path: str | Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, without the byte-order mark. Line ends are kept."""
    with reading(path):
        return decode(Path(path).read_bytes(), path)


def decode(data: bytes, path: str | Path) -> str:
    """Like `read_text`, for content that is at hand. `path` names it in messages."""
    text = "".join(text_blocks(partial(io.BytesIO, data), str(path)))
    if "\0" in text:
        line = len(split_lines(text.partition("\0")[0]))
        raise InputError(f"{path}, line {line}: a zero byte, so not a text file. Save it as UTF-8.")
    # DOS tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").removesuffix("\x1a")


def text_blocks(opener: Opener, where: str) -> Iterator[str]:
    """Yield a file's text in blocks. Its first line that is not ASCII settles the encoding."""
    decoder, encoding, feeds, returns = codecs.getincrementaldecoder("ascii")(), "", 0, 0
    blank = ""  # it waits for the next words, so that an endless blank is refused at once
    with reading(where), opener() as file:
        try:
            while block := file.read(_BLOCK):
                if not encoding and (not block.isascii() or 0 in block):
                    block += file.read(_BLOCK)
                    start = re.findall(rb"^[\0-\x7f]*[^\r\n]*", block)[0]
                    found = chardet.detect(start, include_encodings=_ENCODINGS, max_bytes=LONGEST)
                    encoding = found["encoding"] or "utf-8"
                    decoder = codecs.getincrementaldecoder(encoding)()
                text = decoder.decode(block)
                feeds, returns = feeds + text.count("\n"), returns + text.count("\r")
                if not text.isspace():
                    yield blank + text
                    blank = ""
                elif len(blank := blank + text) > LONGEST:
                    raise too_long(where, "a blank stretch")
            yield blank + decoder.decode(b"", final=True)
        except UnicodeError as error:
            before = block[: getattr(error, "start", 0)]
            line = 1 + max(feeds + before.count(b"\n"), returns + before.count(b"\r"))
            raise InputError(
                f"{where}, line {line}: the file is {encoding.upper().removesuffix('-SIG')}, but "
                "this line is not. Retype its special characters and save it as UTF-8."
            ) from None


def lines_of(blocks: Iterable[str], where: str) -> Iterator[str]:
    """Yield lines with their ends, which are LF, CRLF or CR."""
    count, unfinished, size = 0, [], 0
    for block in blocks:
        unfinished.append(block)
        size += len(block)
        if "\n" in block or "\r" in block:
            # The last line waits even if it has an end, since a CR may be half of one.
            *lines, last = io.StringIO("".join(unfinished), newline="")
            yield from lines
            count, unfinished, size = count + len(lines), [last], len(last)
        if size > LONGEST:
            raise too_long(f"{where}, line {count + 1}", "the line")
    # DOS tools end a file with Ctrl-Z.
    yield from io.StringIO("".join(unfinished).removesuffix("\x1a"), newline="")


def well_formed(text: str) -> str:
    """Replace half a character, such as a cut emoji, which an escape can spell and no file hold."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def split_lines(text: str) -> list[str]:
    """Split at LF, CRLF and CR alone; `str.splitlines` also splits where no editor does."""
    return re.split(r"\r\n|\r|\n", text)


def tidy(text: str) -> str:
    """Give a term single spaces and composed accents, so that what looks equal is equal."""
    return " ".join(unicodedata.normalize("NFC", text).split())
