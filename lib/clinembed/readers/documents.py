"""The text of PDF and Word files."""

import io
import logging
from collections.abc import Iterator
from typing import Any

from clinembed.readers.decoding import well_formed
from clinembed.readers.limits import LONGEST, swells
from clinembed.readers.values import Unreadable

SIGNATURES = {".docx": b"PK\x03\x04", ".pdf": b"%PDF-"}
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = ("del", "moveFrom", "pPr", "rPr", "Fallback")  # the last repeats a text box
_UNSEEN = ("strike", "dstrike", "vanish")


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
        if not swells(content):
            document = docx.Document(io.BytesIO(content))
            styles = {s.style_id for s in document.styles if _hides(s.element.find(f"{_WORD}rPr"))}
            return "".join(_shown(document.element.body, styles)).strip()
    except Exception:  # a damaged file raises all kinds
        raise Unreadable("not a readable Word file. Save it again as .docx.") from None
    raise Unreadable("the Word file unpacks to over 200 times its size. Save it as plain text.")


def _hides(properties: Any, styles: set[str] | None = None) -> bool:
    for setting in () if properties is None else properties:
        name, value = str(setting.tag).removeprefix(_WORD), setting.get(f"{_WORD}val")
        if name in _UNSEEN and value not in ("0", "false", "off"):
            return True
        if name in ("rStyle", "pStyle") and value in (styles or ()):
            return True
    return False


def _shown(element: Any, styles: set[str]) -> Iterator[str]:
    """The library's own text leaves out insertions, tables, content controls and text boxes."""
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
