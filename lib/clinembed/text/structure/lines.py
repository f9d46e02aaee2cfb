"""Telling a line that was wrapped from one that starts something new."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from clinembed.text.tokens import word_set

_LINE = re.compile(r"([^\r\n\f\v\x85\u2028\u2029]*)(?:\r\n|.|\Z)", re.DOTALL)
ITEM = re.compile(
    r"[-*•·●▪◦–—+#>]{1,6}(?:\s|[A-Za-z])|\(?(?:\d{1,2}|[A-Za-z])[.)](?!\d)|\[.{0,3}\]|\( \)"
    r"|[☐□▢◻⬜☑☒⊠✅]|_{1,4}[xX]_|_{2,6} [A-Z]"
)
FIELD = re.compile(r"[A-Za-z][\w ()/&,'-]{0,50}:(?!\d\d)")
_ANSWERED = re.compile(r"(?i:(?:[:=?\t\]]|\s-|\s\s)\s*(?:no|not|negative))$|[a-z] No$")
_ROW = re.compile(r"([A-Za-z]{4,30}) no")
_YES_OR_NO = re.compile(r"\s(?:yes|no)$", re.IGNORECASE)
_ANSWER = re.compile(
    r"(?:no|yes|[ny0]|nil|absent|negative|resolved|no evidence"
    r"|(?:none|not)(?: (?:seen|present|evident|visible|[a-z]{3,12}ed))?)\.?",
    re.IGNORECASE,
)
_TICKED_ANSWER = re.compile(
    r"(?:\W{0,4}x?\W{0,4}(?:yes|no|present|absent|positive|negative)\b){1,3}\W{0,4}x?\W{0,4}",
    re.IGNORECASE,
)
# A denial that has had adjectives alone, as "No left" has, still lacks its noun.
_DENIAL_BEGUN = re.compile(
    r"\b(?:no|without|evidence of)(?: (?:left|right|new|large|small"
    r"|[a-z]{3,20}(?:al|ary|ic|ous|ble)"
    r"(?<!removal))){1,3}$",
    re.IGNORECASE,
)
_BARE_ITEM = re.compile(r"(?!small|large|mild|moderate|stable|normal)\w+(?: \w+)?\.?", re.I)
_INNER_STOP = re.compile(r"[A-Za-z]{4}\. ")
_WORD = re.compile(r"[^\W_]+")
# No statement ends in one of these words.
_UNFINISHED = word_set(
    """a an the no not nor or and of for with without to in on at by from as than any is are was
    were be been has have had there may might can cannot could does do did denies denied versus
    vs but including suggest represent acute focal definite significant suspicious pleural
    pulmonary displaced intracranial airspace active"""
)
# No statement starts with one of these.
_CONTINUING = word_set("or nor and of is are was were has have cannot seen identified")
_SIZES = word_set("small moderate large mild")
_OPENING = word_set("no there the")
LEADS_LIST = re.compile(
    r"\b(?:for|of|denies|no|negatives|following(?: \w{1,12}){0,4}|^absent|^not \w{1,12}):$"
    r"|\b(?:evidence of|negative for|the following)$",
    re.I,
)
# In characters. Systems wrap at 60 or more; a narrower margin must show in several lines.
_USUAL_MARGIN, _NARROWEST_MARGIN = 60, 25
_SLACK = 0.75  # a full line's share of the margin, low since de-identification shortens lines


class _Margin(NamedTuple):
    full: float  # a line that would pass this length with one more word was wrapped
    certain: bool  # some full line plainly breaks in mid-sentence


def is_unfinished(line: str) -> bool:
    """Whether no statement can end as this line does."""
    if not line[-1].isalpha():
        return line[-1] in ",(/"
    last = _WORD.findall(line[-30:])[-1]
    is_letter = last == "A" and not line.isupper()  # as in "hepatitis A"
    if last.lower() not in _UNFINISHED:
        return bool(_DENIAL_BEGUN.search(line[-60:]))
    return not is_letter and not _ANSWERED.search(line[-30:])


def _margin(lines: list[str]) -> _Margin:
    width = max(map(len, lines))
    broken = [
        following
        for line, following in itertools.pairwise(lines)
        if following and len(line) >= _SLACK * width and not line.endswith(".")
    ]
    # A list has no full stops, and its longest item says nothing of a margin.
    prose = any(line.endswith(".") for line in lines)
    shown = width >= _USUAL_MARGIN or (width >= _NARROWEST_MARGIN and len(broken) > 1)
    certain = any(following[0].islower() for following in broken)
    return _Margin(_SLACK * width if prose and shown else math.inf, certain)


def _is_bare_item(line: str) -> bool:
    return len(line) < _NARROWEST_MARGIN and bool(_BARE_ITEM.fullmatch(line))


def _answers(first: str, line: str, following: str) -> bool:
    """Whether `line` ends in the answer to a row of a table, and `following` is the next row."""
    if line is not first and _ANSWER.fullmatch(line):
        return len(first) < _USUAL_MARGIN and first[-1] != "." and not following[0].islower()
    if line is first and (row := _ROW.fullmatch(line)):
        return row[1].lower() not in _UNFINISHED and not row[1].endswith(("ly", "s", "ed"))
    return bool(_YES_OR_NO.search(line[-4:]) and _YES_OR_NO.search(following[-4:])) and (
        len(line) < _USUAL_MARGIN * _SLACK
    )


def _is_wrapped(first: str, line: str, following: str, margin: _Margin) -> bool:
    """Whether `following` goes on with `line`. Their statement began with the line `first`."""
    opening = _WORD.search(following)
    if not opening or not _WORD.search(line):
        return False
    word, is_field = opening[0], FIELD.match(following)
    # In a list, a new statement would have a number or a bullet of its own.
    in_item = ITEM.match(first) and len(line) > _NARROWEST_MARGIN
    # Someone who closes one sentence with a full stop would have closed the next.
    in_prose = _INNER_STOP.search(line) and line[-1] not in ".!?"
    full = bool(in_item or in_prose) or len(line) + 1 + len(word) > margin.full
    leads_list = LEADS_LIST.search(first[-60:])
    if ITEM.match(following):
        number_wrapped = word.isdigit() and line[-1].isalpha() and is_unfinished(line)
        return bool(number_wrapped or leads_list or _TICKED_ANSWER.fullmatch(following))
    if (
        leads_list
        and first[-1] == ":"
        and line is not first
        and all(map(_is_bare_item, (line, following)))
    ):
        return True
    if _answers(first, line, following):
        return False
    if is_field and not word.islower():
        return False
    if _ANSWERED.search(line[-30:]):
        return full and word.islower() and not is_field
    if is_unfinished(line) or (word.lower() in _CONTINUING and not word.istitle()):
        return True
    if is_field and not full:
        return False
    if line.endswith(":") or _ANSWER.fullmatch(following):
        return True
    if line.isupper() and not following.isupper():
        return full and word.islower()
    if word in _SIZES and not full:
        return False
    if word.islower() and not first[-100:].rpartition(":")[2].islower():
        return True
    return full and word.lower() not in _OPENING and (margin.certain or not word.istitle())


def _spans_blank(line: str, following: str) -> bool:
    """Whether a statement goes on past a blank line, as a page break or a table can leave."""
    if ITEM.match(following):
        return bool(LEADS_LIST.search(line[-60:]))
    return bool(_ANSWER.fullmatch(following)) or (following[0].islower() and is_unfinished(line))


def unwrapped_lines(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """Yield each line as it was before wrapping, and whether a blank line came before it."""
    lines = [(m.start(), m.end(1), m[1].strip()) for m in _LINE.finditer(text, start, end)]
    filled = [line for line in lines if line[2]]
    if len(filled) == 1:
        yield *filled[0][:2], filled[0] is not lines[0]
        return
    margin = _margin([line for *_, line in lines])
    opened = closed = start
    first = previous = ""
    blank = after_blank = False
    for line_start, line_end, line in lines:
        if not line:
            blank = True
            continue
        if not previous or not (
            _spans_blank(previous, line) if blank else _is_wrapped(first, previous, line, margin)
        ):
            if previous:
                yield opened, closed, after_blank
            opened, first, after_blank = line_start, line, blank
        closed, previous, blank = line_end, line, False
    if previous:
        yield opened, closed, after_blank
