"""The card that goes with an exported model."""

import html
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from clinembed import words
from clinembed.apply.model_folder import LEFT
from clinembed.classification.choice import Choice
from clinembed.classification.comparison import Comparison, cost
from clinembed.classification.results import Result
from clinembed.concepts.results import TaggerResult
from clinembed.concepts.scores import f1_interval
from clinembed.datasets.catalog import SOURCES
from clinembed.page.names import Names
from clinembed.params.schema import Params

_RESEARCH_ONLY = (
    "It is a research tool, not a medical device. Measure it on labelled reports from any new "
    "site, period or kind of examination before relying on it there."
)
_USE = (
    "## Use",
    "",
    "    clinembed predict THIS_FOLDER reports.csv --output predictions.csv",
    "    clinembed validate THIS_FOLDER other_labelled_reports.csv",
)
_SENSITIVE = (
    "It holds no word that only one patient's reports had, or one text where patients are not "
    "known. A name that de-identification missed for several patients can remain, and weights can "
    "reveal something of the training text, so follow your site's rules before you hand it on."
)
_SENSITIVE_TAGGER = (
    "It holds no word that only one document of a private corpus had. A name that several had can "
    "remain, so follow the corpus's terms before you hand it on."
)


def _text(text: str) -> str:
    return re.sub(r"([\\`*_|\[\]#])", r"\\\1", html.escape(text, quote=False))


def model_card(
    params: Params,
    comparison: Comparison,
    result: Result,
    own: pd.DataFrame,
    header: dict[str, Any],
) -> str:
    """The card of a model that was asked for by name. `own` is its `model_scores`."""
    scores = [(result, row["label"], row) for row in own.to_dict("records")]
    origin = "Where it was picked as the best of many, the scores flatter it."
    advice = comparison.recommendation
    few = list(advice.scarce_labels or result.labels) if advice.too_few_labels else []
    return _card(params, scores, header, origin, few)


def choices_card(
    params: Params,
    choices: Sequence[Choice],
    label_scores: pd.DataFrame,
    numbers: pd.DataFrame,
    header: dict[str, Any],
) -> str:
    """The card of each label's recommended model. `numbers` has rows of `number_scores`."""
    table = _number_table(numbers) if len(numbers) else []
    if not choices:
        title = f"# A model for {_text(words.listing(map(Names(params).label, numbers['label'])))}"
        origin = f"Exported by clinembed {header['clinembed']} from the study {_text(params.name)}."
        limits = ["## Limits", "", f"- {_RESEARCH_ONLY}", f"- {_SENSITIVE}", ""]
        return "\n".join(
            [title, "", origin, "", *_USE, "", "## Held-out scores", "", *table, *limits]
        )
    rows = {row["label"]: row for row in label_scores.to_dict("records")}
    scores = [(c.result, label, rows[label]) for c in choices for label in c.labels]
    origin = "They allow for the choice of the model, by making it again without each fold."
    if pooled := [label for _, label, row in scores if row["pooled"]]:
        origin += (
            f" For {_text(words.listing(pooled))}, some folds chose another model, so the row is "
            "not this model's alone."
        )
    few = [c.name for c in choices if c.comparison.recommendation.too_few_labels]
    return _card(params, scores, header, origin, few, table)


def _number_table(numbers: pd.DataFrame) -> list[str]:
    lines = [
        "| Number | Model | Unit | Stated | Exactly right | Median error |",
        "|---|---|---|---:|---:|---:|",
    ]
    for row in numbers.to_dict("records"):
        cells = [
            _text(row["label"]),
            row["name"],
            _text(row["unit"]) if pd.notna(row["unit"]) else "none",
            f"{row['stated']:,} of {row['tested']:,}",
        ]
        cells += [
            words.estimate(row, s) if s in row else words.BLANK for s in ("exact", "median_error")
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return [*lines, ""]


def _card(
    params: Params,
    scores: Sequence[tuple[Result, str, Any]],
    header: dict[str, Any],
    origin: str,
    few: Sequence[str],
    further: Sequence[str] = (),
) -> str:
    names, results = Names(params), list(dict.fromkeys(result for result, _, _ in scores))
    first, task = results[0], params.task(results[0].task)
    source = SOURCES[params.corpus.source if task.source == "reports" else task.source]
    own = params.corpus.own and task.source == "reports"
    credit = "" if own else f" ({source.citation}; licence: {source.licence})"
    rows = []
    for result, label, row in scores:
        positives = f"{row['positives']:,} of {row['tested']:,}"
        cells = [_text(label), _text(names.result(result)), positives]
        cells += [
            words.estimate(row, score) for score in ("sensitivity", "specificity", "ppv", "f1")
        ]
        rows.append(f"| {' | '.join(cells)} |")
    settings = (params.model_settings(r.model, r.task, r.embedding) for r in results)
    unsecured = _text(", ".join(n for result, n, _ in scores if n in result.unsecured))
    reach = min((s["max_length"] for s in settings if "max_length" in s), default=None)
    times = [
        words.cost(sum(cost(result) for result in results if result.device == device), device)
        for device in dict.fromkeys(result.device for result in results)
    ]
    limits = [
        _RESEARCH_ONLY,
        "The scores are those of the fold models. This refit saw every label, so it has no score "
        f"of its own. {origin}",
        any(result.weights is not None for result in results)
        and "The tested reports are no simple random sample. The scores are weighted by how they "
        "were chosen, and the counts of positives are not. Quote them with their intervals.",
        any(pd.isna(row["f1"]) for _, _, row in scores)
        and "Where the labels cannot give a score, it has a dash or only a range. The study's "
        "first page says what to label.",
        unsecured and f"For {unsecured}, these labels cannot secure the target on new reports.",
        LEFT in header
        and "The study's own settings of de-identification, such as its patterns, are not in this "
        "folder. It uses them within its study's folder. Elsewhere it works without them, and "
        "says so.",
        any(params.models.uses_labeller(result.model) for result in results)
        and "It also learned from model-labelled reports, and was tested on people's labels alone.",
        "Its probabilities rank reports, and need not be calibrated.",
        _SENSITIVE,
        any(result.saw_test_text for result in results)
        and "Its embedding was pre-trained on the text, not the labels, of the test folds.",
        reach and f"It reads at most {reach:,} tokens; `clinembed predict` counts any others.",
        any(result.embedding in params.static for result in results)
        and "A word that its embedding neither holds nor can compose counts as zeros.",
        (any(result.unconverged for result in results) or not header["converged"])
        and "Training did not converge in every fit.",
    ]
    title = names.result(first) if len(results) == 1 else f"{len(results)} models"
    subject = words.listing(names.label(label) for _, label, _ in scores)
    if [label for _, label, _ in scores] == first.labels:
        subject = names.task(first.task)
    warning = []
    if few:
        scarce = _text(words.listing(few))
        warning = [f"**There were too few labels to decide on a model for {scarce}.**", ""]
    lines = [
        f"# {_text(title)}, for {_text(subject)}",
        "",
        f"Exported by clinembed {header['clinembed']} from the study {_text(params.name)}, and "
        f"fitted on all the labelled documents of {_text(names.source(task.source))}{credit}.",
        "",
        *warning,
        *_USE,
        "",
        "Or `clinembed.load_model(folder).predict(texts)`. Give it raw text: it removes HTML, "
        f"{'replaces identifiers, ' if header['deidentify'] is not None else ''}"
        "transliterates to ASCII, joins hyphenated words and masks long numbers, as in training.",
        "",
        "## Held-out scores",
        "",
        f"Pooled over {params.statistics.folds} folds, with {words.level(params.statistics.alpha)} "
        "intervals. Each threshold is the median of the folds', or for a target is set on all "
        "their validation reports.",
        "",
        "| Label | Model | Positives | Sensitivity | Specificity | PPV | F1 |",
        "|---|---|---:|---:|---:|---:|---:|",
        *rows,
        "",
        *further,
        f"Predicting 1,000 reports took {words.listing(times)}. `model.json` holds every setting.",
        "",
        "## Limits",
        "",
        *(f"- {limit}" for limit in limits if limit),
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
        f"# {_text(names.tagger(*result.run[:4]))}, for "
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
        f"- {_SENSITIVE_TAGGER}",
    ]
    return "\n".join(lines) + "\n"
