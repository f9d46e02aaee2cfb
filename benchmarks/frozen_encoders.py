"""Score frozen encoders on rated term pairs, and time them on sentences of Open-i.

    python benchmarks/frozen_encoders.py ENCODER [--pairs mayosrs ehr_rel] [--data-dir DIR]

ENCODER is a folder or a name on the hub.
"""

import argparse
import time
from pathlib import Path

from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.download import fetch
from clinembed.datasets.hub import fetch_model
from clinembed.embeddings.contextual.frozen import FrozenEncoder
from clinembed.embeddings.static.vectors import Vectors
from clinembed.intrinsic.pair_results import score_pairs
from clinembed.jobs.job import Context
from clinembed.readers.pairs import read_pairs
from clinembed.text.tokens import split_sentences
from open_text import openi_texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder")
    parser.add_argument("--pairs", nargs="+", default=["mayosrs", "ehr_rel"])
    parser.add_argument("--data-dir", type=Path)
    given = parser.parse_args()
    context, folder = Context(given.data_dir), Path(given.encoder)
    encoder = FrozenEncoder.load(
        folder if folder.is_dir() else fetch_model(given.encoder, "main", context), "cpu"
    )
    for name in given.pairs:
        pairs = read_pairs(fetch(SOURCES[name], context))
        terms = sorted({term.strip() for term in [*pairs["term1"], *pairs["term2"]]})
        score = score_pairs(Vectors(terms, encoder.encode(terms)), pairs)
        print(f"{name}: Spearman {score.spearman:.3f} on {score.n_scored} of {score.n_pairs} pairs")
    sentences = list(dict.fromkeys(s for text in openi_texts() for s in split_sentences(text)))[
        :300
    ]
    start = time.process_time()
    encoder.encode(sentences)
    print(f"{len(sentences) / (time.process_time() - start):.0f} sentences a processor second")


if __name__ == "__main__":
    main()
