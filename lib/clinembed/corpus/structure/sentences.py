"""Where the sentences of one line end."""

import re
from collections.abc import Iterator

from clinembed.corpus.tokens import word_set

# A stop before a space, or one whose space was lost, as in "effusion.Small" and "effusion.2. Rib".
_STOP = re.compile(
    r"""[.!?](?:["')\]]{0,3}(?=\s)|(?<=[A-Za-z]{2}\.)(?=[A-Z][A-Za-z]|\d{1,2}[.)]\s))"""
)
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
_ANSWERS = word_set("no none yes absent present negative positive")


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


def sentence_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the sentences of `text[start:end]`, without the spaces around them."""
    cuts = [start]
    for stop in _STOP.finditer(text, start, end):
        if _ends_sentence(text, cuts[-1], stop, end):
            cuts.append(stop.end())
    for first, last in zip(cuts, [*cuts[1:], end], strict=True):
        if _CONTENT.search(sentence := text[first:last]):
            yield last - len(sentence.lstrip()), first + len(sentence.rstrip())
