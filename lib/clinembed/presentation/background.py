"""Figures that explain a method."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from scipy import sparse

from clinembed.embeddings.static.vectors import Vectors, unit_rows
from clinembed.presentation.style import BLUE, INK, ORANGE, panels


def spectrum(symmetric: sparse.csr_array) -> Figure:
    values = np.sort(np.abs(np.linalg.eigvalsh(symmetric.toarray())))[::-1]
    ranks = np.arange(1, len(values) + 1)
    figure, (left, right) = panels(2, 2.6)
    left.plot(ranks[:100], values[:100], ".", color=BLUE, markersize=4)
    left.set(xlabel="Dimension", ylabel="Singular value", ylim=(0, None))
    right.plot(ranks, 100 * (values**2).cumsum() / (values**2).sum(), color=BLUE)
    right.set(xlabel="Dimensions kept", ylabel="Share of the matrix (%)", ylim=(0, 102))
    return figure


def cosine_map(vectors: Vectors, words: Sequence[str]) -> Figure:
    unit = unit_rows(vectors.table(words))
    cosines = unit @ unit.T
    figure, (ax,) = panels(1, 4.2)
    image = ax.imshow(cosines, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), cosine in np.ndenumerate(cosines):
        colour = "white" if cosine > 0.6 else INK
        ax.text(column, row, f"{cosine:.2f}", ha="center", va="center", color=colour, fontsize=8)
    ax.set_xticks(range(len(words)), words, rotation=35, ha="right")
    ax.set_yticks(range(len(words)), words)
    ax.grid(False)
    figure.colorbar(image, label="Cosine")
    return figure


def attention_patterns(length: int, window: int) -> Figure:
    rows, columns = np.indices((length, length))
    longformer = np.where((rows == 0) | (columns == 0), 2, abs(rows - columns) <= window // 2)
    patterns = {"BERT": np.ones_like(rows), "Longformer: a window, and [CLS] in orange": longformer}
    figure, axes = panels(2, 3.0)
    colours = ListedColormap(["#f2f2f2", BLUE, ORANGE])
    for ax, (title, pattern) in zip(axes, patterns.items(), strict=True):
        ax.pcolormesh(pattern, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=0.4)
        ax.set(title=title, xlabel="Piece attended to", ylabel="Attending piece", aspect="equal")
        ax.set(xticks=[], yticks=[], ylim=(length, 0))
    return figure
