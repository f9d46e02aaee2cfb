"""On annotation, and on how many labels are enough."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from clinembed.presentation.words import counted, interval, level
from clinembed.sources.answers import ACCEPT, CONFLICT, IGNORE, REJECT, Entry, verdicts
from clinembed.statistics.annotation import labels_needed
from clinembed.statistics.progress import progress
from clinembed.tasks.annotation.queue import Queue
from clinembed.tasks.annotation.replay import ACTIVE, EVIDENCE, RANDOM, TFIDF

STRATEGIES = {RANDOM: "Drawn at random", ACTIVE: "Most uncertain first"}
LEARNERS = {EVIDENCE: "the evidence model", TFIDF: "TF-IDF"}
_SCORES = {"ppv": "PPV", "sensitivity": "Sensitivity", "f1": "F1"}


def pool_summary(pool: Mapping[str, Any], report_type: Mapping[str, Any] | None) -> str:
    text = f"The pool holds {pool['drawn']:,} of {pool['eligible']:,} eligible reports."
    if not report_type:
        return f"This study sets no filter on the type of report. {text}"
    (kept, positives), (let_in, negatives) = report_type["positives"], report_type["negatives"]
    return (
        f"The filter keeps {report_type['kept']:,} of {report_type['reports']:,} reports. In "
        f"cross-validation it kept {kept:,} of {positives:,} reports of the right type, and "
        f"{let_in:,} of {negatives:,} others. {text}"
    )


def enough_labels(label: str, curves: pd.DataFrame, margin: float) -> str:
    models = curves.groupby("model")
    return " ".join(_enough_for(LEARNERS[str(name)], label, own, margin) for name, own in models)


def _enough_for(model: str, label: str, curves: pd.DataFrame, margin: float) -> str:
    most = curves[curves["strategy"] == RANDOM].iloc[-1]
    text = f"With all {most['labels']:,} labels of a pool, {model} reaches F1 {most['f1']:.3f} "
    text += f"for {label}."
    if most["f1"] < 0.5:
        return f"{text} That is too low to say how many labels are enough."
    random, active = (labels_needed(curves, name, most["f1"] - margin) for name in STRATEGIES)
    text += (
        f" It stays within {margin:g} of that from {random:,} labels drawn at random, and "
        f"{f'from {active:,}' if active else 'never'} when the most uncertain come first."
    )
    if random > 0.6 * most["labels"]:
        text += " The random curve is still rising, so more labels may help."
    return text


def answers_so_far(entries: Sequence[Entry]) -> str:
    said = Counter(verdicts(entries).values())
    disputed = f", {said[CONFLICT]:,} in conflict" if said[CONFLICT] else ""
    return (
        f"So far {counted(said.total(), 'report')}: {said[ACCEPT]:,} accepted, "
        f"{said[REJECT]:,} rejected, {said[IGNORE]:,} ignored{disputed}."
    )


def score_so_far(queue: Queue, entries: Sequence[Entry], alpha: float) -> list[str]:
    """A line for the goal, then one for each score of the evidence model on the test draws."""
    goal, share, tested = queue.settings.goal, queue.settings.random_share, queue.tested(entries)
    rows, truth = list(tested), list(tested.values())
    lines = [
        f"Goal: to know each score within ±{goal:g}. At the last count, the evidence model had "
        f"{counted(len(rows), 'report')} to be tested on, {sum(truth):,} of them positive."
    ]
    found = progress(queue.strata, rows, truth, queue.held_out(entries, rows), goal, alpha)
    if not (found and any(truth)):
        return [*lines, "That is too few for a score."]
    for name, title in _SCORES.items():
        if name not in found:
            continue
        score, more = found[name]
        if more is None:
            outlook = "the whole pool would not meet the goal; raise annotation.sample"
        elif not more:
            outlook = "the goal is met"
        elif not share:
            outlook = "no more will test while annotation.random_share is 0"
        else:
            outlook = f"about {float(f'{more / share:.2g}'):,.0f} more answers"
        lines.append(f"{title}, with its {level(alpha)} interval: {interval(score, 2)}; {outlook}.")
    return lines
