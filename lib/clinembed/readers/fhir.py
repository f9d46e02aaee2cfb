"""Reports from FHIR's DiagnosticReport and DocumentReference, in JSON.

Only the fields that are read are checked. A full model of FHIR would refuse real exports, which
leave out fields that the standard requires.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from clinembed.errors import InputError
from clinembed.readers.column_names import TEXT_KEYS, section_of
from clinembed.readers.decoding import well_formed
from clinembed.readers.encoded import attached_text
from clinembed.readers.json_records import Record
from clinembed.readers.rows import Row, name_key
from clinembed.readers.screening import is_stub
from clinembed.readers.values import Unreadable
from clinembed.readers.versions import LAST, Stage, Text, stage_of

Element = dict[str, Any]
COLUMNS = ("id", "patient_id", "date", "description", "status", "error_flag", "text")
_DIAGNOSTIC, _DOCUMENT = "DiagnosticReport", "DocumentReference"
_WRITTEN = ("date", "issued", "created", "indexed")
_PERIODS = ("effectivePeriod", "context.period", "period")
_EXAMINED = ("effectiveDateTime", *(f"{p}.{end}" for p in _PERIODS for end in ("start", "end")))
# In FHIR a report is "modified" before it is final, and in other systems after.
_STAGES = {"modified": Stage.PRELIMINARY, "deprecated": Stage.CANCELLED}
_ROLES = dict.fromkeys(("appends", "amends", "addendumOf", "extends"), Stage.ADDENDUM)
_ROLES |= dict.fromkeys(("", "transforms", "signs"), Stage.COPY)
_ONLY_CONCLUSION = "Reports that have only a conclusion, which was read"
_NO_TEXT = "Reports with no attachment or conclusion; a narrative is a summary, and is not read"
_ONLY_LINKED = "the report is only a link, or an attachment that has no text, such as a scan."
# Without the server's address or the version.
_ADDRESS = re.compile(rf"(?:Patient|{_DIAGNOSTIC}|{_DOCUMENT}|Binary|Observation)/[^/]+")


def is_fhir(record: Element) -> bool:
    """Tell a resource from a row of a flattened table, which has its text in a column."""
    texts = (value for key, value in record.items() if name_key(key) in TEXT_KEYS)
    return "resourceType" in record and not any(isinstance(text, str) for text in texts)


def _at(element: Element, path: str, kind: Any = dict) -> list[Any]:
    """Return the values at a dotted path. Lists are flattened, and nulls left out."""
    key, _, rest = path.partition(".")
    if (value := element.get(key)) is None:
        return []
    found = [one for one in (value if isinstance(value, list) else [value]) if one is not None]
    if not all(isinstance(one, dict if rest else kind) for one in found):
        raise Unreadable(f"'{key}' is not as FHIR defines it. Export it again.")
    return [inner for one in found for inner in _at(one, rest, kind)] if rest else found


def _first(element: Element, *paths: str) -> str:
    """Return the first text at any of these paths, or a blank."""
    for path in paths:
        for value in _at(element, path, (str, int, float)):
            if value != "":
                return well_formed(str(value))
    return ""


def _resources(record: Element) -> Iterator[Element]:
    waiting = [record]  # a Bundle may hold Bundles
    while waiting:
        if (resource := waiting.pop()).get("resourceType") != "Bundle":
            yield resource
            continue
        for entry in reversed(_at(resource, "entry")):
            url = _first(entry, "fullUrl")
            for inner in _at(entry, "resource"):
                waiting.append(inner | {"id": _first(inner, "id") or url, "fullUrl": url})


@contextmanager
def _naming(where: str, line: int) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise InputError(f"{where}, line {line}: {error}") from None


class Export:
    """Reads an export in two passes, since a resource may refer to one that comes after it.

    `survey` every file, then take the `rows` of each. Only Binaries, Observations in words and
    checksums are held.
    """

    def __init__(self, passed_over: Counter[str]) -> None:
        self._passed_over = passed_over
        self._held: dict[str, Element] = {}
        self._addresses: dict[int, str] = {}  # by the checksum of whatever may refer to a report
        self._links: list[tuple[str, str, list[int]]] = []  # a report, how it relates, and to what
        self._without_text: set[str] = set()
        self._documented: set[str] = set()  # those of which a document is a copy
        self._replaced: dict[str, str] = {}
        self._part_of: dict[str, tuple[str, Stage]] = {}

    def survey(self, records: Iterable[Record], where: str) -> None:
        for line, record in records:
            with _naming(where, line):
                for one in _resources(record):
                    if (kind := one.get("resourceType")) == "Binary" or one.get("valueString"):
                        names = filter(None, (_own_address(one), _first(one, "fullUrl")))
                        self._held |= dict.fromkeys(names, one)
                    elif kind in (_DIAGNOSTIC, _DOCUMENT) and _first(one, "id"):
                        self._note(one)

    def _note(self, report: Element) -> None:
        address, attachments = _own_address(report), _attachments(report)
        names = [hash(name) for name in (address, _first(report, "fullUrl")) if name]
        numbers = _identifiers(report, "masterIdentifier") + _identifiers(report, "identifier")
        # Equal texts are one report only if they are of one patient and one day.
        about, forms = (_patient(report), _first(report, *_EXAMINED, *_WRITTEN)[:10]), []
        for data, url in ((_first(one, "data"), _first(one, "url")) for one in attachments):
            forms += [hash((*about, data))] if data and about[0] else []
            forms += [hash(_address(url))] if url and url[0] != "#" else []
        relations = list(_relations(report))
        if report["resourceType"] == _DIAGNOSTIC:
            self._addresses |= dict.fromkeys(names + numbers + forms, address)
            if not attachments:
                self._without_text.add(address)
        else:
            for key in names + numbers:
                self._addresses.setdefault(key, address)
            relations.append(("", _targets(report, "context.related") + numbers + forms))
        if _stage(report) < Stage.SUPERSEDED:
            self._links += ((address, *relation) for relation in relations)

    def _resolve(self) -> None:
        for address, kind, keys in self._links:
            targets = [t for t in map(self._addresses.get, keys) if t and t != address]
            for target in [t for t in targets if kind or t.startswith(_DIAGNOSTIC)][:1]:
                if kind == "replaces":
                    self._replaced[target] = address
                elif kind in _ROLES:
                    _, role = self._part_of.setdefault(address, (target, _ROLES[kind]))
                    self._documented |= {target} if role == Stage.COPY else set()
        self._links.clear()

    def _place(self, report: Element) -> tuple[str, Stage]:
        """Return the address of the report that a resource belongs to, and its stage there."""
        address, stage = _own_address(report), _stage(report)
        if address in self._replaced or stage >= Stage.SUPERSEDED:
            return address, max(stage, Stage.SUPERSEDED)
        if address in self._without_text and address in self._documented:
            return address, Stage.COPY  # the document that holds its text outranks it
        if address not in self._part_of:
            return address, stage
        target, role = self._part_of[address]
        if role == Stage.COPY and target in self._without_text:
            role = stage
        for _ in range(100):  # links may go round in a circle
            target = self._replaced.get(target) or self._part_of.get(target, (target,))[0]
        return target, role

    def rows(self, records: Iterable[Record], where: str) -> Iterator[Row]:
        """Yield a row of `COLUMNS` for each version of a report, and count what is left unread."""
        self._resolve()
        for line, record in records:
            with _naming(where, line):
                for one in _resources(record):
                    if one.get("resourceType") in (_DIAGNOSTIC, _DOCUMENT):
                        yield Row(line, self._cells(one))
                    elif one.get("resourceType") != "Binary" and not one.get("valueString"):
                        self._passed_over["Resources not read, for not being reports"] += 1

    def _cells(self, report: Element) -> tuple[str, ...]:
        address, stage = self._place(report)
        kind, _, name = address.partition("/")
        # Each type numbers its own resources, so a document may have a DiagnosticReport's id.
        is_taken = kind == _DOCUMENT and hash(f"{_DIAGNOSTIC}/{name}") in self._addresses
        time = LAST if stage >= Stage.SUPERSEDED else _time(report)
        return (
            address if is_taken else name,
            _patient(report),
            _first(report, *_EXAMINED, *_WRITTEN)[:10],  # its own date may be that of its indexing
            [*_words(report, "code"), *_words(report, "type"), _first(report, "description")][0],
            _first(report, "docStatus", "status"),
            str(int(stage == Stage.CANCELLED)),
            self._text(report).having(stage=stage, time=time),
        )

    def _text(self, report: Element) -> Text:
        """Return the plainest attachment, or else the results in words, and then any conclusion."""
        own = {f"#{_first(one, 'id')}": one for one in _at(report, "contained")}

        def target(reference: str) -> Element:
            return own.get(reference) or self._held.get(_address(reference), {})

        # Attachments of different types repeat one note, and those of one type are its parts.
        attachments, by_type = _attachments(report), dict[str, list[str]]()
        for attachment in attachments:
            source = attachment if attachment.get("data") else target(_first(attachment, "url"))
            kind = _first(source, "contentType") or _first(attachment, "contentType")
            data, kind = _first(source, "data", "content"), kind or "text/plain"
            if data and (text := attached_text(data, kind)) is not None:
                by_type.setdefault(kind.partition(";")[0].strip().lower(), []).append(text)
        order = sorted(by_type, key=lambda kind: (kind != "text/plain", kind == "application/pdf"))
        forms = ["\n\n".join(dict.fromkeys(by_type[kind])) for kind in order]
        conclusion = _first(report, "conclusion")
        conclusions = [conclusion, *_words(report, "conclusionCode")]
        conclusions = list(filter(None, conclusions + _words(report, "codedDiagnosis")))
        if forms:
            written = next((form for form in forms if not is_stub(form)), forms[0])
            unread = len(attachments) - len(by_type[order[forms.index(written)]])
            self._passed_over["Attachments not read, since another has the text"] += unread
        elif not (written := _results(map(target, _at(report, "result.reference", str)))):
            if attachments:
                return Text().having(unread=_ONLY_LINKED)
            if _own_address(report) not in self._documented:
                self._passed_over[_ONLY_CONCLUSION if conclusions else _NO_TEXT] += 1
        seen = name_key(written)
        added = [words for words in dict.fromkeys(conclusions) if name_key(words) not in seen]
        lines = [written, "CONCLUSION:", *added] if added and written.strip() else added
        earlier = well_formed(forms[0]) if forms else conclusion
        return Text(well_formed("\n".join(lines) or written)).having(earlier=[earlier])


def _results(observations: Iterable[Element]) -> str:
    """Return a line for each Observation in words. A history goes last, or it would hide more."""
    named = [
        ((*_words(one, "code"), "Result")[0], words)
        for one in observations
        if (words := _first(one, "valueString")) and _stage(one) < Stage.SUPERSEDED
    ]
    named.sort(key=lambda result: section_of(result[0]) == "background")
    return "\n".join(f"{name}: {words}" for name, words in dict.fromkeys(named))


def _address(reference: str) -> str:
    return found[0] if (found := _ADDRESS.search(reference)) else reference


def _own_address(resource: Element) -> str:
    return f"{_first(resource, 'resourceType')}/{_first(resource, 'id')}"


def _attachments(report: Element) -> list[Element]:
    listed = _at(report, "presentedForm") + _at(report, "content.attachment")
    return [one for one in listed if one.get("data") or one.get("url")]


def _words(element: Element, path: str) -> list[str]:
    """Return the text of each coded concept."""
    return list(filter(None, (_first(one, "text", "coding.display") for one in _at(element, path))))


def _identifiers(element: Element, path: str) -> list[int]:
    pairs = ((_first(one, "system"), _first(one, "value")) for one in _at(element, path))
    return [hash(pair) for pair in pairs if pair[1]]


def _targets(element: Element, path: str) -> list[int]:
    """Return a checksum for each address or identifier by which references name their targets."""
    addresses = map(_address, _at(element, f"{path}.reference", str))
    return [*map(hash, addresses), *_identifiers(element, f"{path}.identifier")]


def _relations(report: Element) -> Iterator[tuple[str, list[int]]]:
    """Yield how a report relates to others. A DiagnosticReport says so in an extension."""
    for relation in _at(report, "relatesTo"):
        path = "code.coding.code" if isinstance(relation.get("code"), dict) else "code"  # R5, R4
        yield _first(relation, path) or "unknown", _targets(relation, "target")
    for extension in _at(report, "extension"):
        if kind := _first(extension, "url").partition("/diagnosticReport-")[2]:
            yield kind, _targets(extension, "valueReference")


def _stage(report: Element) -> Stage:
    """Return the later of two: a document's `status` says if it stands, `docStatus` if final."""
    statuses = (_first(report, "status"), _first(report, "docStatus"))
    return max(filter(None, (_STAGES.get(s) or stage_of(s) for s in statuses)), default=Stage.FINAL)


def _patient(report: Element) -> str:
    """Return the subject's address or number. A contained one's id, such as #p, is neither."""
    subject = _first(report, "subject.reference")
    number = _first(report, "subject.identifier.value")
    if not subject.startswith("#"):
        return _address(subject) or number
    patients = (one for one in _at(report, "contained") if _first(one, "id") == subject[1:])
    numbers = _at(next(patients, {}), "identifier")
    numbers.sort(key=lambda one: "MR" not in _at(one, "type.coding.code", str))
    return _first({"all": numbers}, "all.value") or number or f"of {_own_address(report)}"


def _time(report: Element) -> tuple[float, ...]:
    """Return when this version was stored, since a server gives a history newest first."""
    stored, version = 0.0, _first(report, "meta.versionId")
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(_first(report, "meta.lastUpdated", *_WRITTEN))
        stored = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return stored, float(version) if version.isdecimal() else 0.0
