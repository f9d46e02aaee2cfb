"""The text of one HL7 order, from its observations (OBX) and comments (NTE)."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import hl7

from clinembed.readers.encoded import attached_text, unescape_hl7
from clinembed.readers.rich_text import rejoined
from clinembed.readers.screening import is_stub
from clinembed.readers.values import Unreadable
from clinembed.readers.versions import Text, is_addendum, joined

_TEXT_TYPES, _CODED_TYPES = ("TX", "FT", "ST", ""), ("CE", "CWE", "CNE", "CF")
_WITHDRAWN = ("D", "W")  # deleted, and posted for the wrong patient
# What OBX-3 calls a section: in words, by HL7's suffix, or by its LOINC code.
_SECTIONS = {
    "ADDENDUM": r"addend|\b(?:ADT|55107-7)\b",
    "INDICATION": r"indication|reason|clinical question|\b(?:18785-6|42349-1|59768-2|55115-0)\b"
    r"|(?:order(?:ing)?|admit(?:ting)?|referr(?:al|ing)|pre.?op\w*|clinical) diagnos",
    "HISTORY": r"history|\bhx\b|clinical (?:info|detail|data|note)"
    r"|\b(?:55752-0|11329-0|10164-2|22636-5|55108-5)\b",
    "COMPARISON": r"comparison|\b(?:18834-2|55114-3)\b",
    "TECHNIQUE": r"technique|protocol|\b55111-9\b",
    "IMPRESSION": r"impression|conclusion|diagnosis|\b(?:IMP|19005-8|55110-1|22637-3)\b",
    "FINDINGS": r"finding|\b(?:GDT|59776-5)\b",
}
_BACKGROUND = ("INDICATION", "HISTORY", "COMPARISON", "TECHNIQUE")
_NAMED_BACKGROUND = re.compile(r"(?i)history|indication|reason for (?:exam|study)|comparison")
_HEADED = re.compile(r"\s*+(?:[A-Z][A-Z ]{4,40}|(?i:findings|impression|history|indication)):")
_WORD = re.compile(r"[^\W\d]{3}")
_ONLY_ATTACHED = "the report is only an attachment that has no text, such as a scan."


def repetitions(segment: hl7.Segment | None, number: int) -> hl7.Field:
    return segment[number] if segment and number < len(segment) else [""]


def components(repetition: hl7.Repetition | str) -> list[str]:
    return [repetition] if isinstance(repetition, str) else list(map(str, repetition))


def part(segment: hl7.Segment | None, number: int, component: int = 1) -> str:
    """Return a component, or a blank. The library's accessor would raise, or log the text."""
    first = repetitions(segment, number)[0]
    listed = [first] if isinstance(first, str) else first
    value = str(listed[component - 1]).strip() if component <= len(listed) else ""
    return "" if value in ("", '""') else unescape_hl7(value, segment)


def _lines(segment: hl7.Segment, number: int) -> list[str]:
    """Return a field's repetitions whole, since senders leave ^ and & in a text unescaped."""
    lines = map(str, repetitions(segment, number))
    return ["" if line == '""' else unescape_hl7(line, segment) for line in lines]


class _Observation(NamedTuple):
    code: str
    name: str
    kind: str
    status: str
    lines: list[str]


def _observation(segment: hl7.Segment) -> _Observation:
    kind, status, lines = part(segment, 2).upper(), part(segment, 11).upper(), []
    if status in _WITHDRAWN:
        pass
    elif kind in _TEXT_TYPES:
        # Text has no units or range, so words in those fields are the rest of the text.
        if kind in ("TX", "FT") and _WORD.search(part(segment, 6) + part(segment, 7)):
            raise Unreadable(
                "a bar in the text is not escaped, and would cut it short. Write it as \\F\\, or "
                "export the report as a table."
            )
        lines = _lines(segment, 5)
    elif kind in _CODED_TYPES:
        lines = list(filter(None, (_words(value, segment) for value in repetitions(segment, 5))))
    return _Observation(part(segment, 3), part(segment, 3, 2), kind, status, lines)


def _words(value: hl7.Repetition | str, segment: hl7.Segment) -> str:
    """Return the words of a coded value. Some senders put them in place of the code."""
    listed = components(value) + [""] * 9
    own = listed[0] if _WORD.search(listed[0]) and not any(map(str.isdigit, listed[0])) else ""
    return unescape_hl7(listed[1] or listed[8] or listed[4] or own, segment).strip()


def _section(observation: _Observation) -> str | None:
    named = f"{observation.code[:100]} {observation.name[:100]}".replace("_", " ")
    return next((name for name, words in _SECTIONS.items() if re.search(words, named, re.I)), None)


def _sections(observations: Sequence[_Observation]) -> Iterator[tuple[str, str | None]]:
    """Yield each code with its text, under a heading where only OBX-3 names its section."""
    follows, whole = None, [line for one in observations for line in one.lines]
    if len(rejoined(whole)) < len(whole):  # RTF is cut anywhere, whatever the codes
        yield observations[0].code, rejoined(whole)[0]
        return
    for (code, name, _), group in itertools.groupby(observations, key=lambda one: one[:3]):
        run = list(group)
        lines = list(rejoined([line for one in run for line in one.lines]))
        section = _section(run[0])
        is_coded = run[0].kind in _CODED_TYPES
        if all(one.status == "U" for one in run) and not any(map(str.strip, lines)):
            yield code or name, None
            continue
        if not any(map(str.strip, lines)):  # a blank line between sections, or one withdrawn
            if lines or run[0].status in _WITHDRAWN:
                yield code or name, "\n".join(lines)
            continue
        if is_coded and not section:  # an answer, such as "Absent", needs its question
            lines = [f"{name or code}: {line}" if name or code else line for line in lines]
        is_due = section in (*_BACKGROUND, "ADDENDUM") or follows in _BACKGROUND
        if (is_due or (is_coded and section)) and not _is_headed(lines):
            lines.insert(0, f"{section or 'FINDINGS'}:")
        follows = section
        yield code or name, "\n".join(lines)


def _is_headed(lines: Sequence[str]) -> bool:
    start = " ".join(lines[:5])
    return bool(_HEADED.match(start)) or is_addendum(start)


def _attached(segment: hl7.Segment) -> str | None:
    subtype, encoding, data = (part(segment, 5, component) for component in (3, 4, 5))
    if encoding.lower() != "base64":
        return None
    return attached_text(data, subtype if "/" in subtype else f"text/{subtype or 'plain'}")


def order_text(
    segments: Sequence[hl7.Segment], notes: Sequence[hl7.Segment], passed_over: Counter[str]
) -> Text:
    """Return the words of the observations, of an attachment in their place, and of comments."""
    observations = list(map(_observation, segments))
    statuses = {one.status for one in observations}
    standing = [
        (one, segment)
        for one, segment in zip(observations, segments, strict=True)
        if one.status not in _WITHDRAWN
    ]
    sections, attached = list(_sections(observations)), list[str]()
    attachments = [segment for one, segment in standing if one.kind in ("ED", "RP")]
    results = (one for one in observations if attachments and _section(one) not in _BACKGROUND)
    result = "\n".join(line for one in results for line in one.lines)
    is_elsewhere = bool(attachments) and (not result.strip() or is_stub(result))
    if is_elsewhere and (attached := list(filter(None, map(_attached, attachments)))):
        sections = [("attachment", text) for text in attached]
    others = sum(not one.lines and one.status != "U" for one, _ in standing) - len(attached)
    passed_over["Observations not read, for being withdrawn"] += len(segments) - len(standing)
    passed_over["Observations not read, for having no words"] += max(others, 0)

    comments = [line for note in notes for line in _lines(note, 3)]
    earlier = _text_observations([one for one, _ in standing])
    if not any(map(str.strip, earlier)):
        earlier = attached or comments
    has_text = bool(joined(sections).strip())
    if is_elsewhere and not attached:
        if not is_stub(joined(sections)):
            return Text().having(unread=_ONLY_ATTACHED)
    elif any(map(str.strip, comments)):
        heading = ["COMMENT:"] if has_text and not _is_headed(comments) else []
        comment = "\n".join([*heading, *rejoined(comments)])
        sections.append(("NTE" if has_text else comment, comment))  # alone, it adds to others
    if not joined(sections).strip() and not statuses.intersection(_WITHDRAWN):
        sections = []  # it only gives a status
    return Text(joined(sections)).having(
        sections=sections,
        is_update=not has_text or any(text is None for _, text in sections),
        may_be_update=bool(statuses) and statuses <= {"C", *_WITHDRAWN},
        earlier=["\n".join(rejoined(earlier))],
    )


def _text_observations(observations: Sequence[_Observation]) -> list[str]:
    """Return the lines that 0.2.0 read, to which the answers of that release are tied."""
    found: list[str] = []
    background: re.Match[str] | None = None
    texts = (one for one in observations if one.kind in _TEXT_TYPES)
    for name, run in itertools.groupby(texts, key=lambda one: one.name):
        lines = [line for one in run for line in one.lines]
        follows, background = background, _NAMED_BACKGROUND.search(name)
        if (background or follows) and not _HEADED.match(" ".join(lines[:5])):
            found.append(f"{background[0].upper() if background else 'FINDINGS'}:")
        found += lines
    return found
