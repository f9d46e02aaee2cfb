from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from clinembed.presentation.page import Page
from clinembed.presentation.plots import legend_below
from clinembed.presentation.readable import readable
from clinembed.presentation.sentences.concepts import checkpoint_verdict
from clinembed.presentation.style import GREY, panels
from clinembed.results.concepts import TaggerResult
from clinembed.results.embeddings import principal_components
from clinembed.statistics.concepts import checkpoint_scores, sense_scores

Curve = Mapping[int, TaggerResult]
Vectors = Mapping[str, np.ndarray]


def curve_plot(page: Page, curves: Mapping[str, Curve]) -> Figure:
    figure, axes = panels(len(curves), 2.8, columns=2, sharey=True)
    for ax, (name, curve) in zip(axes, curves.items(), strict=True):
        steps, colour = checkpoint_scores({name: curve}, page.params), page.palette[name]
        ax.fill_between("step", "f1_low", "f1_high", data=steps, color=colour, alpha=0.15)
        ax.plot("step", "f1", "o-", data=steps, color=colour)
        ax.plot("step", "development_f1", ".--", data=steps, color=GREY)
        ax.plot("step", "f1", "o", data=steps.query("chosen"), ms=13, mfc="none", color=colour)
        ax.set(title=page.names.embedding(name), xlabel="Steps of pre-training", ylabel="Strict F1")
    return figure


def curve_table(page: Page, curves: Mapping[str, Curve]) -> pd.DataFrame:
    columns = ["embedding", "step", "development_f1", "f1", "chosen"]
    return readable(page.names, checkpoint_scores(curves, page.params), columns)


def curve_sentence(page: Page, name: str, curve: Curve) -> str:
    return checkpoint_verdict(page.names, checkpoint_scores({name: curve}, page.params))


def sense_plot(page: Page, senses: Sequence[str], vectors: Vectors) -> Figure:
    figure, axes = panels(len(vectors), 2.5, columns=3)
    for ax, (name, rows) in zip(axes, vectors.items(), strict=True):
        sns.scatterplot(
            principal_components(rows)[0], x="x", y="y", hue=senses, style=senses, ax=ax
        )
        ax.set(title=page.names.embedding(name), xticks=[], yticks=[], xlabel="", ylabel="")
    legend_below(figure, axes, columns=4)
    return figure


def sense_table(page: Page, senses: Sequence[str], vectors: Vectors, sizes: object) -> pd.DataFrame:
    return readable(page.names, sense_scores(vectors, senses, page.params))
