"""What the survey asks, and the form that replies take whichever file they came from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from clinembed.readers.decoding import tidy
from clinembed.readers.prompts import ANSWER_SEPARATOR
from clinembed.readers.rows import Row, name_key
from clinembed.readers.tables import Table
from clinembed.readers.values import readings

SCALE = {
    "1": "1 (unrelated)",
    "2": "2 (barely related)",
    "3": "3 (loosely related)",
    "4": "4 (related)",
    "5": "5 (closely related)",
    "6": "6 (nearly the same)",
    "7": "7 (the same meaning)",
}


@dataclass(frozen=True)
class Field:
    """A REDCap field. `content` is the two terms of a pair or the text of a prompt, if either."""

    name: str
    label: str
    choices: Mapping[str, str] = field(default_factory=dict)
    content: tuple[str, ...] = ()


def _numbered(*labels: str) -> dict[str, str]:
    return {str(code): label for code, label in enumerate(labels, start=1)}


ROLE = Field(
    "role",
    "Role",
    _numbered(
        *("Medical student", "Resident", "Fellow", "Attending physician"),
        *("Nurse", "Advanced practice provider", "Other"),
    ),
)
SPECIALTY = Field(
    "specialty",
    "Clinical background",
    _numbered(
        *("Anesthesiology", "Emergency medicine", "Family medicine", "Internal medicine"),
        *("Pediatrics", "Radiology", "Surgery", "Other"),
    ),
)
YEARS = Field("years_in_practice", "Years in practice since residency")
REGION = Field(
    "region",
    "Region of practice or training",
    _numbered("US Northeast", "US Midwest", "US South", "US West", "Outside the US"),
)
PARTICIPANT_FIELDS = (ROLE, SPECIALTY, YEARS, REGION)


@dataclass(frozen=True)
class Response:
    """One person's replies, in the order of the questions. None is a question left blank."""

    rater: str
    finished: bool
    ratings: list[float | None]
    answers: list[str | None]
    characteristics: Mapping[str, str | float] = field(default_factory=dict)

    @property
    def blank(self) -> bool:
        return all(reply is None for reply in (*self.ratings, *self.answers))


@dataclass(frozen=True)
class Replies:
    """The questions, and every response to them."""

    pairs: list[tuple[str, ...]]
    prompts: list[str]
    responses: list[Response]


def read_code(cell: str, choices: Mapping[str, str]) -> str | None:
    """Return the code of a choice given as its code (`3`, `3.0`) or as its label."""
    # Numbers first: set beside labels without its punctuation, "-3" would pass for "3".
    if numbers := readings(cell):
        return next((f"{n:g}" for n in numbers.values() if f"{n:g}" in choices), None)
    return next((code for code in choices if name_key(choices[code]) == name_key(cell)), None)


def read_rating(
    table: Table, row: Row, column: int, choices: Mapping[str, str] = SCALE
) -> float | None:
    """Return a rating, None for a blank, and refuse anything that is not on the scale."""
    if not (cell := row.cell(column)) or cell == "NA":  # R writes a blank as NA
        return None
    if (code := read_code(cell, choices)) not in SCALE:
        message = f"the rating '{cell}' is not a whole number from 1 to 7. Correct or clear it."
        raise table.error(row, message, column)
    return float(code)


def read_answer(cell: str) -> str | None:
    """Return a typed answer in lower case, without stray spaces, quotes or closing punctuation."""
    words = tidy(cell.replace(ANSWER_SEPARATOR, "/").lower())
    word = words.strip(" .,;:!?\"'\u2018\u2019\u201c\u201d")
    return word if re.search(r"[^\W_]", word) and cell != "NA" else None
