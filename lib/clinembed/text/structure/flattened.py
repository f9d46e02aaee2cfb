"""Putting back the line ends that an export replaced. Every offset stays as it was."""

import re
from functools import lru_cache

_MARK = re.compile(
    r"[|¶]|~(?=~|[A-Z][A-Za-z])|(?<=\s)[~^](?= [A-Z])|\\\.br\\|(?:\\r)?\\n(?=[A-Z][A-Za-z]|\\[rn])"
)
_LINE = re.compile(r"[^\r\n]*+(?:\r\n|[\r\n]|\Z)")
# A value stays with the label before it, and an item with its number or bullet.
_GAP = re.compile(
    r"[ \xa0\t](?=\s|(?<=\t))"
    r"(?<=[^\s:].)(?<!\b\d[.)].)(?<!\b\d\d[.)].)(?<![-*•].)[ \xa0\t]*+(?=\S)"
)
_STATEMENTS = re.compile(r" [a-z]{3,30}(?: {2,80}|\t)[A-Z][a-z]{1,30} [a-z]")
_NARROW = re.compile(r"\S \S")
_STARTS = re.compile(
    r"[A-Z][a-z]|[-*•\[☐☒☑]|\(?\d{1,2}[.)]\s|\d[\d.]{0,3} ?[mc]m\b|(?<=[a-z]\s\s)[A-Z]"
)
_OPENER = re.compile(
    r"(?:no|there|the|findings|impression|small|moderate|large|mild|stable|normal|left|right)\b",
    re.IGNORECASE,
)
_WIDEST_MARGIN = 132  # characters


@lru_cache(1)  # headings, sentences and mentions ask in turn
def with_line_ends(text: str) -> str:
    """Return the text with a line end for each pipe, like mark and wide gap that stands for one."""
    if any(mark in text for mark in "|~^¶\\"):
        text = _MARK.sub(lambda mark: "\n".ljust(len(mark[0])), text)
    return gaps_as_line_ends(text)


def gaps_as_line_ends(text: str) -> str:
    """Return the text with a line end for each wide gap that is more than a column's padding."""
    if "  " not in text and "\t" not in text and "\xa0" not in text:
        return text
    lines = ["", *_LINE.findall(text), ""]
    return "".join(
        _restored(line)
        if len(line) > _WIDEST_MARGIN
        or _are_blank_or_headings(before, after)
        or _STATEMENTS.search(line)
        else line
        for before, line, after in zip(lines, lines[1:], lines[2:], strict=False)
    )


def _are_blank_or_headings(*lines: str) -> bool:
    return all(line.strip()[-1:] in ("", ":", "=") for line in lines)


def _restored(line: str) -> str:
    """Return a line split at its gaps. Two spaces after a full stop prove nothing alone."""
    telling = [gap for gap in _GAP.finditer(line) if line[gap.start() - 1] not in ".!?,;"]
    if not telling:
        return line
    one_case = line.islower() or sum(map(str.isupper, line)) > sum(map(str.islower, line))
    if one_case:
        first = telling[0]
        is_wide = "\t" in first[0] or (len(first[0]) > 2 and ":  " in line)
        sure = len(telling) > 1 or is_wide or _OPENER.match(line, first.end())
        shown = bool(sure and _NARROW.search(line))
    else:
        shown = any(_STARTS.match(line, gap.end()) for gap in telling)

    def restore(gap: re.Match[str]) -> str:
        return gap[0] if line[gap.end()].islower() and not one_case else "\n" + gap[0][1:]

    return _GAP.sub(restore, line) if shown else line
