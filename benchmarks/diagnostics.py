"""Measure how often the 95% intervals of prevalence, sensitivity and PPV cover the truth.

    python benchmarks/diagnostics.py [--draws 1000] [--evidence]

Prevalence is estimated from 400 of Open-i's labels, drawn at random, with the keyword rule's
predictions, and with `--evidence` also with the evidence model's held-out ones.
"""

import argparse
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from clinembed.stats.diagnostics import diagnostic_scores, share_of
from clinembed.stats.intervals import Interval, wilson
from clinembed.stats.prevalence import estimate_prevalence
from findings import FINDINGS, Reports, evidence, rule

LABELS = 400
_wilson = cache(wilson)


def simulate_prevalence(
    truth: NDArray[np.int8], predicted: NDArray[np.bool_], draws: int
) -> dict[str, float]:
    @cache
    def estimate(counts: tuple[int, ...]) -> Interval:
        sample = np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
        return estimate_prevalence(predicted, *sample)

    rng, cells = np.random.default_rng(0), 2 * predicted + truth
    samples = [np.bincount(rng.choice(cells, LABELS, False), minlength=4) for _ in range(draws)]
    _, low, high = np.array([estimate(tuple(counts)) for counts in samples]).T
    alone = np.array([_wilson(int(counts[1] + counts[3]), LABELS) for counts in samples])
    return {
        "prevalence": truth.mean(),
        "coverage": np.mean((low <= truth.mean()) & (truth.mean() <= high)),
        "width against Wilson's": np.mean(high - low) / np.mean(alone[:, 2] - alone[:, 1]),
    }


def show_ten_positives() -> None:
    """Coverage is summed exactly over the eleven outcomes, at each true value from 0.5 to 0.999."""
    true, ten = np.arange(500, 1000)[:, None] / 1000, np.ones(10)
    outcomes = [np.arange(10) < hits for hits in range(11)]
    bounds = {
        "sensitivity": [diagnostic_scores(ten, o).loc["sensitivity"].iloc[:3] for o in outcomes],
        "ppv": [diagnostic_scores(o, ten).loc["ppv"].iloc[:3] for o in outcomes],
        "Wilson's, for comparison": [wilson(hits, 10) for hits in range(11)],
    }
    print("\nTen positives")
    for name, found in bounds.items():
        _, low, high = np.array(found).T
        chances = stats.binom.pmf(range(11), 10, true) * ((low <= true) & (true <= high))
        print(f"{name}: lowest coverage {chances.sum(axis=1).min():.3f}", end="; ")
        print(f"with no errors {low[-1]:.3f} to {high[-1]:.3f}")


def simulate_patients(patients: int, true: float, likeness: float, draws: int) -> dict[str, float]:
    """Sensitivity and PPV are both the share of hits among positives, here 1 to 7 a patient."""
    rng, covered, concentration = np.random.default_rng(0), [], 1 / likeness - 1
    for _ in range(draws):
        groups = np.repeat(np.arange(patients), rng.integers(1, 8, patients))
        own = rng.beta(true * concentration, (1 - true) * concentration, patients)
        hits = rng.random(len(groups)) < own[groups]
        covered.append([i.low <= true <= i.high for i in (share_of(hits, groups), share_of(hits))])
    grouped, ungrouped = np.mean(covered, axis=0)
    setting = {"patients": patients, "true": true, "correlation": likeness}
    return setting | {"with groups": grouped, "without": ungrouped}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--evidence", action="store_true")
    given, reports = parser.parse_args(), Reports()
    scores = {"The keyword rule": rule().probabilities(reports.texts)}
    if given.evidence:
        scores["The evidence model"] = reports.held_out(evidence(), reports.texts)
    for name, found in scores.items():
        pairs = zip(reports.labels.T, found.T >= 0.5, strict=True)
        table = pd.DataFrame([simulate_prevalence(*p, given.draws) for p in pairs], list(FINDINGS))
        table.loc["Mean"] = table.mean()
        print(f"\n{name}, {LABELS} random labels\n{table.round(3).to_string()}", flush=True)
    show_ten_positives()
    rows = [
        simulate_patients(patients, true, likeness, given.draws)
        for patients in (10, 50)
        for true in (0.7, 0.9, 0.98)
        for likeness in (0.3, 0.9)
    ]
    print(f"\nSeveral reports a patient\n{pd.DataFrame(rows).round(3).to_string(index=False)}")


if __name__ == "__main__":
    main()
