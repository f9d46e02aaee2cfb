"""Term pairs with human scores: the published benchmarks, and users' own files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from clinembed.errors import InputError
from clinembed.readers.decoding import read_text, split_lines, tidy
from clinembed.readers.rows import HEADER_WITHIN, Row, count_names, name_key, usual_width
from clinembed.readers.tables import Table, is_workbook, read_rows, table_from
from clinembed.readers.values import decimal_mark, readings

_STEMS = ("term", "word", "snomed_label", "label", "concept", "phrase", "text")
_TERM_NAMES = [
    *((f"{stem}{a}", f"{stem}{b}") for stem in _STEMS for a, b in ("12", "ab")),
    ("first term", "second term"),
]
_SCORE_NAMES = (
    *("score", "mean", "mean_rating", "mean_score", "human (mean)", "average"),
    *("rating", "similarity", "relatedness", "sim"),
)
_NAMES = {*_SCORE_NAMES, *(name for names in _TERM_NAMES for name in names)}
_NEVER_SCORES = {"", "id", "no", "number", "index", "row", "n", "k", "sd", "stdev", "std"}
_MISSING = {"", "na", "nan", "none", "null"}
_CHOOSE = (
    "Name the columns term1, term2 and score in a header, or give columns=(term1, term2, score) "
    "as names or as positions from 1."
)


def read_pairs(
    path: str | Path, columns: Sequence[str | int] | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Return `term1`, `term2` and `score` for every row, repeated and self pairs included.

    Where the file is ambiguous, `columns` gives the two terms and the score, as names or as
    positions from 1, and `decimal` says whether "." or "," is the decimal mark.
    """
    if columns is not None and (isinstance(columns, str) or len(columns) != 3):
        raise InputError(f"{path}: columns must list three: (term1, term2, score).")
    if decimal not in (None, ".", ","):
        raise InputError(f"{path}: decimal must be '.' or ',', not {decimal!r}.")
    table = _read(path, [name for name in columns or () if isinstance(name, str)])
    first, second, score = _given_columns(table, columns) if columns else _find_columns(table)
    return pd.DataFrame(
        {
            "term1": [_term(table, row, first) for row in table.rows],
            "term2": [_term(table, row, second) for row in table.rows],
            "score": _scores(table, score, decimal),
        }
    )


def _read(path: str | Path, given: Sequence[str]) -> Table:
    rows = _rows(path, [*_NAMES, *given])
    if usual_width(rows) < 3:
        raise InputError(
            f"{path}, line {rows[0].line}: a pair needs three columns, two terms and a score. "
            "Separate them with commas or tabs."
        )
    at = _header_position(path, rows, given)
    table = _without_header(path, rows) if at is None else table_from(path, rows, at)
    if not table.rows:
        raise table.error(table.header, "no pairs follow the header. Add one pair a row.")
    return table


def _rows(path: str | Path, names: Sequence[str]) -> list[Row]:
    """Spaces are the last resort as a separator, since terms hold them too."""
    try:
        rows = read_rows(path, names)
    except InputError:
        # Quoted terms between spaces are broken quoting under any other separator.
        with suppress(InputError):
            if rows := _split_at_spaces(path):
                return rows
        raise
    return rows if usual_width(rows) >= 3 else _split_at_spaces(path) or rows


def _split_at_spaces(path: str | Path) -> list[Row]:
    """Split at runs of spaces where columns are aligned, and otherwise at every space."""
    if is_workbook(path):
        return []
    lines = enumerate(split_lines(read_text(path)), start=1)
    aligned = [Row(n, tuple(re.split(r"\s{2,}|\t", s.strip()))) for n, s in lines if s.strip()]
    if len({row.width for row in aligned}) == 1 and usual_width(aligned) >= 3:
        return aligned
    rows = read_rows(path, separator=" ")
    return rows if usual_width(rows) >= 3 and any(map(_has_number, rows)) else []


def _header_position(path: str | Path, rows: Sequence[Row], given: Sequence[str]) -> int | None:
    keys = {name_key(name) for name in (*_NAMES, *given)}
    counts = [count_names(row.cells, keys) for row in rows[:HEADER_WITHIN]]
    if max(counts) > 1 and not _has_number(rows[best := counts.index(max(counts))]):
        # A pair above the header is data that would be lost, not a title.
        is_pair = [row.width >= rows[best].width and _has_number(row) for row in rows[:best]]
        return None if any(is_pair) else best
    at = next(n for n, row in enumerate(rows) if row.width >= usual_width(rows))
    row = rows[at]
    cells = [row.cell(column) for column in range(usual_width(rows))]
    if _has_number(row) or any(name_key(cell) in _MISSING for cell in cells[1:]):
        return None
    if not counts[at]:
        raise InputError(
            f"{path}, line {row.line}: this is a header of unknown names, or a pair whose score is "
            "no number. Correct the score, name the columns term1, term2 and score, or give the "
            "header's own names as columns=(term1, term2, score)."
        )
    return at


def _without_header(path: str | Path, rows: Sequence[Row]) -> Table:
    # gensim's benchmark files open with comments. "#" can also mean a fracture, but then a
    # score stands beside it.
    start = next((n for n, row in enumerate(rows) if not _is_comment(row)), len(rows))
    width = usual_width(rows)
    for row in rows[start:]:
        if row.width != width:
            raise InputError(
                f"{path}, line {row.line}: most lines have {width} cells, this has {row.width}. "
                "Give each line two terms and a score, with quotes around any that holds the "
                "separator. A title needs a header below it."
            )
    header = Row(rows[0].line, ("",) * width)
    return Table(Path(path), header, list(rows[start:]))


def _is_comment(row: Row) -> bool:
    return row.cell(0).startswith("#") and not (row.width >= 3 and _has_number(row))


def _has_number(row: Row) -> bool:
    return any(map(readings, row.cells))


def _given_columns(table: Table, columns: Sequence[str | int]) -> list[int]:
    width = len(table.header.cells)
    if not any(table.header.cells) and any(isinstance(column, str) for column in columns):
        raise table.error(table.header, f"no header has the columns {list(columns)}. {_CHOOSE}")
    found = [table.require(c) if isinstance(c, str) else c - 1 for c in columns]
    if len(set(found)) < 3 or not all(0 <= column < width for column in found):
        raise InputError(
            f"{table.path}: columns={tuple(columns)} must be three different columns, "
            f"counted from 1 to {width}."
        )
    return found


def _find_columns(table: Table) -> list[int]:
    """Go by names where the header has known ones, and otherwise by what the columns hold."""
    filled = [c for c in range(len(table.header.cells)) if any(r.cell(c) for r in table.rows)]
    numeric = [column for column in filled if _is_numeric(table, column)]
    terms = _named_terms(table) or [column for column in filled if column not in numeric]
    scores = _named_scores(table) or [
        column for column in numeric if column not in terms and _may_be_score(table, column)
    ]
    if len(scores) != 1:
        raise table.error(table.header, f"{_listed(table, scores)} could be the score. {_CHOOSE}")
    terms = [column for column in terms if column not in scores]
    if len(terms) != 2:
        cause = f"{_listed(table, terms)} could be a term, and two are needed."
        raise table.error(table.header, f"{cause} {_CHOOSE}")
    return [*terms, *scores]


def _named_terms(table: Table) -> list[int]:
    for names in _TERM_NAMES:
        found = [column for column in map(table.find, names) if column is not None]
        if len(found) == 2:
            return found
    return []


def _named_scores(table: Table) -> list[int]:
    names = _SCORE_NAMES if table.find("score") is None else ("score",)
    return sorted(column for column in map(table.find, names) if column is not None)


def _may_be_score(table: Table, column: int) -> bool:
    return not any(table.header.cells) or name_key(table.header.cell(column)) not in _NEVER_SCORES


def _is_numeric(table: Table, column: int) -> bool:
    """Half is enough, so that a mistyped score is reported on its own line."""
    cells = [row.cell(column) for row in table.rows if row.cell(column)]
    return 2 * sum(bool(readings(cell)) for cell in cells) >= len(cells)


def _listed(table: Table, columns: Sequence[int]) -> str:
    names = [repr(table.header.cell(column) or column + 1) for column in columns]
    return f"column {' or '.join(names)}" if names else "no column"


def _term(table: Table, row: Row, column: int) -> str:
    if not row.cell(column):
        raise table.error(row, "the term is blank. Fill it in, or delete the row.", column)
    return tidy(row.cell(column))


def _scores(table: Table, column: int, decimal: str | None) -> list[float]:
    mark = decimal or decimal_mark(row.cell(column) for row in table.rows)
    scores = []
    for row in table.rows:
        cell = row.cell(column)
        values = readings(cell)
        if not values or (decimal and decimal not in values):
            cause = f"the score '{cell}' is not a number" if cell else "the score is blank"
            raise table.error(row, f"{cause}. Correct it, or delete the row.", column)
        if mark not in values and len(set(values.values())) > 1:
            cause = f"'{cell}' could be {values['.']:g} or {values[',']:g}."
            remedy = "Write it with a decimal point alone, or give decimal='.' or decimal=','."
            raise table.error(row, f"{cause} {remedy}", column)
        scores.append(values[mark] if mark in values else next(iter(values.values())))
    return scores
