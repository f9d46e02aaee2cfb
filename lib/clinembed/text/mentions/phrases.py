"""What the words around a denial or a mention show: that something else is what is denied."""

import re
from collections.abc import Sequence

from clinembed.text.mentions.clauses import JOINS, PREPOSITIONS, RELATIVES, VERBS
from clinembed.text.mentions.cues import Cue, CueTable
from clinembed.text.tokens import word_set

PLACING = word_set("in within of around from to with by into")
DEFINITE = word_set("the this these known his her")
_CURRENT = word_set(
    "this these today current currently present now latest subsequent follow repeat"
)
_NOT_SEEN = word_set("not isn aren wasn weren never absent no without has have had")
_PRESENT = word_set("is are isn aren has have may might can")
_SURELY_EARLIER = word_set("prior previous earlier comparison preceding priors")
_ENDS_PHRASE = VERBS | {",", ".", ";", ")", "(", "but", "and", "as", "than", "compared"}
_YEAR = re.compile(r"(?:19|20)\d\d")
_REACH = 10  # tokens


def denies_only_earlier(tokens: Sequence[str], cue: Cue, table: CueTable) -> bool:
    """Whether a denial is of an earlier study, as in "was not seen on the CT of last May"."""
    earlier, studies = table.words["earlier"], table.words["studies"]
    before = tokens[max(cue.first - 6, 0) : cue.first]
    if "negated_after" not in cue.kinds:  # "The prior CT did not show this nodule"
        of_study = not (earlier.isdisjoint(before) or studies.isdisjoint(before))
        known = "".join(tokens[cue.end : cue.end + 1]) in DEFINITE
        return of_study and known and _CURRENT.isdisjoint(before) and "did" in before[-1:]
    phrase: list[str] = []
    for token in tokens[cue.end : cue.end + _REACH]:
        if token in _ENDS_PHRASE:
            break
        dates = _YEAR.fullmatch(token) or (token == "/" and phrase and phrase[-1].isdigit())
        phrase.append("year" if dates else token)
    if tokens[cue.first] not in _NOT_SEEN or not _CURRENT.isdisjoint(phrase) or not phrase:
        return False
    if "comparison" in phrase[:2] and not {"with", "to"}.isdisjoint(phrase[2:3]):
        return False
    past = _PRESENT.isdisjoint([*before[-2:], tokens[cue.first]])
    if phrase[0] not in ("on", "in", "at", "by"):
        return past and (phrase[0] in earlier or "ago" in phrase[:4])
    if studies.isdisjoint(phrase) and phrase[-1] not in earlier:
        return False
    if not _SURELY_EARLIER.isdisjoint(phrase):
        return True
    # "A nodule that was not seen on the radiograph" is there to be seen on this study.
    after = tokens[cue.end + len(phrase) : cue.end + len(phrase) + 2]
    aside = before[-1:] == [","] == after[:1] and not VERBS.isdisjoint(after)
    described = (aside or not RELATIVES.isdisjoint(before[-2:])) and not studies.isdisjoint(phrase)
    return past and (
        not earlier.isdisjoint(phrase) or (described and not _was_reported(tokens, cue))
    )


def _was_reported(tokens: Sequence[str], cue: Cue) -> bool:
    """Whether the finding was only reported: "the film suggested a nodule, not seen on CT"."""
    said = ("suggested", "questioned", "possible", "suspected", "showed", "reported", "described")
    return tokens[cue.end - 1] == "confirmed" or any(
        token in said for token in tokens[max(cue.first - 2 * _REACH, 0) : cue.first]
    )


def is_taken_for_granted(tokens: Sequence[str], at: int, table: CueTable) -> bool:
    """Whether a mention only says where the subject is, as in "cavitation within the mass"."""
    for place in range(at - 1, max(at - 6, 0), -1):
        token = tokens[place]
        if token == "of" and tokens[place - 1] in table.words["parts"]:
            return True
        if token in DEFINITE and tokens[place - 1] in PLACING:
            head = tokens[place - 2] if place > 1 else ","
            return head not in table.words["stands_for"] and head not in JOINS
        if token in PREPOSITIONS | JOINS | VERBS | table.words["studies"] or token in ("a", "or"):
            break
    return False
