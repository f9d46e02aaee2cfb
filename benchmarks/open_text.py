"""Open text for the benchmarks to work on."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.corpora import SECTIONS, read_mtsamples, read_openi
from clinembed.datasets.download import fetch
from clinembed.jobs.job import Context
from clinembed.text.tokens import split_sentences

FINDINGS = {  # each label's keyword, and Open-i's codes for it
    "granuloma": ("granulom*", {"Calcified Granuloma", "Granuloma", "Granulomatous Disease"}),
    "atelectasis": ("atelecta*", {"Pulmonary Atelectasis"}),
    "cardiomegaly": ("cardiomegaly", {"Cardiomegaly"}),
    "effusion": ("effusion*", {"Pleural Effusion"}),
}
_DOCTORS = ("Ada Okafor", "John Whitlow", "Maria Lindqvist", "Wei Zhang", "Priya Raman")


def openi_texts() -> list[str]:
    return [text for text in read_openi(fetch(SOURCES["openi"], Context()))["text"] if text]


def hospital_reports(size: int) -> pd.DataFrame:
    """Return distinct reports with the labels of `FINDINGS`. They serve for timing alone.

    Each is a report of Open-i under its headings, with an invented accession number, date and
    signature, and with one more sentence from a report that is coded as normal.
    """
    source = read_openi(fetch(SOURCES["openi"], Context()), SECTIONS)
    source = source[source["labelled"] & source["text"].str.contains("IMPRESSION")]
    normal = source["text"][source["codes"].map(["normal"].__eq__)]
    further = [s for text in normal for s in split_sentences(text) if ":" not in s]
    rng, rows = np.random.default_rng(0), []
    for number, at in enumerate(np.resize(rng.permutation(len(source)), size)):
        date = f"{rng.integers(1, 13)}/{rng.integers(1, 29)}/{rng.integers(2015, 2025)}"
        text = (
            f"Accession: {7_000_000 + number}\nDate: {date}\n"
            f"{source['text'].iat[at]} {further[rng.integers(len(further))]}\n"
            f"Signed by Dr. {rng.choice(_DOCTORS)}"
        )
        codes = source["codes"].iat[at]
        labels = {name: int(not own.isdisjoint(codes)) for name, (_, own) in FINDINGS.items()}
        rows.append({"id": number, "patient": number, "text": text, **labels})
    return pd.DataFrame(rows)


def write_recombined(path: Path, size: int, mtsamples: Path) -> int:
    """Write reports of about 40 words, and return their words. They serve for timing alone.

    Each has an invented heading with identifiers, three sentences of Open-i and one of MTSamples.
    """
    short = [sentence for text in openi_texts() for sentence in split_sentences(text)]
    long = [s for text in read_mtsamples(mtsamples)["text"] for s in split_sentences(text)]
    long = [sentence for sentence in long if len(sentence.split()) <= 40]
    rng, words = np.random.default_rng(0), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "patient", "text"])
        for number in range(size):
            heading = f"Compared with {1 + number % 12}/{1 + number % 28}/2019 by Dr. Example."
            parts = [short[at] for at in rng.integers(len(short), size=3)]
            text = " ".join([heading, *parts, long[rng.integers(len(long))]])
            writer.writerow([number, number // 3, text])
            words += len(text.split())
    return words
