"""The files of Prodigy, Label Studio and doccano: what was ticked on each text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from clinembed.corpus.answers import ACCEPT, ANSWERS, IGNORE, REJECT, Entry, moment
from clinembed.errors import InputError
from clinembed.readers.column_names import USUAL_NAMES
from clinembed.readers.json_records import json_objects
from clinembed.readers.rows import name_key
from clinembed.readers.values import Unreadable, read_flag

Record = dict[str, Any]
SUBMITTED, SKIPPED, REJECTED, UNANSWERED = "submitted", "skipped", "rejected", "unanswered"
LISTED = "listed"  # the file does not say whether anyone has read the text
_DOCCANO_KEYS = ("label", "labels", "cats")
_BOOKKEEPING = {
    *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"),
    *("report_id", "digest", "chosen", "rule", "entry"),
}
SPANS = "spans"  # the question under which a text's marked spans are its ticked classes
_MARKING = ("ner_manual", "spans_manual")  # Prodigy's interfaces for marking every span


class Task(NamedTuple):
    """An entry to export, with its text. One without an answer is still to do."""

    entry: Entry
    text: str
    undone: bool = False


class Response(NamedTuple):
    """One person's work on one text. `beside` holds what our own export put beside the text."""

    line: int
    text: str
    state: str
    ticked: Mapping[str, Sequence[str]]  # by question; spans and free text have no choices
    beside: Mapping[str, Any]
    annotator: str = ""
    at: str = ""
    whole_form: bool = True  # whether all the file's questions were put, or only those above
    offered: Sequence[Sequence[str]] = ()  # each option's names, if the file lists the options


def read_responses(path: Path) -> list[Response]:
    responses: list[Response] = []
    records = list(json_objects(path))
    has_spans = any(SPANS in record for _, record in records)
    for line, record in records:
        if record.get("_view_id") in ("ner", SPANS):
            raise InputError(
                f"{path}, entry {line}: this answer judges one suggested span, and not the whole "
                "report. Export a dataset of ner.manual, spans.manual or a textcat recipe."
            )
        try:
            if isinstance(record.get("data"), dict):
                responses += _label_studio(line, record)
            elif "annotation_id" in record or "lead_time" in record:
                responses.append(_label_studio_min(line, record))
            elif any(isinstance(record.get(key), list) for key in _DOCCANO_KEYS):
                responses.append(_doccano(line, record))
            else:
                responses.append(_prodigy(line, record, has_spans))
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError):
            raise InputError(
                f"{path}, entry {line}: not a Prodigy answer ('text', 'label' and 'answer'), a "
                "Label Studio task ('data' and 'annotations'), or a text that was classified in "
                "doccano ('text', and a list of classes as 'label'). Export it again as JSONL, "
                "JSON or JSON-MIN."
            ) from None
    if not responses:
        raise InputError(f"{path} holds no entry; export the annotations again")
    return responses


def as_flag(choice: str) -> bool | None:
    with suppress(Unreadable):
        return read_flag(choice, {}, "")
    return None


def _text_key(fields: Record) -> str:
    strings = {name_key(key): key for key, value in fields.items() if isinstance(value, str)}
    if "text" in fields and "text" not in strings:
        raise ValueError
    usual = [strings[name] for name in map(name_key, USUAL_NAMES["text"]) if name in strings]
    return usual[0] if usual else max(strings.values(), key=lambda key: len(fields[key]))


def _prodigy(line: int, record: Record, has_spans: bool) -> Response:
    """`has_spans` is said of the file, since a task in which nothing was marked may lack them."""
    answer, stamp = record.get("answer"), record.get("_timestamp")
    if answer not in (*ANSWERS, None) or not isinstance(record["text"], str):
        raise ValueError
    who = str(record.get("_annotator_id") or record.get("_session_id") or "")
    at = datetime.fromtimestamp(stamp, UTC).isoformat(timespec="seconds") if stamp else ""
    state = {None: UNANSWERED, IGNORE: SKIPPED}.get(answer, SUBMITTED)
    response = Response(line, record["text"], state, {}, record.get("meta") or {}, who, at, False)
    # Rejecting a whole set of choices or spans says nothing of any one of them.
    whole = state if answer in (ACCEPT, None) else SKIPPED
    unasked = not record.get("label") and "options" not in record
    if record.get("_view_id") in _MARKING or (has_spans and unasked):
        spans = (span for span in record.get(SPANS) or () if span.get("answer") != REJECT)
        marked = [str(span["label"]) for span in spans]
        # Prodigy may have cut the report into sentences, so only the text can say which it is.
        beside = {key: value for key, value in response.beside.items() if key != "digest"}
        return response._replace(state=whole, ticked={SPANS: marked}, beside=beside)
    if "options" not in record:
        question = str(record.get("label") or "answer")
        return response._replace(ticked={question: [str(answer)] if state == SUBMITTED else []})
    return response._replace(
        state=whole,
        ticked={"options": [str(choice) for choice in record.get("accept", ())]},
        offered=[(str(o["id"]), str(o.get("text", o["id"]))) for o in record["options"]],
    )


def _doccano(line: int, record: Record) -> Response:
    key = next(key for key in _DOCCANO_KEYS[::-1] if isinstance(record.get(key), list))
    if not all(isinstance(name, str) for name in record[key]):
        raise ValueError  # marked spans
    return Response(line, record[_text_key(record)], LISTED, {key: record[key]}, record)


def _person(who: Any) -> str:
    return str((who.get("email") or who.get("id") if isinstance(who, dict) else who) or "")


def _state(annotation: Record) -> str:
    """The last action outranks the reviews, since a rejected annotation can be corrected."""
    if action := annotation.get("last_action"):
        rejected = action == "rejected"
    else:
        reviews = sorted(annotation.get("reviews") or (), key=lambda review: review.get("id", 0))
        rejected = bool(reviews) and not reviews[-1]["accepted"]
    if rejected:
        return REJECTED
    return SKIPPED if annotation.get("was_cancelled") else SUBMITTED


def _label_studio(line: int, task: Record) -> Iterator[Response]:
    data = task["data"]
    text = data[_text_key(data)]
    if not task.get("annotations"):
        yield Response(line, text, UNANSWERED, {}, data)
    for annotation in task.get("annotations") or ():
        ticked: dict[str, list[str]] = {}
        for result in annotation.get("result") or ():
            choices = result.get("value", {}).get("choices", ())
            ticked.setdefault(result.get("from_name", "answer"), []).extend(map(str, choices))
        who = _person(annotation.get("completed_by") or data.get("annotator"))
        at = annotation.get("created_at") or ""
        yield Response(line, text, _state(annotation), ticked, data, who, at)


def _label_studio_min(line: int, record: Record) -> Response:
    """JSON-MIN sets the task's own fields among the answers, so any field may be a question."""
    text_key, ticked = _text_key(record), {}
    for key, value in record.items():
        if key not in _BOOKKEEPING and key != text_key:
            if isinstance(value, dict):
                ticked[key] = [str(choice) for choice in value.get("choices", ())]
            else:
                ticked[key] = [str(value)] if value not in (None, "") else []
    if "digest" in record and as_flag(str(record.get("label"))) is None:
        ticked.pop("label", None)  # our own note of the label that is asked about
    who, at = _person(record.get("annotator")), record.get("created_at") or ""
    return Response(line, record[text_key], LISTED, ticked, record, who, at)


def _beside(task: Task) -> Record:
    """JSON-MIN overwrites `id` with the task's number, so the report's is there twice."""
    entry = task.entry
    notes: Record = {"id": entry.report, "report_id": entry.report}
    notes |= {"digest": entry.digest, "chosen": entry.chosen}
    if entry.rule:
        notes["rule"] = entry.rule
    if entry.answer:  # to one who has yet to answer, the stratum would be a hint
        kept = ("annotator", "answer", "at", "stratum", "chance")
        notes["entry"] = {field: getattr(entry, field) for field in kept} | {"undone": task.undone}
    return notes


def shown_answer(answer: str, undone: bool) -> str:
    """The answer for another tool. It is to ignore a carried draw, and an undone answer."""
    return answer if answer in ANSWERS and not undone else IGNORE


def as_prodigy(tasks: Sequence[Task]) -> str:
    lines = []
    for task in tasks:
        entry = task.entry
        record: Record = {"text": task.text, "label": entry.label, "meta": _beside(task)}
        if entry.answer:
            record |= {
                "answer": shown_answer(entry.answer, task.undone),
                "_annotator_id": entry.annotator,
                "_timestamp": int(moment(entry.at).timestamp()),
            }
        lines.append(json.dumps(record) + "\n")
    return "".join(lines)


def as_label_studio(tasks: Sequence[Task]) -> str:
    """Label Studio refuses an annotator whom it does not know, so the name goes in the data."""
    records = []
    for task in tasks:
        entry = task.entry
        record: Record = {"data": {"text": task.text, "label": entry.label, **_beside(task)}}
        if entry.answer:
            value = {"choices": ["Yes" if entry.answer == ACCEPT else "No"]}
            result = {"from_name": "answer", "to_name": "text", "type": "choices", "value": value}
            skipped = shown_answer(entry.answer, task.undone) == IGNORE
            record["data"]["annotator"] = entry.annotator
            record["annotations"] = [
                {
                    "result": [] if skipped else [result],
                    "was_cancelled": skipped,
                    "created_at": entry.at,
                }
            ]
        records.append(record)
    return json.dumps(records, indent=1) + "\n"
