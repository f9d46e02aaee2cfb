"""Reader for Open-i, the Indiana University chest X-ray reports."""

import tarfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

_SECTIONS = ("FINDINGS", "IMPRESSION")
_UNLABELLED = "No Indexing"


def read_openi(path: Path) -> pd.DataFrame:
    """Return every report: `id`, `text`, `labelled`, its `codes` and their full `terms`.

    Only the `major` terms are read. People assigned those; the `automatic` ones are a machine's.
    """
    rows = []
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".xml") and (file := archive.extractfile(member)):
                rows.append(_report(ElementTree.parse(file).getroot()))
    return pd.DataFrame(sorted(rows, key=lambda row: (len(row["id"]), row["id"])))


def _report(root: ElementTree.Element) -> dict[str, Any]:
    sections = {part.get("Label"): (part.text or "").strip() for part in root.iter("AbstractText")}
    terms = [(term.text or "").strip() for term in root.iter("major")]
    return {
        "id": next(root.iter("uId")).attrib["id"],
        "text": " ".join(_closed(sections[name]) for name in _SECTIONS if sections.get(name)),
        "labelled": _UNLABELLED not in terms,
        "codes": sorted({term.split("/")[0].strip() for term in terms} - {_UNLABELLED}),
        "terms": [term for term in terms if term != _UNLABELLED],
    }


def _closed(section: str) -> str:
    """End a section with a full stop, or its last sentence would run into the next one."""
    return section if section[-1] in ".!?" else section + "."
