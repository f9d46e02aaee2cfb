"""A report's plain text, from the wrappings in which databases and interfaces keep it."""

import base64
import re
from collections.abc import Sequence
from contextlib import suppress
from email.message import Message

from clinembed.sources import rich_text
from clinembed.sources.decoding import decode
from clinembed.sources.escapes import unescape_copy, unescape_hl7
from clinembed.sources.values import Unreadable

_OTHER_FORMATS = {
    "a JSON object or list": r"""(?:\[\s*)?\{\s*["'][\w@$ -]+["']\s*:|\[\s*["'].*["']\s*\]\s*$""",
    "an HL7 message": r"(?:MSH|FHS|BHS)\|\^",
    "an XML document": r"<\?xml[^>]*>(?!\s*<(?i:!doctype html|html|div|body))|<ClinicalDocument",
    "a PDF": r"%PDF-",
    "bytes as Python prints them": r"""b'.*'\s*$|b".*"\s*$""",
    "hexadecimal": r"(?:\\{1,2}x|0x)[0-9A-Fa-f]{16,}\s*$",
}
_OTHER_FORMAT = re.compile(
    r"\s*+(?:" + "|".join(f"({start})" for start in _OTHER_FORMATS.values()) + ")"
)
_BASE64 = re.compile(
    r"(?:data:[\w/+.;=-]+,)?((?:[\w+/-]{60,}+\r?\n)*+[\w+/-]*+={0,2})\s*", re.ASCII
)
_SHORTEST_BASE64, _LONGEST_WORD = 12, 60
_TEXT_TYPES = ("text/plain", "text/html", "application/xhtml+xml", "text/rtf", "application/rtf")


def plain_text(text: str) -> str:
    """Undo COPY's escapes, then HL7's, then RTF. Any other encoding raises `Unreadable`."""
    if found := _OTHER_FORMAT.match(text):
        raise _not_text(list(_OTHER_FORMATS)[(found.lastindex or 1) - 1])
    if _is_base64(text):
        raise _not_text("base64")
    if "\\" not in text:
        return text
    plain = text
    for unescape in (unescape_copy, unescape_hl7):
        if rich_text.START not in plain:  # its own backslashes would pass for escapes
            plain = unescape(plain)
    if rich_text.START in plain:
        plain = rich_text.strip_rtf(plain)
    return text if plain == text else plain.replace("\r\n", "\n").replace("\r", "\n")


def plain_parts(parts: Sequence[str]) -> list[str]:
    """Like `plain_text`, for the cells of a report that is spread over rows."""
    return [plain_text(part) for part in rich_text.rejoined(parts)]


def _not_text(what: str) -> Unreadable:
    return Unreadable(
        f"the text is {what}, in which no identifier or finding could be seen. Export the plain "
        "text. HL7 and FHIR can also be given as files of their own."
    )


def _is_base64(text: str) -> bool:
    """A long word has the same letters, but decodes to no text."""
    found = _BASE64.fullmatch(text)
    if not found or len(letters := "".join(found[1].split())) < _SHORTEST_BASE64:
        return False
    if len(letters) > _LONGEST_WORD:
        return letters not in (letters.lower(), letters.upper())
    with suppress(ValueError):
        return "".join(base64.b64decode(letters).decode("ascii").split()).isprintable()
    return False


def attached_text(data: str, media_type: str) -> str | None:
    """Decode an attachment in base64. One that is no text, such as a PDF, gives None."""
    header = Message()
    header["Content-Type"] = " ".join(media_type.split())
    if header.get_content_type() not in _TEXT_TYPES:
        return None
    try:
        content = base64.b64decode("".join(data.split()), validate=True)
        charset = header.get_content_charset()
        return content.decode(charset).lstrip("\ufeff") if charset else decode(content, "")
    except (ValueError, LookupError):
        raise Unreadable(
            "an attachment is not text in base64, as it claims to be. Export it again."
        ) from None
