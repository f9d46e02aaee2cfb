"""The reports that models get wrong. These tables hold report text."""

import numpy as np
import pandas as pd

from clinembed.results.classification import Result


def _cases(result: Result, chosen: np.ndarray) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    rows, columns = np.nonzero(chosen)
    cases = {
        "id": result.dataset["id"].to_numpy()[rows],
        "label": np.array(result.labels)[columns],
        "truth": result.truth[rows, columns],
        "text": result.dataset["text"].to_numpy()[rows],
    }
    return pd.DataFrame(cases), rows, columns


def mistakes(result: Result) -> pd.DataFrame:
    """Every wrong answer of the first repeat, the most confident first."""
    cases, rows, columns = _cases(result, result.predicted[0] != result.truth)
    probability = result.probabilities[0, rows, columns]
    cases.insert(3, "probability", probability)
    order = np.argsort(-np.abs(probability - result.truth[rows, columns]), kind="stable")
    return cases.iloc[order].reset_index(drop=True)


def disagreements(first: Result, second: Result) -> pd.DataFrame:
    """Every answer on which two models differ, the widest gap first."""
    cases, rows, columns = _cases(first, first.predicted[0] != second.predicted[0])
    a, b = first.probabilities[0, rows, columns], second.probabilities[0, rows, columns]
    cases.insert(3, "first", a)
    cases.insert(4, "second", b)
    cases.insert(
        5, "right", np.where(first.predicted[0, rows, columns] == cases["truth"], "first", "second")
    )
    return cases.iloc[np.argsort(-np.abs(a - b), kind="stable")].reset_index(drop=True)
