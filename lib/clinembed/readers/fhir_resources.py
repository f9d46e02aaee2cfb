"""The fields of FHIR's resources that are read.

Only these are checked. A full model of FHIR would refuse real exports, which leave out fields that
the standard requires.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator

from clinembed.errors import InputError
from clinembed.readers.json_records import Record

_REPORTS = ("DiagnosticReport", "DocumentReference")


class _Element(BaseModel):
    # Frozen, so that a default is shared and not copied for each resource.
    model_config = ConfigDict(coerce_numbers_to_str=True, frozen=True)


class Attachment(_Element):
    contentType: str = "text/plain"
    data: str | None = None
    url: str | None = None


class _Content(_Element):
    attachment: Attachment


class _Coding(_Element):
    code: str = ""
    display: str = ""


class _Concept(_Element):
    text: str = ""
    coding: tuple[_Coding, ...] = ()

    @property
    def words(self) -> str:
        return self.text or next(filter(None, (coding.display for coding in self.coding)), "")


class _Identifier(_Element):
    system: str = ""
    value: str = ""
    type: _Concept = _Concept()


class Reference(_Element):
    reference: str = ""
    identifier: _Identifier = _Identifier()


class _Period(_Element):
    start: str = ""
    end: str = ""


class _Context(_Element):
    period: _Period = _Period()
    related: tuple[Reference, ...] = ()


class _Relation(_Element):
    code: str | _Concept = ""  # a concept from R5 on
    target: Reference = Reference()

    @property
    def kind(self) -> str:
        codes = [self.code] if isinstance(self.code, str) else [c.code for c in self.code.coding]
        return next(filter(None, codes), "unknown")


class _Meta(_Element):
    versionId: str = ""
    lastUpdated: str = ""


class _Resource(_Element):
    resourceType: str
    id: str = ""
    fullUrl: str = ""  # its address in a Bundle


class Binary(_Resource):
    contentType: str = ""
    data: str = Field("", validation_alias=AliasChoices("data", "content"))


class Report(_Resource):
    meta: _Meta = _Meta()
    identifier: tuple[_Identifier, ...] = ()
    masterIdentifier: _Identifier = _Identifier()
    status: str = ""
    docStatus: str = ""
    subject: Reference = Reference()
    contained: tuple[dict[str, Any], ...] = ()
    kind: _Concept = Field(_Concept(), validation_alias=AliasChoices("code", "type"))
    description: str = ""
    effectiveDateTime: str = ""
    effectivePeriod: _Period = _Period()
    period: _Period = _Period()
    context: _Context = _Context()
    written: str = Field("", validation_alias=AliasChoices("date", "issued", "created", "indexed"))
    relatesTo: tuple[_Relation, ...] = ()
    presentedForm: tuple[Attachment, ...] = ()
    content: tuple[_Content, ...] = ()
    conclusion: str = ""
    conclusionCode: tuple[_Concept, ...] = Field(
        (), validation_alias=AliasChoices("conclusionCode", "codedDiagnosis")
    )

    @field_validator("context", mode="before")
    @classmethod
    def _as_in_r4(cls, context: Any) -> Any:
        """From R5 on it is a list of encounters, and `period` stands beside it."""
        return {} if isinstance(context, list) else context

    @cached_property
    def attachments(self) -> list[Attachment]:
        listed = (*self.presentedForm, *(content.attachment for content in self.content))
        return [one for one in listed if one.data or one.url]

    @property
    def conclusions(self) -> list[str]:
        coded = (concept.words for concept in self.conclusionCode)
        return list(dict.fromkeys(filter(None, (self.conclusion, *coded))))

    def contained_patient(self) -> str:
        """Return the record number of the subject that it contains, or else its first number."""
        for one in self.contained:
            if f"#{one.get('id')}" == self.subject.reference:
                numbers = _Patient.model_validate(one).identifier
                records = [n for n in numbers if any(c.code == "MR" for c in n.type.coding)]
                return next((number.value for number in (*records, *numbers)), "")
        return ""


class _Patient(_Element):
    identifier: tuple[_Identifier, ...] = ()


class _Entry(_Element):
    fullUrl: str = ""
    resource: dict[str, Any] = Field(default={})


class _Bundle(_Element):
    entry: tuple[_Entry, ...] = ()


def resources(
    records: Iterable[Record], where: str
) -> Iterator[tuple[int, Report | Binary | None]]:
    """Yield each resource with its line. One of any other type is None."""
    for line, record in records:
        try:
            for resource in _unbundled(record):
                if (kind := resource.get("resourceType")) in _REPORTS:
                    (report := Report.model_validate(resource)).contained_patient()
                    yield line, report
                else:
                    yield line, Binary.model_validate(resource) if kind == "Binary" else None
        except ValidationError as error:
            name = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(
                f"{where}, line {line}: '{name}' is not as FHIR defines it. Export it again."
            ) from None


def _unbundled(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    waiting = [record]  # a Bundle may hold Bundles
    while waiting:
        if (resource := _without_nulls(waiting.pop())).get("resourceType") != "Bundle":
            yield resource
            continue
        for entry in reversed(_Bundle.model_validate(resource).entry):
            waiting.append({"id": entry.fullUrl, "fullUrl": entry.fullUrl} | entry.resource)


def _without_nulls(value: Any, depth: int = 7) -> Any:
    """FHIR has no null, but Spark and pandas write one for each field that a resource lacks."""
    if depth and isinstance(value, dict):
        return {k: _without_nulls(v, depth - 1) for k, v in value.items() if v is not None}
    if depth and isinstance(value, list):
        return [_without_nulls(item, depth - 1) for item in value]
    return value
