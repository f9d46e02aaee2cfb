"""The plain text of RTF."""

import re
from collections.abc import Iterator, Sequence

from striprtf.striprtf import rtf_to_text

from clinembed.readers.decoding import well_formed
from clinembed.readers.values import Unreadable

START = "{\\rtf"
_ESCAPED_START = re.compile(r"\s*\{\\(?:\\|E\\)?rtf")  # also under the escapes of COPY and HL7
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_TOKEN = re.compile(r"(?s)\\([A-Za-z]{1,32})(-?\d{1,10})? ?|\\'[0-9A-Fa-f]{2}|\\.?|[{}]|[^\\{}]+")
_UNSEEN = {"strike": "struck", "striked": "struck", "v": "hidden", "deleted": "deleted"}
_NOT_TEXT = ("fonttbl", "fldinst", "pict")
_ENDS = {"par": "par", "line": "line", "row": "row", "cell": "tab", "nestcell": "tab"}
_BREAK_AT_END = re.compile(r"\\(?:par|line|tab)$")
_PICTURE = re.compile(r"(?<![0-9A-Fa-f])[0-9A-Fa-f]{64,}")
_REMEDY = "Export the report again, whole or as plain text."


def rejoined(parts: Sequence[str]) -> Sequence[str]:
    """Return RTF's rows as one text, since it is cut anywhere, and other rows as they are."""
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
    """Remove the data of pictures, which the library would read digit by digit."""
    return _PICTURE.sub("", text) if "\\pict" in text else text


def strip_rtf(text: str) -> str:
    """Return the plain text of each document in a text. An addendum is often a second one."""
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
    try:
        return well_formed(rtf_to_text(_as_seen(rtf)))
    except (ValueError, LookupError, TypeError, OverflowError):
        raise Unreadable(f"the RTF is damaged. {_REMEDY}") from None


def _as_seen(rtf: str) -> str:
    """Return the RTF without its struck, hidden and deleted words, which the library would read.

    Links lose their targets, and fonts their names: on those its time grows as the cube. A table's
    cell ends in a tab, since its bar would part "MRN:" from its number.
    """
    kept, charsets, font = [], {}, "0"
    states = [frozenset[str]()]  # for each open group, why its words are unseen
    for token in _TOKEN.finditer(rtf, 1):
        word, number = token.groups()
        if token[0] == "{":
            states.append(states[-1])
        elif token[0] == "}":
            del states[max(len(states) - 1, 1) :]
        elif word in _NOT_TEXT or word in _UNSEEN:
            why = {_UNSEEN.get(word, word)}
            states[-1] = states[-1] - why if number == "0" else states[-1] | why
            continue
        elif word == "plain":
            states[-1] = states[-1].intersection(_NOT_TEXT)
        elif "fonttbl" in states[-1]:
            font = number if word == "f" else font
            if word == "fcharset":
                charsets[font] = number
            continue
        elif word in _ENDS and states[-1].isdisjoint(_NOT_TEXT):
            kept.append(f"\\{_ENDS[word]} ")
            continue
        elif states[-1] or (word and word.lower() in ("field", "fldinst", "bin")):
            continue
        kept.append(f"\\{word}{number or ''} " if word else token[0])
    fonts = "".join(
        f"\\f{font}\\fcharset{charset} font;"
        for font, charset in charsets.items()
        if f"{font}".isdigit() and f"{charset}".isdigit()
    )
    return f"{{{{\\fonttbl{fonts}}}{''.join(kept)}"
