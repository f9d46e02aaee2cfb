"""A numeric frame as a table for people. A column's name says how its values are worded."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from clinembed import words
from clinembed.page.names import METRICS, PROMPT_SETS, Names

_HEADINGS = METRICS | {
    "p": "p",
    "p_holm": "p after Holm",
    "sd": "SD",
    "id": "Report",
    "kappa": "Cohen's kappa",
    "megabytes": "Size (MB)",
    "seconds_per_1000": "Time",
    "training_seconds": "Training time",
}
_FORMATS: dict[str, Callable[[Any], str]] = {  # by a word in the column's name
    "p": words.p_value,
    "share": words.percent,
    "seconds": words.seconds,
    "parameters": words.compact,
    "megabytes": lambda size: words.number(size, 1),
}


def _heading(column: str) -> str:
    return _HEADINGS.get(column) or re.sub(r"\bf1\b", "F1", words.capital(column.replace("_", " ")))


def _word(names: Names, column: str, value: Any) -> Any:
    if isinstance(value, str):
        titles = {
            "embedding": names.embedding,
            "label": names.label,
            "corpus": names.concept_corpus,
        }
        if column == "set":
            return words.capital(PROMPT_SETS.get(value, value))
        return value.upper() if column == "scheme" else titles.get(column, str)(value)
    if isinstance(value, list):
        return (
            words.listing(map(names.source, value))
            if column == "sources"
            else ", ".join(map(str, value))
        )
    if pd.isna(value) is True:
        return None
    formats = (_FORMATS[word] for word in column.split("_") if word in _FORMATS)
    return next(formats, lambda number: number)(value) if isinstance(value, Real) else value


def with_bounds(frame: pd.DataFrame, columns: Sequence[str] | None) -> list[str]:
    """The columns, or all, each followed by those of its interval."""
    wanted = (f"{column}{end}" for column in columns or () for end in ("", "_low", "_high"))
    return [column for column in wanted if column in frame] if columns else list(frame.columns)


def readable(
    names: Names,
    frame: pd.DataFrame,
    columns: Sequence[str] | None = None,
    headings: Mapping[str, str] | None = None,
    digits: int = 3,
    declared: Iterable[str] = (),
    blank: str = words.BLANK,
) -> pd.DataFrame:
    """Word the `columns`, or all. `X` takes its interval from `X_low` and `X_high`.

    Each `declared` embedding that the frame lacks gets a row that says "not run". `blank` stands
    for an estimate that is missing.
    """
    bounds = {f"{column}_{end}" for column in frame.columns for end in ("low", "high")}
    shown, rows = {}, frame.to_dict("records")
    for column in columns or [column for column in frame.columns if column not in bounds]:
        if f"{column}_low" in frame:
            cells = [
                blank
                if pd.isna(r[f"{column}_low"]) and pd.isna(r[column])
                else words.estimate(r, column, digits)
                for r in rows
            ]
        elif column == "seconds_per_1000" and "device" in frame:
            cells = [words.cost(row[column], row["device"]) for row in rows]
        else:
            cells = [_word(names, str(column), row[column]) for row in rows]
        shown[(headings or {}).get(column) or _heading(str(column))] = cells
    table = pd.DataFrame(shown, dtype=object)
    for name in declared:
        if name not in set(frame["embedding"]):
            table.loc[len(table)] = [
                names.embedding(name),
                words.NOT_RUN,
                *[None] * (len(shown) - 2),
            ]
    return table
