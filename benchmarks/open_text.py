"""Open text for the benchmarks to work on."""

import csv
from pathlib import Path

import numpy as np

from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.corpora import read_mtsamples, read_openi
from clinembed.datasets.download import fetch
from clinembed.jobs.job import Context
from clinembed.text.tokens import split_sentences


def openi_texts() -> list[str]:
    return [text for text in read_openi(fetch(SOURCES["openi"], Context()))["text"] if text]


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
