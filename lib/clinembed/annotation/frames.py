"""Frames on annotators' answers, their agreement, and learning curves.

People are lettered, since their names are identifiers too.
"""

import itertools
import math
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd
from sklearn.metrics import cohen_kappa_score

from clinembed.corpus.answers import (
    ACCEPT,
    ANSWERS,
    CONFLICT,
    IGNORE,
    REVIEW,
    VALUE,
    Entry,
    is_answer,
    verdicts,
)


def lettered_by_label(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    people = list(dict.fromkeys(entry.annotator for entry in entries))
    letter = {p: string.ascii_uppercase[n] if n < 26 else str(n + 1) for n, p in enumerate(people)}
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.label].append(entry._replace(annotator=letter[entry.annotator]))
    return groups


def answer_counts(entries: Sequence[Entry]) -> pd.DataFrame:
    """A class or a number that was given counts as accepted."""
    rows = []
    for label, own in lettered_by_label(entries).items():
        tally = Counter(ACCEPT if v.startswith(VALUE) else v for v in verdicts(own).values())
        outcomes = (tally[verdict] for verdict in (*ANSWERS, CONFLICT))
        rows.append((label, sum(is_answer(e.answer) for e in own), tally.total(), *outcomes))
    columns = "label answers distinct_texts accepted rejected ignored in_conflict"
    return pd.DataFrame(rows, columns=columns.split())


def conflicts(entries: Sequence[Entry], texts: Mapping[str, str]) -> pd.DataFrame:
    """The texts that were given different answers."""
    rows = []
    for label, own in lettered_by_label(entries).items():
        for digest in (d for d, verdict in verdicts(own).items() if verdict == CONFLICT):
            said = [e for e in own if e.digest == digest and is_answer(e.answer)]
            views = "; ".join(f"{e.annotator}: {e.answer.removeprefix(VALUE)}" for e in said)
            rows.append((label, said[0].report, views, texts.get(digest)))
    return pd.DataFrame(rows, columns=["label", "report", "answers", "text"])


def kappas(entries: Iterable[Entry]) -> Iterator[tuple[str, str, int, int, float]]:
    """For each two people who overlap: their names, texts in common, agreements, and kappa."""
    said: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in entries:
        if is_answer(entry.answer) and entry.answer != IGNORE and entry.chosen != REVIEW:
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
