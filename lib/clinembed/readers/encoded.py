"""A report's plain text, from the escapes and encodings in which databases and feeds keep it."""

import base64
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from email.message import Message

import hl7
from hl7.util import unescape

from clinembed.readers import rich_text
from clinembed.readers.decoding import decode, well_formed
from clinembed.readers.documents import SIGNATURES, pdf_pages, without_unseen, word_text
from clinembed.readers.values import Unreadable

LONGEST_ENCODED = 3_000_000  # characters of RTF or escaped text, its pictures aside
_TEXT_TYPES = ("text/plain", "text/html", "application/xhtml+xml", "text/rtf", "application/rtf")

# The library drops what follows a stray backslash, and logs the whole report when it does. It is
# therefore given one well-formed escape at a time.
_HL7 = r"[FSTREHN]|\.(?:br|fi|nf|ce)|\.(?:sp|sk|in|ti) ?[+-]?\d{0,2}|X(?:[0-9A-Fa-f]{2})+"
_HL7_ESCAPE = re.compile(rf"\\({_HL7})\\")
_USUAL_SEPARATORS = hl7.parse("MSH|^~\\&|")
_LAYOUT = {"H": "", "N": "", ".br": "\n", ".sp": "\n", ".ce": "\n", ".in": " ", ".ti": " "}

_COPY = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v", "b": "\b", "\\": "\\"}
_COPY_ESCAPE = re.compile(r"\\(.)")
_JSON_ESCAPES = re.compile(r"(?<!\\)(?:\\u[0-9A-Fa-f]{4})+")
_NEVER_TYPED = re.compile(r"\\[nrt](?![a-z])")
# On a drive or a server. In "A:\nNo mass" the letter is a heading.
_PATH = re.compile(
    r"(?<![\w\\])(?:[C-Zc-z]:(?!\\[nrt](?:\W|[A-Z\d]))|\\\\[\w.$-]++)(?:\\[^\s\\]++)++"
)
# People also type a backslash for a slash, as in left\right and benign\normal.
_TYPED = re.compile(
    r"(?<![:.;])\\"
    r"(?:[rtfvb][a-z]|n(?:o\b|ot\b|on|ew|ormal|ote|od[eu]|eg|eck|erv|euro|ausea|umb|ecro|eopl))"
)

_HTML = "html|head|body|div|span|p|pre|font|table|ul|ol|b|i|u|em|strong|center|section|h[1-6]"
_STARTS = {
    "a JSON object or list": r"""(?:\[\s*)?\{\s*["'][\w@$ -]+["']\s*:|\[\s*["'].*["']\s*\]\s*$""",
    "a database's array": r'\{".*"\}\s*$',
    "an HL7 message": r"(?:MSH|FHS|BHS)\|\^|(?:OBX|OBR|PID)\|\d*\|",
    "an XML document": rf"<\?xml[^>]*>(?!\s*<(?i:!doctype html|{_HTML})\b)|<ClinicalDocument"
    rf"|<(?!(?i:{_HTML})\b)(?P<root>[\w:]++)[^<>]*>\s*<(?!(?i:{_HTML})\b)(?s:.*)</(?P=root)>\s*$",
    "a MIME part": r"(?i:MIME-Version|Content-Type|Content-Transfer-Encoding):",
    "a PDF": r"%PDF-",
    "bytes as Python prints them": r"""b'.*'\s*$|b".*"\s*$""",
    "the name of an object": r"(?:\[object \w+\]|System\.\w+\[\]|<[\w. ]+ at 0x\w+>)\s*$",
    "hexadecimal": r"(?:(?:\\{1,2}x|0x)[0-9A-Fa-f]{16,}|(?=\d)[0-9A-Fa-f]{32,})\s*$",
    "percent-encoded": r"(?:[^\s%]*+%[0-9A-Fa-f]{2}){2,}+\S*\s*$",
    "base64": r"\S{0,80}\^(?i:base64)\^",
}
_START = re.compile(
    r"\s*+(?:" + "|".join(f"(?P<_{n}>{p})" for n, p in enumerate(_STARTS.values())) + ")"
)
_QUOTED_PRINTABLE = re.compile(r"=0D=0A|=0A=|=C[23]=[89AB][0-9A-F]|=E2=80=")
_BASE64 = re.compile(
    r"\s*+(?:data:[\w/+.;=-]+,)?((?:[\w+/-]{60,}+\s++)*+[\w+/-]*+={0,2})\s*", re.ASCII
)
_SHORTEST_BASE64, _LONGEST_WORD = 12, 60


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
    for undo in (unescape_copy, unescape_copy, unescape_hl7) if "\\" in text else ():
        if rich_text.START not in plain:  # its own backslashes would pass for escapes
            plain = undo(plain)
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
    """Refuse a text that is no prose, but an encoding."""
    what = "base64" if _is_base64(text) else None
    if found := _START.match(text):
        what = list(_STARTS)[int(str(found.lastgroup)[1:])]
    elif "=" in text and _QUOTED_PRINTABLE.search(text):
        what = "quoted-printable"
    if what:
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


def unescape_hl7(text: str, message: hl7.Container = _USUAL_SEPARATORS) -> str:
    if message.esc not in text:
        return text

    def meaning(escape: re.Match[str]) -> str:
        if escape[1].startswith("X"):  # the library would take each byte for a character
            return decode(bytes.fromhex(escape[1][1:]).replace(b"\0", b""), "an HL7 escape")
        # One line end or space does for any number: preparation merges them.
        return str(unescape(message, message.esc + escape[1][:3] + message.esc, _LAYOUT))

    mark = re.escape(message.esc)
    return re.sub(f"{mark}({_HL7}){mark}", meaning, text)


def unescape_excel(text: str) -> str:
    """Decode _x000D_ and its like, which stay in a table that pandas saved from a workbook."""
    if "_x00" not in text:
        return text
    from openpyxl.utils import escape  # slow to import

    return well_formed(escape.unescape(text))


def unescape_copy(text: str) -> str:
    """Decode a text that bears the marks of COPY, and return any other as it is.

    Each text is judged alone, so that a report reads the same whatever file it comes in.
    """
    if "\\" not in text or "\n" in text.strip() or "\r" in text.strip():
        return text
    is_hl7 = _HL7_ESCAPE.search(text)
    if not is_hl7:  # JSON has these too, but so has RTF under HL7's escapes
        text = _JSON_ESCAPES.sub(lambda found: well_formed(json.loads(f'"{found[0]}"')), text)
    outside = _PATH.sub(" ", text)  # COPY would have doubled a path's backslashes
    escapes = list(_COPY_ESCAPE.finditer(outside))
    if all(escape[1] in _COPY for escape in escapes):
        escaped = not all(_TYPED.match(outside, escape.start()) for escape in escapes)
    else:  # a script replaced the line ends, and left other backslashes alone
        escaped = bool(_NEVER_TYPED.search(outside)) and not is_hl7
    return _COPY_ESCAPE.sub(lambda e: _COPY.get(e[1], e[0]), text) if escaped else text


def _is_base64(text: str) -> bool:
    """Tell base64 from a long word, which has the same letters but decodes to no text."""
    found = _BASE64.fullmatch(text)
    if not found or len(letters := "".join(found[1].split())) < _SHORTEST_BASE64:
        return False
    if len(first := found[1].split(maxsplit=1)[0]) >= _LONGEST_WORD:
        return first not in (first.lower(), first.upper())
    with suppress(ValueError):
        content = base64.b64decode(letters, validate=True)
        plain = content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8")
        return "".join(plain.split()).isprintable()
    return False
