"""The text of a user's file, in whichever encoding their editor or spreadsheet saved it."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from clinembed.errors import InputError

_RESAVE = "Save it as UTF-8 text."
_DAMAGED = re.compile(r"[\udc80-\udcff]")
_SOUND = re.compile(r"[^\x00-\x7f\udc80-\udcff]")


def read_bytes(path: str | Path) -> bytes:
    """Return a file's content, or say why it cannot be opened."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from error


def read_text(path: str | Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, without the byte-order mark. Line ends are kept."""
    return decode(read_bytes(path), path)


def decode(data: bytes, path: str | Path) -> str:
    """Like `read_text`, for content that is at hand. `path` names it in messages."""
    try:
        text = data.decode(detect_encoding(iter([data]), path))
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}, byte {error.start}: not UTF-8, UTF-16 or Windows-1252 text. {_RESAVE}"
        ) from error
    if "\0" in text:
        line = len(split_lines(text.partition("\0")[0]))
        raise InputError(f"{path}, line {line}: a zero byte, so not a text file. {_RESAVE}")
    # DOS tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").removesuffix("\x1a")


def split_lines(text: str) -> list[str]:
    """Split at LF, CRLF and CR alone; `str.splitlines` also splits where no editor does."""
    return re.split(r"\r\n|\r|\n", text)


def tidy(text: str) -> str:
    """Give a term single spaces and composed accents, so that what looks equal is equal."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def detect_encoding(blocks: Iterator[bytes], path: str | Path) -> str:
    """Name a file's encoding, reading it to its end a block at a time."""
    first = next(blocks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, UTF-16 shows in the zero byte beside every Latin letter.
    even, odd = first[:2000:2].count(0), first[1:2000:2].count(0)
    if abs(even - odd) > len(first[:2000]) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"

    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    line, sound, damaged, damaged_line = 1, 0, 0, 0
    for block in chain([first], blocks, [b""]):
        text = decoder.decode(block, final=not block)
        if not text.isascii():
            if not damaged and (found := _DAMAGED.search(text)):
                damaged_line = line + _line_ends(text[: found.start()])
            damaged += len(_DAMAGED.findall(text))
            sound += len(_SOUND.findall(text))
        line += _line_ends(text)
    # Reading damaged UTF-8 as Windows-1252 would garble its sound characters silently.
    if 0 < damaged <= sound:
        raise InputError(
            f"{path}, line {damaged_line}: the file is UTF-8, but this line is not. "
            "Retype its special characters and save it again."
        )
    return "cp1252" if damaged else "utf-8-sig"


def _line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
