from collections.abc import Mapping

from matplotlib.figure import Figure

from clinembed.presentation.layouts import ranking_table
from clinembed.presentation.page import Page
from clinembed.presentation.plots import ranking_plot
from clinembed.presentation.sentences import recommendation as sentences
from clinembed.presentation.sentences.classification import headline_name, ranking_caption
from clinembed.statistics.comparison import Comparison


def recommendation(page: Page, comparison: Comparison) -> str:
    return sentences.recommendation(page.names, comparison)


def score_and_cost(page: Page, comparison: Comparison) -> Figure:
    return ranking_plot(page, comparison.ranking(), headline_name(comparison))


def show_ranking(page: Page, comparison: Comparison, sizes: Mapping[str, str]) -> None:
    ranking, task = comparison.ranking(), comparison.task
    table = ranking_table(page.names, ranking, sizes, headline_name(comparison))
    page.table(
        table,
        f"{task}_ranking",
        ranking_caption(page.names, page.names.task(task), ranking),
        data=ranking,
    )
