"""The sheet on which a person keeps or drops each proposed pair, and settles the open ones."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from clinembed.errors import InputError
from clinembed.readers.decoding import tidy
from clinembed.readers.rows import Row, name_key
from clinembed.readers.tables import Table, read_table
from clinembed.readers.writing import write_sheet

FIXED_COLUMNS = ("query", "k", "choice", "keep", "note")
_YES = {"yes", "y", "true", "t", "1", "1.0", "keep"}
_NO = {"no", "n", "false", "f", "0", "0.0", "drop"}


def check_model_names(names: Iterable[str]) -> None:
    """Each model has a column beside the fixed ones, so it cannot share a name with them."""
    for name in names:
        if name_key(name) in FIXED_COLUMNS:
            raise InputError(f"The review sheet has its own column '{name}'. Rename that model.")


def write_review_sheet(proposals: pd.DataFrame, path: str | Path) -> None:
    """Write the result of `propose_pairs` as .csv or .xlsx."""
    write_sheet(proposals.assign(keep=proposals["keep"].map({True: "yes", False: "no"})), path)


def read_review_sheet(path: str | Path) -> pd.DataFrame:
    """Return `term1` and `term2` of the kept rows.

    A choice is a term, or the name of a model's column to pick that model's candidate.
    """
    table = read_table(path, FIXED_COLUMNS)
    query, choice, keep = (table.require(name) for name in ("query", "choice", "keep"))
    kept = [row for row in table.rows if _is_kept(table, row, keep)]
    if not kept:
        raise InputError(f"{path}: no row is kept. Set 'keep' to yes for the pairs to ask about.")
    if undecided := [row for row in kept if not row.cell(choice)]:
        later = ", ".join(str(row.line) for row in undecided[1:11])
        more = f" {len(undecided)} rows are undecided; next come lines {later}." if later else ""
        remedy = "Type a partner or a model's name, or set 'keep' to no."
        message = f"'{undecided[0].cell(query)}' is kept but has no partner. {remedy}{more}"
        raise table.error(undecided[0], message, choice)
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for row in kept:
        first, second = tidy(row.cell(query)), tidy(_partner(table, row, choice))
        if not first or first == second:
            raise table.error(row, "a pair needs two different terms. Correct it, or drop it.")
        if frozenset((first, second)) in pairs:
            message = f"{path}, line {row.line}: repeats an earlier pair, which is asked once."
            warnings.warn(message, stacklevel=2)
        pairs.setdefault(frozenset((first, second)), (first, second))
    return pd.DataFrame(list(pairs.values()), columns=["term1", "term2"])


def _is_kept(table: Table, row: Row, column: int) -> bool:
    mark = row.cell(column).lower()
    if mark not in _YES | _NO:
        raise table.error(row, f"'{row.cell(column)}' is not yes or no. Write one.", column)
    return mark in _YES


def _partner(table: Table, row: Row, column: int) -> str:
    choice = row.cell(column)
    candidates = {
        name.lower(): row.cell(at)
        for at, name in enumerate(table.header.cells)
        if name_key(name) not in FIXED_COLUMNS
    }
    # "glove" is both a model and a word; a proposed word wins.
    if choice in candidates.values() or choice.lower() not in candidates:
        return choice
    if not candidates[choice.lower()]:
        raise table.error(row, f"{choice} proposed nothing here. Type a partner.", column)
    return candidates[choice.lower()]
