"""The jobs that fit on part of the labels: few of them, or those outside NegBio's test split."""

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
from clinembed.corpus.build import DOCUMENTS, SUMMARY, read_documents
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import Rows, nested_roles, text_groups
from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.download import fetch
from clinembed.errors import InputError, nearest
from clinembed.files import write_json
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
