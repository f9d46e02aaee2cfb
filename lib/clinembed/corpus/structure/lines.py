"""Telling a line that was wrapped from one that starts something new."""

import re
from collections.abc import Iterator

from clinembed.corpus.tokens import word_set

_LINE = re.compile(r"([^\r\n\f\v\x85\u2028\u2029]*)(?:\r\n|.|\Z)", re.DOTALL)
_ITEM = re.compile(r"[-*•·●▪◦–—+#>]+(?:\s|[A-Za-z])|\(?(?:\d{1,2}|[A-Za-z])[.)](?!\d)|\[.?\]")
FIELD = re.compile(r"[A-Za-z][\w ()/&,'-]{0,50}:(?!\d\d)")
_ANSWERED = re.compile(r"(?:[:=?]|\s-)\s*(?:no|not|negative)$", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
# No statement ends in one of these words.
_UNFINISHED = word_set(
    """a an the no not nor or and of for with without to in on at by from as than any is are was
    were be been has have had there may might can cannot could does do did denies denied versus
    vs but including suggest represent acute focal definite significant suspicious pleural
    pulmonary displaced intracranial"""
)
# No statement starts with one of these.
_CONTINUING = word_set("or nor and of is are was were has have cannot seen identified")
_OPENING = word_set("no there the")
_NARROWEST = 40  # characters; systems wrap at 60 to 100, and de-identification shortens lines
_SLACK = 0.8


def _is_wrapped(first: str, line: str, following: str, full: bool) -> bool:
    """`first` is the line with which the statement began. `full` lines left no room for a word."""
    before, after = _WORD.findall(line[-30:]), _WORD.search(following)
    if not before or not after:
        return False
    last, word = before[-1], after[0]
    if line.endswith(":"):
        return not _ITEM.match(following) and not FIELD.match(following)
    if _ANSWERED.search(line[-30:]):
        return full and word.islower() and not FIELD.match(following)
    unfinished = line[-1] in ",(/" or (
        line[-1].isalpha() and last.lower() in _UNFINISHED and (last != "A" or line.isupper())
    )
    if _ITEM.match(following) or (FIELD.match(following) and not word.islower()):
        return unfinished and line[-1] != "," and word.isdigit()
    if unfinished or (word.lower() in _CONTINUING and not word.istitle()):
        return True
    if FIELD.match(following) and not full:
        return False
    if line.isupper() and not following.isupper():
        return full and word.islower()
    if word.islower() and not first.rpartition(":")[2].islower():
        return True
    return full and not word.istitle() and word.lower() not in _OPENING


def unwrapped_lines(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """Yield each line as it was before wrapping, and whether a blank line came before it."""
    lines = [(m.start(), m.end(1), m[1].strip()) for m in _LINE.finditer(text, start, end)]
    width = max(len(line) for *_, line in lines)
    # A list has no full stops, and its longest item says nothing of a margin.
    prose = width >= _NARROWEST and any(line.endswith(".") for *_, line in lines)
    opened = closed = start
    first = previous = ""
    blank = after_blank = False
    for line_start, line_end, line in lines:
        if not line:
            blank = True
            continue
        reach = len(previous) + 1 + len(line.split(None, 1)[0])
        full = prose and reach > max(_SLACK * width, _NARROWEST)
        if not previous or blank or not _is_wrapped(first, previous, line, full):
            if previous:
                yield opened, closed, after_blank
            opened, first, after_blank = line_start, line, blank
        closed, previous, blank = line_end, line, False
    if previous:
        yield opened, closed, after_blank
