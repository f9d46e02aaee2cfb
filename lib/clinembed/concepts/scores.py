"""Frames on the concept corpora and their taggers, with intervals from resampling documents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.concepts.corpora import Splits
from clinembed.concepts.results import (
    MATCHES,
    TaggerResult,
    chosen_on_development,
    disjoint_recall,
    rates,
    round_trip,
    score_concepts,
)
from clinembed.embeddings.static.vectors import unit_rows
from clinembed.params.embeddings import Joined
from clinembed.params.schema import Params, Statistics
from clinembed.stats.frames import records
from clinembed.stats.intervals import Interval, percentile_interval, wilson
from clinembed.stats.resampling import resample_weights
from clinembed.stats.scores import Floats


def split_sizes(splits: Mapping[str, Splits], summaries: Mapping[str, Any]) -> pd.DataFrame:
    rows = []
    for name, corpus in splits.items():
        official, tokens = summaries[name]["official"], summaries[name]["tokens"]
        for split, documents in corpus.items():
            pieces = [len(m.spans) for document in documents for m in document.mentions]
            drawn = split not in official and not (split == "train" and len(official) == 2)
            counts = len(documents), tokens[split], len(pieces), sum(n > 1 for n in pieces)
            rows.append((name, split, drawn, *counts))
    columns = "corpus split drawn documents tokens mentions in_several_pieces"
    return pd.DataFrame(rows, columns=columns.split())


def scheme_ceilings(splits: Mapping[str, Splits]) -> pd.DataFrame:
    """Strict F1 of turning the test mentions into tags and back."""
    rows = []
    for name, corpus in splits.items():
        for scheme in ("bio", "biohd"):
            found = [round_trip(document, scheme) for document in corpus["test"]]
            kept, total = disjoint_recall(corpus["test"], found)
            rows.append((name, scheme, score_concepts(corpus["test"], found).f1, total, kept))
    return pd.DataFrame(rows, columns=["corpus", "scheme", "f1", "mentions_in_pieces", "kept"])


_TAGGER = "corpus model embedding scheme saw_test_text converged"
_F1, _DIFFERENCE = "f1 f1_low f1_high", "difference difference_low difference_high"
_FAMILIES = ("word2vec", "glove", "fasttext", "elmo", "bert")  # the rows of Si et al.'s table 3


def f1_interval(
    counts: Floats, settings: Statistics, seed: int, minus: Floats | None = None
) -> Interval:
    """F1 from each document's counts; with `minus`, its paired difference from another tagger's."""
    weights = np.vstack(
        [np.ones(len(counts)), resample_weights(len(counts), settings.resamples, seed)]
    )
    f1 = rates(weights @ counts)[:, 2] - (0 if minus is None else rates(weights @ minus)[:, 2])
    return percentile_interval(f1[0], f1[1:], settings.alpha)


def _f1(params: Params, result: TaggerResult, base: TaggerResult | None = None) -> dict[str, float]:
    """Strict test F1, and its difference from any base's."""
    counts, settings = result.counts(), (params.statistics, params.seed)
    gap = f1_interval(counts, *settings, base.counts()).columns("difference") if base else {}
    return f1_interval(counts, *settings).columns("f1") | gap


def by_corpus(results: Iterable[TaggerResult]) -> dict[str, list[TaggerResult]]:
    groups: dict[str, list[TaggerResult]] = {}
    for result in results:
        groups.setdefault(result.run.corpus, []).append(result)
    return groups


def concept_scores(results: Iterable[TaggerResult], params: Params) -> pd.DataFrame:
    """Return the rows of `concepts.csv`, on the test split."""

    def rows(result: TaggerResult) -> Iterator[dict[str, object]]:
        derived = params.concepts.corpora[result.run.corpus].source == "openi"
        about = result.about() | {"spans": "derived by rule" if derived else "annotated"}
        for match in MATCHES:
            for label in (None, *result.labels):
                counts = result.counts(match, label)
                precision, recall, _ = rates(counts.sum(axis=0))
                f1 = f1_interval(counts, params.statistics, params.seed).columns("f1")
                row = {"match": match, "label": label or "all"}
                yield about | row | {"precision": precision, "recall": recall} | f1

    columns = (
        f"corpus model embedding match label precision recall {_F1} scheme saw_test_text spans"
    )
    return records((row for result in results for row in rows(result)), columns)


def tagger_ranking(results: Iterable[TaggerResult], params: Params) -> pd.DataFrame:
    """A row a tagger, and its `difference` from the dictionary. Development data picks `chosen`."""
    rows = []
    for members in by_corpus(results).values():
        choice = chosen_on_development(members)
        dictionary = next((r for r in members if r.run.model == "dictionary"), None)
        for result in members:
            precision, recall, _ = rates(result.counts().sum(axis=0))
            row = {f"{m}_f1": rates(result.counts(m).sum(axis=0))[2] for m in MATCHES[1:]} | {
                "precision": precision,
                "recall": recall,
                "development_f1": result.f1("development"),
                "documents": len(result.gold["test"]),
                "seconds_per_1000": result.notes["seconds_per_1000"],
                "device": result.notes.get("device", "cpu"),
                "chosen": result is choice,
            }
            rows.append(result.about() | row | _f1(params, result, dictionary))
    scores = f"precision recall {_F1} overlap_f1 relaxed_f1 development_f1 {_DIFFERENCE}"
    return records(rows, f"{_TAGGER} documents {scores} seconds_per_1000 chosen device")


def disjoint_scores(results: Iterable[TaggerResult], params: Params) -> pd.DataFrame:
    """Strict recall of the mentions in several pieces, on corpora that are tagged by BIOHD."""
    rows = []
    for result in results:
        found, total = disjoint_recall(result.gold["test"], result.predicted["test"])
        if total and "biohd" in params.concepts.corpora[result.run.corpus].schemes:
            pieces = sum(len(m.spans) > 1 for made in result.predicted["test"] for m in made)
            counts = {"mentions": total, "found": found, "predicted_in_pieces": pieces}
            recall = wilson(found, total, params.statistics.alpha).columns("recall")
            rows.append(result.about() | counts | recall)
    columns = "mentions found recall recall_low recall_high predicted_in_pieces"
    return records(rows, f"{_TAGGER} {columns}")


def _family(params: Params, embedding: str) -> str:
    entry = params.embeddings[embedding]
    if embedding in params.contextual:
        return params.tagger_for(embedding)
    if isinstance(entry, Joined):
        return _family(params, entry.parts[0])
    return getattr(entry, "family", None) or entry.method


def origin_scores(results: Iterable[TaggerResult], params: Params) -> pd.DataFrame:
    """Strict test F1 by method and kind of text. Of several in a cell, development data picks.

    `difference` is the gain over general text of clinical text or, failing that, of the reports.
    """
    rows = []
    for corpus, members in by_corpus(r for r in results if r.run.model != "dictionary").items():
        for family in _FAMILIES:
            cells: dict[str, list[TaggerResult]] = {}
            for result in members:
                if _family(params, result.run.embedding) == family:
                    cells.setdefault(params.origin(result.run.embedding), []).append(result)
            best = {origin: chosen_on_development(cell) for origin, cell in cells.items()}
            nearest = best.get("clinical") or best.get("reports")
            gain = _f1(params, nearest, best.get("general")) if nearest else {}
            if scores := {origin: result.f1("test") for origin, result in best.items()}:
                rows.append({"corpus": corpus, "method": family} | scores | gain)
    return records(rows, f"corpus method general clinical reports {_DIFFERENCE}")


def checkpoint_scores(
    curves: Mapping[str, Mapping[int, TaggerResult]], params: Params
) -> pd.DataFrame:
    """A row a checkpoint, with its `difference` from the first. Development data picks `chosen`."""
    rows = []
    for name, curve in curves.items():
        choice = chosen_on_development(curve.values())
        for step, result in curve.items():
            row = {"corpus": result.run.corpus, "embedding": name, "step": step}
            row |= {"development_f1": result.f1("development"), "chosen": result is choice}
            rows.append(row | _f1(params, result, curve[min(curve)]))
    return records(rows, f"corpus embedding step development_f1 {_F1} {_DIFFERENCE} chosen")


def sense_separation(vectors: NDArray[np.float32], senses: Sequence[str]) -> tuple[float, int]:
    """Return the silhouette by cosine, and how many nearest neighbours share their sense."""
    from sklearn.metrics import silhouette_score

    labels, unit = np.array(senses), unit_rows(vectors)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -np.inf)
    silhouette = float(silhouette_score(vectors, labels, metric="cosine"))
    return silhouette, int((labels[cosines.argmax(axis=1)] == labels).sum())
