"""Answers and reports to label, sent to other annotation tools and taken back."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinembed.annotation import tools
from clinembed.annotation.annotating import (
    answered_texts,
    asked_labels,
    choose_label,
    open_queue,
    with_current_digests,
)
from clinembed.annotation.questions import Foreign, Form
from clinembed.annotation.variables import ValueQueue, Variable, table_answers
from clinembed.corpus.answers import (
    ACCEPT,
    IGNORE,
    MARKED,
    RANDOM,
    REJECT,
    REVIEW,
    SAME,
    SEED,
    STRATIFIED,
    UNCERTAIN,
    UNDATED,
    UNDO,
    UNKNOWN,
    VALUE,
    Entry,
    is_answer,
    moment,
    person,
)
from clinembed.corpus.build import read_documents, stream_texts
from clinembed.corpus.earlier_texts import EARLIER
from clinembed.corpus.strata import STRATA, classify
from clinembed.errors import InputError
from clinembed.files import write_atomically
from clinembed.readers.reports import text_digest
from clinembed.text.structure.headings import without_column_headings
from clinembed.words import counted

if TYPE_CHECKING:
    from clinembed.study.study import Study

_WRITERS = {".jsonl": tools.as_prodigy, ".json": tools.as_label_studio}
Matches = Mapping[str, str]  # the ids of the reports with one text, and their raw digests


def export_answers(study: "Study", target: Path, label: str | None, draw: int | None) -> str:
    """Write the answers, or the next random draws, for Prodigy (.jsonl) or Label Studio (.json).

    Carried draws and undone answers go too, so that another study can come to the same standing.
    """
    if target.suffix.lower() not in _WRITERS:
        raise InputError(f"{target}: end the name in .jsonl for Prodigy, or .json for Label Studio")
    log, gone = with_current_digests(study, study.answers.log()), 0
    if target.exists() and not _can_be_replaced(target, log):
        raise InputError(
            f"{target} exists already, and is not an unchanged export of this study's answers. "
            "It is left as it is; give a new name."
        )
    if draw is not None:
        queue = open_queue(study, label)
        if isinstance(queue, ValueQueue):
            raise InputError(
                f"--draw: '{queue.label}' is no yes-or-no label. Label it at the desk."
            )
        questions = list(itertools.islice(queue.draws(queue.entries()), max(draw, 0)))
        queue.record_passed(questions)
        tasks = [tools.Task(queue.entry(question, ""), question.text) for question in questions]
        written = f"{len(tasks):,} reports to label"
    else:
        label, undone = label and choose_label(study, label), {entry.undoes for entry in log}
        own = [e for e in log if e.answer != UNDO and label in (None, e.label)]
        # An answer given again within the second of its time is one entry, which stands.
        entries = list({e[:7]: e for e in own}.values())
        texts = answered_texts(study, entries)
        tasks = [
            tools.Task(e, texts[e.digest], e.id in undone) for e in entries if e.digest in texts
        ]
        here = Counter(
            e.digest in texts for e in entries if e.answer != SAME and e.id not in undone
        )
        written, gone = f"{here[True]:,} answers", here[False]
    write_atomically(target, _WRITERS[target.suffix.lower()](tasks), private=True)
    summary = f"Wrote {target}: {written}."
    if gone:
        summary += f" Left out, since their text has left the corpus: {gone:,}."
    return summary


def _can_be_replaced(path: Path, log: Sequence[Entry]) -> bool:
    """Whether a file is an export of entries that the database has, untouched since."""
    undone = {entry.undoes for entry in log}
    known: dict[Any, Entry] = {(e.annotator, e.report, e.answer, e.at, e.label): e for e in log}
    try:
        tasks = []
        for response in tools.read_responses(path):
            beside, note = response.beside, response.beside["entry"]
            label = beside.get("label") or next(iter(response.ticked), None)
            entry = known[note["annotator"], beside["id"], note["answer"], note["at"], label]
            tasks.append(tools.Task(entry, response.text, note["undone"] and entry.id in undone))
        return path.read_bytes() == _WRITERS[path.suffix.lower()](tasks).encode()
    except (InputError, OSError, KeyError, TypeError):
        return False


def import_answers(
    study: "Study",
    source: Path,
    label: str | None = None,
    annotator: str | None = None,
    chosen: str | None = None,
    skip_unknown: bool = False,
    question: str | None = None,
    empty_is_negative: bool = False,
) -> str:
    """Add the answers that the database lacks, and undo those that the file says were undone.

    An answer that the database has is never added again, even if it was undone here.
    """
    label = label and choose_label(study, label)
    if source.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        corpus = study.jobs.result(study.corpus.plan.reports)
        digests = read_documents(corpus.folder, without_text=True).set_index("id")["digest"]
        variables = [
            Variable(study.params, n) for n in ([label] if label else asked_labels(study.params))
        ]
        foreign = list(
            table_answers(source, variables, digests, corpus.summary.get("columns", {}).get("id"))
        )
    else:
        titles = dict.fromkeys(asked_labels(study.params), None) | {
            n: e.title for n, e in study.params.labels.items()
        }
        foreign = Form(source, titles, label, question, empty_is_negative).answers()
    log, known = with_current_digests(study, study.answers.log()), defaultdict(list)
    for entry in log:
        known[_subject(entry)].append(entry)
    undone = {entry.undoes for entry in log}
    added: list[tuple[str, Entry]] = []
    withdrawn: dict[Entry, None] = {}
    passed_over: dict[str, Counter[str]] = defaultdict(Counter)
    for answer, matches in zip(foreign, _matches(study, foreign), strict=True):
        if answer.passed_over or not matches:
            if not answer.passed_over and not skip_unknown:
                raise InputError(
                    f"{source}, entry {answer.response.line}: no report of the study has this "
                    f"{'text' if answer.response.text else 'id'}, so nothing was imported. "
                    "Pass --skip-unknown to leave such answers out."
                )
            reason = answer.passed_over or "on a text that is not in the corpus"
            passed_over[answer.question][reason] += 1
            continue
        note = _own_note(answer)
        entry = _entry(answer, note, matches, annotator, chosen)
        same = [e for e in known[_subject(entry)] if _repeats(entry, e, bool(note))]
        if entry.chosen != UNKNOWN and all(
            e.chosen == UNKNOWN and e.id not in undone for e in same
        ):
            withdrawn |= dict.fromkeys(same)  # now it is known how they were chosen
            same = []
        if not same:
            known[_subject(entry)].append(entry)
            added.append((answer.question, entry))
        elif entry.answer != SAME and not note.get("undone"):
            passed_over[answer.question]["there already"] += 1
        if note.get("undone"):
            withdrawn |= dict.fromkeys(same or [entry])
    to_undo = [entry for entry in withdrawn if entry.id not in undone]
    study.answers.add([entry for _, entry in added if entry not in withdrawn], to_undo)

    taken = [(q, entry) for q, entry in added if entry.answer != SAME and entry not in withdrawn]
    lines = [f"Added {counted(len(taken), 'answer')} to {study.answers.path}."]
    if stood := sum(bool(entry.id) for entry in to_undo):
        lines.append(f"Withdrawn, since the file undoes or replaces them: {stood:,}.")
    for name in dict.fromkeys(answer.question for answer in foreign):
        lines += _account(name, [entry for q, entry in taken if q == name], passed_over[name])
    if unsure := sum(entry.chosen == UNKNOWN for _, entry in taken):
        lines.append(
            f"Answers that train but do not test, since nothing says how they were chosen: "
            f"{unsure:,}. If they are a random sample, import them again with --chosen random."
        )
    return "\n".join(lines)


def _matches(study: "Study", answers: Sequence[Foreign]) -> Iterator[Matches]:
    """Find each answer's reports by our note of the raw text, else by its raw or prepared text.

    The note holds where a report is prepared otherwise than when it was exported.
    """
    keys = [(str(a.response.beside.get("digest")), text_digest(a.response.text)) for a in answers]
    folder, wanted = (
        study.jobs.result(study.corpus.plan.reports).folder,
        set(itertools.chain(*keys)),
    )
    corpus = read_documents(folder, without_text=True)
    by_digest: dict[str, dict[str, str]] = defaultdict(dict)
    by_part: dict[str, dict[str, str]] = defaultdict(dict)
    parts = corpus[EARLIER] if EARLIER in corpus else [""] * len(corpus)
    rows = zip(corpus["id"], corpus["digest"], parts, stream_texts(folder), strict=True)
    for report, raw, earlier, text in rows:
        for digest in {raw, text_digest(text), text_digest(without_column_headings(text))} & wanted:
            by_digest[digest][report] = raw
        for digest in wanted.intersection(earlier.split()):
            by_part[digest][report] = raw
    for answer, (noted, text) in zip(answers, keys, strict=True):
        report, part = _report_of(answer), by_part[noted] or by_part[text]
        if report in part:
            yield {report: part[report]}
        else:
            exact = {other: raw for other, raw in by_digest[noted].items() if raw == noted}
            # Without its id, a part of a text tells the report only if no other text has it.
            yield exact or by_digest[text] or (part if len(set(part.values())) == 1 else {})


def _report_of(answer: Foreign) -> str:
    return str(answer.response.beside.get("report_id", answer.response.beside.get("id")))


def _own_note(answer: Foreign) -> Mapping[str, Any]:
    """Return the entry as our export noted it, unless someone has answered the task since."""
    note = answer.response.beside.get("entry")
    if not isinstance(note, dict) or not (
        is_answer(said := str(note.get("answer"))) or said == SAME
    ):
        return {}
    shown = tools.shown_answer(note["answer"], bool(note.get("undone")))
    is_theirs = person(str(note.get("annotator"))) == person(answer.response.annotator)
    return note if is_theirs and shown == answer.answer else {}


def _entry(
    answer: Foreign,
    note: Mapping[str, Any],
    matches: Matches,
    annotator: str | None,
    chosen: str | None,
) -> Entry:
    response, report = answer.response, _report_of(answer)
    digest = matches.get(report) or next(iter(matches.values()))
    if report not in matches and not note:
        report = next(iter(matches))
    how, rule = response.beside.get("chosen"), None
    if how == STRATIFIED:
        # Without its rule, such a draw cannot be weighted, and it is no plain draw either.
        rule = _checked_rule(response.beside.get("rule"))
        how = STRATIFIED if rule else UNKNOWN
    elif how not in (RANDOM, UNCERTAIN, SEED, MARKED, REVIEW):
        how = chosen or UNKNOWN
    who = (annotator or response.annotator).strip() or "unnamed"
    at = str(note.get("at") or moment(response.at).isoformat(timespec="seconds"))
    said = note.get("answer", answer.answer)
    entry = Entry(who, answer.label, report, digest, said, how, at, rule=rule)
    if rule and note.get("stratum") in STRATA and isinstance(note.get("chance"), float | int):
        return entry._replace(stratum=note["stratum"], chance=note["chance"])
    return entry


def _checked_rule(rule: Any) -> str | None:
    try:
        classify([], rule)
    except (ValueError, TypeError, InputError):
        return None
    return str(rule)


def _subject(entry: Entry) -> tuple[str, ...]:
    return person(entry.annotator), *entry[1:5]


def _repeats(new: Entry, old: Entry, exact: bool) -> bool:
    """Whether two like answers of one person on one report are the same entry.

    A person may answer under a highlight, again when the text is drawn, and again in a review.
    Only our own note is `exact`; other rows give the time to the second, or not at all.
    """
    time, earlier = moment(new.at), moment(old.at)
    if exact:
        return time == earlier and new.chosen == old.chosen
    if new.chosen != old.chosen and UNKNOWN not in (new.chosen, old.chosen):
        return False
    return new.at == UNDATED or time == earlier.replace(microsecond=0)


def _account(question: str, taken: list[Entry], passed_over: Counter[str]) -> Iterator[str]:
    yield f"Question '{question}'"
    for label in dict.fromkeys(entry.label for entry in taken):
        said = Counter(entry.answer for entry in taken if entry.label == label)
        ignored = f", {said[IGNORE]:,} ignored" if said[IGNORE] else ""
        values = sum(count for answer, count in said.items() if answer.startswith(VALUE))
        kinds = f"{said[ACCEPT]:,} positive, {said[REJECT]:,} negative"
        yield f"  Taken for {label}: {counted(values, 'value') if values else kinds}{ignored}."
    for reason, count in passed_over.items():
        yield f"  Passed over, {reason}: {count:,}."
