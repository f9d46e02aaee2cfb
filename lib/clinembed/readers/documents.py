"""The text that a reader sees in a PDF, a Word file or HTML: no struck or hidden words."""

import io
import logging
import re
from collections.abc import Iterator
from typing import Any

from clinembed.readers.archives import unpacks_too_far
from clinembed.readers.decoding import LONGEST, well_formed
from clinembed.readers.values import Unreadable

SIGNATURES = {".docx": b"PK\x03\x04", ".pdf": b"%PDF-"}
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = ("del", "moveFrom", "pPr", "rPr", "Fallback")  # the last repeats a text box
_HIDING = ("strike", "dstrike", "vanish")

_UNSEEN_STYLE = (
    r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all|line-through"
    r"|font-size\s*:\s*0(?![\d.])"
)
_HINT = re.compile(rf"(?i)<(?:del|s|strike)\b|hidden|{_UNSEEN_STYLE}")
_UNSEEN = re.compile(rf"(?i){_UNSEEN_STYLE}")
_TAG = re.compile(r"<(/?)([A-Za-z][\w:]*+)([^<>]*+)>")
_VALUE = re.compile(r"""=\s*+(?:"[^"]*+"|'[^']*+')""")
_CLASSES = re.compile(r"""(?i)\bclass\s*+=\s*+["']?([\w -]++)""")
_RULE = re.compile(r"(?<![^{}>])([^{}<>]*+)\{([^{}]*+)\}")
_CLASS_SELECTOR = re.compile(r"\w*+\.([\w-]++)")


def pdf_pages(content: bytes) -> list[str]:
    """Return the text layer of each page. That of a scan is blank."""
    from pypdf import PdfReader  # slow to import
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings may quote the file
    pages, size = [], 0
    try:
        for page in PdfReader(io.BytesIO(content)).pages:
            pages.append(well_formed(page.extract_text()).replace("\0", "").strip())
            if (size := size + len(pages[-1])) > LONGEST:
                break  # and is refused for its length
    except FileNotDecryptedError:
        raise Unreadable("the PDF has a password. Save it without one.") from None
    except Exception:  # a damaged file raises all kinds
        raise Unreadable("the PDF is damaged or cut short. Copy it again, or remove it.") from None
    return pages


def word_text(content: bytes) -> str:
    """Return the body as it reads once tracked changes are accepted."""
    import docx  # slow to import

    try:
        if not unpacks_too_far(content):
            document = docx.Document(io.BytesIO(content))
            styles = {s.style_id for s in document.styles if _hides(s.element.find(f"{_WORD}rPr"))}
            return "".join(_shown(document.element.body, styles)).strip()
    except Exception:  # a damaged file raises all kinds
        raise Unreadable("not a readable Word file. Save it again as .docx.") from None
    raise Unreadable("the Word file unpacks to over 200 times its size. Save it as plain text.")


def _hides(properties: Any, styles: set[str] | None = None) -> bool:
    for setting in () if properties is None else properties:
        name, value = str(setting.tag).removeprefix(_WORD), setting.get(f"{_WORD}val")
        if name in _HIDING and value not in ("0", "false", "off"):
            return True
        if name in ("rStyle", "pStyle") and value in (styles or ()):
            return True
    return False


def _shown(element: Any, styles: set[str]) -> Iterator[str]:
    """Yield the words. The library's own text lacks insertions, tables, controls and text boxes."""
    for child in element:
        name = str(child.tag).rpartition("}")[2]
        if name in _NOT_SHOWN or _hides(child.find(f"{_WORD}{name}Pr"), styles):
            continue
        if name == "tr":  # a row is a line, so that "MRN:" stays with its number
            yield "\t".join("".join(_shown(cell, styles)).strip() for cell in child).strip()
        elif name == "t":
            yield child.text or ""
        else:
            yield from _MARKS.get(name) or _shown(child, styles)
        if name in ("p", "tr"):
            yield "\n"


def without_unseen(html: str) -> str:
    """Remove each struck or hidden element. One that is never closed is taken for plain text."""
    if "</" not in html or not _HINT.search(html):
        return html
    classes = {
        found[1]
        for selectors, style in _RULE.findall(html)
        if _UNSEEN.search(style)
        for selector in selectors.split(",")
        if (found := _CLASS_SELECTOR.fullmatch(selector.strip()))
    }
    opened: dict[str, list[int | None]] = {}  # by name, where each unseen one starts
    spans = []
    for tag in _TAG.finditer(html):
        starts = opened.setdefault(name := tag[2].lower(), [])
        if not tag[1] and not tag[3].endswith("/"):
            starts.append(tag.start() if _is_unseen(name, tag[3], classes) else None)
        elif tag[1] and starts and (start := starts.pop()) is not None:
            spans.append((start, tag.end()))
    pieces, at = [], 0
    for start, end in sorted(spans):
        pieces.append(html[at:start])
        at = max(at, end)
    return "".join([*pieces, html[at:]])


def _is_unseen(name: str, attributes: str, classes: set[str]) -> bool:
    return bool(
        name in ("del", "s", "strike")
        or _UNSEEN.search(attributes)
        or "hidden" in _VALUE.sub(" ", attributes).lower().split()
        or classes.intersection(" ".join(_CLASSES.findall(attributes)).split())
    )
