"""Time the BiLSTM classifier beside the same network padded to 4,096 tokens, as in the thesis.

    python benchmarks/bilstm.py

Both have two layers of 128 over frozen vectors of 200 dimensions, and train on Open-i's reports.
The vectors and labels are random, since only time is measured.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from clinembed.classification.models.classifier import Labelled, Recipe, build_classifier
from clinembed.embeddings.static.vectors import Vectors
from clinembed.text.tokens import tokenize
from open_text import openi_texts

DIMENSIONS, HIDDEN, PADDED = 200, 128, 4096


def ours(texts: list[str]) -> float:
    words, rng = sorted({w for text in texts for w in tokenize(text)}), np.random.default_rng(0)
    labelled = Labelled(texts, rng.integers(2, size=(len(texts), 1), dtype=np.int8))
    with tempfile.TemporaryDirectory() as folder:
        Vectors(words, rng.standard_normal((len(words), DIMENSIONS), np.float32)).save(folder)
        settings = {"hidden": HIDDEN, "epochs": 1, "batch_size": 32}
        classifier = build_classifier("bilstm", Recipe(settings, [[]], Path(folder), device="cpu"))
        classifier.fit(Labelled(texts[:32], labelled.labels[:32]), None)
        start = time.perf_counter()
        classifier.fit(labelled, None)
    return (time.perf_counter() - start) / len(texts)


def padded(batch: int) -> float:
    lstm = torch.nn.LSTM(DIMENSIONS, HIDDEN, 2, batch_first=True, bidirectional=True, dropout=0.3)
    output = torch.nn.Linear(4 * HIDDEN, 1)
    optimiser = torch.optim.AdamW([*lstm.parameters(), *output.parameters()])
    for length in (8, PADDED):  # the first is a warm-up
        inputs = torch.randn(batch, length, DIMENSIONS)
        start = time.perf_counter()
        states, _ = lstm(inputs)
        output(torch.cat([states.mean(1), states.amax(1)], 1)).sum().backward()
        optimiser.step()
    return (time.perf_counter() - start) / batch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    torch.set_num_threads(parser.parse_args().threads)
    torch.set_flush_denormal(True)  # long padding would otherwise be slower still
    by_length, whole = ours(openi_texts()[:1000]), padded(batch=16)
    print(f"by length {1000 * by_length:.2f} ms a report; padded {1000 * whole:.0f} ms")
    print(f"ratio {whole / by_length:.0f}")


if __name__ == "__main__":
    main()
