from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from clinembed.jobs.stored import Stored
from clinembed.presentation.names import PROMPT_SETS
from clinembed.presentation.page import Page
from clinembed.presentation.plots import interval_plot
from clinembed.presentation.readable import readable
from clinembed.presentation.sentences.intrinsic import cloze_summary
from clinembed.results.cloze import ClozeResult, cloze_predictions
from clinembed.results.embeddings import encoder_size
from clinembed.statistics.cloze import cloze_scores

SETS = PROMPT_SETS
prompt_table = ClozeResult.table


def _scores(page: Page, cloze: ClozeResult, name: str | None = None) -> pd.DataFrame:
    scores = page.named(cloze_scores(cloze_predictions(cloze), page.params))
    return scores[scores["set"] == name] if name else scores


def scored_sets(cloze: ClozeResult) -> list[str]:
    return [name for name in SETS if len(cloze.scored(name))]


def accuracy_table(page: Page, cloze: ClozeResult, name: str, encoders: object) -> pd.DataFrame:
    headings = {"name": "Model", "top1": "Top-1 (%)", "top5": "Top-5 (%)"}
    scores, declared = _scores(page, cloze, name), page.params.transformers
    return readable(page.names, scores, list(headings), headings, 1, declared)


def accuracy_plot(page: Page, cloze: ClozeResult) -> Figure:
    titles = {name: f"Top-1 accuracy (%) on\n{title}" for name, title in SETS.items()}
    return interval_plot(page, _scores(page, cloze).replace({"set": titles}), "top1", "set")


def guess_table(page: Page, cloze: ClozeResult, name: str, rows: int) -> pd.DataFrame:
    first = cloze_predictions(cloze).query("set == @name").groupby("embedding").head(rows)
    return readable(
        page.names,
        page.named(first.sort_values("prompt")),
        ["prompt", "answers", "name", "guesses"],
    )


def summary(page: Page, cloze: ClozeResult, encoders: Mapping[str, Stored]) -> str:
    sizes = {name: encoder_size(stored.summary) for name, stored in encoders.items()}
    return cloze_summary(page.names, _scores(page, cloze, "held_out"), sizes)
