"""Reports from HL7 v2 ORU messages: one for each OBR segment, with the text of its OBX segments."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import hl7

from clinembed.errors import InputError
from clinembed.sources.encoded import attached_text
from clinembed.sources.escapes import unescape_hl7
from clinembed.sources.limits import LONGEST, MOST_PARTS, MOST_SEPARATORS
from clinembed.sources.rich_text import rejoined
from clinembed.sources.tables import Row
from clinembed.sources.values import Unreadable

COLUMNS = (
    *("accession", "patient_id", "date", "description", "birth_date", "sex", "status"),
    *("error_flag", "text"),
)
_FRAMING = "\x0b\x1c\ufeff"  # interface engines put the first two around a message
_START = re.compile(rf"[\s{_FRAMING}]*(?:MSH|FHS|BHS)[^\w\s]{{5,6}}")
_HEADER = re.compile(r"MSH([^\w\s])(?:(?!\1)[^\w\s]){4,5}\1")
_NAME = re.compile("[A-Z][A-Z0-9]{2}")
_BATCH = ("FHS|", "BHS|", "BTS|", "FTS|")
_TEXT_FIELDS = {"OBX": 5, "NTE": 3}
_READ = ("MSH", "PID", "ORC", "OBR", "OBX", "NTE")
_TEXT_TYPES = ("TX", "FT", "ST", "")
_WITHDRAWN = ("D", "W")  # deleted, and posted for the wrong patient
_CANCELLED = "X"
_BACKGROUND = re.compile(r"(?i)history|indication|reason for (?:exam|study)|comparison")
_HEADED = re.compile(r"\s*(?:[A-Z][A-Z ]{4,40}|(?i:findings|impression|history|indication)):")
_WORD = re.compile(r"[^\W\d]{3}")

Segments = list[tuple[int, str]]  # each with its line


def is_hl7(start: str) -> bool:
    return bool(_START.match(start))


def hl7_rows(lines: Iterable[str], where: str, passed_over: Counter[str]) -> Iterator[Row]:
    """Yield a row of `COLUMNS` for each report, and count what is left unread."""
    for segments in _messages(lines, where):
        segments = [segment for segment in segments if segment[1].startswith(_READ)]
        written = "\r".join(text for _, text in segments)
        if sum(map(written.count, written[3:8])) > MOST_SEPARATORS:
            raise InputError(
                f"{where}, line {segments[0][0]}: the message is past the limit of "
                f"{MOST_SEPARATORS:,} separators. Export one report in each message."
            )
        message = hl7.parse(written)
        if not _part(message[0], 9).startswith("ORU"):
            passed_over["Messages not read, for not being ORU"] += 1
            continue
        orders = _orders(message, [line for line, _ in segments])
        if not orders:
            raise InputError(
                f"{where}, line {segments[0][0]}: the message has no OBR segment, and may be cut "
                "short. Export it again."
            )
        for order in orders:
            try:
                yield Row(order.line, (*_about(order, message[0]), _text(order, passed_over)))
            except Unreadable as error:
                raise InputError(f"{where}, line {order.line}: {error}") from None


def _messages(lines: Iterable[str], where: str) -> Iterator[Segments]:
    """Yield the segments of one message at a time."""
    segments: Segments = []
    bar, size = "", 0
    for number, line in enumerate(lines, start=1):
        is_ended, line = line.endswith(("\r", "\n", "\x1c")), line.strip(_FRAMING + "\r\n")
        bare = line.lstrip()
        if not bare or bare.startswith(_BATCH):
            continue
        if (header := _HEADER.match(bare)) and len(set(header[0])) == len(header[0]) - 1:
            if segments:
                yield segments
            segments, bar, size = [], header[1], 0
        elif not segments or bare.startswith(f"MSH{bar}"):
            raise InputError(
                f"{where}, line {number}: a message must start with MSH and its separators, as in "
                "MSH|^~\\&|. Export it again."
            )
        if bare.startswith(f"ADD{bar}"):
            segments[-1] = (segments[-1][0], segments[-1][1] + bare[4:])
        elif bare[3:4] == bar and _NAME.match(bare):
            segments.append((number, bare))
        elif _goes_on(segments[-1][1], line, bar):
            segments[-1] = (segments[-1][0], f"{segments[-1][1]}\n{line}")
        elif not _NAME.fullmatch(bare):  # which would be an empty segment
            raise InputError(
                f"{where}, line {number}: neither a segment nor more of a report's text. Remove "
                "the line, or export the message again."
            )
        size += len(line)
        if size > LONGEST or number - segments[0][0] > MOST_PARTS:
            raise InputError(
                f"{where}, line {segments[0][0]}: the message is past the limit of {LONGEST:,} "
                f"characters and {MOST_PARTS:,} segments. Export it without its attachments."
            )
    if not segments:
        return
    last = [text.count(bar) for _, text in segments[-2:] if text.startswith("OBX")]
    if not is_ended and len(last) == 2 and last[1] <= _TEXT_FIELDS["OBX"] < last[0]:
        raise InputError(
            f"{where}, line {number}: the file ends inside a report's text. Copy it again."
        )
    yield segments


def _goes_on(segment: str, line: str, bar: str) -> bool:
    """Whether a line follows a line end that the sender left unescaped in a text."""
    is_open = segment.count(bar) == _TEXT_FIELDS.get(segment[:3])
    return is_open and not any(f"{name}{bar}" in line for name in _READ)


@dataclass
class _Order:
    line: int
    patient: hl7.Segment | None
    control: hl7.Segment | None
    request: hl7.Segment
    observations: list[hl7.Segment] = field(default_factory=list)
    comments: list[hl7.Segment] = field(default_factory=list)


def _orders(message: hl7.Message, lines: list[int]) -> list[_Order]:
    orders: list[_Order] = []
    patient = control = order = None
    for line, segment in zip(lines, message, strict=True):
        name = str(segment[0])
        if name == "PID":
            patient, order = segment, None
        elif name == "ORC":
            control = segment
        elif name == "OBR":
            orders.append(order := _Order(line, patient, control, segment))
            control = None
        elif order:
            (order.observations if name == "OBX" else order.comments).append(segment)
    return orders


def _repetitions(segment: hl7.Segment | None, number: int) -> hl7.Field:
    return segment[number] if segment and number < len(segment) else [""]


def _components(repetition: hl7.Repetition | str) -> list[str]:
    return [repetition] if isinstance(repetition, str) else list(map(str, repetition))


def _part(segment: hl7.Segment | None, number: int, component: int = 1) -> str:
    """The library's own accessor raises for a missing component, and logs a badly escaped one."""
    components = _components(_repetitions(segment, number)[0])
    value = components[component - 1].strip() if component <= len(components) else ""
    return "" if value in ("", '""') else unescape_hl7(value, segment)


def _day(timestamp: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d).*", r"\1-\2-\3", timestamp)


def _patient(segment: hl7.Segment | None) -> str:
    """Of several identifiers, which come in any order, take the record number."""
    listed = map(_components, _repetitions(segment, 3))
    numbers = (parts[0] for parts in listed if parts[4:5] in (["MR"], ["MRN"]))
    return next(numbers, "") or _part(segment, 3) or _part(segment, 2)


def _about(order: _Order, header: hl7.Segment) -> tuple[str, ...]:
    request, status = order.request, _part(order.request, 25)
    numbers = (_part(segment, at) for at in (3, 2) for segment in (request, order.control))
    return (
        next(filter(None, numbers), "") or _part(header, 10),
        _patient(order.patient),
        _day(_part(request, 7) or _part(request, 22) or _part(header, 7)),
        _part(request, 4, 2) or _part(request, 4),
        _day(_part(order.patient, 7)),
        _part(order.patient, 8),
        status,
        "1" if status == _CANCELLED else "0",
    )


def _lines(segment: hl7.Segment, number: int) -> list[str]:
    """Senders leave ^ and & in a text unescaped, so the components are not taken apart."""
    lines = map(str, _repetitions(segment, number))
    return ["" if line == '""' else unescape_hl7(line, segment) for line in lines]


def _under_headings(observations: list[hl7.Segment]) -> Iterator[str]:
    """Some senders name a section only in OBX-3, and an indication would pass for a finding."""
    background = None
    for name, run in itertools.groupby(observations, key=lambda segment: _part(segment, 3, 2)):
        lines = [line for segment in run for line in _observed(segment)]
        follows, background = background, _BACKGROUND.search(name)
        if (background or follows) and not _HEADED.match(" ".join(lines[:5])):
            yield f"{background[0].upper() if background else 'FINDINGS'}:"
        yield from lines


def _observed(segment: hl7.Segment) -> list[str]:
    """Text has no units or range, so words in those fields are the rest of the text."""
    if _part(segment, 2) in ("TX", "FT") and _WORD.search(_part(segment, 6) + _part(segment, 7)):
        raise Unreadable(
            "a bar in the text is not escaped, and would cut it short. Write it as \\F\\, or "
            "export the report as a table."
        )
    return _lines(segment, 5)


def _text(order: _Order, passed_over: Counter[str]) -> str:
    texts, attachments, others = [], [], 0
    for segment in order.observations:
        if _part(segment, 11) in _WITHDRAWN:
            passed_over["Observations not read, for being withdrawn"] += 1
        elif _part(segment, 2) in _TEXT_TYPES:
            texts.append(segment)
        else:
            others += 1
            if _part(segment, 2) == "ED":
                attachments.append(segment)
    lines = list(_under_headings(texts))
    if attachments and not any(map(str.strip, lines)):
        lines = [text for text in map(_attached, attachments) if text is not None]
        if not lines:
            raise Unreadable(
                "the report is only an attachment, such as a PDF. Export the reports as text."
            )
        others -= len(lines)
    passed_over["Observations not read, for not being text"] += others
    if any(map(str.strip, lines)):
        passed_over["Comments (NTE) not read"] += len(order.comments)
    else:
        lines = [line for comment in order.comments for line in _lines(comment, 3)]
    return "\n".join(rejoined(lines))


def _attached(segment: hl7.Segment) -> str | None:
    subtype, encoding, data = (_part(segment, 5, component) for component in (3, 4, 5))
    if encoding.lower() != "base64":
        return None
    return attached_text(data, subtype if "/" in subtype else f"text/{subtype or 'plain'}")
