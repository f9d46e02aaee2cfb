"""Prodigy's JSON Lines and Label Studio's JSON, read and written."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from clinembed.errors import InputError, nearest
from clinembed.sources.answers import ACCEPT, ANSWERS, IGNORE, REJECT, Entry
from clinembed.sources.report_rows import json_objects
from clinembed.sources.report_table import USUAL_NAMES
from clinembed.sources.tables import name_key
from clinembed.sources.values import Unreadable, read_flag

Record = dict[str, Any]
UNANSWERED, OTHER_LABEL = "without an answer", "for a class that is no label of this study"


class Foreign(NamedTuple):
    """An answer from another tool. `ours` holds what our own export put beside the text."""

    line: int
    text: str
    label: str | None
    answer: str | None
    annotator: str
    at: str
    ours: Mapping[str, Any]


class _Labels:
    """Finds a study's label by its name or title, however spelled."""

    def __init__(self, titles: Mapping[str, str | None], only: str | None) -> None:
        self.only, self.unknown = only, set[str]()
        self._names = {name_key(s): name for name in titles for s in (titles[name] or name, name)}

    def known(self, given: object) -> str | None:
        return self._names.get(name_key(str(given)))

    def find(self, given: object) -> str | None:
        if not (name := self.known(given)):
            self.unknown.add(str(given))
        return name if self.only in (None, name) else None


def read_answers(path: Path, titles: Mapping[str, str | None], only: str | None) -> list[Foreign]:
    """Read either tool's export. With `only`, yes-or-no answers are taken as that label's."""
    records, labels = list(json_objects(path)), _Labels(titles, only)
    found: list[Foreign] = []
    offered = _classes(record for _, record in records)
    for line, record in records:
        try:
            if "data" in record:
                found += _label_studio(line, record, labels, offered)
            else:
                found += _prodigy(line, record, labels)
        except (KeyError, TypeError, AttributeError, ValueError, StopIteration):
            raise InputError(
                f"{path}, entry {line}: neither a Prodigy answer, with 'text', 'label' and "
                "'answer', nor a Label Studio task, with 'data' and 'annotations'. Export it "
                "again as JSONL or JSON."
            ) from None
    if labels.unknown and not any(answer.label for answer in found):
        name = min(labels.unknown)
        raise InputError(
            f"{path}: the study has no label '{name}'. {nearest(name, titles)} "
            "--label says which label the answers are for."
        )
    if only and len(kinds := {r.get("label") for _, r in records} - {None}) > 1:
        if not any(labels.known(kind) == only for kind in kinds):
            raise InputError(f"{path} has answers for {len(kinds)} labels, and none is '{only}'")
        wanted = {n for n, r in records if labels.known(r.get("label")) == only}
        found = [f if f.line in wanted else f._replace(label=None) for f in found]
    return found


def _prodigy(line: int, record: Record, labels: _Labels) -> Iterator[Foreign]:
    answer, stamp = record.get("answer"), record.get("_timestamp")
    if answer not in (*ANSWERS, None) or not isinstance(record["text"], str):
        raise ValueError
    who = str(record.get("_annotator_id") or record.get("_session_id") or "")
    at = datetime.fromtimestamp(stamp, UTC).isoformat(timespec="seconds") if stamp else ""
    row = Foreign(line, record["text"], None, answer, who, at, record.get("meta") or {})
    if "options" not in record:
        yield row._replace(label=labels.only or labels.find(record["label"]))
        return
    for option in record["options"]:
        name = option["id"] if labels.known(option["id"]) else option.get("text", option["id"])
        ticked = ACCEPT if option["id"] in record.get("accept", ()) else REJECT
        # Rejecting a whole set of choices says nothing of any one of them.
        verdict = ticked if answer == ACCEPT else answer and IGNORE
        yield row._replace(label=labels.find(name), answer=verdict)


def _choices(annotation: Record) -> Iterator[tuple[str, str]]:
    for result in annotation.get("result") or ():
        for choice in result.get("value", {}).get("choices", ()):
            yield result.get("from_name", ""), choice


def _yes(choice: str) -> bool | None:
    with suppress(Unreadable):
        return read_flag(choice, {}, "")
    return None


def _classes(tasks: Iterable[Record]) -> list[str]:
    """An export does not say which classes were on offer, so those ever chosen stand for them."""
    with suppress(TypeError, AttributeError):
        annotations = (a for task in tasks for a in task.get("annotations") or ())
        return sorted({c for a in annotations for _, c in _choices(a) if _yes(c) is None})
    return []


def _label_studio(
    line: int, task: Record, labels: _Labels, offered: list[str]
) -> Iterator[Foreign]:
    data = task["data"]
    strings = {name_key(key): value for key, value in data.items() if isinstance(value, str)}
    named = [strings[key] for key in map(name_key, USUAL_NAMES["text"]) if key in strings]
    text = named[0] if named else max(strings.values(), key=len)
    if not task.get("annotations"):
        yield Foreign(line, text, None, None, "", "", data)
    for annotation in task.get("annotations") or ():
        who = annotation.get("completed_by") or data.get("annotator") or ""
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        row = Foreign(line, text, None, IGNORE, str(who), annotation.get("created_at") or "", data)
        choices = list(_choices(annotation))
        asked = labels.only or labels.known(data.get("label"))
        flags = [(name, yes) for name, choice in choices if (yes := _yes(choice)) is not None]
        for name, yes in flags:
            label = labels.find(name) if labels.known(name) or not asked else asked
            yield row._replace(
                label=label,
                answer=IGNORE if annotation.get("was_cancelled") else (REJECT, ACCEPT)[yes],
            )
        for name in offered:
            ticked = ACCEPT if name in (choice for _, choice in choices) else REJECT
            answer = IGNORE if annotation.get("was_cancelled") else ticked
            yield row._replace(label=labels.find(name), answer=answer)
        if not flags and not offered:
            yield row._replace(label=asked, answer=IGNORE if asked else None)


def _beside(entry: Entry) -> Record:
    return {"id": entry.report, "digest": entry.digest, "chosen": entry.chosen}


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
