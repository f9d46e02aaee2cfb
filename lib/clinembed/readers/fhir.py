"""Reports from FHIR's DiagnosticReport and DocumentReference, in JSON."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from clinembed.errors import InputError
from clinembed.readers.column_names import TEXT_KEYS
from clinembed.readers.decoding import well_formed
from clinembed.readers.encoded import attached_text
from clinembed.readers.fhir_resources import Attachment, Binary, Reference, Report, resources
from clinembed.readers.json_records import Record
from clinembed.readers.stubs import is_stub
from clinembed.readers.tables import Row, name_key
from clinembed.readers.values import Unreadable
from clinembed.readers.versions import LAST, Stage, Text, stage_of

COLUMNS = ("id", "patient_id", "date", "description", "status", "error_flag", "text")
_DIAGNOSTIC = "DiagnosticReport"
_ONLY_CONCLUSION = "Reports that have only a conclusion, which was read"
_NO_TEXT = "Reports with no attachment or conclusion; a narrative is a summary, and is not read"
_ONLY_LINKED = "the report is only a link, or an attachment that has no text, such as a scan."
# Without the server's address or the version.
_ADDRESS = re.compile(r"(?:Patient|DiagnosticReport|DocumentReference|Binary)/[^/]+")


def is_fhir(record: dict[str, Any]) -> bool:
    """A table that was flattened from FHIR may keep the type, but has the text in a column."""
    texts = (value for key, value in record.items() if name_key(key) in TEXT_KEYS)
    return "resourceType" in record and not any(isinstance(text, str) for text in texts)


def _address(reference: str) -> str:
    return found[0] if (found := _ADDRESS.search(reference)) else reference


def _own_address(resource: Report | Binary) -> str:
    return f"{resource.resourceType}/{resource.id}"


class Export:
    """Reads an export in two passes, since a resource may refer to one that comes after it.

    `survey` every file, then take the `rows` of each. Only Binaries and checksums are held.
    """

    def __init__(self, passed_over: Counter[str]) -> None:
        self._passed_over = passed_over
        self._binaries: dict[str, Binary] = {}
        self._addresses: dict[int, str] = {}  # by the checksum of whatever may refer to a report
        self._links: list[
            tuple[str, str, list[int]]
        ] = []  # a document, how it relates, and to what
        self._without_text: set[str] = set()
        self._documented: set[str] = set()  # those of which a document is a copy
        self._replaced: dict[str, str] = {}
        self._part_of: dict[str, tuple[str, Stage]] = {}

    def survey(self, records: Iterable[Record], where: str) -> None:
        for _, resource in resources(records, where):
            if isinstance(resource, Binary):
                self._binaries |= dict.fromkeys(
                    [_own_address(resource), resource.fullUrl], resource
                )
            elif resource and resource.id:
                self._note(resource)

    def _note(self, report: Report) -> None:
        address = _own_address(report)
        identifiers = [report.masterIdentifier, *report.identifier]
        names = [address, report.fullUrl, *((i.system, i.value) for i in identifiers if i.value)]
        about = (_patient(report), _date(report))
        # Equal texts are one report only if they are of one patient and one day.
        forms = [(*about, a.data) for a in report.attachments if a.data and about[0]]
        forms += [_address(a.url) for a in report.attachments if a.url and a.url[0] != "#"]
        if report.resourceType == _DIAGNOSTIC:
            self._addresses |= dict.fromkeys(map(hash, filter(None, names + forms)), address)
            if not report.attachments:
                self._without_text.add(address)
            return
        for name in filter(None, names):
            self._addresses.setdefault(hash(name), address)
        if _stage(report) < Stage.SUPERSEDED:
            self._links += ((address, r.kind, _keys(r.target)) for r in report.relatesTo)
            related = [key for target in report.context.related for key in _keys(target)]
            self._links.append((address, "", related + list(map(hash, names[2:] + forms))))

    def _resolve(self) -> None:
        for address, kind, keys in self._links:
            targets = [t for t in map(self._addresses.get, keys) if t and t != address]
            for target in [t for t in targets if kind or t.startswith(_DIAGNOSTIC)][:1]:
                if kind == "replaces":
                    self._replaced[target] = address
                elif kind in ("appends", "amends", "", "transforms", "signs"):
                    stage = Stage.ADDENDUM if kind in ("appends", "amends") else Stage.COPY
                    if self._part_of.setdefault(address, (target, stage))[1] == Stage.COPY:
                        self._documented.add(target)
        self._links.clear()

    def _place(self, report: Report) -> tuple[str, Stage]:
        """Return the id of the report that a resource belongs to, and its stage there."""
        address, stage = _own_address(report), _stage(report)
        if address in self._replaced or stage >= Stage.SUPERSEDED:
            return report.id, max(stage, Stage.SUPERSEDED)
        if address in self._without_text and address in self._documented:
            return report.id, Stage.COPY  # the document that holds its text outranks it
        if address not in self._part_of:
            return report.id, stage
        target, role = self._part_of[address]
        if role == Stage.COPY and target in self._without_text:
            role = stage
        for _ in range(100):  # links may go round in a circle
            target = self._replaced.get(target) or self._part_of.get(target, (target,))[0]
        return target.partition("/")[2], role

    def rows(self, records: Iterable[Record], where: str) -> Iterator[Row]:
        """Yield a row of `COLUMNS` for each version of a report, and count what is left unread."""
        if self._links:
            self._resolve()
        for line, report in resources(records, where):
            if not isinstance(report, Report):
                self._passed_over["Resources not read, for not being reports"] += report is None
                continue
            try:
                text = self._text(report)
            except Unreadable as error:
                raise InputError(f"{where}, line {line}: {error}") from None
            name, stage = self._place(report)
            titles = (report.kind.words, report.description)
            cells = (name, _patient(report), _date(report), next(filter(None, titles), ""))
            cells += (report.docStatus or report.status, str(int(stage == Stage.CANCELLED)))
            text.having(stage=stage, time=LAST if stage >= Stage.SUPERSEDED else _time(report))
            yield Row(line, (*map(well_formed, cells), text))

    def _content(self, attachment: Attachment, report: Report) -> tuple[str | None, str]:
        """Return an attachment's text and its type, from itself or from the Binary it names."""
        data, kind, url = attachment.data, attachment.contentType, attachment.url or ""
        own = {f"#{one.get('id')}": one for one in report.contained}.get(url, {})
        if not data and isinstance(own.get("data"), str):
            data, kind = own["data"], str(own.get("contentType") or kind)
        elif not data and (binary := self._binaries.get(_address(url))):
            data, kind = binary.data, binary.contentType or kind
        return attached_text(data, kind) if data else None, kind.partition(";")[0].strip().lower()

    def _text(self, report: Report) -> Text:
        """Attachments of different types repeat one note, and those of one type are its parts."""
        by_type: dict[str, list[str]] = {}
        for text, kind in (self._content(one, report) for one in report.attachments):
            if text is not None:
                by_type.setdefault(kind, []).append(text)
        order = sorted(by_type, key=lambda kind: (kind != "text/plain", kind == "application/pdf"))
        forms = ["\n\n".join(dict.fromkeys(by_type[kind])) for kind in order]
        written = next((form for form in forms if not is_stub(form)), forms[0] if forms else "")
        if forms:
            unread = len(report.attachments) - len(by_type[order[forms.index(written)]])
            self._passed_over["Attachments not read, since another has the text"] += unread
        elif report.attachments:
            return Text().having(unread=_ONLY_LINKED)
        elif _own_address(report) not in self._documented:
            self._passed_over[_ONLY_CONCLUSION if any(report.conclusions) else _NO_TEXT] += 1
        seen = name_key(written)
        added = [words for words in report.conclusions if name_key(words) not in seen]
        heading = ["CONCLUSION:"] if added and written.strip() else []
        text = "\n".join([written, *heading, *added] if heading else added or [written])
        earlier = forms[0] if forms else report.conclusion
        return Text(well_formed(text)).having(earlier=[well_formed(earlier)])


def _keys(target: Reference) -> list[int]:
    named = (target.identifier.system, target.identifier.value)
    return [hash(key) for key in (_address(target.reference), named[1] and named) if key]


def _stage(report: Report) -> Stage:
    """A document is current or not by its `status`, and preliminary or final by its `docStatus`."""
    stages = (stage_of(status) for status in (report.status, report.docStatus))
    return max(filter(None, stages), default=Stage.FINAL)


def _patient(report: Report) -> str:
    """A contained patient's id, such as #p, means nothing outside its resource."""
    subject = report.subject
    if not subject.reference.startswith("#"):
        return _address(subject.reference) or subject.identifier.value
    return report.contained_patient() or subject.identifier.value or f"of {_own_address(report)}"


def _date(report: Report) -> str:
    """The day of the examination. A document's own date may be that of its indexing."""
    periods = (report.effectivePeriod, report.context.period, report.period)
    days = (report.effectiveDateTime, *(p.start or p.end for p in periods), report.written)
    return next(filter(None, days), "")[:10]


def _time(report: Report) -> tuple[float, ...]:
    """When this version was stored, since a server gives a resource's history newest first."""
    stored, version = 0.0, report.meta.versionId
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(report.meta.lastUpdated or report.written)
        stored = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return stored, float(version) if version.isdecimal() else 0.0
