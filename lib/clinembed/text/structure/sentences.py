"""Where the sentences of one line end."""

import re
from collections.abc import Iterator

from clinembed.text.structure.lines import LEADS_LIST, is_unfinished
from clinembed.text.tokens import word_set

# A stop before a space, or one whose space was lost, as in "effusion.Small" and "effusion.2. Rib".
_STOP = re.compile(
    r"""[.!?](?:["')\]]{0,3}(?=\s)|(?<=[A-Za-z]{2}\.)(?=[A-Z][A-Za-z]|\d{1,2}[.)]\s)"""
    r"|(?<=[a-z]{3}\.)(?=[a-z]{2})(?!(?:com|org|net|edu|gov)\b))"
)
# Where a line end was lost altogether, a capital or a bullet still shows the next statement.
_UNSTOPPED = re.compile(
    r" (?=[A-Z•●▪*])(?:(?:(?<=[a-z]{3} )|(?<=[ /]/ ))(?:(?=(?:No|There|The|Small|Large|Moderate"
    r"|Mild|Severe|Stable|Unchanged|New|Old|Normal|Minimal|Trace|Tiny|Left|Right|Bilateral|Bibasilar"
    r"|Heart|Lungs|Patchy|Focal|Diffuse|Dense|Multiple|Acute|Chronic|Persistent|Increased|Extensive"
    r"|Possible|Probable|Healed|Displaced) [a-z\d]))|(?=[•●▪*] [A-Za-z]))"
)
_NUMBER = re.compile(r"(?<!\S)(?:#(?=\d)|\(|)(\d{1,2}|[a-z]|i[iv]|iii)(?:[.)]|(?<=#\d))(?= +\w)")
_ROMAN = {"i": "ii", "ii": "iii", "iii": "iv", "iv": "v"}
_LIST = re.compile(r":[ \t]*+[\r\n]")
_ITEM_AHEAD = re.compile(r"[ \t]*+[\r\n]|(?<=\n\d\.)|(?<=\n\d\d\.)")
_NOT_IN_WORD = re.compile(r"[^A-Za-z.]")
_NEXT = re.compile(r"\s*(\w{0,20})")
_NUMBERING = re.compile(r"\s*\(?(?:\d{1,2}|[A-Za-z])")
_MORE = re.compile(r" +\w")
_CONTENT = re.compile(r"[^\W_]")
_NEVER_LAST = word_set(
    "rt lt vs dr drs mr mrs prof st e.g eg i.e ie approx cf incl esp fig poss prob susp"
)
_SOMETIMES_LAST = word_set(
    """cm mm ml mg cc etc pt hx fx dx neg pos min max ant post lat sup inf bilat abd sig signif
    evid vol pulm resp"""
)
_ANSWERS = word_set("no none nil n y yes absent present negative positive")


def _ends_sentence(text: str, start: int, stop: re.Match[str], end: int) -> bool:
    at = stop.start()
    following = _NEXT.match(text, stop.end(), end)
    assert following
    word = following[1]
    if stop[0][0] == "?" or text[at - 1 : at] == ".":
        answered = word.lower() in _ANSWERS and not _MORE.match(text, following.end(), end)
        return bool(text[at - 1 : at].strip(" (")) and not answered
    if at - start < 8 and _NUMBERING.fullmatch(text, start, at):
        return False
    last = _NOT_IN_WORD.split(text[max(at - 10, start) : at])[-1].lower()
    if last in _NEVER_LAST or (last == "neg" and word.lower() == "for"):
        return word in ("No", "The", "There")
    if last in _SOMETIMES_LAST or len(last) == 1 or "." in last:
        return not word.islower() or word == "no"
    return True


def _next_items(text: str, start: int, end: int) -> Iterator[int]:
    """Yield where the later items start, in a line that opens with the first of a list."""
    due = None
    for number in _NUMBER.finditer(text, start, end):
        if due is None and _CONTENT.search(text, start, number.start()):
            return
        if due in (None, name := number[1]):
            if due:
                yield number.start()
            due = str(int(name) + 1) if name.isdigit() else _ROMAN.get(name, chr(ord(name[0]) + 1))


def sentence_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the sentences of `text[start:end]`, without the spaces around them."""
    unstopped = [gap.end() for gap in _UNSTOPPED.finditer(text, start, end)]
    if _NUMBER.match(text[start : start + 12].lstrip()):
        unstopped += _next_items(text, start, end)
    cuts = [start]
    listed = _LIST.search(text, start, end)
    if listed and not LEADS_LIST.search(text[max(listed.start() - 60, start) : listed.start() + 1]):
        listed = None
    for stop in _STOP.finditer(text, start, end):
        in_list = (
            listed and stop.end() > listed.start() and _ITEM_AHEAD.match(text, stop.end(), end)
        )
        if not in_list and _ends_sentence(text, cuts[-1], stop, end):
            cuts.append(stop.end())
    for at in unstopped:
        before = text[max(at - 60, start) : at].rstrip("/ ").strip()
        if before and before[-1] != ":" and not is_unfinished(before):
            cuts.append(at)
    cuts.sort()
    for first, last in zip(cuts, [*cuts[1:], end], strict=True):
        if _CONTENT.search(sentence := text[first:last]):
            yield last - len(sentence.lstrip()), first + len(sentence.rstrip())
