"""Take one training step of each architecture at the size that paper.yaml gives it.

    python benchmarks/paper_step.py [--batch 1] [ARCHITECTURE ...]

A text is as long as the model reads, or 60 words for a tagger. Weights and words are random.
`--batch 0` takes the papers' own batches, which want a GPU. Memory is that of the process.
A time includes setting up the optimiser; that of a language model also includes building the
model, scoring one held-out word and saving it.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clinembed.corpus.build import DOCUMENTS
from clinembed.jobs.job import Context, Work
from clinembed.jobs.workers import QUIET_LIBRARIES
from clinembed.params.loading import load_params

PAPER = load_params("paper")
WORDS = ["".join(w) for w in np.random.default_rng(0).choice(list("abcdefgh"), (30_000, 7))]
Step = Callable[[], object]


def _texts(n: int, length: int) -> list[str]:
    return [" ".join(np.random.default_rng(i).choice(WORDS, length)) for i in range(n)]


def _one_step(settings: dict[str, Any], batch: int) -> dict[str, Any]:
    return settings | {"steps": 1, "accumulation": 1, "batch_size": batch or settings["batch_size"]}


def _vectors(folder: Path, dimensions: int) -> Path:
    from clinembed.embeddings.static.vectors import Vectors

    words = sorted(set(WORDS))
    matrix = np.random.default_rng(0).standard_normal((len(words), dimensions), np.float32)
    Vectors(words, matrix).save(folder)
    return folder


def _bert(folder: Path, large: bool = False) -> Path:
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    from clinembed.embeddings.contextual.wordpiece import SPECIAL

    shape = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}
    config = BertConfig(**(shape | {"intermediate_size": 4096} if large else {}))
    BertForMaskedLM(config).save_pretrained(folder)
    vocabulary = {word: at for at, word in enumerate([*SPECIAL, *sorted(set(WORDS))])}
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


def _classifier(model: str, folder: Path, batch: int) -> Step:
    from clinembed.classification.models.classifier import Labelled, Recipe, build_classifier

    settings = _one_step(PAPER.models.declared()[model].settings_for("binary", "radbert"), batch)
    embedding = _vectors(folder, 200) if model == "bilstm" else _bert(folder)
    classifier, n = (
        build_classifier(model, Recipe(settings, [[]], embedding)),
        settings["batch_size"],
    )
    labelled = Labelled(_texts(n, settings["max_length"]), np.arange(n, dtype=np.int8)[:, None] % 2)
    return lambda: classifier.fit(labelled, None)


def _language_model(name: str, folder: Path, batch: int) -> Step:
    from clinembed.embeddings.contextual.elmo_pretraining import pretrain_elmo
    from clinembed.embeddings.contextual.masked_lm import pretrain_further, pretrain_radbert

    entry = PAPER.embeddings[name]
    settings = _one_step(entry.model_dump(exclude={"base"}), batch)
    texts = [*_texts(400, settings["max_length"] - 2) * 5, WORDS[0]]
    pd.DataFrame({"text": texts, "held_out": np.arange(2001) == 2000}).to_parquet(
        folder / DOCUMENTS
    )
    inputs = {"text": folder} | ({"base": _bert(folder / "base", True)} if "large" in name else {})
    for part in ("out", "scratch"):
        (folder / part).mkdir()
    work = Work(
        {"model": settings, "seed": 0}, inputs, {}, folder / "out", folder / "scratch", Context()
    )
    train = {"radbert": pretrain_radbert, "further": pretrain_further, "elmo": pretrain_elmo}
    return lambda: train[entry.method](work)


def _tagger(kind: str, folder: Path, batch: int) -> Step:
    from clinembed.concepts.tagger import NeuralTagger, tag_set
    from clinembed.embeddings.contextual.elmo import Elmo
    from clinembed.embeddings.contextual.elmo_layers import ElmoConfig
    from clinembed.readers.concepts.documents import Document, Mention
    from clinembed.training.loop import fit

    settings = _one_step(getattr(PAPER.concepts.taggers, kind).model_dump(), batch)
    if kind == "elmo":
        shape = PAPER.embeddings["elmo_clinical"].model_dump()
        sizes = {
            key: shape[key] for key in ("character_dimensions", "highways", "hidden", "projection")
        }
        Elmo(ElmoConfig(filters=tuple(enumerate(shape["filters"], start=1)), **sizes)).save(folder)
    else:
        _vectors(folder, 300) if kind == "static" else _bert(folder)
    train = [Document(t, [Mention("x", ((0, 7),))]) for t in _texts(settings["batch_size"], 60)]
    tagger = NeuralTagger(kind, settings, tag_set(train, "bio"), folder)
    examples = tagger.examples(train, "bio")
    return lambda: fit(
        tagger.network, examples, None, tagger.settings, seed=0, device=tagger.device
    )


ARCHITECTURES = {
    **{model: (_classifier, model) for model in ("bilstm", "bert", "longformer")},
    **{n: (_language_model, n) for n in ("radbert", "bert_large_clinical", "elmo_clinical")},
    **{f"{kind}_tagger": (_tagger, kind) for kind in ("static", "elmo", "bert")},
}


def _measure(name: str, batch: int) -> None:
    build, which = ARCHITECTURES[name]
    with tempfile.TemporaryDirectory() as folder:
        step = build(which, Path(folder), batch)
        start = time.perf_counter()
        step()
        seconds = time.perf_counter() - start
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name:22}{seconds:7.1f} s{memory:7.1f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ARCHITECTURE", help=", ".join(ARCHITECTURES))
    parser.add_argument("--batch", type=int, default=1)
    args = parser.parse_args()
    os.environ.update(QUIET_LIBRARIES)
    for name in args.names or ARCHITECTURES:
        process = multiprocessing.get_context("spawn").Process(
            target=_measure, args=(name, args.batch)
        )
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"{name} failed")


if __name__ == "__main__":
    main()
