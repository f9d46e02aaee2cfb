"""Which cues reach which mentions of one sentence. One pass each way keeps the time linear."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clinembed.text.mentions.clauses import (
    ALTERNATIVES,
    AUXILIARIES,
    JOINS,
    PREPOSITIONS,
    RELATIVES,
    VERBS,
    first_verb,
    new_statements,
)
from clinembed.text.mentions.cues import Cue, CueTable
from clinembed.text.mentions.phrases import (
    DEFINITE,
    PLACING,
    denies_only_earlier,
    is_taken_for_granted,
)
from clinembed.text.tokens import word_set

MENTION = "<mention>"  # stands for a mention's tokens, so that no cue is found inside one
QUALITIES = ("negated", "hypothetical", "other_person", "historical", "uncertain")

Reached = dict[str, Cue]  # for each quality, the cue that gives it
Active = dict[str, tuple[Cue, int]]  # each kind's cue, and the count of words at its end

_SEPARATORS = frozenset({":", "-", "=", "?"})
_ADVERBS = word_set("there also now since both all therefore still felt thought considered")
_ADVERB = re.compile(r"\w+(?<!ga)(?<!ma)(?<!mi)ly")  # not "cardiomegaly", "anomaly" or "family"
_DENIALS = word_set("no none nil")
_AFTER_PREDICATE = PREPOSITIONS | JOINS | {"but", "today", "now"}
_BEFORE_ADJECTIVE = PREPOSITIONS | VERBS | {"a", "an", "the"}
_PRESENT = word_set("now currently today patient")
_ENDS_NEGATION = word_set("which who after following since status given")
# Any other word before "the" is a noun, after which a new clause starts.
_LEADS_TO_NOUN = (PREPOSITIONS | PLACING | JOINS | VERBS | ALTERNATIVES | RELATIVES) | word_set(
    """about above across after against along among before behind below beneath beside between
    beyond during near over per through throughout toward towards under underneath upon via versus
    vs than if whether all both either outside inside past onto without"""
)
_NOTABLE = word_set("notable significant positive remarkable")
_FOUND = word_set("present seen identified found detected")
_SUBORDINATING = RELATIVES | {"when", "where", "as", "("}
_LONGEST_SUBJECT = 8  # tokens
_NEGATIONS = ("negated", "negated_near", "negated_count")
_NONE = word_set("no none zero 0")
_COUNTED = word_set("node nodes core cores negative benign")
_INFERRING = word_set(
    "suggest suggesting suggestive indicate concerning suspicious consistent compatible"
)
_PREDICATES = VERBS | word_set("represent represents suggest suggests indicates favor favors")
_ENDS_PLACE = ALTERNATIVES | VERBS | _INFERRING


class _Sentence(NamedTuple):
    tokens: Sequence[str]
    forward: dict[int, tuple[Cue, list[str]]]  # by the cue's last token
    backward: dict[int, tuple[Cue, list[str]]]  # by the first token of the cue or of its verb
    stops: set[int]
    statements: set[int]
    covered: set[int]  # the tokens of cues
    table: CueTable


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
        in_row = opener == MENTION and word in ("n", "0", "false")  # of a table
        return (word in _DENIALS or in_row) and list(rest) in ([], ["."])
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


def _add_count(sentence: _Sentence, cue: Cue) -> None:
    """Record that a count such as "0 of 12" denies what stands after it or just before."""
    tokens, opener = sentence.tokens, _token(sentence.tokens, cue.first - 1)
    counted = tokens[max(cue.first - 3, 0) : max(cue.first - 1, 0)]
    beside = MENTION in counted and counted[-1] not in _COUNTED and not counted[-1][-1].isdigit()
    closes = opener.isalpha() or opener == MENTION
    closes = closes and _token(tokens, cue.end) in ("", ".") and opener not in JOINS
    if opener in _SEPARATORS or opener in ("in", "to") or (opener == "(" and beside):
        anchor = cue.first - 1
        while opener == "in" and _token(tokens, anchor - 1) in AUXILIARIES | _FOUND:
            anchor -= 1
        sentence.backward[anchor] = cue, ["negated"]
    elif closes:
        sentence.backward[cue.first] = cue, ["negated"]
    opens = (cue.first, opener, _token(tokens, cue.end)) == (1, "(", ")")
    sentence.forward[cue.end - 1 + opens] = cue, ["negated_count"]


def _opens_clause(tokens: Sequence[str], at: int) -> bool:
    """Whether a subject follows a phrase with no comma between: "with fever the opacity is"."""
    before = _token(tokens, at - 1)
    return (
        tokens[at] in ("the", "this", "these", "there")
        and (before == MENTION or before.isalpha())
        and before not in _LEADS_TO_NOUN
        and not before.endswith(("ing", "ed"))
        and tokens[0] in ("with", "in", "given", "without", "despite")
        and not _PREDICATES.isdisjoint(tokens[at + 1 : at + 5])
    )


def _past_subject(tokens: Sequence[str], at: int, active: Active) -> list[str]:
    """Return the kinds whose cue is in the subject of the verb at `at`: "evaluation for X is"."""
    if not _NOTABLE.isdisjoint(tokens[at + 1 : at + 3]):
        return []
    return [
        kind
        for kind, (cue, _) in active.items()
        if (kind in ("historical", "hypothetical") and tokens[cue.end - 1] in ("of", "for"))
        or (kind == "negated_near" and tokens[cue.first].endswith("ing"))  # "mimicking"
        if not tokens[cue.first].startswith("risk")
        and at - cue.end < _LONGEST_SUBJECT
        and _SUBORDINATING.isdisjoint(tokens[cue.end : at])
    ]


def _parse(tokens: Sequence[str], table: CueTable) -> _Sentence:
    sentence = _Sentence(tokens, {}, {}, set(), new_statements(tokens), set(), table)
    skippable = AUXILIARIES | _ADVERBS | table.fillers
    for cue in table.find(tokens):
        sentence.covered.update(range(cue.first, cue.end))
        if "stops" in cue.kinds:
            sentence.stops.add(cue.first)
        if "negated_count" in cue.kinds:
            _add_count(sentence, cue)
        denies = not cue.kinds.isdisjoint(("negated", "negated_after"))
        if denies and denies_only_earlier(tokens, cue, table):
            continue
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
        if "hypothetical_suffix" in cue.kinds and _token(tokens, cue.first - 1) == MENTION:
            after.append("hypothetical")
        if _token(tokens, cue.end) == ":" and (not cue.first or "following" in tokens[:3]):
            before, after = before or after, []  # "Not seen: effusion"
        if opener in _SEPARATORS or (opener in (",", "(") and not _leads_on(tokens, cue)):
            anchor -= 1
        if before:
            sentence.forward[cue.end - 1] = cue, before
        if after:
            sentence.backward[anchor] = cue, after
    return sentence


def _forward(sentence: _Sentence, window: int) -> Iterator[tuple[int, Reached]]:
    tokens = sentence.tokens
    active: Active = {}
    outside: list[Active] = []
    words, placed, last_join = 0, False, -1
    for at, token in enumerate(tokens):
        if token == MENTION:
            reached = {
                kind.removesuffix("_near").removesuffix("_count"): cue
                for kind, (cue, since) in active.items()
                if words - since < window and not (placed and kind.startswith("negated"))
            }
            yield at, reached
        words += _is_word(token)
        ended: Sequence[str] = ()
        if at in sentence.stops or (active and _opens_clause(tokens, at)):
            ended = [  # "no node is positive for tumour" has one subject
                kind
                for kind, (cue, _) in active.items()
                if token != "positive" or last_join > cue.first or tokens[cue.first] not in _NONE
            ]
        elif at in sentence.covered:
            placed = placed and token not in _INFERRING
        elif token == "(":
            outside.append(dict(active))
            ended = list(active) if at in sentence.statements else ()
        elif token == ")":
            active = outside.pop() if outside else {}
        elif (at - 1 in sentence.forward and token in (":", "-")) or (
            token == ":" and "following" in tokens[max(at - 4, 0) : at]
        ):
            continue
        elif token == ":":
            ended = (*_NEGATIONS, "uncertain")
        elif at in sentence.statements:
            ended = list(active) if token != "with" else (*_NEGATIONS, "uncertain")
        elif token in JOINS:
            ended = ("negated_near",) if token == "with" else ("negated_near", "negated_count")
            placed, last_join = token == "with" and _token(tokens, at + 1) in DEFINITE, at
        elif token in _ENDS_PLACE:
            placed = False
        elif token in _ENDS_NEGATION and tokens[at - 1] != "the":
            ended = _NEGATIONS
        elif token in _PRESENT:
            ended = ("historical", "other_person")
        elif token in PLACING:
            # "No calcium in the nodule" takes the nodule for granted.
            placed = _token(tokens, at + 1) in DEFINITE and _token(tokens, at + 2) != "following"
        if active and token in _PREDICATES:
            ended = [*ended, *_past_subject(tokens, at, active)]
        for kind in ended:
            active.pop(kind, None)
        if at in sentence.forward:
            cue, kinds = sentence.forward[at]
            active.update(dict.fromkeys(kinds, (cue, words)))
            placed = placed and not any(kind.startswith("negated") for kind in kinds)


def _backward(sentence: _Sentence, window: int) -> Iterator[tuple[int, Reached]]:
    """Yield each mention with the later cues that reach back to it, as over a list."""
    tokens = sentence.tokens
    active: Active = {}
    words, depth, earliest_verb = 0, 0, first_verb(tokens)
    listed = plural = False
    for at in reversed(range(len(tokens))):
        token = tokens[at]
        if token == MENTION:
            reached = {kind: cue for kind, (cue, since) in active.items() if words - since < window}
            denies = "negated" in reached and "negated_suffix" not in reached["negated"].kinds
            if denies and is_taken_for_granted(tokens, at, sentence.table):
                del reached["negated"]
            yield at, reached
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
