"""Strata by keyword, and the weights that undo drawing more from some than from others.

A label's keywords may change while it is annotated, so it can have several rules. Reports that
share their stratum under every rule form a cell. All of a cell's reports had the same chance of
being drawn, by plain draws too, so each one that was stands for an equal part of it.
"""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from clinembed.corpus.answers import Entry
from clinembed.corpus.build import stream_texts
from clinembed.jobs.job import Work
from clinembed.params.schema import Params
from clinembed.text.mentions import MentionFinder

STRATA = ("affirmed", "mentioned", "neither")
AFFIRMED, MENTIONED, NEITHER = range(3)
DESCRIPTIONS = {
    "affirmed": "that affirm a keyword",
    "mentioned": "that mention a keyword without affirming it",
    "neither": "that mention no keyword",
}
CODES, CELLS = "strata.npy", "cells.npy"

Codes = NDArray[np.int8]


def rule_of(params: Params, label: str) -> str | None:
    """Write down the keywords that stratify a label's draws. Without any, its draws are plain.

    A task tests only on reports that were drawn for all of its labels. A label without a task of
    its own therefore shares its strata, and so its draws, with the others of its smallest task.
    """
    tasks = [task.labels for task in params.tasks.values() if label in task.labels]
    report_type = params.corpus.report_type  # its filter is scored without weights
    if not params.annotation.strata or not tasks or (report_type and report_type.label == label):
        return None
    return keyword_rule(params, min(tasks, key=len))


def keyword_rule(params: Params, labels: Sequence[str]) -> str | None:
    """Write down these labels' keywords and mention options, if they have keywords."""
    keywords = sorted({word for name in labels for word in params.labels[name].keywords})
    rule = {"keywords": keywords, **params.mention_options(labels[0])}
    return json.dumps(rule, sort_keys=True) if keywords else None


def rules_in(entries: Iterable[Entry]) -> list[str]:
    """The rules under which these entries were drawn, the one used last at the end."""
    latest_first = [entry.rule for entry in entries if entry.rule][::-1]
    return list(dict.fromkeys(latest_first))[::-1]


def classify(texts: Iterable[str], rule: str) -> Codes:
    """Give each text its place in `STRATA`."""
    finder = MentionFinder(**json.loads(rule))

    def stratum(text: str) -> int:
        if not (mentions := finder.find(text)):
            return NEITHER
        return AFFIRMED if any(mention.affirmed for mention in mentions) else MENTIONED

    return np.fromiter(map(stratum, texts), np.int8)


def classify_corpus(work: Work) -> None:
    np.save(work.out / CODES, classify(stream_texts(work.inputs["corpus"]), work.settings["rule"]))


def is_uneven(labelled: ArrayLike, kinds: ArrayLike, alpha: float = 0.05) -> bool:
    """Whether some kind of report is labelled at another rate than a random sample would explain.

    Each kind is set against the rest by Fisher's test, with Bonferroni's correction.
    """
    has_label, names = np.asarray(labelled, dtype=bool), np.unique(kinds)
    counts = (np.bincount(2 * (np.asarray(kinds) == n) + has_label, minlength=4) for n in names)
    return any(stats.fisher_exact(c.reshape(2, 2)).pvalue < alpha / len(names) for c in counts)


def cells_of(
    codes: Mapping[str, Codes], entries: Sequence[Entry] = (), rows: Sequence[int | None] = ()
) -> NDArray[np.str_]:
    """Name each report's cell by a digit for each rule, the last rule's first.

    An entry's report is at its place in `rows`. It stays in the stratum from which it was drawn,
    even if its text would be read otherwise today.
    """
    digits = {rule: column.astype("U1") for rule, column in codes.items()}
    for entry, row in zip(entries, rows, strict=True):
        if row is not None and entry.rule in digits and entry.stratum:
            digits[entry.rule][row] = STRATA.index(entry.stratum)
    return functools.reduce(np.char.add, reversed(digits.values()))


def cell_weights(
    cells: ArrayLike, sizes: Mapping[str, int], base: ArrayLike = 1.0
) -> NDArray[np.float64]:
    """How many reports each one of a sample stands for, given its cell and the cells' sizes.

    Where the sample missed a cell, the rest of its stratum stands for it. Nothing can stand for
    a whole stratum that was missed. Within a cell the weights are in proportion to `base`.
    """
    names, cell = np.unique(np.asarray(cells, dtype=str), return_inverse=True)
    shares = np.ones(len(cell)) * np.asarray(base, dtype=np.float64)
    shares /= np.bincount(cell, shares)[cell]
    sampled = {name: sizes.get(name, 1) for name in names}

    def in_stratum(counts: Mapping[str, int], of: str) -> int:
        return sum(count for name, count in counts.items() if name[0] == of[0])

    scale = [max(in_stratum(sizes, name) / in_stratum(sampled, name), 1) for name in names]
    return shares * np.multiply(list(sampled.values()), scale)[cell]
