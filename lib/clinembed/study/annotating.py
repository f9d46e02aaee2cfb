"""Annotation within a study: the queue, the widget, and the replay."""

import getpass
import itertools
from typing import Any

import pandas as pd

from clinembed.corpus.build import read_documents, read_rows
from clinembed.corpus.labels import GIVEN, locate
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, nearest
from clinembed.presentation.names import Names
from clinembed.sources.answers import Entry
from clinembed.study.study import Study
from clinembed.tasks.annotation.queue import Queue
from clinembed.tasks.annotation.replay import CURVES
from clinembed.tasks.annotation.seeds import expand_seeds


def choose_label(study: Study, wish: str | None) -> str:
    """By default the filter's label until it can be used, and then the first task's."""
    params = study.params
    if wish:
        if wish not in params.labels:
            raise InputError(f"the study has no label '{wish}'. {nearest(wish, params.labels)}")
        return wish
    report_type = study.plan.corpus_plan.report_type
    if (
        params.corpus.report_type
        and report_type
        and study.jobs.result_or_reason(report_type)[0] is None
    ):
        return params.corpus.report_type.label
    if not (labels := params.report_labels):
        raise InputError("declare a label to annotate, as in labels: {embolism: {}}")
    return labels[0]


def open_queue(study: Study, label: str | None = None, annotator: str | None = None) -> Queue:
    label, plan, settings = (
        choose_label(study, label),
        study.plan.corpus_plan,
        study.params.annotation,
    )
    corpus = study.jobs.result(plan.reports).folder
    pool = read_documents(study.jobs.result(plan.pool(label)).folder)["row"].tolist()
    given = {}
    if not study.params.labels[label].from_source:  # on Open-i's coded labels, one can practise
        known = read_documents(study.jobs.result(plan.label(label, with_answers=False)).folder)
        given = dict(known[known["origin"] == GIVEN][["row", "value"]].itertuples(index=False))
    answered = locate(study.answers.standing(label), read_documents(corpus, without_text=True))
    others = [*itertools.islice(given, settings.sample), *answered]
    rows = list(dict.fromkeys([*pool, *(row for row in others if row is not None)]))
    return Queue(
        read_rows(corpus, rows),
        len(pool),
        {place: bool(given[row]) for place, row in enumerate(rows) if row in given},
        study.answers,
        label,
        annotator or settings.annotator or getpass.getuser(),
        settings,
    )


def seed_terms(study: Study, label: str) -> list[str]:
    """A label's keywords, or its title, with their neighbours in an embedding of the reports."""
    params = study.params
    keywords = params.labels[label].keywords or [Names(params).label(label)]
    stored = study.embeddings((params.proposers or params.static)[:1])
    return expand_seeds(keywords, next((Vectors.load(s.folder) for s in stored.values()), None))


def annotate(study: Study, label: str | None = None, annotator: str | None = None) -> Any:
    """Return the widget for one label."""
    from clinembed.presentation.annotator import Annotator

    queue = open_queue(study, label, annotator)
    queue.use_terms(seed_terms(study, queue.label))
    return Annotator(queue, Names(study.params).label(queue.label))


def answered_texts(study: Study, entries: list[Entry]) -> dict[str, str]:
    folder = study.jobs.result(study.plan.corpus).folder
    rows = set(locate(entries, read_documents(folder, without_text=True)))
    reports = read_rows(folder, [row for row in rows if row is not None])
    return dict(zip(reports["digest"], reports["text"], strict=True))


def replayed(study: Study) -> dict[str, pd.DataFrame]:
    """Replay each task that has labels enough. The listener hears of any other."""
    curves = {}
    for task, job in study.plan.replays().items():
        stored, problem = study.jobs.result_or_reason(job)
        if stored:
            curves[task] = pd.read_parquet(stored.folder / CURVES)
        else:
            study.jobs.listener.not_run(f"There is no learning curve yet: {problem}")
    return curves


def __getattr__(name: str) -> Any:
    if name not in ("import_answers", "export_answers"):
        raise AttributeError(name)
    from clinembed.study import exchange

    return getattr(exchange, name)
