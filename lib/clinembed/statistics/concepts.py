"""Intervals for taggers, by resampling test documents, and how far a word's senses separate."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clinembed.embeddings.static.vectors import unit_rows
from clinembed.params.schema import Statistics
from clinembed.results.concepts import rates
from clinembed.results.scores import Floats
from clinembed.statistics.intervals import Interval, percentile_interval
from clinembed.statistics.resampling import resample_weights


def f1_interval(
    counts: Floats, settings: Statistics, seed: int, minus: Floats | None = None
) -> Interval:
    """F1 from each document's counts; with `minus`, its paired difference from another tagger's."""
    weights = np.vstack(
        [np.ones(len(counts)), resample_weights(len(counts), settings.resamples, seed)]
    )
    f1 = rates(weights @ counts)[:, 2] - (0 if minus is None else rates(weights @ minus)[:, 2])
    return percentile_interval(f1[0], f1[1:], settings.alpha)


def sense_separation(vectors: NDArray[np.float32], senses: Sequence[str]) -> tuple[float, int]:
    """Return the silhouette by cosine, and how many nearest neighbours share their sense."""
    from sklearn.metrics import silhouette_score

    labels, unit = np.array(senses), unit_rows(vectors)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -np.inf)
    silhouette = float(silhouette_score(vectors, labels, metric="cosine"))
    return silhouette, int((labels[cosines.argmax(axis=1)] == labels).sum())
