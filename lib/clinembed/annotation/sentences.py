"""On annotation, and on how many labels are enough."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from clinembed.annotation.frames import labels_needed
from clinembed.annotation.progress import Stop
from clinembed.annotation.queue import Queue
from clinembed.annotation.replay import ACTIVE, EVIDENCE, RANDOM, TFIDF
from clinembed.corpus.answers import ACCEPT, CONFLICT, IGNORE, REJECT, Entry, verdicts
from clinembed.stats.intervals import Interval
from clinembed.words import counted, interval, level

LEARNERS = {EVIDENCE: "the evidence model", TFIDF: "TF-IDF"}
_SCORES = {"ppv": "PPV", "sensitivity": "sensitivity", "f1": "F1"}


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


def enough_labels(label: str, curves: pd.DataFrame, margin: float, min_positives: int = 30) -> str:
    """Say how many labels reach the score of all, or nothing if the pool has few positives."""
    if curves["positives"].max() < min_positives:
        return ""
    models = curves.groupby("model")
    return " ".join(_enough_for(LEARNERS[str(name)], label, own, margin) for name, own in models)


def _enough_for(model: str, label: str, curves: pd.DataFrame, margin: float) -> str:
    most = curves[curves["strategy"] == RANDOM].iloc[-1]
    text = f"With all {most['labels']:,} labels of a pool, {most['positives']:,.0f} of them "
    text += f"positive, {model} reaches F1 {most['f1']:.3f} for {label}."
    if most["f1"] < 0.5:
        return f"{text} That is too low to say how many labels are enough."
    random, active = (labels_needed(curves, name, most["f1"] - margin) for name in (RANDOM, ACTIVE))
    text += (
        f" It stays within {margin:g} of that from {random:,} labels drawn from that pool at "
        "random, and "
        f"{f'from {active:,}' if active else 'never'} when the most uncertain come first."
    )
    if random > 0.6 * most["labels"]:
        text += " The random curve is still rising, so more labels may help."
    return text


def answers_so_far(entries: Sequence[Entry], of_values: bool = False) -> str:
    said = Counter(verdicts(entries).values())
    disputed = f", {said[CONFLICT]:,} in conflict" if said[CONFLICT] else ""
    if of_values:
        answered = said.total() - said[IGNORE] - said[CONFLICT]
        return f"So far {answered:,} answered, {said[IGNORE]:,} ignored{disputed}."
    return (
        f"So far {counted(said.total(), 'report')}: {said[ACCEPT]:,} accepted, "
        f"{said[REJECT]:,} rejected, {said[IGNORE]:,} ignored{disputed}."
    )


def score_so_far(scores: Mapping[str, Interval], truth: Sequence[bool], alpha: float) -> str:
    text = (
        f"At the last count, the evidence model had {counted(len(truth), 'report')} to be tested "
        f"on, {sum(truth):,} of them positive."
    )
    known = [f"{_SCORES[s]} {interval(v, 2)}" for s, v in scores.items() if not math.isnan(v.low)]
    if not known:
        return f"{text} That is too few for a score."
    return f"{text} With {level(alpha)} intervals: {', '.join(known)}."


def stop_line(stop: Stop, queue: Queue) -> str:
    if stop.answers is None:
        advice = "not yet. It is too early to say how many answers are needed."
        if not queue.settings.random_share:
            advice = "not yet. Only random draws test, so raise annotation.random_share."
    elif stop.meets_goal:
        advice = "now. There are positives enough, and the intervals meet the goal."
        if stop.answers:
            advice = f"after about {counted(stop.answers, 'more answer')}."
    else:
        advice = "now, since no report is left. The goal is not met"
        if stop.answers:
            advice = f"after {counted(stop.answers, 'more answer')}, at the end of the pool. "
            advice += "The goal will likely not be met"
        remedy = "raise annotation.sample" if queue.beyond else "that takes more reports"
        advice += f"; {remedy}."
    return f"When to stop: {advice}"
