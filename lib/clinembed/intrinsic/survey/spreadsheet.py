"""Replies gathered without REDCap: a row for each question and a column for each rater."""

from collections import Counter

from clinembed.errors import InputError
from clinembed.intrinsic.survey.dictionary import Dictionary
from clinembed.intrinsic.survey.questions import Replies, Response, read_answer, read_rating
from clinembed.readers.decoding import tidy
from clinembed.readers.prompts import normalise_prompt
from clinembed.readers.rows import Row, name_key
from clinembed.readers.tables import Table

QUESTION_COLUMNS = ("term1", "term2", "prompt")
# People keep summaries and remarks beside the raters. Counted as a rater, a mean would inflate
# agreement.
_NOT_RATERS = {
    *QUESTION_COLUMNS,
    *("id", "score", "mean", "average", "median", "sd", "stdev", "n", "answer", "share"),
    *("note", "notes", "comment", "comments", "remark", "remarks"),
}


def is_spreadsheet(table: Table) -> bool:
    return any(table.find(name) is not None for name in QUESTION_COLUMNS)


def read_spreadsheet(table: Table, dictionary: Dictionary | None) -> Replies:
    """Read the sheet. It has no status, so every rater with a reply counts as finished."""
    columns = [table.find(name) for name in QUESTION_COLUMNS]
    questions = [(row, _question(table, row, columns)) for row in table.rows]
    if dictionary:
        _check_questions(table, questions, dictionary)
    pairs = [(row, terms) for row, terms in questions if len(terms) == 2]
    prompts = [(row, text[0]) for row, text in questions if len(text) == 1]
    responses = [
        Response(
            rater=table.header.cell(column),
            finished=True,
            ratings=[read_rating(table, row, column) for row, _ in pairs],
            answers=[read_answer(row.cell(column)) for row, _ in prompts],
        )
        for column in _rater_columns(table)
    ]
    return Replies([terms for _, terms in pairs], [text for _, text in prompts], responses)


def _question(table: Table, row: Row, columns: list[int | None]) -> tuple[str, ...]:
    first, second, prompt = (tidy(row.cell(column)) for column in columns)
    if first and second and not prompt:
        return first, second
    if prompt and not first and not second:
        return (normalise_prompt(prompt, f"{table.path}, line {row.line}"),)
    raise table.error(row, "fill in either term1 and term2, or prompt, or delete the row.")


def _rater_columns(table: Table) -> list[int]:
    columns = []
    for column, name in enumerate(table.header.cells):
        if not name and any(row.cell(column) for row in table.rows):
            raise table.error(table.header, "name this column's rater, or delete it.", column)
        if name and name_key(name) not in _NOT_RATERS:
            columns.append(table.require(name))  # refuses two raters of one name
    if not columns:
        raise table.error(table.header, "no column holds replies. Add one for each rater.")
    return columns


def _check_questions(
    table: Table, questions: list[tuple[Row, tuple[str, ...]]], dictionary: Dictionary
) -> None:
    remedy = "Is it another survey? Give its own dictionary, or none."
    left = Counter(field.content for field in (*dictionary.pairs, *dictionary.prompts))
    for row, content in questions:
        left[content] -= 1
        if left[content] < 0:
            raise table.error(row, f"{dictionary.path} has no '{' / '.join(content)}'. {remedy}")
    if missing := next(left.elements(), None):
        raise InputError(
            f"{table.path}: no row has '{' / '.join(missing)}' of {dictionary.path}. {remedy}"
        )
