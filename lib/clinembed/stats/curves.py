"""Curves over the held-out predictions of one model on one label."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from clinembed.stats.scores import weights_of


def precision_and_recall(predictions: pd.DataFrame) -> pd.DataFrame:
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
