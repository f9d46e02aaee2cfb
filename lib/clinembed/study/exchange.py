"""Answers and reports to label, sent to other annotation tools and taken back."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from clinembed.corpus.build import read_documents, stream_texts
from clinembed.corpus.strata import classify
from clinembed.corpus.structure.headings import without_column_headings
from clinembed.errors import InputError
from clinembed.files import write_atomically
from clinembed.presentation.words import counted
from clinembed.sources import annotation_tools as tools
from clinembed.sources.annotation_questions import Foreign, Form
from clinembed.sources.answers import (
    ACCEPT,
    ANSWERS,
    IGNORE,
    MARKED,
    RANDOM,
    REJECT,
    REVIEW,
    SEED,
    STRATIFIED,
    UNCERTAIN,
    UNKNOWN,
    Entry,
)
from clinembed.sources.reports import text_digest
from clinembed.study.annotating import answered_texts, choose_label, open_queue
from clinembed.study.study import Study

_WRITERS = {".jsonl": tools.as_prodigy, ".json": tools.as_label_studio}


def export_answers(study: Study, target: Path, label: str | None, draw: int | None) -> str:
    """Write the answers, or the next random draws, for Prodigy (.jsonl) or Label Studio (.json)."""
    if target.suffix.lower() not in _WRITERS:
        raise InputError(f"{target}: end the name in .jsonl for Prodigy, or .json for Label Studio")
    if target.exists():
        raise InputError(f"{target} exists already, and is left as it is; give a new name")
    gone = 0
    if draw is not None:
        queue = open_queue(study, label)
        questions = list(itertools.islice(queue.draws(queue.entries()), max(draw, 0)))
        queue.record_passed(questions)
        tasks = [(queue.entry(question, ""), question.text) for question in questions]
    else:
        standing = study.answers.standing(label and choose_label(study, label))
        entries = [entry for entry in standing if entry.answer in ANSWERS]
        texts = answered_texts(study, entries)
        tasks = [(entry, texts[entry.digest]) for entry in entries if entry.digest in texts]
        gone = len(entries) - len(tasks)
    write_atomically(target, _WRITERS[target.suffix.lower()](tasks), private=True)
    summary = f"Wrote {target}: {len(tasks):,} {'answers' if draw is None else 'reports to label'}."
    if gone:
        summary += f" Left out, since their text has left the corpus: {gone:,}."
    return summary


def import_answers(
    study: Study,
    source: Path,
    label: str | None = None,
    annotator: str | None = None,
    chosen: str | None = None,
    skip_unknown: bool = False,
    question: str | None = None,
    empty_is_negative: bool = False,
) -> str:
    """Add another tool's answers. Each is matched by its text, raw or as we exported it."""
    titles = {name: entry.title for name, entry in study.params.labels.items()}
    label = label and choose_label(study, label)
    foreign = Form(source, titles, label, question, empty_is_negative).answers()
    reports = _reports(study, {text_digest(answer.response.text) for answer in foreign})
    known = {_identity(entry) for entry in study.answers.standing()}
    entries: list[Entry] = []
    taken: dict[str, list[Entry]] = defaultdict(list)
    passed_over: dict[str, Counter[str]] = defaultdict(Counter)
    for answer in foreign:
        reason = answer.passed_over
        matches = reports.get(text_digest(answer.response.text))
        if not reason and matches:
            entry = _entry(answer, matches, annotator, chosen)
            if _identity(entry) not in known:
                known.add(_identity(entry))
                entries.append(entry)
                taken[answer.question].append(entry)
                continue
            reason = "there already"
        if not reason and not skip_unknown:
            raise InputError(
                f"{source}, entry {answer.response.line}: no report of the study has this text, "
                "so nothing was imported. Pass --skip-unknown to leave such answers out."
            )
        passed_over[answer.question][reason or "on a text that is not in the corpus"] += 1
    study.answers.add(entries)

    lines = [f"Added {counted(len(entries), 'answer')} to {study.answers.path}."]
    for name in dict.fromkeys(answer.question for answer in foreign):
        lines += _account(name, taken[name], passed_over[name])
    if unsure := sum(entry.chosen == UNKNOWN for entry in entries):
        lines.append(
            f"Answers that train but do not test, since nothing says how they were chosen: "
            f"{unsure:,}. If they are a random sample, set annotation.test_on to all."
        )
    return "\n".join(lines)


def _reports(study: Study, wanted: set[str]) -> dict[str, dict[str, str]]:
    """For each wanted digest, the ids of the reports with that text, and their raw digests."""
    folder = study.jobs.result(study.plan.corpus).folder
    corpus = read_documents(folder, without_text=True)
    reports: dict[str, dict[str, str]] = {}
    for report, raw, text in zip(corpus["id"], corpus["digest"], stream_texts(folder), strict=True):
        for digest in {raw, text_digest(text), text_digest(without_column_headings(text))} & wanted:
            reports.setdefault(digest, {})[report] = raw
    return reports


def _entry(
    answer: Foreign, matches: Mapping[str, str], annotator: str | None, chosen: str | None
) -> Entry:
    response = answer.response
    report = str(response.beside.get("report_id", response.beside.get("id")))
    if report not in matches:
        report = next(iter(matches))
    how, rule = response.beside.get("chosen"), None
    if how == STRATIFIED:
        # Without its rule, such a draw cannot be weighted, and it is no plain draw either.
        rule = _checked_rule(response.beside.get("rule"))
        how = STRATIFIED if rule else UNKNOWN
    elif how not in (RANDOM, UNCERTAIN, SEED, MARKED, REVIEW):
        how = chosen or UNKNOWN
    who = annotator or response.annotator or "unnamed"
    said = answer.answer, how, _time(response.at)
    return Entry(who, answer.label, report, matches[report], *said, rule=rule)


def _checked_rule(rule: Any) -> str | None:
    try:
        classify([], rule)
    except (ValueError, TypeError, InputError):
        return None
    return str(rule)


def _identity(entry: Entry) -> tuple[Any, ...]:
    """One person may answer a text twice: under a highlight, and again when it is drawn."""
    return *entry[:5], entry.chosen == MARKED


def _account(question: str, taken: list[Entry], passed_over: Counter[str]) -> Iterator[str]:
    yield f"Question '{question}'"
    for label in dict.fromkeys(entry.label for entry in taken):
        said = Counter(entry.answer for entry in taken if entry.label == label)
        ignored = f", {said[IGNORE]:,} ignored" if said[IGNORE] else ""
        yield f"  Taken for {label}: {said[ACCEPT]:,} positive, {said[REJECT]:,} negative{ignored}."
    for reason, count in passed_over.items():
        yield f"  Passed over, {reason}: {count:,}."


def _time(text: str) -> str:
    try:
        return datetime.fromisoformat(text).isoformat(timespec="seconds")
    except (ValueError, TypeError):
        return ""
