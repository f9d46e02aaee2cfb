"""The plain text of RTF."""

import re
from collections.abc import Iterator, Sequence

from striprtf.striprtf import rtf_to_text

from clinembed.sources.decoding import well_formed
from clinembed.sources.values import Unreadable

START = "{\\rtf"
_ESCAPED_START = re.compile(r"\s*\{\\(?:\\|E\\)?rtf")  # also under the escapes of COPY and HL7
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_TABLE_CELL = re.compile(r"(?<!\\)\\(?:nest)?cell(?![a-z])")
_DELETION = re.compile(r"\\deleted(?![a-z0])")
_BREAK_AT_END = re.compile(r"\\(?:par|line|tab)$")
_PICTURE = re.compile(r"(?<![0-9A-Fa-f])[0-9A-Fa-f]{64,}")
_REMEDY = "Export the report again, whole or as plain text."


def rejoined(parts: Sequence[str]) -> Sequence[str]:
    """RTF that is spread over rows is cut anywhere, even in a control word, and so is one text."""
    if not parts or not _ESCAPED_START.match(parts[0]):
        return parts
    pieces = [parts[0]]
    for part in parts[1:]:
        # A cut at the end of a line has lost what ended the control word, unless that is \pard.
        if _BREAK_AT_END.search(pieces[-1][-5:]) and re.match(r"(?!d\b)\w", part):
            pieces.append(" ")
        pieces.append(part)
    return ["".join(pieces)]


def without_pictures(text: str) -> str:
    """A logo or a signature can be most of a document, and the library reads it digit by digit."""
    return _PICTURE.sub("", text) if "\\pict" in text else text


def strip_rtf(text: str) -> str:
    """The library stops at the end of a document, and an addendum is often a second one."""
    return "\n".join(filter(None, (piece.strip("\0").strip() for piece in _pieces(text))))


def _pieces(text: str) -> Iterator[str]:
    at = 0
    while (start := text.find(START, at)) >= 0:
        yield text[at:start]
        at = _end(text, start)
        yield _document(text[start:at])
    yield text[at:]


def _end(text: str, start: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.end()
    raise Unreadable(
        "the RTF is cut short. If it goes on in other rows, have repeated ids joined. Otherwise "
        "export the report again, whole or as plain text."
    )


def _document(rtf: str) -> str:
    if _DELETION.search(rtf):
        raise Unreadable(f"the RTF holds tracked deletions, which would be read as text. {_REMEDY}")
    try:
        # The library ends a table's cell with a bar, which would part "MRN:" from its number.
        return well_formed(rtf_to_text(_TABLE_CELL.sub(r"\\tab", rtf)))
    except (ValueError, LookupError, TypeError, OverflowError):
        raise Unreadable(f"the RTF is damaged. {_REMEDY}") from None
