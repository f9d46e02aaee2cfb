"""The true labels in a file on which an exported model is validated."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinembed.apply.exported import Outcome
from clinembed.apply.reading import Reports
from clinembed.apply.validation_tables import UNLABELLED
from clinembed.corpus.typed_labels import read_cell
from clinembed.errors import InputError, nearest
from clinembed.readers.rows import Row
from clinembed.readers.values import Unreadable, is_blank


def named_columns(given: Sequence[str], outcomes: Sequence[Outcome]) -> dict[str, str]:
    """Read each LABEL=COLUMN. For a model of one label, COLUMN is enough."""
    names, columns = [outcome.name for outcome in outcomes], {}
    for pair in given:
        label, equals, column = pair.partition("=")
        if not equals and len(names) > 1:
            raise InputError(f"--label-column: say whose column it is, as in {names[0]}={pair}")
        if equals and label not in names:
            raise InputError(
                f"--label-column: the model has no label '{label}'. {nearest(label, names)}"
            )
        columns[label if equals else names[0]] = column if equals else pair
    return columns


def sources_of(
    outcome: Outcome, labels: Sequence[str], reading: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """How the study read each of the outcome's labels. Without a record, a column has its name."""
    stored, sources = reading.get("labels") or {}, []
    for number, place in enumerate(outcome.places):
        values = {str(value): n == number for n, value in enumerate(outcome.classes)}
        source = stored.get(labels[place]) or {"values": values, "classes": bool(values)}
        sources.append(source | {"column": source.get("column") or outcome.name})
    return sources


class LabelColumn:
    """Gathers one outcome's cells, and reads each distinct cell once."""

    def __init__(
        self, table: Reports, at: int, outcome: Outcome, sources: list[dict[str, Any]]
    ) -> None:
        self._table, self.at, self.outcome, self._sources = table, at, outcome, sources
        self._cells: list[str] = []
        self._lines: dict[str, int] = {}
        self._values: dict[str, float] = {}
        self.notes: list[str] = []

    def add(self, row: Row, is_wanted: bool) -> None:
        """The cell of a report that is left out is not read, and so cannot be at fault."""
        self._cells.append(row.cell(self.at) if is_wanted else "")
        self._lines.setdefault(self._cells[-1], row.line)

    def truth(self, absent: NDArray[np.bool_] | None = None) -> NDArray[np.int64]:
        """For each report 0 or 1, or the number of its class, or `UNLABELLED`.

        For a number it is 1 where that is stated, and `numbers` then has the values. Where the
        label's finding is `absent` the cell is not read, and the answer is 0, or past the classes.
        """
        absent = np.zeros(len(self._cells), dtype=bool) if absent is None else absent
        cells = [
            "" if is_absent else cell for cell, is_absent in zip(self._cells, absent, strict=True)
        ]
        meanings = {cell: self._read(cell, self._sources) for cell in dict.fromkeys(cells)}
        if self._sources[0].get("codes") and 1 not in meanings.values():
            meanings = self._without_codes(meanings)
        self.numbers = np.array([self._values.get(cell, np.nan) for cell in cells])
        return np.where(absent, len(self.outcome.classes), [meanings[cell] for cell in cells])

    def _without_codes(self, meanings: dict[str, int]) -> dict[str, int]:
        """Read as codes, a column of 0s and 1s would silently be negative throughout."""
        name, codes = self.outcome.name, ", ".join(self._sources[0]["codes"])
        note = (
            f"{name}: no cell of '{self._table.names[self.at]}' holds the study's codes ({codes})"
        )
        try:
            flags = {cell: self._read(cell, [{}]) for cell in meanings if not is_blank(cell)}
        except InputError:
            self.notes.append(f"{note}, so every labelled report is negative.")
            return meanings
        self.notes.append(f"{note}; it was read as yes or no.")
        return meanings | flags

    def _read(self, cell: str, sources: Sequence[Mapping[str, Any]]) -> int:
        wanted = "one of them" if self.outcome.classes else "1 or 0"
        remedy = f"Change it to {wanted}, or leave the cell blank."
        try:
            flags = [read_cell(cell, source, remedy) for source in sources]
        except Unreadable as error:
            raise self._table.error(Row(self._lines[cell], ()), str(error), self.at) from None
        if self.outcome.number and flags[0] is not None:
            self._values[cell] = flags[0]
            return int(not np.isnan(flags[0]))
        if self.outcome.classes:
            return flags.index(True) if True in flags else UNLABELLED
        return UNLABELLED if flags[0] is None else int(flags[0])
