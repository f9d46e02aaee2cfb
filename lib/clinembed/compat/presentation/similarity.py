from collections.abc import Sequence

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.presentation.plots import interval_plot
from clinembed.presentation.readable import readable
from clinembed.presentation.sentences.intrinsic import leading_benchmark, pairs_summary
from clinembed.presentation.style import panels
from clinembed.results.similarity import SimilarityResult
from clinembed.statistics import pairs


class Scored:
    def __init__(self, page: Page, result: SimilarityResult) -> None:
        self.result, self.benchmark, self.params = result, result.benchmark, page.params
        self.scores = pairs.pair_scores([result], page.params)
        self.ranking = pairs.pair_ranking([result], page.params)
        self.compared = list(self.ranking["embedding"])


def measurements(scored: Sequence[Scored]) -> pd.DataFrame:
    tables = [pairs.similarity_table(s.scores, s.ranking) for s in scored]
    return pd.concat(tables) if tables else pd.DataFrame(columns=pairs.SIMILARITY.split())


def overview(page: Page, scored: Sequence[Scored]) -> Figure:
    ranking = page.named(pd.concat([s.ranking for s in scored], ignore_index=True))
    return interval_plot(
        page, ranking.assign(title=ranking["title"].str.wrap(22)), "spearman", "title"
    )


def leading(scored: Sequence[Scored]) -> Scored | None:
    human = {s.benchmark.name: s for s in scored if not s.benchmark.model_labelled}
    return human.get(leading_benchmark(scored[0].params, human) or "")


def summary(page: Page, scored: Scored) -> str:
    return pairs_summary(page.names, scored.ranking)


def show_benchmark(page: Page, scored: Scored) -> None:
    name, title = scored.benchmark.name, words.capital(scored.benchmark.title)
    for frame, file, subject, columns in (
        (scored.scores, name, "each covers", ["n_scored", "pearson", "spearman"]),
        (scored.ranking, f"{name}_common", "all cover", ["pearson", "spearman", "difference"]),
    ):
        if len(frame):
            shown = readable(page.names, page.named(frame), ["name", *columns], digits=2)
            page.table(shown, file, f"{title}: the embeddings on the pairs that {subject}.")


def published_table(page: Page, scored: Sequence[Scored]) -> pd.DataFrame | None:
    table = (
        pairs.beside_published(pd.concat(s.scores for s in scored), page.params) if scored else None
    )
    return None if table is None else readable(page.names, table)


def cosine_distributions(page: Page, result: SimilarityResult) -> Figure:
    figure, axes = panels(len(result.seen), 1.5, columns=3, sharex=True)
    for ax, (name, cosines) in zip(axes, result.seen.items(), strict=True):
        sns.histplot(cosines, bins=40, binrange=(-1, 1), color=page.palette[name], ax=ax)
        ax.set(title=page.names.embedding(name), ylabel="Pairs")
    return figure
