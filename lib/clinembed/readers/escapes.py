"""The escapes of HL7 v2, of Excel, and of the text that PostgreSQL's COPY and MySQL write."""

import json
import re

import hl7
from hl7.util import unescape

from clinembed.readers.decoding import decode, well_formed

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
    """A workbook's line ends stay spelled out in a table that pandas saved from it."""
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
