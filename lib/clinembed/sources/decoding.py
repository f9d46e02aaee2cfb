"""The text of a user's file, in whichever encoding their editor or spreadsheet saved it."""

import codecs
import re
import unicodedata
from pathlib import Path

from clinembed.errors import InputError

_RESAVE = "Save it as UTF-8 text."


def read_bytes(path: str | Path) -> bytes:
    """Return a file's content, or say why it cannot be opened."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from error


def read_text(path: str | Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, without the byte-order mark. Line ends are kept."""
    data = read_bytes(path)
    try:
        text = data.decode(_encoding(data, path))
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


def _encoding(data: bytes, path: str | Path) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, UTF-16 shows in the zero byte beside every Latin letter.
    even, odd = data[:2000:2].count(0), data[1:2000:2].count(0)
    if abs(even - odd) > len(data[:2000]) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        if _mostly_utf8(data):
            line = len(data[: error.start + 1].splitlines())
            raise InputError(
                f"{path}, line {line}: the file is UTF-8, but this line is not. "
                "Retype its special characters and save it again."
            ) from error
        return "cp1252"
    return "utf-8"


def _mostly_utf8(data: bytes) -> bool:
    """Tell damaged UTF-8 from Windows-1252, which would garble its sound characters silently."""
    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd")
    return len(re.findall(r"[^\x00-\x7f\ufffd]", text)) >= damaged
