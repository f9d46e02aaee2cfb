from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from clinembed.presentation.page import Page
from clinembed.presentation.plots import interval_plot
from clinembed.presentation.readable import readable
from clinembed.presentation.sentences.concepts import tagger_caption, tagger_verdict
from clinembed.results.concepts import TaggerResult
from clinembed.statistics import concepts

Results = Sequence[TaggerResult]


def by_corpus(page: Page, results: Results) -> dict[str, list[TaggerResult]]:
    return concepts.by_corpus(results)


def measurements(page: Page, results: Results) -> pd.DataFrame:
    return concepts.concept_scores(results, page.params)


def overview(page: Page, results: Results) -> Figure:
    ranking = page.named(concepts.tagger_ranking(results, page.params), short=True)
    ranking["corpus"] = ranking["corpus"].map(page.names.concept_corpus)
    return interval_plot(page, ranking.drop_duplicates(["corpus", "name"]), "f1", "corpus")


def show_scores(page: Page, corpus: str, results: Results, sizes: Mapping[str, str]) -> None:
    ranking = page.named(concepts.tagger_ranking(results, page.params))
    columns = ["name", "precision", "recall", "f1", "overlap_f1", "relaxed_f1"]
    page.table(readable(page.names, ranking, columns), corpus, tagger_caption(page.names, ranking))
    if len(results[0].labels) > 1:
        types = page.named(
            measurements(page, results).query("match == 'strict' and label != 'all'")
        )
        table = readable(page.names, types, ["name", "label", "f1"])
        page.table(table, f"{corpus}_types", "Strict F1 by type.")


def show_disjoint(page: Page, corpus: str, results: Results) -> None:
    if len(scores := concepts.disjoint_scores(results, page.params)):
        table = readable(page.names, page.named(scores), ["name", "mentions", "found", "recall"])
        page.table(table, f"{corpus}_disjoint", "Strict recall of mentions in several pieces.")


def origin_table(page: Page, results: Results) -> pd.DataFrame:
    table = readable(page.names, concepts.origin_scores(results, page.params))
    return table.fillna("not run").rename(columns={"Difference": "Gain over general"})


def verdict(page: Page, corpus: str, results: Results) -> str:
    return tagger_verdict(page.names, concepts.tagger_ranking(results, page.params))
