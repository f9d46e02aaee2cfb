"""A classifier's held-out predictions on every fold, and the scores that follow from them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.corpus.build import label_matrix, read_documents, read_summary
from clinembed.results.scores import Floats, best_threshold, classification_scores, f1, outcomes
from clinembed.tasks.classification.folds import PREDICTIONS

COLUMNS = ["task", "model", "embedding", "fold", "label", "metric", "value"]
FURTHER_COLUMNS = ["repeat", "converged", "saw_test_text"]


@dataclass(frozen=True, eq=False)
class Result:
    """Each report is predicted once a repeat, by the model that was tested on its fold."""

    task: str
    model: str
    embedding: str
    saw_test_text: bool
    labels: list[str]
    dataset: pd.DataFrame
    truth: NDArray[np.bool_]  # reports, labels
    probabilities: Floats  # repeats, reports, labels
    predicted: NDArray[np.bool_]  # the same shape
    unread: NDArray[np.int64]  # tokens past the model's limit, for each report
    fits: list[dict[str, Any]]  # one for each fold and repeat

    @property
    def headline(self) -> str:
        """The score that ranks models. The macro average lets a rare label count."""
        return "f1" if len(self.labels) == 1 else "macro_f1"

    def pooled_f1(self, rows: Any = slice(None)) -> float:
        """The headline score over the held-out predictions of all folds together."""
        return float(f1(outcomes(self.truth, self.predicted)[:, rows].sum(axis=1)).mean())

    def typical(self, note: str) -> float:
        return float(np.median([fit[note] for fit in self.fits]))

    @property
    def unconverged(self) -> list[int]:
        return sorted({fit["fold"] for fit in self.fits if not fit["converged"]})


def read_result(
    name: tuple[str, str, str],
    dataset_folder: Path,
    folders: Mapping[tuple[int, int], Path],
    threshold: float | str,
    saw_test_text: bool,
) -> Result:
    """Gather stored folds, given by (fold, repeat). `name` is (task, model, embedding)."""
    dataset = read_documents(dataset_folder)
    truth = label_matrix(dataset).astype(bool)
    probabilities = np.full((1 + max(repeat for _, repeat in folders), *truth.shape), np.nan)
    predicted = np.zeros(probabilities.shape, dtype=bool)
    unread, fits = np.zeros(len(truth), dtype=np.int64), []
    for (fold, repeat), folder in folders.items():
        stored = pd.read_parquet(folder / PREDICTIONS)
        validation, test = (stored[stored["part"] == part] for part in ("validation", "test"))
        if threshold == "validation":
            columns = truth[validation["row"]].T, np.stack(list(validation["probabilities"])).T
            cuts = [best_threshold(*pair) for pair in zip(*columns, strict=True)]
        else:
            cuts = [float(threshold)] * truth.shape[1]
        rows = test["row"].to_numpy()
        probabilities[repeat, rows] = np.stack(list(test["probabilities"]))
        predicted[repeat, rows] = probabilities[repeat, rows] >= cuts
        unread[rows] = test["unread"]
        fits.append(read_summary(folder) | {"fold": fold, "repeat": repeat, "thresholds": cuts})
    assert not np.isnan(probabilities).any(), "a fold is missing"
    labels = read_summary(dataset_folder)["labels"]
    return Result(
        *name, saw_test_text, labels, dataset, truth, probabilities, predicted, unread, fits
    )


def ranking_scores(truth: NDArray[np.bool_], probabilities: Floats) -> dict[str, float]:
    """AUROC and average precision of one label, with tied scores entering together."""
    _, level = np.unique(-probabilities, return_inverse=True)
    positives, negatives = (np.bincount(level, weights=side) for side in (truth, ~truth))
    hits, alarms = positives.cumsum(), negatives.cumsum()
    return {
        "auroc": float(negatives @ (hits - positives / 2) / (hits[-1] * alarms[-1])),
        "average_precision": float(positives @ (hits / (hits + alarms)) / hits[-1]),
    }


def _measurements(result: Result, fit: dict[str, Any]) -> Iterator[tuple[str, dict[str, float]]]:
    rows = (result.dataset["fold"] == fit["fold"]).to_numpy()
    truth, predicted = result.truth[rows], result.predicted[fit["repeat"], rows]
    probabilities = result.probabilities[fit["repeat"], rows]
    ranking = [ranking_scores(*pair) for pair in zip(truth.T, probabilities.T, strict=True)]
    means = {name: float(np.mean([scores[name] for scores in ranking])) for name in ranking[0]}
    yield "all", classification_scores(truth, predicted) | means
    for j, label in enumerate(result.labels if len(result.labels) > 1 else []):
        yield label, classification_scores(truth[:, j], predicted[:, j]) | ranking[j]


def fold_scores(results: Iterable[Result]) -> pd.DataFrame:
    """Return the rows of `classification.csv`: one measurement each."""
    rows = [
        (
            *(result.task, result.model, result.embedding, fit["fold"], label, metric, value),
            *(fit["repeat"], fit["converged"], result.saw_test_text),
        )
        for result in results
        for fit in result.fits
        for label, scores in _measurements(result, fit)
        for metric, value in scores.items()
    ]
    return pd.DataFrame(rows, columns=COLUMNS + FURTHER_COLUMNS)


def by_fold(result: Result, label: str = "all") -> pd.DataFrame:
    """Return a row for each fold and a column for each metric, averaging over repeats."""
    scores = fold_scores([result])
    return scores[scores["label"] == label].pivot_table("value", "fold", "metric")
