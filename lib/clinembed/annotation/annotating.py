"""Annotation within a study: the queue, its seed terms, and the widget."""

import getpass
import itertools
import json
import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from clinembed.annotation.queue import Queue, Rules
from clinembed.annotation.variables import ValueQueue, Variable
from clinembed.corpus.answers import ACCEPT, VALUE, Entry, verdicts
from clinembed.corpus.build import read_documents, read_rows
from clinembed.corpus.earlier_texts import CurrentDigests
from clinembed.corpus.labels import GIVEN, locate
from clinembed.corpus.strata import rule_of
from clinembed.corpus.typed_labels import value_answers
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, nearest
from clinembed.files import make_private, read_json, write_atomically
from clinembed.intrinsic.pair_generator import glossary_words
from clinembed.page.names import Names
from clinembed.params.schema import Params
from clinembed.text.mentions.keywords import fold, keyword_pattern
from clinembed.text.quantities import written
from clinembed.text.tokens import is_word

if TYPE_CHECKING:
    from clinembed.study.study import Study


def expand_seeds(keywords: Sequence[str], vectors: Vectors | None, n: int = 5) -> list[str]:
    """Return the keywords, then the n words nearest to the mean of the words that they match."""
    if not keywords or vectors is None:
        return list(keywords)
    pattern = keyword_pattern(keywords)
    matched = [bool(pattern.fullmatch(fold(word))) for word in vectors.words]
    parts = set(glossary_words(" ".join(keywords))) if not any(matched) else set()
    rows = [row for row, word in enumerate(vectors.words) if matched[row] or word in parts]
    if not rows:
        return list(keywords)
    nearest = (-(vectors.unit @ vectors.unit[rows].mean(axis=0))).argsort()[: len(rows) + 10 * n]
    words = (vectors.words[row] for row in nearest if row not in rows)
    return [*keywords, *[w for w in words if is_word(w) and glossary_words(w)][:n]]


def _given(study: "Study", label: str) -> dict[int, Any]:
    """The labels that a file gives, by row. On Open-i's coded labels, one can practise.

    A class or a number is given as its answer at the desk.
    """
    variable, given = Variable(study.params, label), dict[int, Any]()
    for at, name in enumerate(() if variable.first.from_source else variable.labels):
        job = study.corpus.plan.label(name, with_answers=False)
        known = read_documents(study.jobs.result(job).folder).query(f"origin == '{GIVEN}'")
        values = known.set_index("row")["number" if variable.number else "value"]
        if variable.classes:
            given |= dict.fromkeys(values.index[values], VALUE + variable.classes[at])
        elif variable.number:
            given = {row: VALUE + written(v, variable.number["unit"]) for row, v in values.items()}
        else:
            given = values.to_dict()
    return given


def asked_labels(params: Params) -> list[str]:
    """The labels that a person is asked. That of the filter comes first."""
    first = [params.corpus.report_type.label] if params.corpus.report_type else []
    by_kind = sorted(params.report_labels, key=lambda name: bool(params.labels[name].class_of))
    names = [*first, *by_kind, *params.numbers]
    return list(dict.fromkeys(params.labels[name].class_of or name for name in names))


def choose_label(study: "Study", wanted: str | None) -> str:
    """By default the filter's label until it can be used, then the one that files give least."""
    params, labels = study.params, asked_labels(study.params)
    if wanted:
        if wanted not in (known := [*labels, *params.labels]):
            raise InputError(f"the study has no label '{wanted}'. {nearest(wanted, known)}")
        return wanted
    if report_type := study.corpus.plan.report_type:
        if study.jobs.result_or_reason(report_type)[0] is None:
            return labels[0]
        labels = labels if labels[0] in params.report_labels else labels[1:]
    if not labels:
        raise InputError("declare a label to annotate, as in labels: {embolism: {}}")

    def given(name: str) -> tuple[float, bool]:
        label = Variable(params, name).first
        return math.inf if label.from_source else len(_given(study, name)), bool(label.only_if)

    return min(labels, key=given)


def _with_finding(study: "Study", finding: str, documents: pd.DataFrame) -> list[int]:
    """The rows that are positive for a finding by now, in an order that is as good as random."""
    job = study.corpus.plan.label(finding, with_answers=False)
    labels = read_documents(study.jobs.result(job).folder).set_index("row")["value"].to_dict()
    if not study.params.labels[finding].from_source:
        entries = CurrentDigests(documents)(study.answers.standing(finding))
        decided, rows = verdicts(entries), locate(entries, documents)
        labels = {
            r: decided.get(e.digest) == ACCEPT for r, e in zip(rows, entries, strict=True)
        } | labels
    if not (present := [row for row, value in labels.items() if value and row is not None]):
        raise InputError(f"no report is positive for '{finding}' yet. Label that first.")
    return sorted(present, key=lambda row: documents["digest"][row][8:])


def _default_annotator(params: Params) -> str:
    return params.annotation.annotator or getpass.getuser()


def open_queue(
    study: "Study",
    label: str | None = None,
    annotator: str | None = None,
    reports: Iterable[str] = (),
) -> Queue:
    """Open one person's queue, which begins with the `reports` of these ids."""
    label, plan, params = choose_label(study, label), study.corpus.plan, study.params
    corpus, given = study.jobs.result(plan.reports).folder, _given(study, label)
    drawn = study.jobs.result(study.annotation.pool(label))
    pool = read_documents(drawn.folder)["row"].tolist()
    current = CurrentDigests(documents := read_documents(corpus, without_text=True))
    variable, beyond = Variable(params, label), drawn.summary["eligible"] - len(pool)
    if finding := variable.first.only_if:
        present = _with_finding(study, finding, documents)
        given = {row: given[row] for row in present if row in given}
        pool = present[: params.annotation.sample]
        beyond = len(present) - len(pool)
    is_value, standing = variable.classes or variable.number, study.answers.standing
    entries = value_answers(standing(), label, variable.classes) if is_value else standing(label)
    answered = locate(current(entries), documents)
    sent = pd.Index(documents["id"]).get_indexer(list(map(str, reports))).tolist()
    if unknown := sent.count(-1):
        raise InputError(f"no report has {unknown:,} of the ids that were sent to the desk")
    others = [*itertools.islice(given, params.annotation.sample), *answered, *sent]
    rows = list(dict.fromkeys([*pool, *(row for row in others if row is not None)]))
    strata = None if is_value or finding else rule_of(params, label)
    queue = (partial(ValueQueue, variable) if is_value else Queue)(
        read_rows(corpus, rows),
        len(pool),
        {place: given[row] for place, row in enumerate(rows) if row in given},
        study.answers,
        label,
        annotator or _default_annotator(params),
        params.annotation,
        Rules(variable.first.keywords, variable.options, strata, finding),
        beyond,
        current,
    )
    queue.first = pd.Index(rows).get_indexer(sent).tolist()
    return queue


def seed_terms(study: "Study", label: str) -> list[str]:
    """A label's keywords, or its title, with their neighbours in an embedding of the reports."""
    params = study.params
    keywords = Variable(params, label).first.keywords or [Names(params).label(label)]
    stored = study.embeddings.stored((params.proposers or params.static)[:1])
    return expand_seeds(keywords, next((Vectors.load(s.folder) for s in stored.values()), None))


def _remembered(path: Path) -> dict[str, dict[str, str]]:
    """What was chosen in the widget in place of each default. A new default therefore holds."""
    try:
        stored = read_json(path) if path.exists() else {}
        return {key: dict(stored.get(key, {})) for key in ("annotator", "label", "terms")}
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. Delete it, and give your name again.") from None


def annotate(
    study: "Study",
    label: str | None = None,
    annotator: str | None = None,
    reports: Sequence[str] = (),
) -> Any:
    """Return the widget. The label, name and seed terms are by default those last chosen in it."""
    from clinembed.annotation.annotator import Annotator

    params, path = study.params, study.answers.path.with_suffix(".desk.json")
    first, login = choose_label(study, label), annotator or _default_annotator(params)
    titles = {name: Names(params).label(name) for name in [*asked_labels(params), first]}

    def with_keywords(name: str) -> str:
        return " ".join([name, *Variable(params, name).first.keywords])

    def open_label(name: str) -> Queue:
        chosen = _remembered(path)
        sent = reports if name == first else ()
        queue = open_queue(study, name, chosen["annotator"].get(login, login), sent)
        typed = chosen["terms"].get(with_keywords(name))
        queue.use_terms(typed.split(",") if typed else seed_terms(study, name))
        return queue

    def remember(queue: Queue) -> None:
        chosen = _remembered(path)
        if queue.annotator:
            chosen["annotator"][login] = queue.annotator
        chosen["label"][first] = queue.label
        chosen["terms"][with_keywords(queue.label)] = ",".join(queue.terms)
        make_private(path.parent)
        write_atomically(path, json.dumps(chosen), private=True)

    last = None if label else _remembered(path)["label"].get(first)
    queue = open_label(last if last and last in titles else first)
    return Annotator(queue, titles, open_label, remember, params.statistics)


def with_current_digests(study: "Study", entries: list[Entry]) -> list[Entry]:
    """Tie each entry to its report's whole text, though only a part of it was read at the time."""
    folder = study.jobs.result(study.corpus.plan.reports).folder
    return CurrentDigests(read_documents(folder, without_text=True))(entries)


def answered_texts(study: "Study", entries: list[Entry]) -> dict[str, str]:
    folder = study.jobs.result(study.corpus.plan.reports).folder
    rows = set(locate(entries, read_documents(folder, without_text=True)))
    reports = read_rows(folder, [row for row in rows if row is not None])
    return dict(zip(reports["digest"], reports["text"], strict=True))
