"""A report's life: which of its versions and addenda stand in the end."""

import math
import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

from clinembed.readers.rows import Row

Sections = Sequence[tuple[str, str | None]]  # a code and its text; None means "as sent before"
MOST_PARTS = 100_000  # rows or segments of one report
MOST_VERSIONS = 200  # and addenda, of one report
LAST = (math.inf,)  # the time of a version that nothing follows


class Stage(IntEnum):
    """Up to `CORRECTED`, a version never replaces one of a later stage."""

    COPY = 0  # the same report in another form
    PRELIMINARY = 1
    PARTIAL = 2  # HL7's A: some results, or after a final one an addendum
    FINAL = 3
    CORRECTED = 4
    ADDENDUM = 5
    SUPERSEDED = 6
    CANCELLED = 7


# HL7's tables 0123 and 0085.
STAGE_OF_LETTER = (
    dict.fromkeys("PRISOMN", Stage.PRELIMINARY)
    | dict.fromkeys("FUV", Stage.FINAL)
    | dict.fromkeys("XDW", Stage.CANCELLED)
    | {"A": Stage.PARTIAL, "B": Stage.ADDENDUM, "C": Stage.CORRECTED}
)
# FHIR's codes, and the words of exports. The first that matches holds.
_STAGE_WORDS = {
    Stage.CANCELLED: r"cancel(?!lous)|entered.?in.?error|\bin.error|erroneous|deleted|retracted"
    r"|withdrawn|\bvoid(ed)?\b|aborted|wrong patient",
    Stage.SUPERSEDED: r"supersed|replaced|obsolete",
    Stage.ADDENDUM: r"addend|appended|supplement",
    Stage.CORRECTED: r"\bcorrect|amend|revised|edited|modified",
    Stage.PRELIMINARY: r"prelim|draft|wet.read|pending|partial|registered|provisional|interim"
    r"|(?:\bun|not (?:yet )?|awaiting )(?:final|sign|verif|approv|auth)|incomplete"
    r"|in.pro(?:gr|c)ess|dictated|transcribed",
    Stage.FINAL: r"final|signed|verified|complete|approved|authori[sz]ed|original|resulted",
}
# Lines that are no sentences, such as the examination's title, may stand above it.
_STARTS_ADDENDUM = re.compile(
    r"(?i)(?P<above>(?:[^\n]{0,100}+(?<!\.)(?<!\.\s)\n){0,12}?)(?:<[^<>]*+>|[\W\d_]){0,200}+"
    r"(?:(?:begin(?:ning)?|start)(?: of)? |report |this is an? )?"
    r"(?:addend(?:um|a)|supplement(?:al|ary) report|(?P<correction>correction|amendment) ?:)"
)
_WHOLE = re.compile(r"(?i)\b(?:findings|impression|conclusion|diagnosis) ?:")
ADDENDUM = re.compile("[Aa]ddend|ADDEND")


class Text(str):
    """A report's text, with what its source knows of it beyond its row's cells."""

    stage: Stage | None = None
    time: tuple[float, ...] = ()
    sections: Sections = ()
    is_update: bool = False  # it leaves the sections that it does not name as they were
    may_be_update: bool = False  # it is one if it names any of the earlier sections
    unread: str = ""  # why it has no text, although there is a report
    earlier: Sequence[str] = ()  # texts of the same report, on which answers may have been given

    @cached_property
    def words(self) -> str:
        return " ".join(self.split())

    def having(self, **known: object) -> Self:
        vars(self).update(known)
        return self


class Version(NamedTuple):
    rows: Sequence[Row]
    text: Text
    stage: Stage
    patient: str


@lru_cache(256)
def stage_of(status: str) -> Stage | None:
    """Return the stage that a status in words stands for."""
    status = status[:40].lower()
    return next((stage for stage, words in _STAGE_WORDS.items() if re.search(words, status)), None)


def is_addendum(text: str) -> bool:
    """Whether a text opens as an addendum. A "correction" with all its sections is a new report."""
    found = _STARTS_ADDENDUM.match(text)
    return bool(found and not _WHOLE.search(text if found["correction"] else found["above"]))


def joined(sections: Sections) -> str:
    return "\n".join(text for _, text in sections if text is not None)


class Life:
    """Takes a report's versions, and keeps those that stand.

    `rivals` are the texts that nothing ranks, of which there should be one. `ended` is the
    version that cancelled the report, if none came after it.
    """

    def __init__(self, versions: Sequence[Version]) -> None:
        self.rivals: list[Version] = []
        self.ended: Version | None = None
        self._addenda: list[Version] = []
        for version in sorted(versions, key=lambda version: version.text.time):
            self._add(version)

    @property
    def addenda(self) -> list[Version]:
        """Those that neither the report nor a later addendum has taken in."""
        kept: list[Version] = []
        later = " ".join(version.text.words for version in self.rivals)
        for addendum in reversed(self._addenda):
            if (words := addendum.text.words) not in later:
                kept.append(addendum)
                later += " " + words
        return kept[::-1]

    def _add(self, new: Version) -> None:
        old = self.rivals[-1] if self.rivals else None
        if new.stage == Stage.PARTIAL:
            is_late = old and old.stage >= Stage.FINAL
            new = new._replace(stage=Stage.ADDENDUM if is_late else Stage.PRELIMINARY)
        if new.stage >= Stage.SUPERSEDED:
            self.rivals, self._addenda, self.ended = [], [], new
        elif self.ended and (_is_blank(new) or new.stage < Stage.FINAL):
            return
        elif old and _extends(new, old):
            self.rivals = [new._replace(stage=max(old.stage, min(new.stage, Stage.CORRECTED)))]
        elif new.stage == Stage.ADDENDUM or (new.stage != Stage.COPY and is_addendum(new.text)):
            self._addenda = [*(a for a in self._addenda if a.stage > Stage.PRELIMINARY), new]
            self.ended = None
        elif old and new.stage <= old.stage and _extends(old, new):
            return  # the report without its addendum, sent again
        elif not old:
            self.rivals, self.ended = [new], None
        elif _is_blank(old) and not _is_blank(new):
            self.rivals = [new._replace(stage=max(old.stage, new.stage))]
        elif new.stage >= old.stage or (new.text.is_update and new.stage >= Stage.FINAL):
            self._replace(old, new)

    def _replace(self, old: Version, new: Version) -> None:
        codes, sent = ({code for code, _ in v.text.sections} for v in (new, old))
        if _is_blank(new) or new.text.is_update or (new.text.may_be_update and codes & sent):
            self.rivals[-1] = _updated(old, new)
            if _is_blank(self.rivals[-1]) and not _is_blank(old):  # every section was withdrawn
                self._add(new._replace(stage=Stage.CANCELLED))
            return
        # A feed comes in order. Two final rows of a table may as well be two reports.
        is_same_patient = new.patient == old.patient or not (new.patient and old.patient)
        is_ordered = new.text.stage is not None and is_same_patient
        if new.stage > old.stage or is_ordered or new.stage == Stage.CORRECTED:
            self.rivals = [new]
        elif new.text.words != old.text.words or not is_same_patient:
            self.rivals.append(new)


def _is_blank(version: Version) -> bool:
    return not version.text.words and not version.text.unread


def _extends(new: Version, old: Version) -> bool:
    """Whether a text is the whole report again, with an addendum."""
    is_marked = new.stage == Stage.ADDENDUM or ADDENDUM.search(new.text)
    return bool(is_marked and old.text.words) and old.text.words in new.text.words


def _updated(old: Version, new: Version) -> Version:
    """Return the old version at the later stage, with the sections that the new one sends."""
    sent: dict[str, list[tuple[str, str | None]]] = {}
    for code, words in new.text.sections:
        if words is not None:
            sent.setdefault(code, []).append((code, words))
    stage = max(old.stage, new.stage)
    if not sent:
        return old._replace(stage=stage)
    replaced, sections = set(sent), []
    for code, words in old.text.sections:
        sections += sent.pop(code, []) if code in replaced else [(code, words)]
    sections += (section for added in sent.values() for section in added)
    earlier = [*old.text.earlier, *new.text.earlier]
    text = Text(joined(sections)).having(stage=stage, sections=sections, earlier=earlier)
    return old._replace(text=text, stage=stage)
