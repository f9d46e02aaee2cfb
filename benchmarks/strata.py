"""Measure the bias and coverage of scores on a stratified test sample, and the answers it saves.

    python benchmarks/strata.py [--samples 1000] [--answers 200 1000]

The corpus is five copies of Open-i, whose codes give the answers and the true scores. Each sample
comes from a new pool of 5,000. The keyword rule and the evidence model's held-out predictions are
scored; neither learns from the sample.
"""

import argparse
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.annotation.strata import draw_order
from clinembed.corpus.strata import NEITHER, Codes, cell_weights, classify
from clinembed.stats.bootstrap import Flags, GroupBootstrap
from clinembed.stats.diagnostics import SCORES, diagnostic_scores
from clinembed.stats.prevalence import stratified_prevalence
from findings import KEYWORDS, Reports, evidence, rule

COPIES, POOL, GOAL = 5, 5000, 0.15
MODELS = ("rule", "evidence")
SLOWER = ("prevalence", "ranked f1", "difference")  # worked out for a quarter of the samples
Rows = NDArray[np.intp]


class Finding:
    """`called` has a row for each of the `MODELS`."""

    def __init__(self, codes: Codes, truth: Flags, called: Flags) -> None:
        self.codes = np.tile(codes, COPIES)
        self.truth, self.called = np.tile(truth, COPIES), np.tile(called, COPIES)
        self.sizes = Counter(self.codes.astype(str))
        self.true = np.array([diagnostic_scores(truth, own)["value"] for own in called])

    def orders(self, samples: int, pool: int = POOL, stratified: bool = True) -> Iterator[Rows]:
        rng = np.random.default_rng(0)
        for _ in range(samples):
            rows = rng.permutation(len(self.codes))[:pool]
            yield rows[draw_order(self.codes[rows], self.codes[rows])] if stratified else rows

    def weights(self, rows: Rows) -> NDArray[np.float64]:
        return cell_weights(self.codes[rows], self.sizes)

    def scores(self, rows: Rows, model: int, weighted: bool = True) -> NDArray[np.float64]:
        weights = self.weights(rows) if weighted else None
        found = diagnostic_scores(self.truth[rows], self.called[model, rows], weights=weights)
        return found.to_numpy()[:, :3]

    def slower(self, rows: Rows) -> NDArray[np.float64]:
        """The evidence model's prevalence, its F1 as a ranking has it, and its lead on the rule."""
        weights, truth = self.weights(rows), self.truth[rows]
        corpus = pd.DataFrame({"stratum": self.codes, "predicted": self.called[1]})
        corpus = corpus.assign(truth=pd.Series(truth * 1.0, rows), weight=pd.Series(weights, rows))
        predictions = list(self.called[:, None, rows, None])
        draws = GroupBootstrap(truth[:, None], predictions, rows, 200, 0, weights)
        lead = draws.contrast([-1, 1], 0.05)
        return np.array([stratified_prevalence(corpus), draws.score(1, 0.05), lead])


def judge(estimates: NDArray[np.float64], true: NDArray[np.float64]) -> pd.DataFrame:
    """Take each sample's value and limits for each score. A missing interval does not cover."""
    value, low, high = estimates.transpose(2, 0, 1)
    return pd.DataFrame(
        {
            "bias": np.nanmean(value, axis=0) - true,
            "its standard error": np.nanstd(value, axis=0) / len(value) ** 0.5,
            "coverage": np.mean((low - 1e-9 <= true) & (true <= high + 1e-9), axis=0),
            "half-width": np.nanmean(high - low, axis=0) / 2,
        }
    )


def simulate(finding: Finding, answers: int, samples: int) -> pd.DataFrame:
    drawn, parts = [rows[:answers] for rows in finding.orders(samples)], {}
    every, weights = np.concatenate(drawn), np.concatenate([finding.weights(r) for r in drawn])
    for model, name in enumerate(MODELS):
        true, known = finding.true[model], (finding.truth[every], finding.called[model, every])
        table = judge(np.array([finding.scores(rows, model) for rows in drawn]), true)
        table.index = pd.Index(SCORES)
        # Pooling the samples leaves the bias of the counts, without that of dividing small ones.
        table["pooled bias"] = diagnostic_scores(*known, weights=weights)["value"] - true
        table["pooled bias, unweighted"] = diagnostic_scores(*known)["value"] - true
        parts[name] = table
    f1 = finding.true[:, SCORES.index("f1")]
    estimates = np.array([finding.slower(rows) for rows in drawn[::4]])
    slower = judge(estimates, np.array([finding.truth.mean(), f1[1], f1[1] - f1[0]]))
    parts["evidence"] = pd.concat([parts["evidence"], slower.set_axis(SLOWER)])
    return pd.concat(parts, names=["model", "score"])


def answers_needed(finding: Finding, pool: int, stratified: bool) -> dict[str, float]:
    """The answers by which half of the samples meet each goal, for the evidence model.

    It is infinite if the pool runs out first. Those for a half-width are right to about a tenth.
    """
    orders = list(finding.orders(101, pool, stratified))
    places = [[*np.flatnonzero(finding.truth[rows]) + 1, *[np.inf] * 30] for rows in orders]
    needed = {f"{n} positives": np.median([own[n - 1] for own in places]) for n in (20, 30)}
    sizes = np.geomspace(20, pool, 70).round().astype(int)

    def narrow(score: str, answers: int) -> bool:
        found = [finding.scores(o[:answers], 1, stratified)[SCORES.index(score)] for o in orders]
        _, low, high = np.transpose(found)
        return bool(np.median(np.nan_to_num(high - low, nan=1)) / 2 <= GOAL)

    for score in ("sensitivity", "ppv", "f1"):
        at = bisect_left(sizes, True, key=partial(narrow, score))
        needed[f"{score} within {GOAL}"] = [*sizes, np.inf][at]
    return needed


def without_keyword(finding: Finding, answers: int, samples: int) -> dict[str, float]:
    neither = finding.codes == NEITHER
    drawn = np.array([rows[:answers] for rows in finding.orders(samples)])
    return {
        "positives": finding.truth.sum() / COPIES,
        "without a keyword": (neither & finding.truth).sum() / COPIES,
        "reports without": neither.sum() / COPIES,
        "drawn of those": neither[drawn].sum(axis=1).mean(),
        "samples that hold such a positive": (neither & finding.truth)[drawn].any(axis=1).mean(),
    }


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--answers", type=int, nargs="+", default=[200, 1000])
    given, reports = parser.parse_args(), Reports()
    found = rule().probabilities(reports.texts), reports.held_out(evidence(), reports.texts)
    called, findings = np.array(found) >= 0.5, {}
    for j, (name, keywords) in enumerate(KEYWORDS.items()):
        codes = classify(reports.texts, json.dumps({"keywords": keywords}))
        findings[name] = Finding(codes, reports.labels[:, j] > 0, called[..., j])

    rare, ways = findings["Pneumothorax"], {"plain": False, "stratified": True}
    needed = {
        (f"pool of {pool:,}", way): answers_needed(rare, pool, stratified)
        for pool in (POOL, len(rare.codes))
        for way, stratified in ways.items()
    }
    show("Answers needed for pneumothorax", pd.DataFrame(needed))
    rows = {n: without_keyword(f, given.answers[0], given.samples) for n, f in findings.items()}
    show(f"Positives that mention no keyword, {given.answers[0]} answers", pd.DataFrame(rows).T)
    for answers in given.answers:
        table = pd.concat({n: simulate(f, answers, given.samples) for n, f in findings.items()})
        show(f"{answers:,} answers", table)
        by_score = table.groupby("score", sort=False).agg(["mean", "min", "max"])
        show(f"{answers:,} answers, over the findings and models", by_score)


if __name__ == "__main__":
    main()
