"""The paired bootstrap over held-out predictions, resampling whole groups."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clinembed.params.schema import Params
from clinembed.stats.intervals import Interval, percentile_interval
from clinembed.stats.scores import Floats, f1, heavy_weight, outcomes

Flags = NDArray[np.bool_]
_CELLS = 2_000_000  # resamples are drawn in blocks of about this many numbers
_HIT, _, _MISS = np.eye(3)


class Difference(NamedTuple):
    """One model's score minus another's."""

    interval: Interval
    p: float


class GroupBootstrap:
    """Macro F1 of several models on the same resamples, so that their differences are paired.

    `truth` is (reports, labels), and each model's predictions (repeats, reports, labels). A score
    is the mean over repeats. The intervals describe the fitted models: they leave out how a
    model would change with other training data.

    `weights` say how many reports each stands for. A resample cannot hold an error that nobody
    saw. So where a missed positive would weigh far more than those seen, each limit allows for
    one, which each model finds or misses as is worst for that limit. `every_positive` marks the
    labels that have none outside the sample.
    """

    def __init__(
        self,
        truth: Flags,
        predictions: Sequence[Flags],
        groups: ArrayLike,
        resamples: int = 2000,
        seed: int = 0,
        weights: Floats | None = None,
        every_positive: ArrayLike = False,
    ) -> None:
        _, group = np.unique(np.asarray(groups), return_inverse=True)
        self.n_groups, self.resamples, self.seed = int(group.max()) + 1, resamples, seed
        self.counts = []  # for each model: groups, repeats, labels, three outcomes
        for predicted in predictions:
            marks = outcomes(truth, predicted, weights).swapaxes(0, 1)
            counts = np.zeros((self.n_groups, *marks.shape[1:]))
            np.add.at(counts, group, marks)
            self.counts.append(counts)

        rng = np.random.default_rng([seed, 0])
        blocks: list[list[Floats]] = [[] for _ in predictions]
        for size in self._blocks():
            draws = rng.integers(self.n_groups, size=(size, self.n_groups))
            times = np.stack([np.bincount(row, minlength=self.n_groups) for row in draws]) * 1.0
            for block, counts in zip(blocks, self.counts, strict=True):
                block.append(np.tensordot(times, counts, axes=1))
        totals = [np.concatenate(block) for block in blocks]  # resamples, repeats, labels, three
        self.observed = np.array([f1(c.sum(axis=0)).mean(axis=0) for c in self.counts])
        self.resampled = np.array([f1(t).mean(axis=1) for t in totals])
        self._with_unseen: Floats | None = None  # if it is found, and if it is missed
        heavy = np.where(every_positive, 0, [heavy_weight(label, weights) for label in truth.T])
        if heavy.any():
            unseen = rng.exponential(heavy[:, None], (resamples, 1, truth.shape[1], 1))
            self._with_unseen = np.array(
                [[f1(t + unseen * kind).mean(axis=1) for t in totals] for kind in (_HIT, _MISS)]
            )

    def _blocks(self) -> Iterator[int]:
        size = max(1, _CELLS // self.n_groups)
        return (min(size, self.resamples - at) for at in range(0, self.resamples, size))

    def contrast(self, weights: ArrayLike, alpha: float, label: int | None = None) -> Interval:
        """A weighted sum of the models' scores, on one label or averaged over all."""
        columns = slice(None) if label is None else [label]
        observed = np.asarray(weights) @ self.observed[:, columns].mean(axis=1)
        resampled = np.asarray(weights) @ self.resampled[:, :, columns].mean(axis=2)
        if self._with_unseen is None:
            return percentile_interval(observed, resampled, alpha)
        found, missed = self._with_unseen[..., columns].mean(axis=3)
        added, subtracted = np.maximum(weights, 0), np.minimum(weights, 0)
        low = np.quantile(added @ missed + subtracted @ found, alpha / 2)
        high = np.quantile(added @ found + subtracted @ missed, 1 - alpha / 2)
        return Interval(float(observed), float(low), float(high))

    def score(self, model: int, alpha: float, label: int | None = None) -> Interval:
        return self.contrast(np.eye(len(self.counts))[model], alpha, label)

    def difference(self, a: int, b: int, alpha: float) -> Difference:
        """The interval is the bootstrap's; p comes from swapping the two models' predictions.

        With a rare label, a handful of disagreements that all fall one way gives a bootstrap
        interval that misses zero too often. The swap test keeps its level there.
        """
        unit = np.eye(len(self.counts))
        return Difference(self.contrast(unit[a] - unit[b], alpha), self._swap_test(a, b))

    def _swap_test(self, a: int, b: int) -> float:
        first, second = np.broadcast_arrays(self.counts[a], self.counts[b])
        change = (second - first)[(second != first).any(axis=(1, 2, 3))]
        totals = first.sum(axis=0), second.sum(axis=0)
        observed = abs(f1(totals[0]).mean() - f1(totals[1]).mean())
        rng, extreme = np.random.default_rng([self.seed, 1]), 0
        for size in self._blocks():
            moved = np.tensordot(rng.integers(2, size=(size, len(change))) * 1.0, change, axes=1)
            gaps = (f1(totals[0] + moved) - f1(totals[1] - moved)).mean(axis=(1, 2))
            extreme += int((np.abs(gaps) >= observed - 1e-12).sum())
        return (extreme + 1) / (self.resamples + 1)


def micro_f1(
    truth: ArrayLike, probabilities: ArrayLike, groups: ArrayLike, params: Params
) -> Interval:
    """F1 at 0.5 over all labels together. That is one label's, with a row for each decision."""
    known, predicted = np.asarray(truth, dtype=bool), np.asarray(probabilities) >= 0.5
    groups, settings = np.repeat(groups, known.shape[1]), params.statistics
    flat = known.reshape(-1, 1), [predicted.reshape(1, -1, 1)]
    return GroupBootstrap(*flat, groups, settings.resamples, params.seed).score(0, settings.alpha)
