"""Jobs that choose the reports to classify, and deal them into folds."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.corpus.build import (
    DOCUMENTS,
    SUMMARY,
    has_any_code,
    label_matrix,
    read_documents,
    read_summary,
)
from clinembed.corpus.folds import make_folds, nested_roles, text_groups
from clinembed.corpus.labels import CHOSEN
from clinembed.corpus.strata import CELLS, DESCRIPTIONS
from clinembed.corpus.weights import SAMPLED, strata_counts, weights_by_finding, weights_of_tested
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.jobs.job import Work

TRAINING_ONLY = "training_only.parquet"
KEPT = "kept.npy"


def choose_labelled(work: Work) -> None:
    """Keep the labelled reports, or a seeded sample with every positive of each rare label."""
    documents = read_documents(work.inputs["corpus"])
    gathered = {role[6:]: f for role, f in work.inputs.items() if role.startswith("label/")}
    counts, cell_sizes = {}, {}
    if "report_type" in work.inputs:
        kept = np.load(work.inputs["report_type"] / KEPT)
        documents, counts["other_type"] = documents[kept], int((~kept).sum())
    for name, folder in gathered.items():
        labels = read_documents(folder).set_index("row").reindex(documents.index)
        documents[f"value:{name}"] = labels["value"].astype("boolean")
        documents[f"origin:{name}"] = labels["origin"]
        if "number" in labels:
            documents[f"number:{name}"] = labels["number"]
        if (folder / CELLS).exists():
            documents[f"cell:{name}"] = np.load(folder / CELLS)[documents.index]
            cell_sizes[name] = Counter(documents[f"cell:{name}"])
    if "among" in work.settings:
        labelled = has_any_code(documents, work.settings["among"])
    elif gathered or "labelled" not in documents:
        labelled = documents[[f"value:{name}" for name in gathered]].notna().any(axis=1).to_numpy()
    else:
        labelled = documents["labelled"].to_numpy()
    documents, counts["unlabelled"] = documents[labelled], int((~labelled).sum())

    size, rare = work.settings["size"], []
    if size is not None and size < len(documents):
        certain = np.zeros(len(documents), dtype=bool)
        for name, codes in work.settings["labels"].items():
            if gathered:
                positive = documents[f"value:{name}"].to_numpy(bool, na_value=False)
            else:
                positive = has_any_code(documents, codes)
            if positive.mean() < work.settings["rare_below"]:
                certain |= positive
                rare.append(name)
        if certain.sum() >= size:
            raise InputError(
                f"corpus.sample is {size}, but rare labels alone have {certain.sum()} positives; "
                "raise it, or lower corpus.rare_below"
            )
        order = np.random.default_rng(work.settings["seed"]).random(len(documents)) - certain
        counts["unsampled"] = len(documents) - size
        if certain.any():
            others = (~certain).sum() / (size - certain.sum())
            documents = documents.assign(**{SAMPLED: np.where(certain, 1.0, others)})
        documents = documents.iloc[np.sort(np.argsort(order)[:size])]
    documents.to_parquet(work.out / DOCUMENTS, index=False)
    summary = {"kept_every_positive": rare, "set_aside": counts, "labelled": len(documents)}
    write_json(work.out / SUMMARY, summary | ({"cells": cell_sizes} if cell_sizes else {}))


def make_dataset(work: Work) -> None:
    """Label the reports for one task and deal them into folds.

    Reports that a model chose for annotation are no fair test, and are stored apart, to train on.
    Unless they are a simple random sample, each tested report gets a `weight`. A number's labels
    are its values. A label with `only_if` keeps the reports without its finding, to which it does
    not apply: they test whether it is given where it should not be, and do not train.
    """
    documents = labelled = read_documents(work.inputs["labelled"])
    names, n_folds = [name for name, _ in work.settings["labels"]], work.settings["folds"]
    partly, tested = 0, np.ones(len(documents), dtype=bool)
    if "test_on" in work.settings:
        values = documents[[f"value:{name}" for name in names]]
        complete = values.notna().all(axis=1)
        partly = int((values.notna().any(axis=1) & ~complete).sum())
        documents, labels = documents[complete], values[complete].to_numpy(bool)
        chosen = (documents[[f"origin:{name}" for name in names]] == CHOSEN).any(axis=1).to_numpy()
        tested = ~chosen | (work.settings["test_on"] == "all")
    else:
        corpus = read_documents(work.inputs["corpus"], without_text=True)
        rows = pd.Index(corpus["id"]).get_indexer(documents["id"])
        labels = np.column_stack(
            [has_any_code(corpus, c)[rows] for _, c in work.settings["labels"]]
        )
        chosen = ~tested
    by_patient = "patient" in documents and bool(documents["patient"].notna().any())
    groups = pd.factorize(documents["patient"])[0] if by_patient else text_groups(documents["text"])
    everything = documents[["id", "text"]].assign(group=groups, labels=list(labels.astype(np.int8)))
    if is_number := f"number:{names[0]}" in documents:
        everything["labels"] = list(documents[[f"number:{names[0]}"]].to_numpy(float))
    if finding := work.settings.get("only_if"):
        everything["applies"] = documents[f"value:{finding}"].to_numpy(bool)

    dataset, groups, labels = everything[tested], groups[tested], labels[tested]
    choice = read_summary(work.inputs["labelled"])
    sizes = {name: choice["cells"][name] for name in names if name in choice.get("cells", {})}
    strata = strata_counts(documents[tested], sizes)
    needed = {"stated": True} if is_number else {"positive": True, "negative": False}
    _check_counts(names, labels, needed, groups, None, n_folds, int((~tested).sum()), strata)
    folds = make_folds(dataset["text"], labels, groups, n_folds, work.settings["seed"])
    _check_counts(names, labels, needed, groups, folds, n_folds, int((~tested).sum()), strata)
    dataset.insert(3, "fold", folds)
    chosen_too = work.settings.get("test_on") == "all"
    if finding:
        own = {finding: choice["cells"][finding]} if sizes else {}
        weights = weights_by_finding(labelled, dataset.index, finding, own, chosen_too)
        dataset = dataset.assign(weight=weights) if sizes or np.ptp(weights) else dataset
    elif sizes or SAMPLED in labelled:
        weights = weights_of_tested(labelled, dataset.index, names, sizes, chosen_too)
        dataset = dataset.assign(weight=weights)
    dataset.to_parquet(work.out / DOCUMENTS, index=False)
    if not tested.all():
        fold_of = dict(zip(groups, folds, strict=True))
        further = everything[~tested]
        further = further.assign(fold=[fold_of.get(group, -1) for group in further["group"]])
        further.to_parquet(work.out / TRAINING_ONLY, index=False)
    summary = {
        "labels": names,
        "by_patient": by_patient,
        "partly_labelled": partly,
        "training_only": int((~tested).sum()),
        "chosen_but_tested": int((chosen & tested).sum()),
        "repeats_removed": _repeats_removed(work.out, [] if is_number else names, n_folds),
    }
    if sizes:
        summary["strata"] = strata
    if SAMPLED in labelled:
        summary["kept_every_positive"] = choice["kept_every_positive"]
    write_json(work.out / SUMMARY, summary)


def read_all_labelled(folder: Path) -> pd.DataFrame:
    """Return a dataset's rows, then those that only train, with `tested` to tell them apart."""
    parts = [read_documents(folder).assign(tested=True)]
    if (folder / TRAINING_ONLY).exists():
        parts.append(pd.read_parquet(folder / TRAINING_ONLY).assign(tested=False))
    return pd.concat(parts, ignore_index=True)


def _check_counts(
    names: list[str],
    labels: NDArray[np.bool_],
    needed: dict[str, bool],
    groups: NDArray[np.int64],
    folds: NDArray[np.int64] | None,
    n_folds: int,
    untested: int,
    strata: list[dict[str, Any]],
) -> None:
    if not len(labels) + untested:
        raise InputError(
            f"no report has {'a label for' if len(names) == 1 else 'all of the labels'} "
            f"{', '.join(names)}. Name its column as labels.NAME.column, give a "
            "corpus.labels_file, or annotate reports in the chapter on annotation."
        )
    for name, positive in zip(names, labels.T, strict=True):
        for side, members in ((side, positive == value) for side, value in needed.items()):
            if len(set((groups if folds is None else folds)[members])) < n_folds:
                aside = (
                    f" Another {untested} were not drawn at random, and cannot be tested on unless "
                    "annotation.test_on is all."
                )
                missed = "".join(
                    f" None of the {row['reports']:,} reports {DESCRIPTIONS[row['stratum']]} is "
                    "labelled: label a random sample of them."
                    for row in strata
                    if row["label"] == name and row["reports"] and not row["tested"]
                )
                raise InputError(
                    f"the label '{name}' has {members.sum()} {side} reports, in "
                    f"{len(set(groups[members]))} groups, among {len(labels)}: too few to put "
                    f"one in each of {n_folds} folds. Label more reports, raise corpus.sample, "
                    f"or lower statistics.folds.{aside * bool(untested)}{missed}"
                )


def _repeats_removed(folder: Path, names: list[str], n_folds: int) -> list[int]:
    dataset, removed = read_all_labelled(folder), []
    for fold in range(n_folds):
        roles = nested_roles(dataset["text"], dataset["fold"], fold, dataset["tested"])
        for name, values in zip(names, label_matrix(dataset)[roles.train].T, strict=False):
            if len(set(values)) < 2 or not len(roles.validation):
                raise InputError(
                    f"once the repeats of fold {fold + 1}'s texts are taken out, too few reports "
                    f"are left to learn '{name}'. Label more reports with different texts."
                )
        removed.append(roles.n_removed)
    return removed
