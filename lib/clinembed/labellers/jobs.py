"""The jobs that take a labeller's answers: to test them, to count them, or to learn from them."""

import shutil
from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.catalogue import OWN_MODELS
from clinembed.classification.folds import PREDICTIONS, SCORES
from clinembed.corpus.build import SUMMARY, label_matrix, read_documents
from clinembed.corpus.datasets import KEPT, TRAINING_ONLY, read_all_labelled
from clinembed.corpus.folds import nested_roles
from clinembed.files import write_json
from clinembed.jobs.job import Work
from clinembed.jobs.store import RECORD


class Labelling(NamedTuple):
    """A row a report and a column a label. A probability is NaN where there is no answer."""

    probabilities: NDArray[np.float64]
    decided: bool  # whether the labeller has applied its own threshold, which is then 0.5
    seconds: float  # for all these reports
    evidence: NDArray[np.object_] | None = None  # a quotation that is in the report, or ""
    misquoted: NDArray[np.bool_] | None = None  # it gave one that is not
    scores: NDArray[np.float64] | None = None  # its own, where its threshold was not 0.5


# It takes the reports' `id` and `text`, and the labelled reports that it may learn from.
Labeller = Callable[[Work, pd.DataFrame, pd.DataFrame], Labelling]


def _label(work: Work, reports: pd.DataFrame, train: pd.DataFrame) -> Labelling:
    labeller: Labeller = resolve_name(OWN_MODELS[work.settings["model"]].implementation)
    return labeller(work, reports, train)


def roles_of(work: Work) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a round's validation and test reports, with their `part`, and those that train."""
    dataset = read_all_labelled(work.inputs["dataset"])
    roles = nested_roles(dataset["text"], dataset["fold"], work.settings["fold"], dataset["tested"])
    parts = (
        dataset.iloc[getattr(roles, part)].assign(part=part) for part in ("validation", "test")
    )
    return pd.concat(parts), dataset.iloc[roles.train]


def run_fold(work: Work) -> None:
    """Store a fold as a classifier's is stored. No answer is scored as a wrong answer."""
    reports, train = roles_of(work)
    said = _label(work, reports, train)
    unanswered = np.isnan(said.probabilities)
    predictions = reports[["id", "part"]].assign(
        row=reports.index,
        probabilities=list(np.where(unanswered, 1.0 - label_matrix(reports), said.probabilities)),
        unread=0,
        unanswered=list(unanswered & np.c_[reports.get("applies", [True] * len(reports))]),
    )
    if said.scores is not None:
        predictions["score"] = list(np.where(unanswered, 1.0 - label_matrix(reports), said.scores))
    if said.evidence is not None and said.misquoted is not None:
        predictions = predictions.assign(
            evidence=said.evidence.tolist(), misquoted=list(said.misquoted)
        )
    predictions.to_parquet(work.out / PREDICTIONS, index=False)
    notes = {
        "converged": True,
        "external": True,
        "decided": said.decided,
        "parameters": 0,
        "seconds_per_1000": 1000 * said.seconds / len(reports),
        "device": "its server" if said.evidence is not None else "its own machine",
    }
    write_json(work.out / SUMMARY, notes)


def score_corpus(work: Work) -> None:
    """Answer for every k-th report from the f-th on, as fold f of k does, for the prevalence."""
    part = slice(work.settings["fold"], None, work.settings["folds"])
    reports = read_documents(work.inputs["corpus"])[part]
    np.save(work.out / SCORES, _label(work, reports, roles_of(work)[1]).probabilities)


def to_teach(work: Work) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a seeded sample of the reports whose text no person labelled for this task.

    The second frame, of examples, is empty: they would carry one fold's labels into the others.
    """
    corpus, dataset = (
        read_documents(work.inputs["corpus"]),
        read_all_labelled(work.inputs["dataset"]),
    )
    if "report_type" in work.inputs:
        corpus = corpus[np.load(work.inputs["report_type"] / KEPT)]
    others = corpus[~corpus["id"].isin(dataset["id"]) & ~corpus["text"].isin(dataset["text"])]
    drawn = others.sample(frac=1, random_state=work.settings["seed"]).head(work.settings["reports"])
    return drawn.sort_index(), dataset.head(0)


def _owners(reports: pd.DataFrame) -> pd.Series:
    """Each report's patient or, without one, its text's checksum."""
    return reports.get("patient", reports["digest"]).fillna(reports["digest"])


def teach(work: Work) -> None:
    """Copy a dataset, and add the teacher's answers on other reports as rows that only train.

    Each such row gets the fold of its patient, so no round trains on a patient that it tests.
    """
    reports, examples = to_teach(work)
    said = _label(work, reports, examples).probabilities
    answered = ~np.isnan(said).any(axis=1)
    reports, said = reports[answered], said[answered]
    labels = said >= 0.5
    if work.settings["classes"]:
        labels = np.eye(said.shape[1], dtype=bool)[said.argmax(axis=1)]
    # A person may have given some of a task's labels, and those come first.
    labelled = read_documents(work.inputs["labelled"], without_text=True).set_index("id")
    theirs = labelled.reindex(
        reports["id"], columns=[f"value:{n}" for n in work.settings["labels"]]
    )
    labels = np.where(theirs.notna(), theirs.astype("boolean").fillna(False), labels)

    dataset, owners = read_all_labelled(work.inputs["dataset"]), _owners(reports)
    known = dataset.set_index(_owners(labelled)[dataset["id"]].to_numpy())
    known = known[~known.index.duplicated()]
    unseen = pd.Series(dataset["group"].max() + 1 + pd.factorize(owners)[0], owners.index)
    taught = reports[["id", "text"]].assign(
        group=owners.map(known["group"]).fillna(unseen).astype(int),
        labels=list(labels.astype(np.int8)),
        fold=owners.map(known["fold"]).fillna(-1).astype(int),
    )
    skipped = shutil.ignore_patterns(RECORD)
    shutil.copytree(work.inputs["dataset"], work.out, ignore=skipped, dirs_exist_ok=True)
    training = pd.concat([dataset.loc[~dataset["tested"], list(taught.columns)], taught])
    if len(training):
        training.to_parquet(work.out / TRAINING_ONLY, index=False)
