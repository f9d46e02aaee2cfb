from collections.abc import Mapping, Sequence

import pandas as pd
import seaborn as sns
from scipy import stats

from clinembed.presentation.layouts import fold_table
from clinembed.presentation.names import METRICS
from clinembed.presentation.page import Page
from clinembed.presentation.sentences.classification import family_summary, fold_caption
from clinembed.presentation.style import INK, panels, rows_height
from clinembed.results.classification import Result, fold_scores
from clinembed.statistics.fold_tests import compare_folds, signed_rank

_ONE = ["accuracy", "precision", "recall", "f1", "auroc", "average_precision"]
_SEVERAL = ["accuracy", "precision", "recall", "micro_f1", "macro_f1", "rowwise_f1"]
_TWO = {"Rank-sum p": stats.mannwhitneyu, "Signed-rank p": signed_rank}


def by_task(results: Sequence[Result]) -> dict[str, list[Result]]:
    return {r.task: [other for other in results if other.task == r.task] for r in results}


def _scores(results: Sequence[Result]) -> pd.DataFrame:
    scores, metrics = fold_scores(results), _SEVERAL if len(results[0].labels) > 1 else _ONE
    return scores[(scores["label"] == "all") & scores["metric"].isin(metrics)]


def show_across(page: Page, results: Sequence[Result], name: str, subject: str) -> None:
    for task, members in by_task(results).items():
        scores = page.named(_scores(members))
        figure, axes = panels(4, rows_height(len(members)), sharey=True)
        for ax, metric in zip(
            axes, _SEVERAL[1:5] if len(members[0].labels) > 1 else _ONE, strict=False
        ):
            marks = {
                "data": scores[scores["metric"] == metric],
                "x": "value",
                "y": "name",
                "ax": ax,
            }
            sns.stripplot(**marks, hue="name", palette=page.palette, legend=False)
            sns.pointplot(**marks, errorbar=None, marker="|", linestyle="none", color=INK)
            ax.set(xlabel=METRICS[metric], ylabel="")
        caption = f"{subject}, for {page.names.task(task)}: each fold, and their mean."
        page.figure(figure, f"{task}_{name}", caption)


def show_family(
    page: Page, results: Sequence[Result], baselines: Sequence[Result], sizes: Mapping[str, str]
) -> None:
    if not results:
        page.say("This study has no result for this model.")
    for task, family in by_task(results).items():
        shown, model = [*family, *by_task(baselines).get(task, [])], family[0].model
        wanted = {1: {}, 2: _TWO}.get(len(family), {"Kruskal-Wallis p": stats.kruskal})
        tests = {title: compare_folds(_scores(family), test) for title, test in wanted.items()}
        table = fold_table(page.names, model, scores := _scores(shown), tests, sizes)
        page.table(table, f"{task}_{model}", fold_caption(page.names, family, scores), data=scores)
        show_across(page, shown, model, f"{page.names.model(model)} and the baselines")
        page.say(family_summary(page.names, family, tests))


def show_conversion(page: Page, berts: Sequence[Result], longformers: Sequence[Result]) -> None:
    pairs = [
        (a, b) for a in berts for b in longformers if (a.task, a.embedding) == (b.task, b.embedding)
    ]
    for task, members in by_task([result for pair in pairs for result in pair]).items():
        scores = _scores(members).query(f"metric == '{members[0].headline}'")
        tests = compare_folds(scores, stats.mannwhitneyu, by="model", each="embedding")
        caption = (
            f"The rank-sum test of each BERT against its Longformer, for {page.names.task(task)}."
        )
        page.table(tests, f"{task}_conversion", caption, worded=False)
        show_across(page, members, "conversion", "Each BERT beside its Longformer")
