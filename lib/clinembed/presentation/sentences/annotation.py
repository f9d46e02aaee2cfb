"""On annotation, and on how many labels are enough."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from clinembed.statistics.annotation import labels_needed
from clinembed.tasks.annotation.replay import ACTIVE, RANDOM

STRATEGIES = {RANDOM: "Drawn at random", ACTIVE: "Most uncertain first"}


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
    most = curves[curves["strategy"] == RANDOM].iloc[-1]
    text = f"With all {most['labels']:,} labels of a pool, TF-IDF reaches F1 {most['f1']:.3f} "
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
