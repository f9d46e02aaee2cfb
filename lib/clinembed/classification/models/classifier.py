"""What every classifier of reports offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from clinembed.catalogue import CLASSIFIERS, ESTIMATOR, VARIANTS
from clinembed.corpus.folds import text_groups

Probabilities = NDArray[np.float64]


@dataclass(frozen=True)
class Labelled:
    """Prepared texts, a 0/1 column for each label, and each text's patient where that is known.

    A number has one column of values, with NaN for "not stated".
    """

    texts: list[str]
    labels: NDArray[Any]
    groups: NDArray[np.int64] | None = None

    @property
    def owners(self) -> list[int]:
        """Each text's patient, or else a number that only its repeats share."""
        return list((text_groups(self.texts) if self.groups is None else self.groups).tolist())

    def joined(self, other: "Labelled | None") -> "Labelled":
        if other is None:
            return self
        groups = (
            None
            if self.groups is None or other.groups is None
            else np.r_[self.groups, other.groups]
        )
        return Labelled(self.texts + other.texts, np.vstack([self.labels, other.labels]), groups)


@dataclass(frozen=True)
class Recipe:
    """All that is needed to build an untrained classifier."""

    settings: Mapping[str, Any]
    keywords: Sequence[Sequence[str]]  # one list for each label
    embedding: Path | None = None
    seed: int = 0
    device: str = "auto"
    sentences: Path | None = None  # a frozen encoder's stored vectors
    label_options: Sequence[Mapping[str, Any]] = ()  # for each label, options of `find_mentions`
    strength: float | None = None  # the evidence model's, in place of its default
    classes: bool = False  # whether exactly one of the labels is true of each report

    @property
    def n_labels(self) -> int:
        return len(self.keywords)

    def mention_options(self) -> list[dict[str, Any]]:
        """Return each label's arguments of `MentionFinder`."""
        window = {"window": w} if (w := self.settings.get("negation_window")) else {}
        return [{**window, **given} for given in self.label_options or [{}] * self.n_labels]

    def encoder(self) -> Any:
        """Open the encoder of sentences. An export names a folder even if it has none."""
        if not (self.embedding and self.embedding.is_dir()):
            return None
        from clinembed.embeddings.sentences import open_encoder  # slow to import

        return open_encoder(self.embedding, self.device, self.sentences)


class Classifier(Protocol):
    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        """Train, choosing on `validation`. Return notes, among them `converged`."""
        ...

    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        """Return a row for each text and a column for each label.

        A model of a number gives two columns: the value, and its probability.
        """
        ...

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        """Count, for each text, the tokens past the model's limit."""
        ...

    def size(self) -> int:
        """Count the numbers that the model holds, those of its embedding included."""
        ...

    def save(self, folder: Path) -> None:
        """Write the weights, and the embedding under `embedding/`."""
        ...

    def restore(self, folder: Path) -> None:
        """Read back what `save` wrote, into a classifier built on the saved embedding."""
        ...


def build_classifier(model: str, recipe: Recipe) -> Classifier:
    if model in VARIANTS:
        return resolve_name(VARIANTS[model])(recipe)
    entry = ESTIMATOR if model == ESTIMATOR.name else CLASSIFIERS[model]
    return resolve_name(entry.implementation)(recipe)


def inner_folds(labels: NDArray[Any], owners: Sequence[int]) -> list[NDArray[np.bool_]]:
    """Mark the held-out rows of three folds, which share out each answer and split no owner."""
    _, first, group = np.unique(owners, return_index=True, return_inverse=True)
    answers = labels.argmax(axis=1) if labels.shape[1] > 1 else labels[:, 0]
    folds = (np.argsort(np.argsort(answers[first], kind="stable")) % 3)[group]
    return [folds == fold for fold in np.unique(folds)]


def ranking_error(labels: NDArray[np.int8], scores: Probabilities) -> float:
    """One minus the mean average precision: lower is better, like a loss."""
    from sklearn.metrics import average_precision_score

    present = [j for j in range(labels.shape[1]) if labels[:, j].any()]
    precisions = [average_precision_score(labels[:, j], scores[:, j]) for j in present]
    return round(1 - float(np.mean(precisions)), 9) if present else 0.0
