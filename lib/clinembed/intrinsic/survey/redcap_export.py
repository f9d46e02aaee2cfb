"""REDCap's export, raw or labelled: a row for each response and a column for each field."""

from clinembed.intrinsic.survey.dictionary import (
    QUESTION_LABEL,
    QUESTION_NAME,
    Dictionary,
    label_key,
    without_tags,
)
from clinembed.intrinsic.survey.questions import (
    Field,
    Replies,
    Response,
    read_answer,
    read_code,
    read_rating,
)
from clinembed.readers.rows import Row, name_key
from clinembed.readers.tables import Table
from clinembed.readers.values import readings

_STATUS = {"0": "Incomplete", "1": "Unverified", "2": "Complete"}
_ANOTHER = "Is it an export of another survey? Give that project's own dictionary"


def read_redcap_export(table: Table, dictionary: Dictionary) -> Replies:
    """Read every response, having checked that the export has this dictionary's questions."""
    columns = _locate(table, dictionary)
    _check_questions(table, dictionary, columns)
    last = max(columns[field.name] for field in (*dictionary.pairs, *dictionary.prompts))
    status = _status_column(table, dictionary, last)
    responses, lines = [], dict[str, int]()
    for row in table.rows:
        response = _response(table, row, dictionary, columns, status)
        if not response.blank and lines.setdefault(response.rater, row.line) != row.line:
            message = f"record {response.rater} is also on line {lines[response.rater]}. Keep one."
            raise table.error(row, message)
        responses.append(response)
    pairs = [field.content for field in dictionary.pairs]
    return Replies(pairs, [field.content[0] for field in dictionary.prompts], responses)


def _locate(table: Table, dictionary: Dictionary) -> dict[str, int]:
    """Return the column of each field that the export has, under its name or its label."""
    fields = (dictionary.record_id, *dictionary.participant, *dictionary.pairs, *dictionary.prompts)
    names: dict[str, str] = {}
    for field in fields:
        forms = (field.name, field.label, without_tags(field.label))
        names |= dict.fromkeys(map(label_key, forms), field.name)
    columns: dict[str, int] = {}
    for column, heading in enumerate(table.header.cells):
        name = names.get(label_key(heading)) if heading else None
        if name and columns.setdefault(name, column) != column:
            raise table.error(table.header, "this field has two columns. Delete one.", column)
    return columns


def _check_questions(table: Table, dictionary: Dictionary, columns: dict[str, int]) -> None:
    known = set(columns.values())
    for column, heading in enumerate(table.header.cells):
        is_question = QUESTION_NAME.fullmatch(heading) or QUESTION_LABEL.match(heading)
        if is_question and column not in known:
            message = f"{dictionary.path} has no such question. {_ANOTHER}."
            raise table.error(table.header, message, column)
    for field in (*dictionary.pairs, *dictionary.prompts):
        if field.name not in columns:
            message = f"no column has the field '{field.name}' of {dictionary.path}."
            raise table.error(table.header, f"{message} {_ANOTHER}, and export all fields.")


def _status_column(table: Table, dictionary: Dictionary, last_question: int) -> int:
    if (column := table.find(f"{dictionary.form}_complete")) is not None:
        return column
    # A labelled export heads every form's status "Complete?", each after that form's fields.
    found = [at for at, cell in enumerate(table.header.cells) if name_key(cell) == "complete"]
    if candidates := [at for at in found if at > last_question or len(found) == 1]:
        return candidates[0]
    raise table.error(
        table.header,
        f"no column '{dictionary.form}_complete' (or 'Complete?') says who finished. "
        "Export all fields.",
    )


def _response(
    table: Table, row: Row, dictionary: Dictionary, columns: dict[str, int], status: int
) -> Response:
    code = read_code(row.cell(status) or "0", _STATUS)
    if code is None:
        message = f"'{row.cell(status)}' is not a form's status. Write 2 if finished, else 0."
        raise table.error(row, message, status)
    return Response(
        rater=row.cell(columns.get(dictionary.record_id.name)) or f"line {row.line}",
        finished=code == "2",
        ratings=[read_rating(table, row, columns[f.name], f.choices) for f in dictionary.pairs],
        answers=[read_answer(row.cell(columns[f.name])) for f in dictionary.prompts],
        characteristics={
            field.name: _characteristic(table, row, columns[field.name], field)
            for field in dictionary.participant
            if row.cell(columns.get(field.name)) not in ("", "NA")
        },
    )


def _characteristic(table: Table, row: Row, column: int, field: Field) -> str | float:
    cell = row.cell(column)
    if field.choices:
        if (code := read_code(cell, field.choices)) is not None:
            return field.choices[code]
    elif (numbers := list(readings(cell).values())) and min(numbers) >= 0:
        return min(numbers)
    wanted = "one of this field's choices" if field.choices else "a number of years"
    raise table.error(row, f"'{cell}' is not {wanted}. Correct or clear it.", column)
