"""A report's plain text, from the wrappings in which databases and interfaces keep it."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from email.message import Message

from clinembed.readers import rich_text
from clinembed.readers.decoding import decode
from clinembed.readers.documents import SIGNATURES, pdf_pages, word_text
from clinembed.readers.escapes import unescape_copy, unescape_excel, unescape_hl7
from clinembed.readers.limits import LONGEST_ENCODED
from clinembed.readers.markup import without_unseen
from clinembed.readers.other_formats import other_format
from clinembed.readers.values import Unreadable

_TEXT_TYPES = ("text/plain", "text/html", "application/xhtml+xml", "text/rtf", "application/rtf")


def plain_text(text: str) -> str:
    """Undo the escapes of Excel, COPY and HL7, then RTF, and remove struck and hidden words.

    Any other encoding is `Unreadable`.
    """
    _check(text)
    plain = rich_text.without_pictures(text)
    if len(plain) > LONGEST_ENCODED and ("\\" in plain or "_x00" in plain):
        raise Unreadable(
            f"the text has {len(plain):,} characters, and the limit is {LONGEST_ENCODED:,} for one "
            "with RTF or escapes. Export it as plain text, or split it."
        )
    plain = unescape_excel(plain)
    # A table that was copied twice is escaped twice.
    for unescape in (unescape_copy, unescape_copy, unescape_hl7) if "\\" in text else ():
        if rich_text.START not in plain:  # its own backslashes would pass for escapes
            plain = unescape(plain)
    if rich_text.START in plain:
        plain = rich_text.strip_rtf(plain)
    if (plain := without_unseen(plain)) == text:
        return text
    _check(plain)
    return plain.replace("\r\n", "\n").replace("\r", "\n")


def plain_parts(parts: Sequence[str]) -> list[str]:
    """Like `plain_text`, for the cells of a report that is spread over rows."""
    return [plain_text(part) for part in rich_text.rejoined(parts)]


def _check(text: str) -> None:
    if what := other_format(text):
        raise Unreadable(
            f"the text is {what}, in which no identifier or finding could be seen. Export the "
            "plain text. HL7 and FHIR can also be given as files of their own."
        )


def _from_base64(data: str) -> bytes:
    letters = "".join(data.split())
    return base64.b64decode(letters + "=" * (-len(letters) % 4), "-_", validate=True)


def attached_text(data: str, media_type: str) -> str | None:
    """Decode an attachment in base64. One that has no text, such as a scan, gives None."""
    header = Message()
    header["Content-Type"] = " ".join(media_type.split())
    if header.get_content_type() not in _TEXT_TYPES:
        with suppress(ValueError):
            if (content := _from_base64(data)).startswith(SIGNATURES[".pdf"]):
                return "\n".join(filter(None, pdf_pages(content))) or None
            if content.startswith(SIGNATURES[".docx"]):
                return word_text(content) or None
        return None
    try:
        content = _from_base64(data)
        charset = header.get_content_charset()
        return content.decode(charset).lstrip("\ufeff") if charset else decode(content, "")
    except (ValueError, LookupError):
        raise Unreadable(
            "an attachment is not text in base64, as it claims to be. Export it again."
        ) from None
