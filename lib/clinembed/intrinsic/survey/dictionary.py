"""The REDCap data dictionary, which alone records what a survey asked."""

import hashlib
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import pandas as pd

from clinembed.errors import InputError
from clinembed.intrinsic.survey.questions import (
    PARTICIPANT_FIELDS,
    SCALE,
    SPECIALTY,
    YEARS,
    Field,
)
from clinembed.readers.decoding import tidy
from clinembed.readers.prompts import MASK, normalise_prompt
from clinembed.readers.rows import Row, name_key
from clinembed.readers.tables import Table, read_table
from clinembed.readers.writing import check_replaceable, with_columns, write_sheet

# REDCap's name for each column in a downloaded dictionary, under the name that its API uses.
COLUMNS = {
    "field_name": "Variable / Field Name",
    "form_name": "Form Name",
    "section_header": "Section Header",
    "field_type": "Field Type",
    "field_label": "Field Label",
    "select_choices_or_calculations": "Choices, Calculations, OR Slider Labels",
    "field_note": "Field Note",
    "text_validation_type_or_show_slider_number": "Text Validation Type OR Show Slider Number",
    "text_validation_min": "Text Validation Min",
    "text_validation_max": "Text Validation Max",
    "identifier": "Identifier?",
    "branching_logic": "Branching Logic (Show field only if...)",
    "required_field": "Required Field?",
    "custom_alignment": "Custom Alignment",
    "question_number": "Question Number (surveys only)",
    "matrix_group_name": "Matrix Group Name",
    "matrix_ranking": "Matrix Ranking?",
    "field_annotation": "Field Annotation",
}
FORM = "term_survey"
QUESTION_NAME = re.compile(r"(pair|prompt)_\d+_[0-9a-f]{8}", re.IGNORECASE)
QUESTION_LABEL = re.compile(r"(pair|sentence)\s\d+:", re.IGNORECASE)

_PAIRS_A_SECTION = 25
_PAIR_INSTRUCTIONS = (
    "For each pair, choose how close the two terms are in meaning when you meet them in a clinical "
    "report, from 1 (unrelated) to 7 (the same meaning). Work alone and go by your first "
    "impression. If you do not know a term, leave that pair blank."
)
_PROMPT_INSTRUCTIONS = (
    "One word is missing from each text. Type the single word that you think most likely. "
    "Work alone, and leave the box empty if no word comes to mind."
)
_ANNOTATION = re.compile(r"clinembed:(\S+)")


@dataclass(frozen=True)
class Dictionary:
    """The fields of a survey that an export is read by."""

    path: Path
    form: str
    record_id: Field
    pairs: list[Field]
    prompts: list[Field]
    participant: list[Field]


def write_dictionary(
    pairs: pd.DataFrame | None, prompts: pd.DataFrame | None, path: str | Path
) -> None:
    """Write a dictionary to upload to REDCap. Any scores and answers in the frames stay out."""
    if Path(path).suffix.lower() != ".csv":
        raise InputError(f"{path}: REDCap takes a dictionary as CSV. End the name in .csv.")
    questions = [*_pair_rows(pairs, path), *_prompt_rows(prompts, path)]
    if not questions:
        raise InputError(f"{path}: the survey has no questions. Give it pairs or prompts.")
    rows = [_row(Field("record_id", "Record ID")), *_participant_rows(), *questions]
    check_replaceable(Path(path), with_columns(COLUMNS.values()))
    write_sheet(pd.DataFrame(rows, columns=list(COLUMNS)).rename(columns=COLUMNS), path)


def read_dictionary(path: str | Path) -> Dictionary:
    """Read a dictionary from `write_dictionary`, or REDCap's own download of that project."""
    table = read_table(path, [*COLUMNS, *COLUMNS.values()])
    fields = [_read_field(table, row) for row in table.rows]
    asked = [row for row, field in zip(table.rows, fields, strict=True) if field.content]
    if not asked:
        raise InputError(
            f"{path}: this dictionary has no pairs or prompts from clinembed. "
            "Give the one that was uploaded for the survey."
        )
    names = [field.name for field in fields]
    for at, row in enumerate(table.rows):
        if names.index(names[at]) < at:
            raise table.error(row, f"the field '{names[at]}' occurs twice. Delete one.")
    participant = {field.name for field in PARTICIPANT_FIELDS}
    return Dictionary(
        Path(path),
        form=_cell(table, asked[0], "form_name"),
        record_id=fields[0],
        pairs=[field for field in fields if len(field.content) == 2],
        prompts=[field for field in fields if len(field.content) == 1],
        participant=[field for field in fields if field.name in participant],
    )


def label_key(label: str) -> str:
    """Return the letters and digits of a label as shown, since exports alter its punctuation."""
    return name_key(html.unescape(label))


def without_tags(label: str) -> str:
    """Remove the tags that REDCap's rich text editor adds to a label, as its export does."""
    return re.sub(r"</?[a-z][^>]*>", "", label)


def _participant_rows() -> Iterator[dict[str, str]]:
    extras = {
        PARTICIPANT_FIELDS[0].name: {"section_header": "About you"},
        SPECIALTY.name: {"branching_logic": "[role] = '2' or [role] = '3' or [role] = '4'"},
        YEARS.name: {
            "branching_logic": "[role] = '3' or [role] = '4'",
            "text_validation_type_or_show_slider_number": "integer",
            "text_validation_min": "0",
            "text_validation_max": "70",
        },
    }
    for field in PARTICIPANT_FIELDS:
        yield _row(field) | extras.get(field.name, {})


def _pair_rows(pairs: pd.DataFrame | None, path: str | Path) -> Iterator[dict[str, str]]:
    if pairs is None or pairs.empty:
        return
    yield _instructions("pair_instructions", "Term pairs", _PAIR_INSTRUCTIONS)
    for number, pair in enumerate(pairs[["term1", "term2"]].fillna("").to_numpy(), start=1):
        terms = tuple(tidy(str(term)) for term in pair)
        if not all(terms):
            raise InputError(f"{path}: pair {number} has a blank term. Fill it in, or remove it.")
        label = f"Pair {number}: {_escape(terms[0])} / {_escape(terms[1])}"
        row = _row(Field(_name("pair", number, terms), label, SCALE, terms))
        # REDCap can show a section a page, and saves a page's replies when it is turned.
        if number > 1 and number % _PAIRS_A_SECTION == 1:
            row["section_header"] = "Term pairs, continued"
        yield row | {"custom_alignment": "LH"}


def _prompt_rows(prompts: pd.DataFrame | None, path: str | Path) -> Iterator[dict[str, str]]:
    if prompts is None or prompts.empty:
        return
    yield _instructions("prompt_instructions", "Missing words", _PROMPT_INSTRUCTIONS)
    for number, text in enumerate(prompts["prompt"], start=1):
        prompt = normalise_prompt(str(text), f"{path}, prompt {number}")
        label = f"Sentence {number}: {_escape(prompt.replace(MASK, '______'))}"
        field = Field(_name("prompt", number, (prompt,)), label, content=(prompt,))
        yield _row(field) | {"field_note": "One word"}


def _instructions(name: str, section: str, text: str) -> dict[str, str]:
    return _row(Field(name, text)) | {"field_type": "descriptive", "section_header": section}


def _row(field: Field) -> dict[str, str]:
    choices = " | ".join(f"{code}, {label}" for code, label in field.choices.items())
    # Percent-encoding survives REDCap's HTML handling, and hides "@", which starts an action tag.
    content = "/".join(quote(part, safe="") for part in field.content)
    return {
        "field_name": field.name,
        "form_name": FORM,
        "field_type": "radio" if choices else "text",
        "field_label": field.label,
        "select_choices_or_calculations": choices,
        "field_annotation": f"clinembed:{content}" if content else "",
    }


def _name(kind: str, number: int, content: tuple[str, ...]) -> str:
    """The digest keeps the export of another survey from fitting this one's fields."""
    digest = hashlib.sha256("\n".join(content).encode()).hexdigest()
    return f"{kind}_{number:03d}_{digest[:8]}"


def _escape(text: str) -> str:
    """Escape HTML, and the brackets with which REDCap inserts other fields into a label."""
    return re.sub(r"[\[\]{}]", lambda match: f"&#{ord(match[0])};", html.escape(text))


def _cell(table: Table, row: Row, column: str) -> str:
    return row.cell(table.require(COLUMNS[column], column))


def _read_field(table: Table, row: Row) -> Field:
    name, label = _cell(table, row, "field_name"), _cell(table, row, "field_label")
    options = _cell(table, row, "select_choices_or_calculations").split("|")
    choices = {
        c.strip(): text.strip() for c, _, text in (o.partition(",") for o in options) if text
    }
    annotation = _ANNOTATION.search(_cell(table, row, "field_annotation"))
    content = tuple(map(unquote, annotation[1].split("/"))) if annotation else ()
    if QUESTION_NAME.fullmatch(name) and len(content) not in (1, 2):
        message = f"'{name}' has lost its Field Annotation. Use the dictionary as it was written."
        raise table.error(row, message)
    if content and not _shows(label, content):
        raise table.error(
            row,
            f"the label of '{name}' no longer shows what its Field Annotation records "
            f"({' / '.join(content)}). Make both say what participants saw.",
        )
    return Field(name, label, choices, content)


def _shows(label: str, content: tuple[str, ...]) -> bool:
    wanted = name_key("".join(content).replace(MASK, ""))
    forms = (label, without_tags(label))
    return any(label_key(QUESTION_LABEL.sub("", form, count=1)) == wanted for form in forms)
