"""Which cues reach which mentions of one sentence. One pass each way keeps the time linear."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clinembed.corpus.mentions.clauses import (
    ALTERNATIVES,
    AUXILIARIES,
    JOINS,
    PREPOSITIONS,
    RELATIVES,
    VERBS,
    new_statements,
)
from clinembed.corpus.mentions.cues import Cue, CueTable
from clinembed.corpus.tokens import word_set

MENTION = "<mention>"  # stands for a mention's tokens, so that no cue is found inside one
QUALITIES = ("negated", "hypothetical", "other_person", "historical", "uncertain")

Reached = dict[str, Cue]  # for each quality, the cue that gives it

_SEPARATORS = frozenset({":", "-", "=", "?", "|"})
_ADVERBS = word_set("there also now since both all therefore still felt thought considered")
_ENDS_NEGATION = word_set("which who after following since post given")
_PLACING = word_set("in within of around from to with by")
_DEFINITE = word_set("the this these known his her")
_INFERRING = word_set("suggest suggesting suggestive indicate concerning suspicious")


class _Sentence(NamedTuple):
    tokens: Sequence[str]
    forward: dict[int, tuple[Cue, list[str]]]  # by the cue's last token
    backward: dict[int, tuple[Cue, list[str]]]  # by the first token of the cue or of its verb
    stops: set[int]
    statements: set[int]
    covered: set[int]  # the tokens of cues


def _token(tokens: Sequence[str], at: int) -> str:
    return tokens[at] if 0 <= at < len(tokens) else ""


def _leads_on(tokens: Sequence[str], cue: Cue) -> bool:
    """Whether the cue qualifies what comes next, as in "resolved effusion"."""
    following = _token(tokens, cue.end)
    is_word = following == MENTION or following.isalnum()
    return is_word and following not in PREPOSITIONS | JOINS | {"but", "today", "now"}


def _parse(tokens: Sequence[str], table: CueTable) -> _Sentence:
    sentence = _Sentence(tokens, {}, {}, set(), new_statements(tokens), set())
    skippable = AUXILIARIES | _ADVERBS | table.fillers
    for cue in table.find(tokens):
        sentence.covered.update(range(cue.first, cue.end))
        if "stops" in cue.kinds:
            sentence.stops.add(cue.first)
        before = [kind for kind in cue.kinds if kind.removesuffix("_near") in QUALITIES]
        after = [kind.removesuffix("_after") for kind in cue.kinds if kind.endswith("_after")]
        anchor = cue.first
        while _token(tokens, anchor - 1) in skippable and anchor - 1 not in sentence.covered:
            anchor -= 1
        leads_on, opener = _leads_on(tokens, cue), _token(tokens, anchor - 1)
        if before and after and tokens[cue.first] not in ("versus", "vs"):
            has_verb = anchor < cue.first and not AUXILIARIES.isdisjoint(tokens[anchor : cue.first])
            if leads_on and not (has_verb and "negated" in after and tokens[anchor] != "there"):
                after = []
            elif anchor:
                before = []
        if opener in _SEPARATORS:
            denies = "negated_value" in cue.kinds or "negated" in cue.kinds
            if denies and (not leads_on or (opener == ":" and _is_denial(tokens, cue))):
                after.append("negated")
            elif opener == ":" and "uncertain" in cue.kinds:
                after.append("uncertain")
        if opener in _SEPARATORS or (opener in (",", "(") and not leads_on):
            anchor -= 1
        if before:
            sentence.forward[cue.end - 1] = cue, before
        if after:
            sentence.backward[anchor] = cue, after
    return sentence


def _is_denial(tokens: Sequence[str], cue: Cue) -> bool:
    """A field's value that goes on is a denial if it starts "no", but not if it starts "0 cm"."""
    return "negated" in cue.kinds or tokens[cue.end - 1] in ("no", "none")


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
        words += token == MENTION or token[0].isalnum()
        ended: Sequence[str] = ()
        if at in sentence.stops:
            ended = list(active)
        elif at in sentence.covered:
            placed = placed and token not in _INFERRING
        elif token == "(":
            outside.append(dict(active))
        elif token == ")":
            active = outside.pop() if outside else {}
        elif at - 1 in sentence.forward and token in (":", "-"):
            continue
        elif token == ":":
            ended = ("negated", "negated_near", "uncertain")
        elif at in sentence.statements:
            ended = list(active) if token != "with" else ("negated", "negated_near", "uncertain")
        elif token in JOINS:
            ended, placed = ("negated_near",), placed and token == "with"
        elif token in ALTERNATIVES or token in _INFERRING:
            placed = False
        elif token in _ENDS_NEGATION:
            ended = ("negated", "negated_near")
        elif token in ("now", "currently", "today", "patient"):
            ended = ("historical", "other_person")
        elif token in _PLACING and _token(tokens, at + 1) in _DEFINITE:
            placed = True  # "no calcium in the nodule" takes the nodule for granted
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
    words, listed, depth = 0, False, 0
    for at in reversed(range(len(tokens))):
        token = tokens[at]
        if token == MENTION:
            yield at, {kind: cue for kind, (cue, since) in active.items() if words - since < window}
        words += token == MENTION or token[0].isalnum()
        if token == ")":
            depth += 1
        elif token == "(" and depth:
            depth -= 1
        elif token in ("and", "or") and at not in sentence.statements:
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
            active, listed = active | dict.fromkeys(kinds, (cue, words)), False


def qualify(tokens: Sequence[str], table: CueTable, window: int) -> list[Reached]:
    """Return the cues that reach each `MENTION` among the tokens, in order."""
    sentence = _parse(tokens, table)
    reached = dict(_forward(sentence, window))
    for at, cues in _backward(sentence, window) if sentence.backward else ():
        reached[at] = cues | reached[at]
    return list(reached.values())
