"""Annotation within a study: the widget, and exchange with other tools."""

import getpass
import itertools
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from clinembed.corpus.build import read_documents, read_rows, stream_texts
from clinembed.corpus.labels import GIVEN, locate
from clinembed.corpus.structure.headings import without_column_headings
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, nearest
from clinembed.files import write_atomically
from clinembed.presentation.names import Names
from clinembed.sources import annotation_tools as tools
from clinembed.sources.answers import ANSWERS, RANDOM, REVIEW, SEED, UNCERTAIN, UNKNOWN, Entry
from clinembed.sources.reports import text_digest
from clinembed.study.study import Study
from clinembed.tasks.annotation.queue import Queue
from clinembed.tasks.annotation.replay import CURVES
from clinembed.tasks.annotation.seeds import expand_seeds


def _label(study: Study, wish: str | None) -> str:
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
    label, plan, settings = _label(study, label), study.plan.corpus_plan, study.params.annotation
    corpus = study.jobs.result(plan.reports).folder
    pool = read_documents(study.jobs.result(plan.pool(label)).folder)["row"].tolist()
    given = {}
    if not study.params.labels[label].codes:  # on Open-i's coded labels, one can practise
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


def export_answers(study: Study, target: Path, label: str | None, draw: int | None) -> str:
    """Write the answers, or the next random draws, for Prodigy (.jsonl) or Label Studio (.json)."""
    writers = {".jsonl": tools.as_prodigy, ".json": tools.as_label_studio}
    if target.suffix.lower() not in writers:
        raise InputError(f"{target}: end the name in .jsonl for Prodigy, or .json for Label Studio")
    if target.exists():
        raise InputError(f"{target} exists already, and is left as it is; give a new name")
    gone = 0
    if draw is not None:
        queue = open_queue(study, label)
        questions = list(itertools.islice(queue.draws(queue.entries()), max(draw, 0)))
        queue.record_passed(questions)
        tasks = [
            (Entry("", queue.label, q.report, q.digest, "", RANDOM), q.text) for q in questions
        ]
    else:
        standing = study.answers.standing(label and _label(study, label))
        entries = [entry for entry in standing if entry.answer in ANSWERS]
        texts = answered_texts(study, entries)
        tasks = [(entry, texts[entry.digest]) for entry in entries if entry.digest in texts]
        gone = len(entries) - len(tasks)
    write_atomically(target, writers[target.suffix.lower()](tasks), private=True)
    summary = f"Wrote {target}: {len(tasks):,} {'answers' if draw is None else 'reports to label'}."
    return summary + f" Left out, since their text has left the corpus: {gone:,}." * bool(gone)


def import_answers(
    study: Study,
    source: Path,
    label: str | None,
    annotator: str | None,
    chosen: str | None,
    skip_unknown: bool,
) -> str:
    """Add another tool's answers. Each is matched by its text, raw or as we exported it."""
    titles = {name: entry.title for name, entry in study.params.labels.items()}
    foreign = tools.read_answers(source, titles, label and _label(study, label))
    folder = study.jobs.result(study.plan.corpus).folder
    corpus = read_documents(folder, without_text=True)
    wanted = {text_digest(answer.text) for answer in foreign}
    reports: dict[str, dict[str, str]] = {}
    for report, raw, text in zip(corpus["id"], corpus["digest"], stream_texts(folder), strict=True):
        for digest in {raw, text_digest(text), text_digest(without_column_headings(text))} & wanted:
            reports.setdefault(digest, {})[report] = raw

    known = {entry[:5] for entry in study.answers.standing()}
    entries, left_out = [], Counter[str]()
    for answer in foreign:
        matches = reports.get(text_digest(answer.text))
        if not answer.answer or not answer.label:
            left_out[tools.OTHER_LABEL if answer.answer else tools.UNANSWERED] += 1
        elif not matches and not skip_unknown:
            raise InputError(
                f"{source}, entry {answer.line}: no report of the study has this text, so nothing "
                "was imported. Pass --skip-unknown to leave such answers out."
            )
        elif not matches:
            left_out["on a text that is not in the corpus"] += 1
        else:
            report = str(answer.ours.get("id"))
            report = report if report in matches else next(iter(matches))
            how = answer.ours.get("chosen")
            how = how if how in (RANDOM, UNCERTAIN, SEED, REVIEW) else chosen or UNKNOWN
            who = annotator or answer.annotator or "unnamed"
            entry = Entry(
                who, answer.label, report, matches[report], answer.answer, how, _time(answer.at)
            )
            left_out["there already"] += entry[:5] in known
            entries += [entry] * (entry[:5] not in known)
            known.add(entry[:5])
    study.answers.add(entries)
    lines = [f"Added {len(entries):,} answers to {study.answers.path}."]
    lines += [f"Left out, {reason}: {count:,}." for reason, count in (+left_out).items()]
    if unsure := sum(entry.chosen == UNKNOWN for entry in entries):
        lines.append(
            f"It is not known how {unsure:,} were chosen, so they train but do not test. If they "
            "are a random sample, set annotation.test_on to all."
        )
    return "\n".join(lines)


def _time(text: str) -> str:
    try:
        return datetime.fromisoformat(text).isoformat(timespec="seconds")
    except (ValueError, TypeError):
        return ""
