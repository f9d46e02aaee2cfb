"""The reports that models get wrong, in the first repeat. These frames hold report text."""

import numpy as np
import pandas as pd

from clinembed.classification.results import Result, predictions


def _answers(result: Result) -> pd.DataFrame:
    texts = result.dataset["text"].repeat(len(result.labels)).to_numpy()
    return predictions([result]).query("repeat == 0").assign(text=texts)


def _widest_first(cases: pd.DataFrame, gaps: pd.Series, columns: str) -> pd.DataFrame:
    order = gaps[cases.index].abs().sort_values(ascending=False, kind="stable").index
    return cases.loc[order, ["id", "label", "truth", *columns.split(), "text"]].reset_index(
        drop=True
    )


def mistakes(result: Result) -> pd.DataFrame:
    """Every wrong answer, the most confident first."""
    wrong = _answers(result).query("predicted != truth")
    return _widest_first(wrong, wrong["probability"] - wrong["truth"], "probability")


def disagreements(first: Result, second: Result) -> pd.DataFrame:
    """Every answer on which two models differ, the widest gap first."""
    a, b = _answers(first), _answers(second)
    right = np.where(a["predicted"] == a["truth"], "first", "second")
    both = a.assign(first=a["probability"], second=b["probability"], right=right)
    differing = both[a["predicted"] != b["predicted"]]
    return _widest_first(differing, both["first"] - both["second"], "first second right")
