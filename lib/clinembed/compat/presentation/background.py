from collections.abc import Sequence

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from scipy import sparse

from clinembed.embeddings.static.vectors import Vectors, unit_rows
from clinembed.presentation.style import BLUE, ORANGE, panels


def spectrum(symmetric: sparse.csr_array) -> Figure:
    values = np.sort(np.abs(np.linalg.eigvalsh(symmetric.toarray())))[::-1]
    figure, (left, right) = panels(2, 2.6)
    left.plot(values[:100], ".")
    right.plot(100 * (values**2).cumsum() / (values**2).sum())
    left.set(xlabel="Dimension", ylabel="Singular value")
    right.set(xlabel="Dimensions kept", ylabel="Share of the matrix (%)")
    return figure


def cosine_map(vectors: Vectors, words: Sequence[str]) -> Figure:
    unit, (figure, (ax,)) = unit_rows(vectors.table(words)), panels(1, 4.2)
    labels = {"xticklabels": words, "yticklabels": words, "annot": True, "fmt": ".2f"}
    sns.heatmap(unit @ unit.T, vmin=0, vmax=1, cmap="Blues", ax=ax, **labels)
    return figure


def attention_patterns(length: int, window: int) -> Figure:
    rows, columns = np.indices((length, length))
    longformer = np.where(rows * columns == 0, 2, abs(rows - columns) <= window // 2)
    figure, axes = panels(2, 3.0)
    for ax, title, cells in zip(
        axes, ("BERT", "Longformer"), (rows * 0 + 1, longformer), strict=True
    ):
        colours = ["#f2f2f2", BLUE, ORANGE]
        sns.heatmap(cells, vmin=0, vmax=2, cmap=colours, cbar=False, square=True, lw=0.4, ax=ax)
        ax.set(
            title=title, xlabel="Piece attended to", ylabel="Attending piece", xticks=[], yticks=[]
        )
    return figure
