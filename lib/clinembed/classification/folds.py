"""The jobs that fit a classifier on one fold: to test it, or to score its part of the corpus."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clinembed.classification.models.classifier import (
    Classifier,
    Labelled,
    Recipe,
    build_classifier,
)
from clinembed.corpus.build import (
    SUMMARY,
    count_documents,
    label_matrix,
    read_summary,
    stream_texts,
)
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import Rows, nested_roles
from clinembed.files import write_json
from clinembed.jobs.devices import device_of, timed
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance
from clinembed.text.memory import remembering

PREDICTIONS = "predictions.parquet"
SCORES = "scores.npy"
_BLOCK = 2048
_TIMED = 200  # the fewest reports of a fold that are timed, if it has so many


class Fold(NamedTuple):
    predictions: pd.DataFrame
    notes: dict[str, Any]


def recipe_of(work: Work) -> Recipe:
    settings = work.settings
    return Recipe(
        {**settings["settings"], **work.locations},
        settings["keywords"],
        work.inputs.get("embedding"),
        settings["seed"],
        work.context.device,
        sentences=work.inputs.get("sentences"),
        label_options=settings.get("label_options", ()),
        strength=settings.get("strength"),
        classes=settings.get("classes", False),
    )


def labelled_rows(dataset: pd.DataFrame, rows: Rows) -> Labelled:
    """A label with `only_if` learns from the reports that have its finding."""
    if "applies" in dataset:
        rows = rows[dataset["applies"].to_numpy()[rows]]
    texts = dataset["text"].iloc[rows].tolist()
    return Labelled(texts, label_matrix(dataset)[rows], dataset["group"].to_numpy()[rows])


def run_fold(work: Work) -> None:
    classifier = build_classifier(work.settings["model"], recipe_of(work))
    dataset = read_all_labelled(work.inputs["dataset"])
    predictions, notes = fit_fold(classifier, dataset, work.settings["fold"])
    predictions.to_parquet(work.out / PREDICTIONS, index=False)
    write_notes(work, notes)


def write_notes(work: Work, notes: dict[str, Any]) -> None:
    """Looking a sentence's vector up hides what the encoder took to make it, so that is added."""
    if "sentences" in work.inputs:
        encoding = read_summary(work.inputs["sentences"])
        notes["seconds_per_1000"] += 1000 * encoding["seconds"] / encoding["reports"]
        notes["device"] = encoding.get("device", notes["device"])
    write_json(work.out / SUMMARY, notes)


def read_fold(folder: Path) -> Fold:
    return Fold(pd.read_parquet(folder / PREDICTIONS), read_summary(folder))


def timed_probabilities(classifier: Any, texts: list[str], device: str) -> tuple[np.ndarray, float]:
    """Return the probabilities, and the seconds for a report that has not been read before.

    Of many, an even sample is timed. The others are read once for all of a study's jobs.
    """
    step = max(len(texts) // _TIMED, 1)
    sample, seconds = timed(partial(classifier.probabilities, texts[::step]), device)
    probabilities, others = (
        sample.repeat(step, axis=0)[: len(texts)],
        np.arange(len(texts)) % step > 0,
    )
    if others.any():
        with remembering(lasting=True):
            probabilities[others] = classifier.probabilities(
                list(itertools.compress(texts, others))
            )
    return probabilities, seconds / len(sample)


def fit_fold(classifier: Classifier, dataset: pd.DataFrame, fold: int) -> Fold:
    """Validation reports are predicted too, so thresholds can change without retraining."""
    roles = nested_roles(dataset["text"], dataset["fold"], fold, dataset["tested"])
    notes = classifier.fit(
        labelled_rows(dataset, roles.train), labelled_rows(dataset, roles.validation)
    )

    parts, device = [], device_of(classifier)
    for part, rows in (("validation", roles.validation), ("test", roles.test)):
        texts = dataset["text"].iloc[rows].tolist()
        if part == "test":  # by now the model is warm
            probabilities, seconds = timed_probabilities(classifier, texts, device)
        else:
            with remembering(lasting=True):
                probabilities = classifier.probabilities(texts)
        columns = {
            "row": rows,
            "id": dataset["id"].iloc[rows].to_numpy(),
            "part": part,
            "probabilities": list(probabilities),
            "unread": classifier.unread(texts),
        }
        parts.append(pd.DataFrame(columns))

    notes |= {
        "seconds_per_1000": 1000 * seconds,
        "parameters": classifier.size(),
        "device": device,
        "n_train": len(roles.train),
        "n_removed": roles.n_removed,
    }
    return Fold(pd.concat(parts), notes)


def score_corpus(work: Work) -> None:
    """Score every k-th report from the f-th on, with the model of fold f of k, for the prevalence.

    The labelled reports show the errors of the fold models. A refit on all labels errs less, so
    correcting its count by those errors would be biased.
    """
    fold, folds, corpus = work.settings["fold"], work.settings["folds"], work.inputs["corpus"]
    dataset = read_all_labelled(work.inputs["dataset"])
    roles = nested_roles(dataset["text"], dataset["fold"], fold, dataset["tested"])
    classifier = build_classifier(work.settings["model"], recipe_of(work))
    classifier.fit(labelled_rows(dataset, roles.train), labelled_rows(dataset, roles.validation))
    texts, parts = itertools.islice(stream_texts(corpus), fold, None, folds), []
    while block := list(itertools.islice(texts, _BLOCK)):
        parts.append(classifier.probabilities(block))
        advance(min(len(parts) * _BLOCK * folds / count_documents(corpus), 1))
    np.save(work.out / SCORES, np.concatenate(parts))
