"""The little grammar that tells the next item of a list from a new statement."""

from collections.abc import Sequence
from itertools import pairwise

from clinembed.text.tokens import word_set

JOINS = frozenset({",", "and", "with", "-"})
ALTERNATIVES = frozenset({"or", "nor"})
RELATIVES = frozenset({"which", "that", "who"})
AUXILIARIES = word_set("is are was were has have had appears appear remains remain")
VERBS = AUXILIARIES | word_set(
    """shows show showed demonstrates demonstrated reveals revealed persists persist measures
    reports endorses admits complains contains developed does did drinks smokes"""
)
PREPOSITIONS = word_set("of in on at by to for from within since after following as")
# What is described so is there: nobody writes "no effusion, stable nodule" to deny the nodule.
_ASSERTING = word_set(
    """a an the there he she it they patient this small tiny trace minimal mild mildly moderate
    severe marked extensive stable unchanged persistent persisting known chronic old healed
    slight improving worsening increasing decreasing only just probable possible likely now
    new residual remaining continued development multiple several + heavy occasional daily former
    current longstanding ongoing massive productive dense diffuse widespread numerous"""
)
_STATES = word_set("stable unchanged persists persist remains improved worse worsened")
_UNITS = word_set("mm cm x")
_SIDES = word_set("left right bilateral bibasilar")
# A hyphen with spaces around it still joins these to their word, as in "left - sided".
_PREFIXES = word_set("non pre post peri intra extra inter sub ground well ill air mid full hydro")
_SUFFIXES = word_set("sided based like related occupying defined appearing grade cell term")
_SMALL_BY_NAME = word_set("bowel intestine intestinal cell vessel airway airways")


def _asserts(item: Sequence[str]) -> bool:
    first, second = (*item[:2], "", "")[:2]
    if first == "small":
        return second not in _SMALL_BY_NAME
    if first in _SIDES and (second in _ASSERTING or not VERBS.isdisjoint(item)):
        return True
    if first == "large" and second in _SIDES:
        return True
    measured = first[:1].isdigit() and (second in _UNITS or first[-2:] in _UNITS)
    return first in _ASSERTING or measured or "again" in item or not _STATES.isdisjoint(item[-1:])


def is_hyphen(tokens: Sequence[str], at: int) -> bool:
    """Whether the token joins the parts of one word or range, and is no dash."""
    if tokens[at] != "-" or not 0 < at < len(tokens) - 1:
        return False
    before, after = tokens[at - 1], tokens[at + 1]
    return before in _PREFIXES or after in _SUFFIXES or (before.isdigit() and after[0].isdigit())


def first_verb(tokens: Sequence[str]) -> int:
    return next((at for at, token in enumerate(tokens) if token in VERBS), len(tokens))


def new_statements(tokens: Sequence[str]) -> set[int]:
    """Return the places of the marks and conjunctions after which a new statement starts."""
    joins = [at for at, token in enumerate(tokens) if token in JOINS or token == "("]
    bulleted = any(tokens[at] == "-" and tokens[at - 1] in (":", "of", "for") for at in joins)
    pairs = enumerate(pairwise(tokens))
    with_no = next((at for at, pair in pairs if pair == ("with", "no")), len(tokens))
    first_without = tokens.index("without") if "without" in tokens else 0
    earliest_verb = first_verb(tokens)
    starts, end, alternative_follows = set(), len(tokens), False
    for at in reversed(joins):
        item = [token for token in tokens[at + 1 : end] if token != "."]
        alternative_follows = alternative_follows or not ALTERNATIVES.isdisjoint(item)
        verb = first_verb(item)
        clause = verb < len(item) and (ALTERNATIVES | RELATIVES).isdisjoint(item[:verb])
        prefaced = tokens[at] == "," and tokens[0] in ("with", "given")
        if bulleted and tokens[at] == "-":
            alternative_follows = False
        elif (
            (clause and (_asserts(item) or verb == 0))
            or (clause and (earliest_verb < at or prefaced) and not alternative_follows)
            or (_asserts(item) and (not alternative_follows or tokens[at] != ","))
            or (tokens[at] == "-" and not alternative_follows)
            or (  # "with no allergies, type 2 diabetes, no surgery"
                (tokens[at], *tokens[end : end + 2]) == (",", ",", "no")
                and len(item) > 1
                and with_no < at
                and not alternative_follows
            )
            or (  # "liver without lesion, spleen with infarct"
                (tokens[at], len(item), *tokens[end : end + 1]) == (",", 1, "with")
                and 0 < first_without < at
                and not alternative_follows
            )
        ):
            starts.add(at)
            alternative_follows = False
        elif item[:1] in (["no"], ["without"]):
            alternative_follows = False
        end = at
    return starts
