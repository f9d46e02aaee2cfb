"""Tables and figures on static embeddings."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from clinembed.embeddings.static.vectors import Vectors, unit_rows
from clinembed.jobs.stored import Stored
from clinembed.params.embeddings import Trained
from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.presentation.plots import label_points
from clinembed.presentation.sizes import embedding_settings
from clinembed.presentation.style import panels


def texts_table(page: Page, texts: Mapping[str, Stored]) -> pd.DataFrame:
    def sources(name: str) -> str:
        keys = page.params.texts[name].sources
        return words.listing(map(page.names.source, keys))

    rows = [
        (name, sources(name), *(text.summary[key] for key in ("documents", "tokens", "held_out")))
        for name, text in texts.items()
    ]
    return pd.DataFrame(rows, columns=["Text", "Sources", "Documents", "Tokens", "Held out"])


def training_time(page: Page, name: str, stored: Stored) -> str:
    trained = isinstance(page.params.embeddings[name], Trained)
    return words.seconds(stored.record["processor_seconds"]) if trained else words.BLANK


def cost_table(
    page: Page, stored: Mapping[str, Stored], vectors: Mapping[str, Vectors]
) -> pd.DataFrame:
    rows = [
        {
            "Embedding": page.names.embedding(name),
            "Kind of text": page.params.origin(name),
            "Dimensions": v.dimensions,
            "Settings": embedding_settings(page.params, name),
            "Training time": training_time(page, name, stored[name]),
            "Size": f"{4 * v.size / 2**20:,.1f} MB",
        }
        for name, v in vectors.items()
    ]
    return with_missing(page, pd.DataFrame(rows), page.params.static, vectors)


def with_missing(
    page: Page, table: pd.DataFrame, declared: Sequence[str], done: Mapping
) -> pd.DataFrame:
    """Add a "not run" row for each declared embedding that has no result."""
    columns = list(table.columns) if len(table) else ["Embedding", "Result"]
    blanks = [words.NOT_RUN] + [None] * (len(columns) - 2)
    missing = [(page.names.embedding(name), *blanks) for name in declared if name not in done]
    rows = [*table.itertuples(index=False), *missing]
    return pd.DataFrame(rows, columns=columns, dtype=object)


def coverage(vectors: Vectors, counts: Counter[str]) -> tuple[float, float, float]:
    """The shares of distinct words seen, of running words seen, and of running words composed."""
    seen = [word for word in counts if word in vectors]
    unseen = (word for word in counts if word not in vectors)
    composed = sum(counts[word] for word in unseen if vectors.compose(word) is not None)
    return (
        len(seen) / len(counts),
        sum(map(counts.__getitem__, seen)) / counts.total(),
        composed / counts.total(),
    )


def coverage_table(
    page: Page, vectors: Mapping[str, Vectors], counts: Counter[str]
) -> pd.DataFrame:
    rows = [
        (page.names.embedding(name), len(v), *map(words.percent, coverage(v, counts)))
        for name, v in vectors.items()
    ]
    columns = ["Embedding", "Words held", "Distinct words seen", "Running words seen", "Composed"]
    return pd.DataFrame(rows, columns=columns)


def neighbour_table(
    page: Page, vectors: Mapping[str, Vectors], queries: Sequence[str], among: Sequence[str]
) -> pd.DataFrame:
    def nearest(v: Vectors, query: str) -> str:
        if not among or v.find(query, compose=True) is None:
            return "(not in its vocabulary)"
        found = ", ".join(word for word, _ in v.neighbours(query, 4, among))
        return found if query in v else f"{found} (composed)"

    rows = [
        (page.names.embedding(n), *(nearest(v, q) for q in queries)) for n, v in vectors.items()
    ]
    return pd.DataFrame(rows, columns=["Embedding", *queries])


def one_of_each_kind(page: Page, vectors: Mapping[str, Vectors]) -> dict[str, Vectors]:
    """Pick up to four: the first for each kind of text, then the first of the rest."""
    firsts = {page.params.origin(name): name for name in reversed(list(vectors))}
    chosen = list(dict.fromkeys([*firsts.values(), *vectors]))[:4]
    return {name: v for name, v in vectors.items() if name in chosen}


def word_map(page: Page, vectors: Mapping[str, Vectors], shown: Sequence[str]) -> Figure:
    """The first two principal components of the words' unit vectors."""
    figure, axes = panels(len(vectors), 4.2, columns=2)
    drawn = []
    for ax, (name, v) in zip(axes, vectors.items(), strict=True):
        held = [word for word in shown if word in v]
        ax.set(title=page.names.embedding(name), xticks=[], yticks=[])
        if len(held) < 3 or v.dimensions < 2:
            ax.set_xlabel("It holds too few of these words")
            continue
        unit = unit_rows(v.table(held))
        left, strengths, _ = np.linalg.svd(unit - unit.mean(axis=0), full_matrices=False)
        points = left[:, :2] * strengths[:2]
        look = page.looks[name]
        ax.plot(*points.T, look.marker, color=look.colour, markersize=3.5)
        ax.margins(0.16, 0.08)
        ax.set_xlabel(
            f"Two components, {(strengths[:2] ** 2).sum() / (strengths**2).sum():.0%} of "
            "the variance"
        )
        drawn.append((ax, points, held))
    for ax, points, held in drawn:
        label_points(ax, points, held)
    return figure


def loss_curves(page: Page, vectors: Mapping[str, Vectors]) -> Figure:
    figure, axes = panels(len(vectors), 2.0, columns=2 if len(vectors) == 4 else 3)
    for ax, (name, v) in zip(axes, vectors.items(), strict=True):
        look = page.looks[name]
        epochs = range(1, len(v.losses) + 1)
        ax.plot(
            epochs,
            v.losses,
            color=look.colour,
            marker=look.marker,
            linestyle=look.line,
            markersize=3,
        )
        ax.set(title=page.names.embedding(name), xlabel="Epoch", ylabel="Training loss")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure
