"""A classifier's held-out predictions on every fold, and the frames that follow from them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from clinembed.classification.folds import Fold, read_fold
from clinembed.corpus.build import label_matrix, read_documents, read_summary
from clinembed.params.corpus import Target, Threshold
from clinembed.stats.frames import PrintsAsTable, stack
from clinembed.stats.operating_point import Validated, secure_threshold, target_of
from clinembed.stats.scores import (
    Floats,
    best_threshold,
    classification_scores,
    f1,
    outcomes,
    weights_at,
    weights_of,
)

_SCORES = "task model embedding fold label metric value repeat converged saw_test_text"
_PREDICTIONS = "model embedding repeat fold id label truth probability predicted group unread"


@dataclass(frozen=True, eq=False, repr=False)
class Result(PrintsAsTable):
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
    missed: frozenset[str] = frozenset()  # labels whose operating point validation did not reach
    unsecured: frozenset[str] = frozenset()  # those for which new reports may well fall short of it
    thresholds: tuple[float, ...] = ()  # for a refit on all labels
    every_positive: frozenset[str] = frozenset()  # labels with no positive outside the sample
    # What a labeller adds on each report and label: `unanswered`, `evidence` and `misquoted`.
    remarks: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def external(self) -> bool:
        """Whether the answers come from outside the study."""
        return bool(self.fits[0].get("external"))

    def marked(self, remark: str) -> NDArray[np.bool_]:
        return self.remarks.get(remark, np.zeros_like(self.truth))

    @property
    def headline(self) -> str:
        """The score that ranks models. The macro average lets a rare label count."""
        return "f1" if len(self.labels) == 1 else "macro_f1"

    @property
    def weights(self) -> Floats | None:
        return weights_of(self.dataset)

    @property
    def weighting(self) -> dict[str, bool]:
        """The column that marks weighted scores. Others go without it."""
        return {} if self.weights is None else {"weighted": True}

    def pooled_f1(self, rows: Any = slice(None)) -> float:
        """The headline score over the held-out predictions of all folds together."""
        marks = outcomes(self.truth, self.predicted, self.weights)
        return float(f1(marks[:, rows].sum(axis=1)).mean())

    def typical(self, note: str) -> float:
        return float(np.median([fit[note] for fit in self.fits]))

    @property
    def device(self) -> str:
        """Where it was timed. A study that moved between machines may name several."""
        return ", ".join(sorted({fit.get("device", "cpu") for fit in self.fits}))

    @property
    def unconverged(self) -> list[int]:
        return sorted({fit["fold"] for fit in self.fits if not fit["converged"]})

    def about(self) -> dict[str, Any]:
        """The columns that say whose row it is."""
        return {
            "model": self.model,
            "embedding": self.embedding,
            "saw_test_text": self.saw_test_text,
            "converged": not self.unconverged,
            **self.weighting,
        }

    def only(self, label: str) -> "Result":
        j = [self.labels.index(label)]
        arrays = {n: getattr(self, n)[..., j] for n in ("truth", "probabilities", "predicted")}
        arrays["remarks"] = {name: values[:, j] for name, values in self.remarks.items()}
        missed, unsecured = self.missed & {label}, self.unsecured & {label}
        return replace(self, labels=[label], missed=missed, unsecured=unsecured, **arrays)

    def on(self, rows: NDArray[np.bool_]) -> "Result":
        arrays = {name: getattr(self, name)[rows] for name in ("dataset", "truth", "unread")}
        arrays |= {name: getattr(self, name)[:, rows] for name in ("probabilities", "predicted")}
        arrays["remarks"] = {name: values[rows] for name, values in self.remarks.items()}
        return replace(self, **arrays)

    def given(self, asked: NDArray[np.bool_]) -> "Result":
        """Return the result with no answer for the reports that are not `asked`."""
        arrays = {n: getattr(self, n) * asked[:, None] for n in ("probabilities", "predicted")}
        return replace(self, dataset=self.dataset.assign(asked=asked), **arrays)

    def answers(self) -> pd.DataFrame:
        """Return, for one label or one class of several, each answer's `confidence` and if `right`.

        `truth` and `predicted` are places among the labels, or -1 for none.
        """
        scores, predicted = self.probabilities[0], self.predicted[0]
        return self.dataset.filter(["id", "group", "fold", "weight", "asked"]).assign(
            truth=np.where(self.truth.any(axis=1), self.truth.argmax(axis=1), -1),
            predicted=np.where(predicted.any(axis=1), predicted.argmax(axis=1), -1),
            right=(self.truth == predicted).all(axis=1),
            confidence=np.where(predicted.any(axis=1), scores.max(axis=1), 1 - scores[:, 0]),
        )

    def scores(
        self, repeat: int, rows: Any = slice(None)
    ) -> Iterator[tuple[str, dict[str, float]]]:
        """Score some reports under "all", and then under each label if there are several."""
        truth, predicted = self.truth[rows], self.predicted[repeat, rows]
        weights = weights_at(self.weights, rows)
        ranking = pd.DataFrame(
            {
                "auroc": roc_auc_score(y, p, sample_weight=weights),
                "average_precision": average_precision_score(y, p, sample_weight=weights),
            }
            for y, p in zip(truth.T, self.probabilities[repeat, rows].T, strict=True)
        )
        yield "all", classification_scores(truth, predicted, weights) | dict(ranking.mean())
        for j, label in enumerate(self.labels if len(self.labels) > 1 else []):
            own = classification_scores(truth[:, j], predicted[:, j], weights)
            yield label, own | dict(ranking.loc[j])

    @cached_property
    def by_fold(self) -> pd.DataFrame:
        rows = [
            (
                *(self.task, self.model, self.embedding, fit["fold"], label, metric, value),
                *(fit["repeat"], fit["converged"], self.saw_test_text),
            )
            for fit in self.fits
            for label, scores in self.scores(fit["repeat"], self.dataset["fold"] == fit["fold"])
            for metric, value in scores.items()
        ]
        return pd.DataFrame(rows, columns=_SCORES.split()).assign(**self.weighting)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """A row for each repeat and label, with a column for each score."""
        return pd.DataFrame(
            self.about() | {"repeat": repeat, "label": label} | scores
            for repeat in range(len(self.predicted))
            for label, scores in self.scores(repeat)
        )

    def table(self) -> pd.DataFrame:
        rows = self.pooled.groupby(["model", "embedding", "label"], sort=False)
        return rows[["precision", "recall", "f1", "auroc"]].mean().reset_index()


class Results(PrintsAsTable, list[Result]):
    def table(self) -> pd.DataFrame:
        rows = [(r.task, r.model, r.embedding, r.pooled_f1()) for r in self]
        return pd.DataFrame(rows, columns=["task", "model", "embedding", "f1"])


def _thresholds(
    setting: Threshold, validated: Validated, folds: NDArray[np.int64], rounds: NDArray[np.int64]
) -> tuple[dict[int, float], float]:
    """Return one label's threshold in each round, and that for a refit.

    Each validated report has its own fold, and the round that validated on it. One fold has too
    few positives to secure a target, so that takes the validated reports of all but the test fold.
    """
    numbers = np.unique(rounds).tolist()
    if isinstance(setting, Target):
        cuts = {n: secure_threshold(validated.at(folds != n), setting) for n in numbers}
        return cuts, secure_threshold(validated, setting)
    if setting != "validation":
        return dict.fromkeys(numbers, setting), setting
    own = {n: validated.at(rounds == n) for n in numbers}
    cuts = {n: best_threshold(v.truth, v.probabilities, v.weights) for n, v in own.items()}
    return cuts, median_high(cuts.values())


def read_result(
    name: tuple[str, str, str],
    dataset_folder: Path,
    folds: Mapping[tuple[int, int], Path | Fold],
    threshold: Threshold | list[Threshold],
    saw_test_text: bool,
    fixed: float | None = None,
    one_class: bool = False,
) -> Result:
    """Gather folds, stored or at hand, by (fold, repeat). `name` is (task, model, embedding).

    A `fixed` cut replaces every threshold. With `one_class` the likeliest label wins instead.
    """
    dataset, summary = read_documents(dataset_folder), read_summary(dataset_folder)
    labels, truth = summary["labels"], label_matrix(dataset).astype(bool)
    wanted = threshold if isinstance(threshold, list) else [threshold] * len(labels)
    read = {key: fit if isinstance(fit, Fold) else read_fold(fit) for key, fit in folds.items()}
    stored = pd.concat(fit.predictions.assign(round=f, repeat=r) for (f, r), fit in read.items())
    test = stored[stored["part"] == "test"]
    if "applies" in dataset:  # thresholds are chosen where the label's finding is present
        stored = stored[dataset["applies"].to_numpy()[stored["row"]]]
    probabilities = np.full((1 + stored["repeat"].max(), *truth.shape), np.nan)
    probabilities[test["repeat"], test["row"]] = np.stack(list(test["probabilities"]))
    unread = np.zeros(len(truth), dtype=np.int64)
    unread[test["row"]] = test["unread"]

    in_order = test.sort_values("row").filter(["unanswered", "evidence", "misquoted", "score"])
    remarks = {str(name): np.stack(list(values)) for name, values in in_order.items()}
    if any(fit.notes.get("decided") for fit in read.values()):
        fixed = 0.5

    cuts = np.zeros((len(probabilities), 1 + stored["round"].max(), len(labels)))
    final, missed, unsecured = [], set(), set()
    for repeat, validation in stored[stored["part"] == "validation"].groupby("repeat"):
        reports, scores = (
            dataset.iloc[validation["row"]],
            np.stack(list(validation["probabilities"])),
        )
        places = reports["fold"].to_numpy(), validation["round"].to_numpy()
        for j, (label, setting) in enumerate(zip(labels, wanted, strict=True)):
            known, groups = truth[validation["row"], j], reports["group"].to_numpy()
            validated = Validated(known, scores[:, j], groups, weights_of(reports))
            each, cut = _thresholds(setting if fixed is None else fixed, validated, *places)
            cuts[repeat, list(each), j] = list(each.values())
            final += [] if repeat else [cut]  # a refit has the first repeat's seed
            if isinstance(setting, Target) and not repeat:
                value, low, _ = validated.attained(setting, cut)
                missed |= set() if value >= target_of(setting)[1] - 1e-12 else {label}
                unsecured |= set() if low >= target_of(setting)[1] else {label}
    predicted = probabilities >= cuts[:, dataset["fold"]]
    fits = [
        fit.notes | {"fold": fold, "repeat": repeat, "thresholds": cuts[repeat, fold].tolist()}
        for (fold, repeat), fit in read.items()
    ]
    assert not np.isnan(probabilities).any(), "a fold is missing"
    if one_class:
        predicted = np.eye(len(labels), dtype=bool)[probabilities.argmax(axis=2)]
        probabilities = (probabilities + 1e-300) / (probabilities + 1e-300).sum(
            axis=2, keepdims=True
        )
    if "score" in remarks:  # a labeller's own scores, which its decisions need not follow
        probabilities = remarks.pop("score")[None]
    complete = frozenset(() if "strata" in summary else summary.get("kept_every_positive", ()))
    result = Result(
        *name, saw_test_text, labels, dataset, truth, probabilities, predicted, unread, fits
    )
    return replace(
        result,
        missed=frozenset(missed),
        unsecured=frozenset(unsecured),
        thresholds=tuple(final),
        every_positive=complete,
        remarks=remarks,
    )


def fold_scores(results: Iterable[Result]) -> pd.DataFrame:
    """Return the rows of `classification.csv`: one measurement each."""
    return stack((result.by_fold for result in results), _SCORES)


def predictions(results: Iterable[Result]) -> pd.DataFrame:
    """Return a row for each model, repeat, report and label, with any `weight`."""

    def rows(result: Result) -> pd.DataFrame:
        repeat, row, label = np.indices(result.predicted.shape).reshape(3, -1)
        frame = result.dataset.iloc[row].assign(
            model=result.model,
            embedding=result.embedding,
            repeat=repeat,
            label=np.array(result.labels)[label],
            truth=result.truth[row, label],
            probability=result.probabilities.ravel(),
            predicted=result.predicted.ravel(),
            unread=result.unread[row],
        )
        if (unanswered := result.marked("unanswered")[row, label]).any():
            frame = frame.astype({"predicted": "boolean"})
            frame.loc[unanswered, ["probability", "predicted"]] = np.nan
        return frame

    return stack(map(rows, results), _PREDICTIONS)


def seed_scores(results: Iterable[Result]) -> pd.DataFrame:
    """The pooled headline score over training seeds, of the models that have several."""
    rows = [
        r.about() | dict(r.pooled.query("label == 'all'")[r.headline].describe())
        for r in results
        if len(r.predicted) > 1
    ]
    names = {"count": "seeds", "std": "sd", "min": "lowest", "max": "highest"}
    columns = "model embedding saw_test_text converged seeds mean sd lowest highest"
    table = pd.DataFrame(rows).rename(columns=names).reindex(columns=columns.split())
    return table.astype({"seeds": int})


def mistakes(result: Result) -> pd.DataFrame:
    """Return the first repeat's wrong answers, the most confident first, with their text."""
    texts = result.dataset["text"].repeat(len(result.labels)).to_numpy()
    wrong = predictions([result]).query("repeat == 0").assign(text=texts)
    wrong = wrong.dropna(subset="predicted").query("predicted != truth")
    wrong = wrong[["id", "label", "truth", "probability", "text"]]
    confidence = (wrong["probability"] - wrong["truth"]).abs()
    return wrong.iloc[np.argsort(-confidence, kind="stable")].reset_index(drop=True)
