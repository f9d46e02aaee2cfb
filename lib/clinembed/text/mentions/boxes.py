"""Tick boxes: an option says something only if its box is ticked."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_BOX = re.compile(
    r"(?P<ticked>\[ ?[xXvY✓✔+*] ?\]|[☑☒⊠✅]|\( ?[xX] ?\)|(?<!\w)_{1,4}[xX]_{1,4})"
    r"|\[[ _N-]{0,3}\]|[☐□▢◻⬜]|(?P<weak>\( {0,2}\)|(?<!\w)_{2,6}(?!\w))"
)
_TICKED_LIKE = {"(": re.compile(r"\( ?[xX] ?\)"), "_": re.compile(r"(?<!\w)_{1,4}[xX]_")}
_ANSWER = r"\b(?:yes|no|y|n|present|absent|positive|negative)\b"
_ANSWER_AFTER = re.compile(rf"\s*{_ANSWER}", re.IGNORECASE)
_ANSWER_BEFORE = re.compile(rf"(?<=\w)\W+(?={_ANSWER}\W*$)", re.IGNORECASE)
_SOME_BOX = re.compile(r"\[[ _xXvYN✓✔+*-]{0,3}\]|[☑☒⊠✅☐□▢◻⬜]|[(_] ?[xX] ?[)_]")
_LONGEST_OPTION = 5  # words; a box after more is a blank in a template


class Option(NamedTuple):
    box: range
    words: range  # with the box
    ticked: bool


class Form:
    """A report's boxes. Brackets and underscores are boxes only where one of them is ticked."""

    def __init__(self, text: str) -> None:
        self._text, self._has_boxes = text, bool(_SOME_BOX.search(text))
        self._weak = {
            k for k, like in _TICKED_LIKE.items() if self._has_boxes and like.search(text)
        }

    def options(self, start: int, end: int) -> Iterator[Option]:
        """Yield the options of the sentence `text[start:end]`.

        A question none of whose answers is ticked is itself an option that is not ticked.
        """
        text = self._text
        found = _BOX.finditer(text, start, end) if self._has_boxes else ()
        boxes = [box for box in found if not box["weak"] or box[0][0] in self._weak]
        if not boxes:
            return
        stem, any_ticked = text[start : boxes[0].start()], any(box["ticked"] for box in boxes)
        leads = not any(map(str.isalpha, stem)) or stem.rstrip().endswith((":", "?"))
        if leads or any(map(str.isalnum, text[boxes[-1].end() : end])):
            answered = _ANSWER_AFTER.match(text, boxes[0].end(), end)
            if not (leads or answered or any_ticked):
                return
            edges = [*(box.start() for box in boxes), end]
        else:
            question = _ANSWER_BEFORE.search(stem[-30:])
            first = (
                len(stem) - len(stem[-30:]) + question.end() if question else stem.rfind(":") + 1
            )
            if len(stem[first:].split()) > _LONGEST_OPTION and not any_ticked:
                return
            edges = [start + first, *(box.end() for box in boxes)]
        if not any_ticked:
            edges[0] = start
        for box, option in zip(boxes, pairwise(edges), strict=True):
            yield Option(range(*box.span()), range(*option), bool(box["ticked"]))
