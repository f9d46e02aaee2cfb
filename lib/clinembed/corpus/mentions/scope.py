"""Which cues reach which mentions of one sentence. One pass each way keeps the time linear."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clinembed.corpus.mentions.clauses import (
    ALTERNATIVES,
    AUXILIARIES,
    JOINS,
    PREPOSITIONS,
    RELATIVES,
    VERBS,
    first_verb,
    new_statements,
)
from clinembed.corpus.mentions.cues import Cue, CueTable
from clinembed.corpus.tokens import word_set

MENTION = "<mention>"  # stands for a mention's tokens, so that no cue is found inside one
QUALITIES = ("negated", "hypothetical", "other_person", "historical", "uncertain")

Reached = dict[str, Cue]  # for each quality, the cue that gives it

_SEPARATORS = frozenset({":", "-", "=", "?", "|"})
_ADVERBS = word_set("there also now since both all therefore still felt thought considered")
_ADVERB = re.compile(r"\w+(?<!ga)(?<!ma)(?<!mi)ly")  # not "cardiomegaly", "anomaly" or "family"
_DENIALS = word_set("no none nil")
_AFTER_PREDICATE = PREPOSITIONS | JOINS | {"but", "today", "now"}
_BEFORE_ADJECTIVE = PREPOSITIONS | VERBS | {"a", "an", "the"}
_PRESENT = word_set("now currently today patient")
_ENDS_NEGATION = word_set("which who after following since status given")
_PLACING = word_set("in within of around from to with by")
_DEFINITE = word_set("the this these known his her")
_INFERRING = word_set(
    "suggest suggesting suggestive indicate concerning suspicious consistent compatible"
)
_ENDS_PLACE = ALTERNATIVES | VERBS | _INFERRING


class _Sentence(NamedTuple):
    tokens: Sequence[str]
    forward: dict[int, tuple[Cue, list[str]]]  # by the cue's last token
    backward: dict[int, tuple[Cue, list[str]]]  # by the first token of the cue or of its verb
    stops: set[int]
    statements: set[int]
    covered: set[int]  # the tokens of cues


def _token(tokens: Sequence[str], at: int) -> str:
    return tokens[at] if 0 <= at < len(tokens) else ""


def _is_word(token: str) -> bool:
    return token == MENTION or token[:1].isalnum()


def _leads_on(tokens: Sequence[str], cue: Cue) -> bool:
    """Whether the cue qualifies what comes next, as in "resolved effusion"."""
    following = _token(tokens, cue.end)
    return _is_word(following) and following not in _AFTER_PREDICATE


def _answers_field(tokens: Sequence[str], cue: Cue, opener: str) -> bool:
    """Whether the cue denies the label before it, as in "Effusion: None"."""
    word, rest = tokens[cue.first], tokens[cue.end : cue.end + 2]
    if cue.kinds.isdisjoint(("negated_value", "negated")):
        return False
    if opener not in _SEPARATORS:
        return word in _DENIALS and list(rest) in ([], ["."])
    if not _leads_on(tokens, cue):
        return True
    # A value that goes on is a denial if it starts "no", but not if it starts "0" or "without".
    return opener == ":" and (word in _DENIALS or MENTION in rest[:1])


def _follows_subject(tokens: Sequence[str], cue: Cue, anchor: int) -> bool:
    """Decide the side of a cue that may stand on either, such as "resolved"."""
    if not anchor or tokens[anchor] == "there":
        return False
    opener = tokens[anchor - 1]
    if not _leads_on(tokens, cue):
        return True
    if "negated" in cue.kinds:  # "denied" takes an object
        return False
    if "negated_after" not in cue.kinds or not _is_word(opener) or opener in JOINS:
        return False
    if not AUXILIARIES.isdisjoint(tokens[anchor : cue.first]):
        return True
    return opener not in _BEFORE_ADJECTIVE


def _parse(tokens: Sequence[str], table: CueTable) -> _Sentence:
    sentence = _Sentence(tokens, {}, {}, set(), new_statements(tokens), set())
    skippable = AUXILIARIES | _ADVERBS | table.fillers
    for cue in table.find(tokens):
        sentence.covered.update(range(cue.first, cue.end))
        if "stops" in cue.kinds:
            sentence.stops.add(cue.first)
        before = [kind for kind in cue.kinds if kind.removesuffix("_near") in QUALITIES]
        after = [kind.removesuffix("_after") for kind in cue.kinds if kind.endswith("_after")]
        anchor = cue.first  # moves back over the cue's own verb, as in "has since resolved"
        while anchor - 1 not in sentence.covered and (
            (word := _token(tokens, anchor - 1)) in skippable or _ADVERB.fullmatch(word)
        ):
            anchor -= 1
        opener = _token(tokens, anchor - 1)
        if before and after and tokens[cue.first] not in ("versus", "vs"):
            before, after = ([], after) if _follows_subject(tokens, cue, anchor) else (before, [])
        if _answers_field(tokens, cue, opener):
            after.append("negated")
            if not _leads_on(tokens, cue) or ":" in tokens[cue.end + 1 : cue.end + 4]:
                before = []  # what follows is the next field
        elif opener == ":" and "uncertain" in cue.kinds:
            after.append("uncertain")
        if "negated_prefix" in cue.kinds and _token(tokens, cue.end) == MENTION:
            before.append("negated_near")
        if "negated_suffix" in cue.kinds and _token(tokens, cue.first - 1) == MENTION:
            after.append("negated")
        if opener in _SEPARATORS or (opener in (",", "(") and not _leads_on(tokens, cue)):
            anchor -= 1
        if before:
            sentence.forward[cue.end - 1] = cue, before
        if after:
            sentence.backward[anchor] = cue, after
    return sentence


def _forward(sentence: _Sentence, window: int) -> Iterator[tuple[int, Reached]]:
    tokens = sentence.tokens
    active: dict[str, tuple[Cue, int]] = {}  # each kind's cue, and the count of words at its end
    outside: list[dict[str, tuple[Cue, int]]] = []
    words, placed = 0, False
    for at, token in enumerate(tokens):
        if token == MENTION:
            reached = {
                kind.removesuffix("_near"): cue
                for kind, (cue, since) in active.items()
                if words - since < window and not (placed and kind.startswith("negated"))
            }
            yield at, reached
        words += _is_word(token)
        ended: Sequence[str] = ()
        if at in sentence.stops:
            ended = list(active)
        elif at in sentence.covered:
            placed = placed and token not in _INFERRING
        elif token == "(":
            outside.append(dict(active))
            ended = list(active) if at in sentence.statements else ()
        elif token == ")":
            active = outside.pop() if outside else {}
        elif at - 1 in sentence.forward and token in (":", "-"):
            continue
        elif token == ":":
            ended = ("negated", "negated_near", "uncertain")
        elif at in sentence.statements:
            ended = list(active) if token != "with" else ("negated", "negated_near", "uncertain")
        elif token in JOINS:
            ended, placed = (
                ("negated_near",),
                token == "with" and _token(tokens, at + 1) in _DEFINITE,
            )
        elif token in _ENDS_PLACE:
            placed = False
        elif token in _ENDS_NEGATION:
            ended = ("negated", "negated_near")
        elif token in _PRESENT:
            ended = ("historical", "other_person")
        elif token in _PLACING:
            # "No calcium in the nodule" takes the nodule for granted.
            placed = _token(tokens, at + 1) in _DEFINITE
        for kind in ended:
            active.pop(kind, None)
        if at in sentence.forward:
            cue, kinds = sentence.forward[at]
            active.update(dict.fromkeys(kinds, (cue, words)))
            placed = placed and not any(kind.startswith("negated") for kind in kinds)


def _backward(sentence: _Sentence, window: int) -> Iterator[tuple[int, Reached]]:
    """A cue reaches back over its subject, which may be a list."""
    tokens = sentence.tokens
    active: dict[str, tuple[Cue, int]] = {}
    words, depth, earliest_verb = 0, 0, first_verb(tokens)
    listed = plural = False
    for at in reversed(range(len(tokens))):
        token = tokens[at]
        if token == MENTION:
            yield at, {kind: cue for kind, (cue, since) in active.items() if words - since < window}
        words += _is_word(token)
        if token == ")":
            depth += 1
        elif token == "(" and depth:
            depth -= 1
        elif token in ("and", "or") and (plural or at not in sentence.statements):
            listed = True
        elif not depth and (
            at in sentence.stops
            or at in sentence.statements
            or token in (":", "(", "with", "without")
            or (token == "," and not listed)
            or (token in VERBS and _token(tokens, at - 1) not in RELATIVES)
        ):
            active = {}
        if at in sentence.backward:
            cue, kinds = sentence.backward[at]
            active |= dict.fromkeys(kinds, (cue, words))
            # In "the nodule, which was small, has resolved" the subject lies past two commas.
            listed = token == "," and tokens[at + 1] in AUXILIARIES
            plural = at == earliest_verb and token in ("are", "were", "have")


def qualify(tokens: Sequence[str], table: CueTable, window: int) -> list[Reached]:
    """Return the cues that reach each `MENTION` among the tokens, in order."""
    sentence = _parse(tokens, table)
    reached = dict(_forward(sentence, window))
    for at, cues in _backward(sentence, window) if sentence.backward else ():
        reached[at] = cues | reached[at]
    return list(reached.values())
