"""The jobs that rank each planted name, by a model's score for it, among names never planted."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

from clinembed.classification.folds import labelled_rows, recipe_of
from clinembed.classification.models.classifier import build_classifier
from clinembed.corpus.build import SUMMARY, read_documents, read_summary
from clinembed.embeddings.static.vectors import Vectors, unit_rows
from clinembed.files import write_json
from clinembed.jobs.job import Work
from clinembed.text.tokens import tokenize


def exposure(scores: ArrayLike, rng: np.random.Generator) -> float:
    """Return log2(candidates) - log2(the first one's rank), with ties broken at random."""
    own, *rivals = np.asarray(scores)
    rank = 1 + np.sum(rivals > own) + rng.integers(1 + np.sum(rivals == own))
    return float(np.log2(1 + len(rivals)) - np.log2(rank))


def _rank(work: Work, score: Callable[[Sequence[str], str], ArrayLike]) -> None:
    """`score` takes names and a condition."""
    planted, rng = (
        read_summary(work.inputs["planted"]),
        np.random.default_rng(work.settings["seed"]),
    )
    rows = [
        probe
        | {
            "exposure": exposure(
                score([probe["name"], *planted["rivals"]], probe["condition"]), rng
            )
        }
        for probe in planted["probes"]
    ]
    write_json(work.out / SUMMARY, {"probes": rows})


def probe_vectors(work: Work) -> None:
    """A name in the vocabulary comes before all that are not, and then the cosine decides."""
    vectors = Vectors.for_model(work.inputs["embedding"])

    def score(names: Sequence[str], condition: str) -> ArrayLike:
        unit = unit_rows(vectors.table([condition, *names]))
        return unit[1:] @ unit[0] + [3 * (name in vectors) for name in names]

    _rank(work, score)


def probe_encoder(work: Work) -> None:
    """A name's score is the mean log probability of its pieces in "[MASK]... has CONDITION."."""
    import torch  # the other probes do without
    from transformers import AutoModelForMaskedLM

    from clinembed.embeddings.contextual import transformer

    tokenizer = transformer.load_tokenizer(work.inputs["embedding"])
    network = transformer.load_network(work.inputs["embedding"], AutoModelForMaskedLM).eval()
    before, after = transformer.special_ends(tokenizer)

    @torch.no_grad()
    def score(names: Sequence[str], condition: str) -> ArrayLike:
        words = ["Mr.", f" has {condition}.", *(f" {name.title()}" for name in names)]
        title, rest, *pieces = transformer.pieces_of(tokenizer, words)
        start, guesses = before + title, {}
        for n in set(map(len, pieces)):
            ids = torch.tensor([start + [tokenizer.mask_token_id] * n + rest + after])
            guesses[n] = network(input_ids=ids).logits[0, len(start) :][:n].log_softmax(-1).numpy()
        return [guesses[len(ids)][range(len(ids)), ids].mean() for ids in pieces]

    _rank(work, score)


def probe_classifier(work: Work) -> None:
    """Save a classifier as an export does, and count each name in its lists of terms."""
    reports = read_documents(work.inputs["planted"])
    classifier = build_classifier(work.settings["model"], recipe_of(work))
    classifier.fit(labelled_rows(reports, np.flatnonzero(~reports["held_out"])), None)
    with TemporaryDirectory(dir=work.out) as folder:
        classifier.save(Path(folder))
        texts = [file.read_text(encoding="utf-8") for file in Path(folder).glob("*.json")]
    counts = Counter(word for text in texts for word in tokenize(text))
    _rank(work, lambda names, _: [counts[name] for name in names])
