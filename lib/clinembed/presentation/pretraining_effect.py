"""What pre-training changes: a tagger's score (Si et al., figure 2) and a word's senses (3)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from clinembed.embeddings.static.vectors import unit_rows
from clinembed.presentation import words
from clinembed.presentation.concepts import f1, gap
from clinembed.presentation.page import Page
from clinembed.presentation.plots import legend_below
from clinembed.presentation.style import BLUE, GREEN, GREY, ORANGE, PINK, panels
from clinembed.results.concepts import TaggerResult
from clinembed.statistics.concepts import sense_separation

Curve = Mapping[int, TaggerResult]
_SENSES = ((BLUE, "o"), (ORANGE, "^"), (GREEN, "s"), (PINK, "D"))


def chosen_step(curve: Curve) -> int:
    return max(curve, key=lambda step: curve[step].f1("development"))


def curve_plot(page: Page, curves: Mapping[str, Curve]) -> Figure:
    figure, axes = panels(len(curves), 2.8, columns=2, sharey=True)
    for ax, (name, curve) in zip(axes, curves.items(), strict=True):
        look, steps = page.looks[name], list(curve)
        value, low, high = np.array([f1(page, result) for result in curve.values()]).T
        ax.fill_between(steps, low, high, color=look.colour, alpha=0.15, linewidth=0)
        ax.plot(steps, value, color=look.colour, marker=look.marker)
        ax.plot(steps, [result.f1("development") for result in curve.values()], ".--", color=GREY)
        best = chosen_step(curve)
        ax.plot(
            best, curve[best].f1("test"), "o", markersize=13, fillstyle="none", color=look.colour
        )
        ax.set(title=page.names.embedding(name), xlabel="Steps of pre-training", ylabel="Strict F1")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def curve_table(page: Page, curves: Mapping[str, Curve]) -> pd.DataFrame:
    rows = [
        (
            page.names.embedding(name),
            step,
            r.f1("development"),
            words.interval(f1(page, r)),
            "chosen" * (step == chosen_step(curve)),
        )
        for name, curve in curves.items()
        for step, r in curve.items()
    ]
    return pd.DataFrame(rows, columns=["Encoder", "Step", "Development F1", "Test F1", "Choice"])


def curve_sentence(page: Page, name: str, curve: Curve) -> str:
    best, first = chosen_step(curve), min(curve)
    text = (
        f"For {page.names.embedding(name)} on {page.names.concept_corpus(curve[best].run.corpus)}, "
        f"development data picks step {best:,} of {max(curve):,}, with a test F1 of "
        f"{curve[best].f1('test'):.3f}."
    )
    return text + (
        f" Its difference from step {first:,} is {gap(page, curve[best], curve[first])}."
        if best != first
        else ""
    )


def sense_plot(page: Page, senses: Sequence[str], vectors: Mapping[str, np.ndarray]) -> Figure:
    figure, axes = panels(len(vectors), 2.5, columns=2 if len(vectors) == 4 else 3)
    for ax, (name, rows) in zip(axes, vectors.items(), strict=True):
        unit = unit_rows(rows)
        left, strengths, _ = np.linalg.svd(unit - unit.mean(axis=0), full_matrices=False)
        points = left[:, :2] * strengths[:2]
        for place, sense in enumerate(dict.fromkeys(senses)):
            colour, marker = _SENSES[place % len(_SENSES)]
            ax.plot(*points[np.array(senses) == sense].T, marker, color=colour, label=sense)
        ax.set(title=page.names.embedding(name), xticks=[], yticks=[])
    legend_below(figure, axes, columns=4)
    return figure


def sense_table(
    page: Page, senses: Sequence[str], vectors: Mapping[str, np.ndarray], sizes: Mapping[str, str]
) -> pd.DataFrame:
    rows = [
        (
            page.names.embedding(name),
            page.params.origin(name),
            sizes[name],
            *sense_separation(rows, senses),
        )
        for name, rows in vectors.items()
    ]
    columns = [
        "Encoder",
        "Kind of text",
        "Size",
        "Silhouette",
        f"Nearest has the same sense (of {len(senses)})",
    ]
    return pd.DataFrame(rows, columns=columns)
