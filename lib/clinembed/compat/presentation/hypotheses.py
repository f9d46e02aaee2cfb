from collections.abc import Sequence

from clinembed.presentation.page import Page
from clinembed.presentation.plots import draw_points, legend_below
from clinembed.presentation.sentences.classification import hypotheses_summary, rank_agreement
from clinembed.presentation.style import panels
from clinembed.results.similarity import SimilarityResult
from clinembed.statistics.comparison import Comparison
from clinembed.statistics.hypotheses import Evidence, evidence_table, verdict_table
from clinembed.statistics.pairs import intrinsic_and_extrinsic, rank_correlation


def show_hypotheses(page: Page, evidence: Sequence[Evidence]) -> None:
    verdicts, details = verdict_table(evidence), evidence_table(evidence)
    page.table(verdicts, "hypotheses", "The thesis's hypotheses in this run.", worded=False)
    page.table(details, "evidence", "The differences behind those verdicts.", worded=False)
    page.finding(hypotheses_summary(page.names, verdicts))


def show_rank_agreement(
    page: Page, comparison: Comparison, similarity: Sequence[SimilarityResult]
) -> None:
    logistic, task = comparison.ranking().query("model == 'logistic'"), comparison.task
    points = intrinsic_and_extrinsic(logistic, similarity, page.params.similarity.min_pairs)
    if points.empty:
        page.say("Too few embeddings share enough pairs that people rated.")
        return
    figure, axes = panels(1, 3.6)
    draw_points(page, page.named(points), "spearman", "f1", axes[0], legend=True)
    legend_below(figure, axes)
    page.figure(figure, f"{task}_intrinsic", "Intrinsic score against extrinsic score.")
    rho, p = rank_correlation(points["spearman"], points["f1"], page.params.seed)
    page.finding(rank_agreement(page.names, task, points, rho, p))
