"""Reader for Open-i, the Indiana University chest X-ray reports."""

import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from clinembed.errors import InputError, nearest

SECTIONS = ("COMPARISON", "INDICATION", "FINDINGS", "IMPRESSION")
_FINDINGS = ("FINDINGS", "IMPRESSION")
_UNLABELLED = "No Indexing"


def read_openi(path: Path, sections: Sequence[str] | None = None) -> pd.DataFrame:
    """Return every report: `id`, `text`, `labelled`, its `codes` and their full `terms`.

    Only the `major` terms are read. People assigned those; the `automatic` ones are a machine's.
    The text is the findings and the impression. If `sections` are named, it is those, each on a
    line under its heading, as in a hospital's export.
    """
    for name in sections or ():
        if name not in SECTIONS:
            raise InputError(f"Open-i has no section '{name}'. {nearest(name.upper(), SECTIONS)}")
    rows = []
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".xml") and (file := archive.extractfile(member)):
                rows.append(_report(ElementTree.parse(file).getroot(), sections))
    return pd.DataFrame(sorted(rows, key=lambda row: (len(row["id"]), row["id"])))


def _report(root: ElementTree.Element, sections: Sequence[str] | None) -> dict[str, Any]:
    # A line end within a section is only the XML's wrapping.
    parts = {p.get("Label"): " ".join((p.text or "").split()) for p in root.iter("AbstractText")}
    if sections is None:
        text = " ".join(_closed(parts[name]) for name in _FINDINGS if parts.get(name))
    else:
        text = "\n".join(f"{name}: {_closed(parts[name])}" for name in sections if parts.get(name))
    terms = [(term.text or "").strip() for term in root.iter("major")]
    return {
        "id": next(root.iter("uId")).attrib["id"],
        "text": text,
        "labelled": _UNLABELLED not in terms,
        "codes": sorted({term.split("/")[0].strip() for term in terms} - {_UNLABELLED}),
        "terms": [term for term in terms if term != _UNLABELLED],
    }


def _closed(section: str) -> str:
    """End a section with a full stop, or its last sentence would run into the next one."""
    return section if section[-1] in ".!?" else section + "."
