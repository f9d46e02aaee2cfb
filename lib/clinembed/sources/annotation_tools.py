"""The files of Prodigy, Label Studio and doccano: what was ticked on each text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from clinembed.errors import InputError
from clinembed.sources.answers import ACCEPT, ANSWERS, IGNORE, Entry
from clinembed.sources.report_rows import json_objects
from clinembed.sources.report_table import USUAL_NAMES
from clinembed.sources.tables import name_key
from clinembed.sources.values import Unreadable, read_flag

Record = dict[str, Any]
SUBMITTED, SKIPPED, REJECTED, UNANSWERED = "submitted", "skipped", "rejected", "unanswered"
LISTED = "listed"  # the file does not say whether anyone has read the text
_DOCCANO_KEYS = ("label", "labels", "cats")
_BOOKKEEPING = {
    *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"),
    *("report_id", "digest", "chosen", "rule"),
}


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
    for line, record in json_objects(path):
        try:
            if isinstance(record.get("data"), dict):
                responses += _label_studio(line, record)
            elif "annotation_id" in record or "lead_time" in record:
                responses.append(_label_studio_min(line, record))
            elif any(isinstance(record.get(key), list) for key in _DOCCANO_KEYS):
                responses.append(_doccano(line, record))
            else:
                responses.append(_prodigy(line, record))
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


def _prodigy(line: int, record: Record) -> Response:
    answer, stamp = record.get("answer"), record.get("_timestamp")
    if answer not in (*ANSWERS, None) or not isinstance(record["text"], str):
        raise ValueError
    who = str(record.get("_annotator_id") or record.get("_session_id") or "")
    at = datetime.fromtimestamp(stamp, UTC).isoformat(timespec="seconds") if stamp else ""
    state = {None: UNANSWERED, IGNORE: SKIPPED}.get(answer, SUBMITTED)
    response = Response(line, record["text"], state, {}, record.get("meta") or {}, who, at, False)
    if "options" not in record:
        question = str(record.get("label") or "answer")
        return response._replace(ticked={question: [str(answer)] if state == SUBMITTED else []})
    return response._replace(
        # Rejecting a whole set of choices says nothing of any one of them.
        state=state if answer in (ACCEPT, None) else SKIPPED,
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


def _beside(entry: Entry) -> Record:
    """JSON-MIN overwrites `id` with the task's number, so the report's is there twice."""
    names = {"id": entry.report, "report_id": entry.report}
    rule = {"rule": entry.rule} if entry.rule else {}  # a draw's stratum would be a hint
    return names | {"digest": entry.digest, "chosen": entry.chosen} | rule


def as_prodigy(tasks: Sequence[tuple[Entry, str]]) -> str:
    """Write entries with their texts. One without an answer is a task still to do."""
    lines = []
    for entry, text in tasks:
        record: Record = {"text": text, "label": entry.label, "meta": _beside(entry)}
        if entry.answer:
            stamp = int(datetime.fromisoformat(entry.at).timestamp())
            record |= {
                "answer": entry.answer,
                "_annotator_id": entry.annotator,
                "_timestamp": stamp,
            }
        lines.append(json.dumps(record) + "\n")
    return "".join(lines)


def as_label_studio(tasks: Sequence[tuple[Entry, str]]) -> str:
    """Label Studio refuses an annotator whom it does not know, so the name goes in the data."""
    records = []
    for entry, text in tasks:
        record: Record = {"data": {"text": text, "label": entry.label, **_beside(entry)}}
        if entry.answer:
            value = {"choices": ["Yes" if entry.answer == ACCEPT else "No"]}
            result = {"from_name": "answer", "to_name": "text", "type": "choices", "value": value}
            skipped = entry.answer == IGNORE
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
