"""Curves over the held-out predictions of one model on one label."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve


def precision_and_recall(predictions: pd.DataFrame) -> pd.DataFrame:
    precision, recall, _ = precision_recall_curve(predictions["truth"], predictions["probability"])
    return pd.DataFrame({"precision": precision, "recall": recall})


def calibration(predictions: pd.DataFrame, bins: int = 5, fewest: int = 5) -> pd.DataFrame:
    """The mean `probability` and `truth` in equal bins, leaving out those with too few reports."""
    places = np.minimum(predictions["probability"] * bins, bins - 1).astype(int).rename("bin")
    groups = predictions[["probability", "truth"]].groupby(places)
    return groups.mean().assign(reports=groups.size()).query("reports >= @fewest")
