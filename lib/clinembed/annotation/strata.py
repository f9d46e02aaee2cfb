"""The order in which a pool's reports are drawn for testing."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.corpus.answers import RANDOM, STRATIFIED, Entry
from clinembed.corpus.strata import (
    AFFIRMED,
    STRATA,
    Codes,
    cell_weights,
    cells_of,
    classify,
    rules_in,
)

_AFFIRMED_SHARE = 1 / 3  # of the draws, while that stratum lasts


def _shares(sizes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each stratum's share of the draws. No answer bears on it, so the weights stay unbiased.

    The reports without an affirmed keyword are divided by the root of their strata's sizes, which
    lies between equal numbers and equal chances.
    """
    roots = np.sqrt(sizes)
    roots[AFFIRMED] = 0
    shares = (1 - _AFFIRMED_SHARE) * roots / max(roots.sum(), 1)
    shares[AFFIRMED] = max(_AFFIRMED_SHARE, sizes[AFFIRMED] / sizes.sum())
    return shares


def draw_order(codes: Codes, cells: NDArray[np.generic]) -> NDArray[np.intp]:
    """The strata take turns by their shares, after one report of each cell, to stand for it."""
    ranks = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    turns = ranks / _shares(np.bincount(codes, minlength=len(STRATA)))[codes]
    turns[np.unique(cells, return_index=True)[1]] = 0
    return np.argsort(turns, kind="stable")


class Strata:
    """`texts` are the pool in its random order, then any other reports that have an answer.

    `order` lists the pool's rows as they are to be drawn. Each stratum keeps the pool's order, so
    any start of it is a random sample of each, and earlier draws are met again rather than added
    to. `entries` are the label's so far. Without a `rule` the order is the pool's own.
    """

    def __init__(
        self, texts: Sequence[str], pool_size: int, rule: str | None, entries: Sequence[Entry] = ()
    ) -> None:
        self.rule, self.pool_size = rule, pool_size
        rules = [earlier for earlier in rules_in(entries) if earlier != rule]
        codes = {r: classify(texts, r) for r in ([*rules, rule] if rule else rules)}
        self.cells = cells_of(codes) if codes else np.full(len(texts), "0")
        self.order = np.arange(pool_size)
        if rule and pool_size:
            self._codes = codes[rule][:pool_size]
            self.order = draw_order(self._codes, self.cells[:pool_size])

    def stamp(self, entry: Entry, row: int) -> Entry:
        """Record on an entry that the pool's `row` was drawn, and how."""
        if not self.rule:
            return entry._replace(chosen=RANDOM)
        alike = self._codes == self._codes[row]
        stratum, chance = STRATA[self._codes[row]], float(alike[: row + 1].sum() / alike.sum())
        return entry._replace(chosen=STRATIFIED, rule=self.rule, stratum=stratum, chance=chance)

    def weights(self, rows: Sequence[int]) -> NDArray[np.float64]:
        """How many of the pool's reports each of these stands for, if they are all that test."""
        return cell_weights(self.cells[list(rows)], Counter(self.cells[: self.pool_size]))
