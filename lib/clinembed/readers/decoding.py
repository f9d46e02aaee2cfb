"""The text of a user's file, in whichever encoding their editor or spreadsheet saved it."""

import re
import unicodedata
from pathlib import Path

import chardet

from clinembed.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# Exports hold form feeds, Ctrl-Z and HL7's separators, which chardet would take for binary data.
_NO_CONTROLS = bytes.maketrans(bytes(range(1, 32)), b" " * 31)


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
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        raise damaged(path, encoding, len(split_lines(before))) from None
    if "\0" in text:
        line = len(split_lines(text.partition("\0")[0]))
        raise InputError(f"{path}, line {line}: a zero byte, so not a text file. Save it as UTF-8.")
    # DOS tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").removesuffix("\x1a")


def encoding_of(data: bytes) -> str:
    """UTF-8 with a few damaged bytes stays UTF-8, to be refused: Windows-1252 would garble it."""
    if data.isascii() and 0 not in data:
        return "utf-8"
    found = chardet.detect(
        data.translate(_NO_CONTROLS), include_encodings=_ENCODINGS, max_bytes=len(data) + 1
    )
    encoding = (found["encoding"] or "utf-8").lower()
    if encoding == "windows-1252":
        text = data.decode("utf-8", "replace")
        special = len(text) - len(text.encode("ascii", "ignore"))
        return encoding if 2 * text.count("\ufffd") > special else "utf-8"
    return encoding


def damaged(path: str | Path, encoding: str, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: the file is {encoding.upper().removesuffix('-SIG')}, but this line "
        "is not. Retype its special characters and save it as UTF-8."
    )


def well_formed(text: str) -> str:
    """Escapes can spell half of a character, such as a cut emoji, which no file could store."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def split_lines(text: str) -> list[str]:
    """Split at LF, CRLF and CR alone; `str.splitlines` also splits where no editor does."""
    return re.split(r"\r\n|\r|\n", text)


def tidy(text: str) -> str:
    """Give a term single spaces and composed accents, so that what looks equal is equal."""
    return " ".join(unicodedata.normalize("NFC", text).split())
