"""Classes and numbers as people type them: in a cell, or as an answer at the desk."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from clinembed.corpus.answers import ACCEPT, MARKED, REJECT, REVIEW, UNKNOWN, VALUE, Entry
from clinembed.params.shorthand import class_label
from clinembed.readers.values import Unreadable, is_blank, plain_word, read_label, refusal
from clinembed.text.cleaning import to_ascii
from clinembed.text.quantities import NOT_STATED, converted, quantities, unit_name

_UNSTATED = re.compile(r"(?:not[ _]|un)(?:stated|given|reported|specified|measured|mentioned)|n/?s")
_BOUND = re.compile(r"[<>]|\+$|\b(?:less|more|greater|under|over|least|most|up to)\b")


def read_cell(cell: str, source: Mapping[str, Any], remedy: str) -> bool | float | None:
    """Return a label's value, or None if it is unlabelled. A number that is not stated is NaN."""
    if source.get("number") is None:
        return read_label(cell, source, remedy)
    given = {plain_word(key): meaning for key, meaning in source["values"].items()}
    if plain_word(cell) in given:
        return None if given[plain_word(cell)] is None else math.nan
    return None if is_blank(cell) else read_number(cell, source["number"]["unit"])


def read_number(typed: str, unit: str | None) -> float:
    """Return one number in the label's unit, or NaN for "not stated"."""
    text, unit = " ".join(to_ascii(typed).lower().split()).rstrip("."), unit_name(unit or "")
    found = list(quantities(text, unit))
    if _UNSTATED.fullmatch(text):
        return math.nan
    if _BOUND.search(text):
        problem = "is a limit, not a value"
    elif re.match(r"-?[1-9]\d{0,2},\d{3}(?![\d,.])", text):
        problem = "has a comma that may be a decimal point or may set off thousands"
    elif len(found) > 1:
        problem = "holds several numbers"
    elif not found or len(text) > 40 or (found[0].start, found[0].end) != (0, len(text)):
        problem = "is not a number, or has an unknown unit"
    elif (value := converted(found[0].value, found[0].unit or unit, unit)) is None:
        problem = f"is in {found[0].unit}, and the label has {'another' if unit else 'no'} unit"
    else:
        return value
    example = f"12 or 1.5{unit and ' '}{unit}"
    raise Unreadable(
        refusal(typed, problem, f"Give one number, such as {example}, or '{NOT_STATED}'.")
    )


def answer_value(answer: str, number: Mapping[str, Any] | None) -> bool | float | None:
    """Return what a stored answer says of a yes-or-no label or a number, if it says anything."""
    if number is None:
        return {ACCEPT: True, REJECT: False}.get(answer)
    with suppress(Unreadable):
        return read_number(answer[1:], number["unit"]) if answer.startswith(VALUE) else None
    return None


def value_answers(entries: Iterable[Entry], label: str, classes: Iterable[str]) -> list[Entry]:
    """Return the entries of a number or of a label with classes, but for any yes or no.

    Accepting a class by itself names it too. That is no random draw, since rejections name none.
    """
    named = {class_label(label, value): VALUE + value for value in classes}
    return [
        e if e.label == label else e._replace(
            label=label, answer=named[e.label], rule=None,
            chosen=e.chosen if e.chosen in (MARKED, REVIEW) else UNKNOWN,
        )
        for e in entries
        if (e.label == label and e.answer not in (ACCEPT, REJECT))
        or (e.label in named and e.answer == ACCEPT)
    ]  # fmt: skip


def answers_for(entries: list[Entry], source: Mapping[str, Any]) -> list[Entry]:
    """Return the entries that bear on a label. One class of several gets them as yes or no."""
    own, parent = [e for e in entries if e.label == source["name"]], source.get("classes")
    if not parent:
        return value_answers(own, source["name"], ()) if "number" in source else own
    meanings = {VALUE + v: ACCEPT if is_own else REJECT for v, is_own in source["values"].items()}
    others = value_answers(
        (e for e in entries if e.label != source["name"]), parent, source["values"]
    )
    return own + [e._replace(answer=meanings.get(e.answer, e.answer)) for e in others]
