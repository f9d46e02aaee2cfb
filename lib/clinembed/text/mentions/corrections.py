"""An addendum that corrects a report withdraws the mentions that it denies."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clinembed.text.mentions.cues import TOKEN, CueTable
from clinembed.text.structure.sections import Sentence
from clinembed.text.tokens import word_set

_SIDES = word_set("left right")
# "No tension pneumothorax" withdraws only a mention that has the word near it too.
_NARROWING = word_set(
    """new other additional further second tension large displaced margin margins node nodes
    residual metastatic invasive"""
)
_PLACE = re.compile(r"\b(?:of|in|within|at) the (?:left |right )?(\w+)")
_NO_PLACE = word_set("report impression findings study images original body conclusion")
# A flat denial corrects too, where nothing shows that it rests on a later look.
_CONTRADICTS = re.compile(
    r"(?:there\s(?:is|are)\sno(?:\s[\w-]{1,30}){1,4}|the(?:\s[\w-]{1,30}){1,8}\s(?:is|are)\snot\spresent)\.?"
)
_NEAR = 60  # characters
_REACH = 3  # sentences, from the words that announce a correction
_MOST_DENIALS = 20


class _Denial(NamedTuple):
    words: str  # that make it a correction
    after: int  # where they end
    sides: frozenset[str]
    narrowing: frozenset[str]


class Corrections:
    """What a report's addenda take back, given where its negated mentions start."""

    def __init__(
        self, folded: str, sentences: Sequence[Sentence], negated: Sequence[int], table: CueTable
    ) -> None:
        self._folded, self._sentences = folded, sentences
        self._denials: list[_Denial] = []
        reported = {
            word
            for start, end, section in sentences
            if section != "addendum"
            for word in TOKEN.findall(folded, start, end)
        }
        for sentence, words, after in self._correcting(table):
            first, end = (bisect_left(negated, at) for at in sentence[:2])
            # What stands before "should read" is quoted, and is no denial.
            for start in negated[first:end]:
                place = _PLACE.search(folded, start, min(sentence.end, start + _NEAR))
                elsewhere = place and place[1] not in reported and place[1] not in _NO_PLACE
                if not elsewhere and (start > after or not words.startswith("should")):
                    self._denials.append(_Denial(words, after, *self._particulars(start, after)))

    def withdrawing(self, start: int, section: str | None) -> str | None:
        """Return the words of the correction, if any, that withdraws the mention at `start`."""
        if not self._denials:
            return None
        sides, narrowing = self._particulars(start)
        for denial in self._denials[:_MOST_DENIALS]:
            earlier = section != "addendum" or start < denial.after
            if earlier and denial.narrowing <= narrowing and (not sides or denial.sides <= sides):
                return denial.words
        return None

    def _correcting(self, table: CueTable) -> Iterator[tuple[Sentence, str, int]]:
        """Yield each sentence of a correction, the words that make it one, and where they end."""
        words, after, end, left, plain, announces = "", 0, 0, 0, _REACH, False
        for sentence in self._sentences:
            if sentence.section == "addendum":
                tokens = list(TOKEN.finditer(self._folded, end, sentence.end))  # with its heading
                said = [token[0] for token in tokens]
                plain = plain - 1 if table.words["later"].isdisjoint(said) else -1
                for cue in table.find(said):
                    if "corrects" in cue.kinds:
                        after, left = tokens[cue.end - 1].end(), _REACH
                        words = " ".join(self._folded[tokens[cue.first].start() : after].split())
                if left > 0:
                    yield sentence, words, after
                elif plain >= 0 and _CONTRADICTS.fullmatch(self._folded, *sentence[:2]):
                    yield sentence, "addendum", sentence.start
                announces = left > 0 and not {"follows", "read"}.isdisjoint(said[-2:])
            elif left > 0 and announces:  # the corrected text has headings of its own
                yield sentence, words, after
            end, left = sentence.end, left - 1

    def _particulars(self, start: int, after: int = 0) -> tuple[frozenset[str], frozenset[str]]:
        """Return the sides and the narrowing words of the mention at `start`."""
        sentence = self._sentences[bisect_right(self._sentences, start, key=lambda s: s.start) - 1]
        first = max(sentence.start, start - _NEAR, after if after <= start else 0)
        before = TOKEN.findall(self._folded, first, start)
        behind = TOKEN.findall(self._folded, start, min(sentence.end, start + _NEAR))
        sides = _SIDES.intersection(before[-3:]) or _SIDES.intersection(behind)
        return sides, _NARROWING.intersection(before + behind[:5])
