"""Points to draw: curves over one model's held-out predictions, and maps of vectors."""

import numpy as np
import pandas as pd

from clinembed.stats.scores import weights_of


def precision_and_recall(predictions: pd.DataFrame) -> pd.DataFrame:
    from sklearn.metrics import precision_recall_curve  # slow to import

    precision, recall, _ = precision_recall_curve(
        predictions["truth"], predictions["probability"], sample_weight=weights_of(predictions)
    )
    return pd.DataFrame({"precision": precision, "recall": recall})


def calibration(predictions: pd.DataFrame, bins: int = 5, fewest: int = 5) -> pd.DataFrame:
    """The mean `probability` and `truth` in equal bins, leaving out those with too few reports."""
    places = np.minimum(predictions["probability"] * bins, bins - 1).astype(int).rename("bin")
    weights = predictions.get("weight", pd.Series(1.0, predictions.index))
    groups = predictions[["probability", "truth"]].mul(weights, axis=0).groupby(places)
    means = groups.sum().div(weights.groupby(places).sum(), axis=0)
    return means.assign(reports=groups.size()).query("reports >= @fewest")


def principal_components(rows: np.ndarray) -> tuple[pd.DataFrame, float]:
    """Return `x` and `y` of the rows' directions, and the share of their variance that is kept."""
    unit = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    left, strengths, _ = np.linalg.svd(unit - unit.mean(axis=0), full_matrices=False)
    points = pd.DataFrame(left[:, :2] * strengths[:2], columns=["x", "y"])
    return points, float((strengths[:2] ** 2).sum() / (strengths**2).sum())
