"""Results fold by fold, as the thesis gives them (tables 4.2 to 4.9, figures 4.1 to 4.12)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import pandas as pd
from matplotlib.figure import Figure

from clinembed.presentation import words
from clinembed.presentation.names import METRICS, MODELS
from clinembed.presentation.page import Page
from clinembed.presentation.plots import fold_plot
from clinembed.presentation.sizes import model_settings
from clinembed.results.classification import Result, by_fold
from clinembed.statistics.fold_tests import holm, kruskal_wallis, rank_sum, signed_rank

_scores = cache(by_fold)
_BASELINES = ("rules", "tfidf")


def by_task(results: Sequence[Result]) -> dict[str, list[Result]]:
    return {r.task: [other for other in results if other.task == r.task] for r in results}


def marked(page: Page, result: Result, with_model: bool = True) -> str:
    """A result's name, with the marks that `footnotes` explains."""
    marks = "†" * result.saw_test_text + "‡" * bool(result.unconverged)
    return f"{page.names.result(result, with_model)} {marks}".strip()


def footnotes(page: Page, results: Sequence[Result]) -> str:
    text = " † Pre-trained on text that includes the test folds." * any(
        r.saw_test_text for r in results
    )
    if failed := [r for r in results if r.unconverged]:
        places = (
            f"{page.names.result(r)}, fold {words.listing(str(fold + 1) for fold in r.unconverged)}"
            for r in failed
        )
        text += f" ‡ Did not converge, and is counted all the same: {'; '.join(places)}."
    return text


def _metrics(result: Result) -> list[str]:
    if len(result.labels) == 1:
        return ["accuracy", "precision", "recall", "f1", "auroc", "average_precision"]
    return ["accuracy", "precision", "recall", "micro_f1", "macro_f1", "rowwise_f1"]


def _tests(
    page: Page, family: Sequence[Result]
) -> Iterator[tuple[str, Callable, Sequence[Result]]]:
    if len(family) == 2:
        yield "Rank-sum p", lambda samples: rank_sum(*samples), family
        yield "Signed-rank p", lambda samples: signed_rank(*samples), family
    elif len(family) > 2:
        yield "Kruskal-Wallis p", kruskal_wallis, family
        methods = {r: page.params.embeddings[r.embedding].method for r in family}
        alike = [r for r in family if methods[r] in ("word2vec", "fasttext")]
        if 2 < len(alike) < len(family):
            yield "word2vec, fastText only, p", kruskal_wallis, alike


def fold_table(
    page: Page, family: Sequence[Result], baselines: Sequence[Result], sizes: Mapping[str, str]
) -> pd.DataFrame:
    """Mean (SD) over folds for one architecture, its tests, then the baselines."""
    task, model, metrics = family[0].task, family[0].model, _metrics(family[0])

    def row(result: Result) -> list[str]:
        name, size = marked(page, result, False), sizes.get(result.embedding, words.BLANK)
        size = words.BLANK if result.model in _BASELINES else size
        return [name, size, *(words.mean_sd(_scores(result)[metric]) for metric in metrics)]

    def not_run(name: str) -> list[str]:
        return [name, words.NOT_RUN, *[words.BLANK] * len(metrics)]

    done = {result.embedding for result in family}
    declared = page.params.used_for(task, model)
    rows = [
        *map(row, family),
        *(not_run(page.names.embedding(e)) for e in declared if e not in done),
    ]
    for title, test, members in _tests(page, family):
        raw = [test([_scores(r)[metric] for r in members]) for metric in metrics]
        rows.append([title, "", *map(words.p_value, raw)])
        rows.append(["… after Holm", "", *map(words.p_value, holm(raw))])
    for name in (name for name in _BASELINES if name in page.params.models.declared()):
        found = [result for result in baselines if (result.task, result.model) == (task, name)]
        rows.append(row(found[0]) if found else not_run(MODELS[name]))
    return pd.DataFrame(rows, columns=["Embedding", "Size", *(METRICS[m] for m in metrics)])


def folds_figure(page: Page, results: Sequence[Result], with_model: bool) -> Figure:
    metrics = ["accuracy", "precision", "recall", "f1"]
    if len(results[0].labels) > 1:
        metrics = ["precision", "recall", "micro_f1", "macro_f1"]
    scores = {METRICS[metric]: [_scores(r)[metric] for r in results] for metric in metrics}
    names = [marked(page, result, with_model) for result in results]
    return fold_plot(names, [page.look(result) for result in results], scores)


def show_family(
    page: Page, results: Sequence[Result], baselines: Sequence[Result], sizes: Mapping[str, str]
) -> None:
    """Show one architecture on each task: its table, its figure, and what they say."""
    if not results:
        page.say("This study has no result for this model.")
    for task, family in by_task(results).items():
        model, first = family[0].model, family[0]
        shown = [*family, *(result for result in baselines if result.task == task)]
        subject = f"{MODELS[model]} for {page.names.task(task)}"
        caption = (
            f"{subject}: mean (SD) over {page.params.statistics.folds} folds of "
            f"{len(first.truth):,} "
            f"documents. {model_settings(page.params, task, model)}"
        )
        if len(family) > 1:
            caption += " The tests compare the embeddings; Holm's correction is for the six scores."
        if page.params.tasks[task].threshold == "validation":
            caption += " Thresholds are chosen on the validation fold."
        if len(first.labels) > 1:
            ceiling = first.truth.any(axis=1).mean()
            caption += (
                f" Precision and recall are micro-averaged. Row-wise F1 cannot pass {ceiling:.3f}."
            )
        page.table(
            fold_table(page, family, baselines, sizes),
            f"{task}_{model}",
            caption + footnotes(page, shown),
        )
        page.figure(
            folds_figure(page, shown, with_model=False),
            f"{task}_{model}",
            f"{subject}, and the baselines. Each mark is a fold, and the bar is their mean.",
        )
        page.say(_family_sentence(page, family))


def _family_sentence(page: Page, family: Sequence[Result]) -> str:
    metric = family[0].headline
    means = {result: _scores(result)[metric].mean() for result in family}
    best, worst = max(family, key=means.__getitem__), min(family, key=means.__getitem__)
    subject = f"Mean {METRICS[metric].replace('Macro', 'macro')}"
    if round(means[best], 3) == round(means[worst], 3):
        which = page.names.embedding(best.embedding) if len(family) == 1 else "every embedding"
        text = f"{subject} is {means[best]:.3f} with {which}."
    else:
        text = (
            f"{subject} runs from {means[worst]:.3f} with {page.names.embedding(worst.embedding)} "
            f"to {means[best]:.3f} with {page.names.embedding(best.embedding)}."
        )
    for title, test, members in list(_tests(page, family))[:1]:
        p = test([_scores(result)[metric] for result in members])
        name = "Kruskal-Wallis" if len(members) > 2 else title.removesuffix(" p").lower()
        found = (
            "finds a difference" if p < page.params.statistics.alpha else "cannot tell them apart"
        )
        text += f" The {name} test {found} ({words.p_is(p)}, uncorrected)."
    for result in family:
        if cut := int((result.unread > 0).sum()):
            text += (
                f" {page.names.result(result)} could not read to the end of "
                f"{words.counted(cut, 'document')}."
            )
    return text


def show_across(page: Page, results: Sequence[Result], name: str, subject: str) -> None:
    for task, members in by_task(results).items():
        caption = (
            f"{subject}, for {page.names.task(task)}. Each mark is a fold, and the bar "
            "is their mean."
        )
        page.figure(folds_figure(page, members, with_model=True), f"{task}_{name}", caption)


def show_conversion(page: Page, berts: Sequence[Result], longformers: Sequence[Result]) -> None:
    """Set each encoder beside the Longformer that was made from it."""
    twins = {(result.task, result.embedding): result for result in longformers}
    for task, members in by_task([r for r in berts if (r.task, r.embedding) in twins]).items():
        pairs = [(bert, twins[task, bert.embedding]) for bert in members]
        metric = members[0].headline
        samples = [[_scores(result)[metric] for result in pair] for pair in pairs]
        raw = [rank_sum(*pair) for pair in samples]
        rows = [
            (
                page.names.embedding(bert.embedding),
                *map(words.mean_sd, pair),
                *map(words.p_value, (p, adjusted, signed_rank(*pair))),
            )
            for (bert, _), pair, p, adjusted in zip(pairs, samples, raw, holm(raw), strict=True)
        ]
        columns = [
            "Encoder",
            "As BERT",
            "As Longformer",
            "Rank-sum p",
            "After Holm",
            "Signed-rank p",
        ]
        caption = (
            f"{METRICS[metric]} for {page.names.task(task)}, before and after conversion: mean "
            "(SD) over folds."
        )
        page.table(pd.DataFrame(rows, columns=columns), f"{task}_conversion", caption)
        show_across(
            page,
            [result for pair in pairs for result in pair],
            "conversion",
            "Each BERT beside its Longformer",
        )
