"""Agreement between annotators, and learning curves."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd
from sklearn.metrics import cohen_kappa_score

from clinembed.annotation.frames import lettered_by_label
from clinembed.corpus.answers import ACCEPT, REJECT, REVIEW, Entry


def kappas(entries: Iterable[Entry]) -> Iterator[tuple[str, str, int, int, float]]:
    """For each two people who overlap: their names, texts in common, agreements, and kappa."""
    said: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in entries:
        if entry.answer in (ACCEPT, REJECT) and entry.chosen != REVIEW:
            said[entry.annotator][entry.digest] = entry.answer
    for first, second in itertools.combinations(said, 2):
        pairs = [(a, said[second][text]) for text, a in said[first].items() if text in said[second]]
        if pairs:
            varied = len(set(itertools.chain(*pairs))) > 1
            kappa = float(cohen_kappa_score(*zip(*pairs, strict=True))) if varied else math.nan
            yield first, second, len(pairs), sum(a == b for a, b in pairs), kappa


def annotator_agreement(entries: Sequence[Entry]) -> pd.DataFrame:
    """Agreement before any review, for each label and each two people who overlap."""
    rows = [
        (label, f"{first} and {second}", n, same / n, kappa)
        for label, own in lettered_by_label(entries).items()
        for first, second, n, same, kappa in kappas(own)
    ]
    columns = ["label", "annotators", "texts_that_both_judged", "share_agreed", "kappa"]
    return pd.DataFrame(rows, columns=columns)


def _f1(counts: pd.DataFrame) -> pd.Series:
    return 2 * counts["hits"] / (2 * counts["hits"] + counts["alarms"] + counts["misses"])


def learning_curves(replayed: pd.DataFrame) -> pd.DataFrame:
    """By model, strategy and size: pooled `f1`, the folds' `low` and `high`, mean `positives`."""
    groups = replayed.assign(f1=_f1(replayed)).groupby(["model", "strategy", "labels"])
    curves = groups.agg(low=("f1", "min"), high=("f1", "max"), positives=("positives", "mean"))
    return curves.assign(f1=_f1(groups.sum())).reset_index()


def labels_needed(curves: pd.DataFrame, strategy: str, goal: float) -> int:
    """The size from which one model's curve stays at the goal or above, or 0 if it ends below."""
    curve = curves[curves["strategy"] == strategy].iloc[::-1]
    enough = curve["labels"][(curve["f1"] >= goal).cummin()]
    return int(enough.iloc[-1]) if len(enough) else 0
