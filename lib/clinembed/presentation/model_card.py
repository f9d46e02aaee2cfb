"""The card that goes with an exported model."""

import html
import re
from typing import Any

from clinembed.params.schema import Params
from clinembed.presentation import words
from clinembed.presentation.names import Names
from clinembed.results.classification import Result
from clinembed.results.concepts import TaggerResult
from clinembed.sources.catalog import SOURCES
from clinembed.statistics.comparison import Comparison, cost
from clinembed.statistics.concepts import f1_interval

_RESEARCH_ONLY = (
    "It is a research tool, not a medical device. Measure it on labelled reports from any new "
    "site, period or kind of examination before relying on it there."
)
_SENSITIVE = (
    "Its vocabulary and weights can reveal words of the training text. Treat the folder as being "
    "as sensitive as the reports."
)


def _text(text: str) -> str:
    return re.sub(r"([\\`*_|\[\]#])", r"\\\1", html.escape(text, quote=False))


def model_card(
    params: Params, comparison: Comparison, result: Result, header: dict[str, Any]
) -> str:
    names, task = Names(params), params.tasks[result.task]
    source = SOURCES[params.corpus.source if task.source == "reports" else task.source]
    own = params.corpus.own and task.source == "reports"
    credit = "" if own else f" ({source.citation}; licence: {source.licence})"
    rows = [
        f"| {_text(label)} | {result.truth[:, j].sum():,} | {header['thresholds'][j]:.3g} "
        f"| {words.interval(comparison.score(result, j))} |"
        for j, label in enumerate(result.labels)
    ]
    limits = [
        _RESEARCH_ONLY,
        "The scores are those of the fold models. This refit saw every label, so it has no score "
        "of its own. Where it was picked as the best of many, the scores flatter it.",
        "Its probabilities rank reports, and need not be calibrated.",
        _SENSITIVE,
    ]
    if result.saw_test_text:
        limits.append(
            "Its embedding was pre-trained on the text, not the labels, of the test folds."
        )
    if limit := header["settings"].get("max_length"):
        limits.append(f"It reads at most {limit:,} tokens; `clinembed predict` counts any others.")
    if result.embedding in params.static:
        limits.append("A word that its embedding neither holds nor can compose counts as zeros.")
    if result.unconverged or not header["converged"]:
        limits.append("Training did not converge in every fit.")
    lines = [
        f"# {_text(names.result(result))}, for {_text(names.task(result.task))}",
        "",
        f"Exported by clinembed {header['clinembed']} from the study {_text(params.name)}, and "
        f"fitted on all {header['n_fitted']:,} labelled documents of "
        f"{_text(names.source(task.source))}{credit}.",
        "",
        "## Use",
        "",
        "    clinembed predict THIS_FOLDER reports.csv --output predictions.csv",
        "",
        "Or `clinembed.load_model(folder).predict(texts)`. Give it raw text: it removes HTML, "
        f"{'replaces identifiers, ' if header['deidentify'] is not None else ''}"
        "transliterates to ASCII, joins hyphenated words and masks long numbers, as in training.",
        "",
        "## Held-out scores",
        "",
        f"Pooled over {params.statistics.folds} folds, with {words.level(params.statistics.alpha)} "
        "bootstrap intervals. A threshold is the median of those that the folds used.",
        "",
        "| Label | Positives | Threshold | F1 |",
        "|---|---:|---:|---:|",
        *rows,
        "",
        f"Predicting 1,000 reports took {words.seconds(cost(result))} of processor time. "
        "`model.json` holds every setting.",
        "",
        "## Limits",
        "",
        *(f"- {limit}" for limit in limits),
    ]
    return "\n".join(lines) + "\n"


def tagger_card(params: Params, result: TaggerResult, header: dict[str, Any]) -> str:
    names, gold = Names(params), result.gold
    scores = {
        label or "All": f1_interval(result.counts(label=label), params.statistics, params.seed)
        for label in (None, *result.labels)
    }
    rows = (f"| {_text(label)} | {words.interval(score)} |" for label, score in scores.items())
    lines = [
        f"# {_text(names.tagger(result.run))}, for "
        f"{_text(names.concept_corpus(result.run.corpus))}",
        "",
        f"Exported by clinembed {header['clinembed']} from the study {_text(params.name)}. It was "
        f"trained on {len(gold['train']):,} documents, whose licence applies to it.",
        "",
        "    clinembed predict THIS_FOLDER reports.csv --output mentions.csv",
        "",
        "Or `clinembed.load_model(folder).predict(texts)`. Offsets count characters of the text "
        "as given, from zero, and exclude their end.",
        "",
        f"| Type | Strict F1 on {len(gold['test']):,} test documents |",
        "|---|---:|",
        *rows,
        "",
        f"- {_RESEARCH_ONLY}",
        "- It marks what its corpus marked, and does not say whether a mention is negated.",
        f"- {_SENSITIVE}",
    ]
    return "\n".join(lines) + "\n"
