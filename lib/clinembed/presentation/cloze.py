"""Tables and figures on the cloze task (thesis table 3.6)."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from clinembed.jobs.stored import Stored
from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.presentation.plots import interval_plot
from clinembed.presentation.sizes import encoder_size
from clinembed.presentation.static import with_missing
from clinembed.presentation.style import BASELINE_LOOKS
from clinembed.results.cloze import ClozeResult
from clinembed.statistics.intervals import Interval, wilson
from clinembed.statistics.resampling import mean_interval
from clinembed.tasks.intrinsic.cloze_prompts import HELD_OUT

SETS = {
    HELD_OUT: "prompts from held-out reports",
    "model_labelled": "model-labelled prompts",
    "own": "the study's own prompts",
    "survey": "the survey's prompts",
}
_BASELINE = "Most frequent clinical words"
_STATUS = {
    "seen": "Seen in pre-training",
    "split": "Answer is not one token",
    "long": "Too long",
    "scored": "Scored",
}


def scored_sets(cloze: ClozeResult) -> list[str]:
    return [name for name in SETS if len(cloze.scored(name))]


def prompt_table(cloze: ClozeResult) -> pd.DataFrame:
    rows = []
    for name, prompts in cloze.prompts.groupby("set", sort=False):
        counts = [int((prompts["status"] == status).sum()) for status in _STATUS]
        rows.append(
            (
                words.capital(SETS[name]),
                len(prompts),
                *counts,
                words.percent(counts[1] / len(prompts)),
            )
        )
    return pd.DataFrame(
        rows, columns=["Set", "Prompts", *_STATUS.values(), "Share lost to the one-token rule"]
    )


def _accuracy(page: Page, cloze: ClozeResult, name: str, model: str | None, top: int) -> Interval:
    hits = cloze.hits(name, model, top)
    return wilson(int(hits.sum()), len(hits), page.params.statistics.alpha)


def _in_percent(estimate: Interval) -> Interval:
    return Interval(*(100 * x for x in estimate))


def accuracy_table(
    page: Page, cloze: ClozeResult, name: str, encoders: Mapping[str, Stored]
) -> pd.DataFrame:
    rows = [
        (
            page.names.embedding(model) if model else _BASELINE,
            encoder_size(encoders[model].summary) if model else words.BLANK,
            *(
                words.interval(_in_percent(_accuracy(page, cloze, name, model, top)), 1)
                for top in (1, 5)
            ),
        )
        for model in [*cloze.guesses, None]
    ]
    table = pd.DataFrame(rows, columns=["Model", "Layers × width", "Top-1 (%)", "Top-5 (%)"])
    return with_missing(page, table, page.params.transformers, cloze.guesses)


def accuracy_plot(page: Page, cloze: ClozeResult) -> Figure:
    models = [*cloze.guesses, None]
    estimates = {
        f"Top-{top} accuracy (%) on\n{SETS[name]}": [
            _in_percent(_accuracy(page, cloze, name, m, top)) for m in models
        ]
        for name in scored_sets(cloze)
        for top in (1, 5)
    }
    names = [page.names.embedding(model) if model else _BASELINE for model in models]
    looks = [page.looks[model] if model else BASELINE_LOOKS["tfidf"] for model in models]
    return interval_plot(names, looks, estimates, columns=2, sharex=True)


def guess_table(page: Page, cloze: ClozeResult, name: str, rows: int) -> pd.DataFrame:
    prompts = cloze.scored(name).head(rows)
    columns = {
        "Prompt": list(prompts["prompt"]),
        "Answer": [" or ".join(a) for a in prompts["answers"]],
    }
    for model, guesses in cloze.guesses.items():
        columns[page.names.embedding(model)] = [", ".join(guesses[row]) for row in prompts.index]
    return pd.DataFrame(columns)


def summary(page: Page, cloze: ClozeResult, encoders: Mapping[str, Stored]) -> str:
    """Set the best model from the reports against each general one, on the held-out prompts."""
    hits = {model: cloze.hits(HELD_OUT, model, 1) for model in cloze.guesses}
    origin, settings = page.params.origin, page.params.statistics
    own = [model for model in hits if origin(model) == "reports"]
    lead = max(own or hits, key=lambda model: hits[model].sum())
    text = (
        f"On {len(hits[lead]):,} prompts from held-out reports, {page.names.embedding(lead)} "
        f"({encoder_size(encoders[lead].summary)}) guesses the radiologist's word first "
        f"{words.percent(hits[lead].mean())} of the time."
    )
    for model in (m for m in hits if origin(m) == "general" and m != lead):
        gap = mean_interval(
            100.0 * hits[lead] - 100.0 * hits[model],
            settings.alpha,
            settings.resamples,
            page.params.seed,
        )
        text += (
            f" The general {page.names.embedding(model)} ({encoder_size(encoders[model].summary)}) "
            f"scores {words.percent(hits[model].mean())}; the paired difference, in points, is "
            f"{words.interval(gap, 1, signed=True)}."
        )
    return text
