"""Knowing a text that is no prose, but an encoding in which no identifier could be seen."""

import base64
import re
from contextlib import suppress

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


def other_format(text: str) -> str | None:
    """Name the format, in words that can follow "the text is"."""
    if found := _START.match(text):
        return list(_STARTS)[int(str(found.lastgroup)[1:])]
    if "=" in text and _QUOTED_PRINTABLE.search(text):
        return "quoted-printable"
    return "base64" if _is_base64(text) else None


def _is_base64(text: str) -> bool:
    """A long word has the same letters, but decodes to no text."""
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
