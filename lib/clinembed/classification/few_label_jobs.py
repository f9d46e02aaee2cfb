"""The jobs that fit on part of the labels: few of them, or those outside NegBio's test split."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clinembed.catalogue import CLASSIFIERS, ESTIMATOR, VARIANTS
from clinembed.classification.folds import (
    PREDICTIONS,
    labelled_rows,
    recipe_of,
    timed_probabilities,
    write_notes,
)
from clinembed.classification.models.classifier import (
    Labelled,
    Probabilities,
    build_classifier,
)
from clinembed.corpus.build import DOCUMENTS, SUMMARY, read_documents
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import Rows, nested_roles, text_groups
from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.download import fetch
from clinembed.errors import InputError, nearest
from clinembed.files import write_json
from clinembed.jobs.devices import device_of
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance
from clinembed.stats.scores import best_threshold, weights_at, weights_of
from clinembed.text.memory import remembering

EVIDENCE = "evidence.parquet"
ALL = 0  # the size that stands for all labels
_UNLABELLED = 400  # further training reports whose text, and not their labels, sets a threshold


def fit_on_few(work: Work) -> None:
    """Each draw is one random order of the training reports, of which a size takes the first.

    A size counts all the labels that a model gets, so only `ALL` has the validation fold besides.
    """
    settings, dataset = work.settings, read_all_labelled(work.inputs["dataset"])
    roles = nested_roles(dataset["text"], dataset["fold"], settings["fold"], dataset["tested"])
    texts, parts, notes = dataset["text"].iloc[roles.test].tolist(), [], {}
    sizes = [size for size in settings["sizes"] if size < len(roles.train)]
    fits = [(size, draw) for size in sizes for draw in range(settings["draws"] if size else 1)]
    for size, draw in fits:
        rng = np.random.default_rng([settings["seed"], settings["fold"], draw])
        order = rng.permutation(roles.train) if size else roles.train
        train = labelled_rows(dataset, order[: size or None])
        validation = None if size else labelled_rows(dataset, roles.validation)
        start, model = time.process_time(), _Fitted(work, train, validation)
        about = {"training_seconds": time.process_time() - start, "converged": model.converged}
        if (size, draw) == fits[-1]:
            device = device_of(model.classifier)
            scores, seconds = timed_probabilities(model, texts, device)
            notes = {"seconds_per_1000": 1000 * seconds, "device": device}
        else:
            scores = model.remembered(texts)
        if settings["one_of_several"]:
            predicted = np.eye(scores.shape[1], dtype=bool)[scores.argmax(axis=1)]
        elif validation:
            weights = weights_at(weights_of(dataset), roles.validation)
            held = zip(validation.labels.T > 0, model.remembered(validation.texts).T, strict=True)
            predicted = scores >= [best_threshold(*label, weights) for label in held]
        else:
            pool = dataset["text"].iloc[order[: size + _UNLABELLED]].tolist()
            predicted = scores > model.cuts_by_share(train, pool)
        labels = size or len(roles.train) + len(roles.validation)
        parts.append(
            _rows(size, draw, labels, roles.test, scores).assign(predicted=list(predicted), **about)
        )
        advance(len(parts) / len(fits))
        if not size and not settings["one_of_several"] and hasattr(model.classifier, "explain"):
            found = model.classifier.explain(texts)
            found.assign(row=roles.test[found.pop("text_index")]).to_parquet(work.out / EVIDENCE)
    if parts:
        pd.concat(parts).to_parquet(work.out / PREDICTIONS, index=False)
        write_notes(work, notes)


def fit_on_split(work: Work) -> None:
    dataset = read_all_labelled(work.inputs["dataset"])
    test, train = np.flatnonzero(dataset["fold"] == TEST), np.flatnonzero(dataset["fold"] != TEST)
    model = _Fitted(work, labelled_rows(dataset, train), None)
    scores = model.probabilities(dataset["text"].iloc[test].tolist())
    _rows(ALL, 0, len(train), test, scores).to_parquet(work.out / PREDICTIONS, index=False)


def _rows(size: int, draw: int, labels: int, rows: Rows, scores: Probabilities) -> pd.DataFrame:
    columns = {"size": size, "draw": draw, "labels": labels, "row": rows}
    return pd.DataFrame(columns | {"probabilities": list(scores)})


class _Fitted:
    """Without keywords, a model that has seen one class of a label can only answer with that."""

    def __init__(self, work: Work, train: Labelled, validation: Labelled | None) -> None:
        model, recipe = work.settings["model"], recipe_of(work)
        self.has_keywords = np.array([bool(keywords) for keywords in recipe.keywords])
        takes_any = model in VARIANTS or CLASSIFIERS.get(model, ESTIMATOR).keywords != "unused"
        self.usable = np.flatnonzero(takes_any | (np.ptp(train.labels, axis=0) > 0))
        self.usual, self.converged = train.labels[0].astype(np.float64), True
        self.classifier: Any = None
        if len(self.usable):
            recipe = replace(recipe, keywords=[recipe.keywords[j] for j in self.usable.tolist()])
            self.classifier = build_classifier(model, recipe)
            held = validation and replace(validation, labels=validation.labels[:, self.usable])
            notes = self.classifier.fit(replace(train, labels=train.labels[:, self.usable]), held)
            self.converged = bool(notes["converged"])

    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        scores = np.tile(self.usual, (len(texts), 1))
        if self.classifier:
            scores[:, self.usable] = self.classifier.probabilities(texts)
        return scores

    @remembering(lasting=True)
    def remembered(self, texts: Sequence[str]) -> Probabilities:
        return self.probabilities(texts)

    def cuts_by_share(self, train: Labelled, pool: list[str]) -> Probabilities:
        """Return the cuts that flag as large a share of `pool` as is positive in `train`.

        That takes no further labels (Yang 2001). A model that starts from keywords keeps one half.
        """
        cuts = np.full(len(self.usual), 0.5)
        if learned := [
            j for j in self.usable if not self.has_keywords[j] and np.ptp(train.labels[:, j])
        ]:
            scores = self.remembered(pool)
            cuts[learned] = [
                np.quantile(scores[:, j], 1 - train.labels[:, j].mean()) for j in learned
            ]
        return cuts


TEST, TRAIN = 0, 1  # as folds


def make_split(work: Work) -> None:
    """Reports without text or codes are left out, and so is any that repeats a test text."""
    paths = {role: fetch(SOURCES[n], work.context) for role, n in work.settings["sources"].items()}
    gold, findings = pd.read_csv(paths["labels"], index_col="filename"), work.settings["labels"]
    for finding in set(findings) - set(gold.columns):
        advice = nearest(finding, gold.columns)
        raise InputError(f"few_labels.negbio: NegBio has no finding '{finding}'. {advice}")
    listed = paths["test"].read_text(encoding="utf-8").split()
    reports = read_documents(work.inputs["labelled"])
    reports = reports[reports["labelled"] & reports["id"].isin(gold.index)]
    groups, tested = text_groups(reports["text"]), reports["id"].isin(listed).to_numpy()
    dataset = reports[["id", "text"]].assign(
        group=groups,
        fold=np.where(tested, TEST, TRAIN),
        labels=list(gold.loc[reports["id"], findings].to_numpy(np.int8)),
    )
    repeats = np.isin(groups, groups[tested]) & ~tested
    dataset[~repeats].to_parquet(work.out / DOCUMENTS, index=False)
    counts = {"listed": len(listed), "tested": tested.sum(), "trained": (~tested & ~repeats).sum()}
    write_json(work.out / SUMMARY, {"labels": findings} | {k: int(n) for k, n in counts.items()})
