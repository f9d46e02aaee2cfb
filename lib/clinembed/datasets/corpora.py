"""Readers for the open corpora of reports, notes and abstracts."""

import tarfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from clinembed.errors import InputError, nearest
from clinembed.readers.concepts.reading import read_concepts

SECTIONS = ("COMPARISON", "INDICATION", "FINDINGS", "IMPRESSION")
_FINDINGS = ("FINDINGS", "IMPRESSION")
_UNLABELLED = "No Indexing"
_DISEASES = ("neoplasms", "digestive", "nervous", "cardiovascular", "general")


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


def read_tcga(reports: Path, nodes: Path, types: Path) -> pd.DataFrame:
    """Return each patient's one report, with a registry's labels as an import would store them."""
    table = pd.read_csv(reports)
    patients = table["patient_filename"].str[:12]
    status = pd.read_csv(nodes, index_col="case_submitter_id")["ajcc_pathologic_n"].str[:2]
    labels = {
        "label:t_stage": "T" + (table["label"] + 1).astype(str),
        "label:node_status": patients.map(status),
        "label:cancer_type": patients.map(pd.read_csv(types, index_col=0)["cancer_type"]),
    }
    columns = {"id": patients, "text": table["text"], "line": table.index + 2}
    table = pd.DataFrame(columns | labels).fillna("")
    return table.assign(codes=table[list(labels)].to_numpy().tolist())


def read_mts_dialog(path: Path) -> pd.DataFrame:
    """Return the sections of notes, each with its heading as its one code."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    codes = [[heading] for heading in table["section_header"]]
    return pd.DataFrame({"id": table["ID"], "text": table["section_text"], "codes": codes})


def read_medical_abstracts(path: Path) -> pd.DataFrame:
    """Return the abstracts that occur once. Most of the others are filed under several classes."""
    table = pd.read_csv(path).drop_duplicates("medical_abstract", keep=False)
    codes = [[_DISEASES[number - 1]] for number in table["condition_label"]]
    columns = {"id": table.index.astype(str), "text": table["medical_abstract"], "codes": codes}
    return pd.DataFrame(columns).reset_index(drop=True)


def read_mtsamples(path: str | Path) -> pd.DataFrame:
    """Return `id`, `text` and a sorted list of `specialties` for each distinct text.

    The file repeats a text once for each of its specialties; `id` is that of its first row. Rows
    without text are left out, as is the `keywords` column, which gives the label away.
    """
    import rdata  # slow to import

    # rdata warns about R's tibble classes and unmarked encodings; both are harmless here.
    with warnings.catch_warnings(action="ignore"):
        table = rdata.read_rda(path, default_encoding="utf-8")["mtsamples"]
    texts: dict[str, tuple[str, set[str]]] = {}
    for row in table.dropna(subset="transcription").itertuples():
        _, specialties = texts.setdefault(row.transcription, (str(row.note_id), set()))
        specialties.add(row.medical_specialty.strip())
    records = [(name, text, sorted(kinds)) for text, (name, kinds) in texts.items() if text.strip()]
    return pd.DataFrame(records, columns=["id", "text", "specialties"])


def read_abstracts(path: Path) -> pd.DataFrame:
    """Return `id` and `text`, title then abstract. A record that is listed twice counts once."""
    with warnings.catch_warnings(action="ignore"):  # they concern the mentions, which go unused
        texts = {document.id: document.text for document in read_concepts(path)}
    return pd.DataFrame({"id": list(texts), "text": list(texts.values())})
