from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from clinembed.embeddings.static.vectors import Vectors
from clinembed.jobs.stored import Stored
from clinembed.presentation.page import Page
from clinembed.presentation.plots import label_points
from clinembed.presentation.readable import readable
from clinembed.presentation.style import panels
from clinembed.results import embeddings

Named = Mapping[str, Vectors]


def texts_table(page: Page, texts: Mapping[str, Stored]) -> pd.DataFrame:
    return readable(page.names, embeddings.text_sizes(page.params, texts))


def cost_table(page: Page, stored: Mapping[str, Stored], vectors: Named) -> pd.DataFrame:
    costs = embeddings.static_costs(page.params, stored)
    return readable(page.names, costs, declared=page.params.static)


def coverage(vectors: Vectors, counts: Counter[str]) -> tuple[float, ...]:
    return tuple(embeddings.coverage({"": vectors}, counts).iloc[0, 2:])


def coverage_table(page: Page, vectors: Named, counts: Counter[str]) -> pd.DataFrame:
    return readable(page.names, embeddings.coverage(vectors, counts))


def neighbour_table(page: Page, vectors: Named, queries: list, among: list) -> pd.DataFrame:
    found = embeddings.neighbours(vectors, queries, among).groupby(["embedding", "query"])["word"]
    return readable(page.names, found.agg(", ".join).unstack().reset_index())


def one_of_each_kind(page: Page, vectors: Named) -> dict[str, Vectors]:
    firsts = {page.params.origin(name): name for name in reversed(list(vectors))}
    return {name: vectors[name] for name in list(dict.fromkeys([*firsts.values(), *vectors]))[:4]}


def word_map(page: Page, vectors: Named, shown: Sequence[str]) -> Figure:
    figure, axes = panels(len(vectors), 4.2, columns=2)
    for ax, (name, v) in zip(axes, vectors.items(), strict=True):
        ax.set(title=page.names.embedding(name), xticks=[], yticks=[])
        if len(held := [word for word in shown if word in v]) > 2 and v.dimensions > 1:
            points = embeddings.principal_components(v.table(held))[0].to_numpy()
            ax.scatter(points[:, 0], points[:, 1], s=12, color=page.palette[name])
            ax.margins(0.16, 0.08)
            label_points(ax, points, held)
    return figure


def loss_curves(page: Page, vectors: Named) -> Figure:
    figure, axes = panels(len(vectors), 2.0, columns=3)
    for ax, (name, v) in zip(axes, vectors.items(), strict=True):
        ax.plot(range(1, len(v.losses) + 1), v.losses, ".-", color=page.palette[name])
        ax.set(title=page.names.embedding(name), xlabel="Epoch", ylabel="Training loss")
    return figure
