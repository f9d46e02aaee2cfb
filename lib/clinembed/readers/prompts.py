"""Cloze prompts: short texts with one word left out, and the answers that count as right."""

import re
from itertools import takewhile
from pathlib import Path

import pandas as pd

from clinembed.errors import InputError
from clinembed.readers.decoding import read_text, split_lines, tidy
from clinembed.readers.rows import Row, name_key
from clinembed.readers.tables import Table, read_rows, table_from

MASK = "[MASK]"
ANSWER_SEPARATOR = "|"

_BLANK = re.compile(r"\[\s*mask\s*\]|<mask>|_{2,}", re.IGNORECASE)
_PROMPT_NAMES = ("prompt", "prompts", "sentence", "text")
_ANSWER_NAMES = ("answer", "answers", "expected", "target", "word")


def read_prompts(path: str | Path, need_answers: bool = True) -> pd.DataFrame:
    """Return `prompt`, with exactly one `[MASK]`, and `answer`, with alternatives joined by `|`.

    Without `need_answers`, as for a survey still to be run, an answer may be blank.
    """
    table = _read(path)
    prompt_at = table.require(*_PROMPT_NAMES)
    answer_at = table.require(*_ANSWER_NAMES) if need_answers else table.find(*_ANSWER_NAMES)
    if not table.rows:
        raise table.error(table.header, "no prompts follow the header. Add one prompt a row.")
    records = []
    for row in table.rows:
        prompt = normalise_prompt(row.cell(prompt_at), f"{path}, line {row.line}")
        answers = accepted_answers(row.cell(answer_at))
        if need_answers and not answers:
            raise table.error(row, "the prompt has no answer. Add one in a column named 'answer'.")
        records.append((prompt, ANSWER_SEPARATOR.join(answers)))
    return pd.DataFrame(records, columns=["prompt", "answer"])


def normalise_prompt(text: str, place: str) -> str:
    """Write a prompt's one blank as `[MASK]`, with single spaces. `place` opens any message."""
    prompt, blanks = _BLANK.subn(MASK, text)
    if blanks != 1:
        raise InputError(
            f"{place}: the prompt has {blanks or 'no'} blanks. "
            f"Mark exactly one word, as {MASK} or ____."
        )
    return tidy(prompt)


def accepted_answers(answer: str) -> list[str]:
    """Split an `answer` cell into its alternatives."""
    words = map(tidy, answer.split(ANSWER_SEPARATOR))
    return list(dict.fromkeys(filter(None, words)))


def _read(path: str | Path) -> Table:
    if Path(path).suffix.lower() == ".txt" and (listed := _plain_list(path)):
        return _without_header(path, listed)
    rows = read_rows(path, (*_PROMPT_NAMES, *_ANSWER_NAMES))
    above = takewhile(lambda row: not any(map(_BLANK.search, row.cells)), rows)
    named = [n for n, row in enumerate(above) if set(map(name_key, row.cells)) & {*_PROMPT_NAMES}]
    # The last, because a title can also say "Prompts".
    return table_from(path, rows, named[-1]) if named else _without_header(path, rows)


def _plain_list(path: str | Path) -> list[Row]:
    """In a .txt file with no header, commas belong to the sentence and only a tab separates."""
    lines = enumerate(split_lines(read_text(path)), start=1)
    rows = [Row(n, tuple(line.strip().split("\t"))) for n, line in lines if line.strip()]
    return rows if rows and _BLANK.search(rows[0].cells[0]) else []


def _without_header(path: str | Path, rows: list[Row]) -> Table:
    for row in rows:
        # Several words after a comma are the rest of the sentence, not an answer.
        is_answer = all(" " not in answer for answer in accepted_answers(row.cell(1)))
        if row.width > 2 or not is_answer or not _BLANK.search(rows[0].cell(0)):
            raise InputError(
                f"{path}, line {row.line}: expected a prompt with a blank ({MASK} or ____), then "
                "a one-word answer. Add the header 'prompt,answer', and put quotes around a "
                "prompt that holds the separator."
            )
    return Table(Path(path), Row(rows[0].line, ("prompt", "answer")), rows)
