"""Jobs that train one classifier on ever more labels, or on a published split."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clinembed.catalogue import CLASSIFIERS, ESTIMATOR
from clinembed.classification.folds import PREDICTIONS, labelled_rows, recipe_of
from clinembed.classification.models.classifier import (
    Classifier,
    Labelled,
    Probabilities,
    build_classifier,
)
from clinembed.classification.negbio import TEST
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import Rows, nested_roles
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance

EVIDENCE = "evidence.parquet"
ALL = 0  # the size that stands for all labels


def fit_on_few(work: Work) -> None:
    """Each draw is one random order of the training reports, of which a size takes the first.

    A size counts all the labels that a model gets, so only `ALL` has the validation fold besides.
    """
    settings, dataset = work.settings, read_all_labelled(work.inputs["dataset"])
    roles = nested_roles(dataset["text"], dataset["fold"], settings["fold"], dataset["tested"])
    texts, parts = dataset["text"].iloc[roles.test].tolist(), []
    for draw in range(settings["draws"]):
        order = np.random.default_rng([settings["seed"], settings["fold"], draw]).permutation(
            roles.train
        )
        for size in (size for size in settings["sizes"] if size < len(order)):
            scores, _ = _fit(work, labelled_rows(dataset, order[:size]), None, texts)
            parts.append(_rows(size, draw, size, roles.test, scores))
        advance((draw + 1) / (settings["draws"] + 1))
    train, validation = (labelled_rows(dataset, rows) for rows in (roles.train, roles.validation))
    scores, classifier = _fit(work, train, validation, texts)
    parts.append(_rows(ALL, 0, len(roles.train) + len(roles.validation), roles.test, scores))
    pd.concat(parts).to_parquet(work.out / PREDICTIONS, index=False)
    if explain := getattr(classifier, "explain", None):
        found = explain(texts)
        found.assign(row=roles.test[found.pop("text_index")]).to_parquet(work.out / EVIDENCE)


def fit_on_split(work: Work) -> None:
    dataset = read_all_labelled(work.inputs["dataset"])
    test, train = np.flatnonzero(dataset["fold"] == TEST), np.flatnonzero(dataset["fold"] != TEST)
    scores, _ = _fit(work, labelled_rows(dataset, train), None, dataset["text"].iloc[test].tolist())
    _rows(ALL, 0, len(train), test, scores).to_parquet(work.out / PREDICTIONS, index=False)


def _rows(size: int, draw: int, labels: int, rows: Rows, scores: Probabilities) -> pd.DataFrame:
    columns = {"size": size, "draw": draw, "labels": labels, "row": rows}
    return pd.DataFrame(columns | {"probabilities": list(scores)})


def _fit(
    work: Work, train: Labelled, validation: Labelled | None, texts: list[str]
) -> tuple[Probabilities, Classifier | None]:
    """Without keywords, a model that has seen one class of a label can only answer with that."""
    model, recipe = work.settings["model"], recipe_of(work)
    has_keywords = CLASSIFIERS.get(model, ESTIMATOR).keywords != "unused"
    usable = np.flatnonzero(has_keywords | (np.ptp(train.labels, axis=0) > 0))
    scores = np.tile(train.labels[0].astype(np.float64), (len(texts), 1))
    if not len(usable):
        return scores, None
    recipe = replace(recipe, keywords=[recipe.keywords[j] for j in usable.tolist()])
    classifier = build_classifier(model, recipe)
    held = validation and Labelled(validation.texts, validation.labels[:, usable])
    classifier.fit(replace(train, labels=train.labels[:, usable]), held)
    scores[:, usable] = classifier.probabilities(texts)
    return scores, classifier
