"""Reports from HL7 v2 ORU messages: one for each OBR segment, with the text of its OBX segments."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC

import hl7

from clinembed.errors import InputError
from clinembed.readers.decoding import LONGEST
from clinembed.readers.hl7_text import components, order_text, part, repetitions
from clinembed.readers.rows import Row
from clinembed.readers.values import Unreadable
from clinembed.readers.versions import MOST_PARTS, STAGE_OF_LETTER, Stage

COLUMNS = (
    *("accession", "patient_id", "date", "description", "birth_date", "sex", "status"),
    *("error_flag", "text"),
)
MOST_SEPARATORS = 500_000  # in one message
_FRAMING = "\x0b\x1c\ufeff"  # interface engines put the first two around a message
_START = re.compile(rf"[\s{_FRAMING}]*(?:MSH|FHS|BHS)[^\w\s]{{5,6}}")
_HEADER = re.compile(r"MSH([^\w\s])(?:(?!\1)[^\w\s]){4,5}\1")
_NAME = re.compile("[A-Z][A-Z0-9]{2}")
_BATCH = ("FHS|", "BHS|", "BTS|", "FTS|")
_TEXT_FIELDS = {"OBX": 5, "NTE": 3}
_READ = ("MSH", "PID", "ORC", "OBR", "OBX", "NTE")
_CANCELLING = ("CA", "OC", "CR")  # in ORC-1: asked for, done, and done as asked

Segments = list[tuple[int, str]]  # each with its line


def is_hl7(start: str) -> bool:
    return bool(_START.match(start))


def hl7_rows(lines: Iterable[str], where: str, passed_over: Counter[str]) -> Iterator[Row]:
    """Yield a row of `COLUMNS` for each version of a report, and count what is left unread."""
    for segments in _messages(lines, where):
        segments = [segment for segment in segments if segment[1].startswith(_READ)]
        written = "\r".join(text for _, text in segments)
        if sum(map(written.count, written[3:8])) > MOST_SEPARATORS:
            raise InputError(
                f"{where}, line {segments[0][0]}: the message is past the limit of "
                f"{MOST_SEPARATORS:,} separators. Export one report in each message."
            )
        message = hl7.parse(written)
        if not part(message[0], 9).startswith("ORU"):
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
                yield _row(order, message[0], passed_over)
            except Unreadable as error:
                raise InputError(f"{where}, line {order.line}: {error}") from None


def _messages(lines: Iterable[str], where: str) -> Iterator[Segments]:
    """Yield the segments of one message at a time."""
    segments: list[tuple[int, list[str]]] = []  # each with its line, and in pieces
    bar, size, bars = "", 0, 0
    for number, line in enumerate(lines, start=1):
        is_ended, line = line.endswith(("\r", "\n", "\x1c")), line.strip(_FRAMING + "\r\n")
        bare = line.lstrip()
        if not bare or bare.startswith(_BATCH):
            continue
        if (header := _HEADER.match(bare)) and len(set(header[0])) == len(header[0]) - 1:
            if segments:
                yield _whole(segments)
            segments, bar, size = [], header[1], 0
        elif not segments or bare.startswith(f"MSH{bar}"):
            raise InputError(
                f"{where}, line {number}: a message must start with MSH and its separators, as in "
                "MSH|^~\\&|. Export it again."
            )
        if bare.startswith(f"ADD{bar}"):
            segments[-1][1].append(bare[4:])
            bars += bare.count(bar) - 1
        elif bare[3:4] == bar and _NAME.match(bare):
            segments.append((number, [bare]))
            bars = bare.count(bar)
        elif bars == _TEXT_FIELDS.get(segments[-1][1][0][:3]) and _goes_on(line, bar):
            segments[-1][1].append(f"\n{line}")
            bars += line.count(bar)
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
    last = [text.count(bar) for _, text in _whole(segments[-2:]) if text.startswith("OBX")]
    if not is_ended and len(last) == 2 and last[1] <= _TEXT_FIELDS["OBX"] < last[0]:
        raise InputError(
            f"{where}, line {number}: the file ends inside a report's text. Copy it again."
        )
    yield _whole(segments)


def _whole(segments: Iterable[tuple[int, list[str]]]) -> Segments:
    return [(line, "".join(pieces)) for line, pieces in segments]


def _goes_on(line: str, bar: str) -> bool:
    """Whether a line may follow a line end that the sender left unescaped in a text."""
    return not any(f"{name}{bar}" in line for name in _READ)


@dataclass
class _Order:
    line: int
    person: tuple[str, str, str]  # the patient's number, date of birth and sex
    control: hl7.Segment | None
    request: hl7.Segment
    observations: list[hl7.Segment] = field(default_factory=list)
    comments: list[hl7.Segment] = field(default_factory=list)


def _orders(message: hl7.Message, lines: list[int]) -> list[_Order]:
    """Return a message's reports. Requests with one number, patient and status are one."""
    orders: dict[tuple[str, ...], _Order] = {}
    person, control, order = ("", "", ""), None, None
    for line, segment in zip(lines, message, strict=True):
        name = str(segment[0])
        if name == "PID":
            person, order = (_patient(segment), _day(part(segment, 7)), part(segment, 8)), None
        elif name == "ORC":
            control = segment
        elif name == "OBR":
            order, control = _Order(line, person, control, segment), None
            key = (_number(order) or str(line), person[0], part(segment, 25))
            order = orders.setdefault(key, order)
        elif order:
            (order.observations if name == "OBX" else order.comments).append(segment)
    return list(orders.values())


def _day(timestamp: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d).*", r"\1-\2-\3", timestamp)


def _moment(timestamp: str) -> float:
    with suppress(ValueError, OverflowError):
        if moment := hl7.parse_datetime(timestamp):
            return float(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return 0.0


def _patient(segment: hl7.Segment | None) -> str:
    """Return the record number among a patient's identifiers, or else the first."""
    listed = map(components, repetitions(segment, 3))
    numbers = (parts[0] for parts in listed if parts[4:5] in (["MR"], ["MRN"]))
    return next(numbers, "") or part(segment, 3) or part(segment, 2)


def _number(order: _Order) -> str:
    numbers = (part(segment, at) for at in (3, 2) for segment in (order.request, order.control))
    return next(filter(None, numbers), "")


def _stage(order: _Order) -> Stage:
    """Return the order's status, unless its observations say that they correct or add."""
    if part(order.control, 1) in _CANCELLING or part(order.control, 5) == "CA":
        return Stage.CANCELLED
    letters = {part(segment, 11).upper() for segment in order.observations}
    own = {STAGE_OF_LETTER.get(letter, Stage.FINAL) for letter in letters - {"D", "W", "X"}}
    stage = STAGE_OF_LETTER.get(part(order.request, 25).upper()) or max(own, default=Stage.FINAL)
    if stage == Stage.CANCELLED or (letters and letters <= {"W", "X"}):
        return Stage.CANCELLED
    if own == {Stage.ADDENDUM}:
        return Stage.ADDENDUM
    is_corrected = Stage.CORRECTED in own and stage != Stage.PRELIMINARY
    return Stage.CORRECTED if is_corrected or stage == Stage.ADDENDUM else stage


def _row(order: _Order, header: hl7.Segment, passed_over: Counter[str]) -> Row:
    request, stage, sent = order.request, _stage(order), _moment(part(header, 7))
    text = order_text(order.observations, order.comments, passed_over)
    cells = (
        _number(order) or part(header, 10),
        order.person[0],
        _day(part(request, 7) or part(request, 22) or part(header, 7)),
        part(request, 4, 2) or part(request, 4),
        *order.person[1:],
        part(request, 25),
        "1" if stage == Stage.CANCELLED else "0",
        text.having(stage=stage, time=(_moment(part(request, 22)) or sent, sent)),
    )
    return Row(order.line, cells)
