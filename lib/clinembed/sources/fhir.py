"""Reports from FHIR's DiagnosticReport and DocumentReference, in JSON.

Only the fields that are read are checked. A full model of FHIR would refuse real exports, which
leave out fields that the standard requires.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from clinembed.errors import InputError
from clinembed.sources.column_names import TEXT_KEYS
from clinembed.sources.decoding import well_formed
from clinembed.sources.encoded import attached_text
from clinembed.sources.json_records import Record
from clinembed.sources.tables import Row, name_key
from clinembed.sources.values import Unreadable

COLUMNS = ("id", "patient_id", "date", "description", "status", "error_flag", "text")
_REPORTS = ("DiagnosticReport", "DocumentReference")
_WITHDRAWN = {"entered-in-error", "cancelled"}
_ONLY_CONCLUSION = "Reports that have only a conclusion, which was read"
_NO_TEXT = "Reports with no attachment or conclusion; a narrative is a summary, and is not read"
_PATIENT = re.compile(r"Patient/[^/]+")  # without the server's address or the version


class _Attachment(BaseModel):
    contentType: str = "text/plain"
    data: str | None = None
    url: str | None = None


class _Content(BaseModel):
    attachment: _Attachment


class _Identifier(BaseModel):
    value: str = ""


class _Subject(BaseModel):
    reference: str = ""
    identifier: _Identifier = _Identifier()


class _Coding(BaseModel):
    display: str = ""


class _Concept(BaseModel):
    text: str = ""
    coding: list[_Coding] = []


class _Period(BaseModel):
    start: str = ""


class _Report(BaseModel, coerce_numbers_to_str=True):
    id: str = ""
    status: str = ""
    docStatus: str = ""
    subject: _Subject = _Subject()
    kind: _Concept = Field(_Concept(), validation_alias=AliasChoices("code", "type"))
    description: str = ""
    effectiveDateTime: str = ""
    effectivePeriod: _Period = _Period()
    written: str = Field("", validation_alias=AliasChoices("date", "issued", "created", "indexed"))
    presentedForm: list[_Attachment] = []
    content: list[_Content] = []
    conclusion: str = ""


def is_fhir(record: dict[str, Any]) -> bool:
    """A table that was flattened from FHIR may keep the type, but has the text in a column."""
    texts = (value for key, value in record.items() if name_key(key) in TEXT_KEYS)
    return "resourceType" in record and not any(isinstance(text, str) for text in texts)


def fhir_rows(records: Iterable[Record], where: str, passed_over: Counter[str]) -> Iterator[Row]:
    """Yield a row of `COLUMNS` for each report, and count what is left unread."""
    for line, record in records:
        try:
            for resource in _resources(record):
                if resource.get("resourceType") in _REPORTS:
                    cells = _cells(_Report.model_validate(resource), passed_over)
                    yield Row(line, tuple(map(well_formed, cells)))
                else:
                    passed_over["Resources not read, for not being reports"] += 1
        except ValidationError as error:
            name = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(
                f"{where}, line {line}: '{name}' is not as FHIR defines it. Export it again."
            ) from None
        except Unreadable as error:
            raise InputError(f"{where}, line {line}: {error}") from None


class _Entry(BaseModel):
    fullUrl: str = ""
    resource: dict[str, Any] = {}


class _Bundle(BaseModel):
    entry: list[_Entry] = []


def _resources(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    waiting = [record]  # a Bundle may hold Bundles
    while waiting:
        if (resource := _without_nulls(waiting.pop())).get("resourceType") != "Bundle":
            yield resource
            continue
        entries = _Bundle.model_validate(resource).entry
        waiting += ({"id": entry.fullUrl} | entry.resource for entry in reversed(entries))


def _without_nulls(value: Any, depth: int = 4) -> Any:
    """FHIR has no null, but Spark and pandas write one for each field that a resource lacks."""
    if depth and isinstance(value, dict):
        return {k: _without_nulls(v, depth - 1) for k, v in value.items() if v is not None}
    if depth and isinstance(value, list):
        return [_without_nulls(item, depth - 1) for item in value]
    return value


def _cells(report: _Report, passed_over: Counter[str]) -> tuple[str, ...]:
    subject, kind = report.subject, report.kind
    patient = _PATIENT.search(subject.reference)
    titles = (kind.text, *(coding.display for coding in kind.coding), report.description)
    return (
        report.id,
        patient[0] if patient else subject.reference or subject.identifier.value,
        (report.effectiveDateTime or report.effectivePeriod.start or report.written)[:10],
        next(filter(None, titles), ""),
        report.docStatus or report.status,
        "1" if _WITHDRAWN & {report.status, report.docStatus} else "0",
        _text(report, passed_over),
    )


def _text(report: _Report, passed_over: Counter[str]) -> str:
    """Attachments of different types repeat one note, and those of one type are its parts."""
    attachments = report.presentedForm + [content.attachment for content in report.content]
    attachments = [one for one in attachments if one.data or one.url]
    if not attachments:
        passed_over[_ONLY_CONCLUSION if report.conclusion else _NO_TEXT] += 1
        return report.conclusion
    by_type: dict[str, list[str]] = {}
    for one in attachments:
        if one.data and (text := attached_text(one.data, one.contentType)) is not None:
            by_type.setdefault(one.contentType.partition(";")[0].strip().lower(), []).append(text)
    if not by_type:
        raise Unreadable(
            "the report is only a link, or an attachment such as a PDF. Export the reports with "
            "their text, HTML or RTF in the attachment's 'data'."
        )
    texts = by_type.get("text/plain") or next(iter(by_type.values()))
    passed_over["Attachments not read, since the report has its text in another"] += len(
        attachments
    ) - len(texts)
    return "\n\n".join(dict.fromkeys(texts))
