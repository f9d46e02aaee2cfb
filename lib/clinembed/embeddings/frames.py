"""Frames on the embeddings themselves: their sizes, coverage, neighbours and losses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from clinembed.embeddings.contextual.wordpiece import read_tokenizer
from clinembed.embeddings.static.vectors import Matrix, Vectors, unit_rows
from clinembed.jobs.store import Stored
from clinembed.params.embeddings import Trained
from clinembed.params.schema import Params
from clinembed.stats.frames import stack

_MEGABYTES_A_NUMBER = 4 / 2**20


def encoder_size(summary: Mapping[str, Any]) -> str:
    return f"{summary['layers']} × {summary['width']}"


def text_sizes(params: Params, texts: Mapping[str, Stored]) -> pd.DataFrame:
    counts = ["documents", "tokens", "held_out"]
    rows = [(n, params.texts[n].sources, *map(t.summary.get, counts)) for n, t in texts.items()]
    return pd.DataFrame(rows, columns=["text", "sources", *counts])


def _training_seconds(params: Params, name: str, stored: Stored) -> float:
    trained = isinstance(params.embeddings[name], Trained)
    return stored.record["processor_seconds"] if trained else np.nan


def static_costs(params: Params, embeddings: Mapping[str, Stored]) -> pd.DataFrame:
    rows = []
    for name, stored in embeddings.items():
        vectors, entry = Vectors.load(stored.folder), params.embeddings[name]
        settings = (getattr(entry, key, None) for key in ("window", "epochs"))
        costs = _training_seconds(params, name, stored), vectors.size * _MEGABYTES_A_NUMBER
        rows.append((name, params.origin(name), vectors.dimensions, *settings, *costs))
    columns = "embedding kind_of_text dimensions window epochs training_seconds megabytes"
    return pd.DataFrame(rows, columns=columns.split()).astype(
        {"window": "Int64", "epochs": "Int64"}
    )


def encoder_costs(params: Params, encoders: Mapping[str, Stored]) -> pd.DataFrame:
    rows = []
    for name, stored in encoders.items():
        about = stored.summary
        size = about["layers"], about["width"], about["parameters"]
        steps = about["history"]["steps"][-1] if "history" in about else 0
        costs = size[-1] * _MEGABYTES_A_NUMBER, steps, _training_seconds(params, name, stored)
        rows.append((name, params.origin(name), *size, *costs))
    columns = "embedding kind_of_text layers width parameters megabytes steps training_seconds"
    return pd.DataFrame(rows, columns=columns.split())


def coverage(vectors: Mapping[str, Vectors], counts: Counter[str]) -> pd.DataFrame:
    """The shares of distinct words seen, of running words seen, and of running words composed."""
    rows, total = [], counts.total()
    for name, v in vectors.items():
        seen = [n for word, n in counts.items() if word in v]
        composed = [n for w, n in counts.items() if w not in v and v.compose(w) is not None]
        rows.append(
            (name, len(v), len(seen) / len(counts), sum(seen) / total, sum(composed) / total)
        )
    shares = ["share_of_distinct_words", "share_of_running_words", "share_composed"]
    return pd.DataFrame(rows, columns=["embedding", "words_held", *shares])


def neighbours(
    vectors: Mapping[str, Vectors], queries: Sequence[str], among: Sequence[str], n: int = 4
) -> pd.DataFrame:
    """The n nearest of the words `among`, for each query that an embedding holds or composes."""
    rows = [
        (name, query, query not in v, word, cosine)
        for name, v in vectors.items()
        for query in queries
        if among and v.find(query, compose=True) is not None
        for word, cosine in v.neighbours(query, n, among)
    ]
    return pd.DataFrame(rows, columns=["embedding", "query", "composed", "word", "cosine"])


def principal_components(rows: Matrix) -> tuple[pd.DataFrame, float]:
    """Return `x` and `y` of the rows' directions, and the share of their variance that is kept."""
    unit = unit_rows(rows)
    left, strengths, _ = np.linalg.svd(unit - unit.mean(axis=0), full_matrices=False)
    points = pd.DataFrame(left[:, :2] * strengths[:2], columns=["x", "y"])
    return points, float((strengths[:2] ** 2).sum() / (strengths**2).sum())


def pretraining_losses(encoders: Mapping[str, Stored]) -> pd.DataFrame:
    """A row for each checkpoint of each encoder that was trained here."""

    def rows(name: str, summary: Mapping[str, Any]) -> pd.DataFrame:
        history = summary["history"]
        losses = {"training_loss": history["train_loss"], "loss": history["validation_loss"]}
        return pd.DataFrame({"step": history["steps"]} | losses).assign(
            embedding=name, tokens=summary["tokens"], unigram_loss=summary["unigram_loss"]
        )

    trained = (rows(n, s.summary) for n, s in encoders.items() if "history" in s.summary)
    return stack(trained, "embedding tokens step training_loss loss unigram_loss")


def distinct_tokenizers(encoders: Mapping[str, Stored]) -> dict[str, Tokenizer]:
    """One for each vocabulary, under the name of the first encoder that has it."""
    found: dict[str, Tokenizer] = {}
    for name, stored in encoders.items():
        tokenizer = read_tokenizer(stored.folder)
        if all(tokenizer.get_vocab() != other.get_vocab() for other in found.values()):
            found[name] = tokenizer
    return found


def word_pieces(tokenizers: Mapping[str, Tokenizer], texts: Sequence[str]) -> pd.DataFrame:
    """How each vocabulary cuts each text."""
    rows = [
        (name, text, len(pieces), " ".join(pieces))
        for name, tokenizer in tokenizers.items()
        for text in texts
        for pieces in [tokenizer.encode(text, add_special_tokens=False).tokens]
    ]
    return pd.DataFrame(rows, columns=["embedding", "text", "pieces", "read_as"])


def truncation(
    params: Params,
    tokenizers: Mapping[str, Tokenizer],
    encoders: Mapping[str, Stored],
    corpora: Mapping[str, Sequence[str]],
) -> pd.DataFrame:
    """Lengths in word pieces, and the share of documents past a BERT's and a Longformer's limit."""
    reach, rows = getattr(params.models.declared().get("longformer"), "max_length", 4096), []
    for corpus, texts in corpora.items():
        for name, tokenizer in tokenizers.items():
            lengths = np.array([len(tokenizer.encode(text)) for text in texts])
            limit = encoders[name].summary["limit"]
            sizes = tokenizer.get_vocab_size(), int(np.median(lengths)), lengths.max(), limit
            rows.append((corpus, name, *sizes, (lengths > limit).mean(), (lengths > reach).mean()))
    columns = "documents embedding vocabulary median_length longest limit share_cut"
    return pd.DataFrame(rows, columns=[*columns.split(), f"share_cut_at_{reach}"])
