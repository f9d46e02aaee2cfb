"""A file of predictions, matched to the reports by id."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from clinembed.corpus.build import DOCUMENTS, read_documents, read_summary
from clinembed.corpus.importing import SET_ASIDE
from clinembed.corpus.typed_labels import read_cell
from clinembed.errors import InputError, Unavailable
from clinembed.jobs.job import Work
from clinembed.labellers.jobs import Labelling
from clinembed.readers.column_names import USUAL_NAMES
from clinembed.readers.reports import text_digest
from clinembed.readers.rows import Row
from clinembed.readers.tables import Table, read_table
from clinembed.readers.values import Unreadable, is_blank, readings
from clinembed.words import counted

_BELOW_HALF = np.nextafter(0.5, 0)


def read_file(work: Work) -> None:
    """Store each report's `LABEL` and `LABEL/probability`, of the columns that the file has."""
    labels, corpus = work.settings["labels"], read_documents(work.inputs["corpus"], True)
    own_id = read_summary(work.inputs["corpus"]).get("columns", {}).get("id") or "id"
    ids = ["id", own_id, *USUAL_NAMES["id"]]
    names = [name for label in labels.values() for name in (label["column"], label["score"])]
    table = read_table(work.locations["file"], [*ids, *names])
    rows, columns = _in_order(table, table.require(*ids), corpus, work), {}
    for name, label in labels.items():
        if (at := table.find(label["column"])) is not None:
            columns[name] = [_answer(table, row, at, label) for row in rows]
        if (at := table.find(label["score"])) is not None:
            columns[f"{name}/probability"] = [_probability(table, row, at) for row in rows]
    if not columns:
        listed = ", ".join(dict.fromkeys(label["column"] for label in labels.values()))
        raise table.error(table.header, f"no column has a label's name. Name one of: {listed}.")
    pd.DataFrame(columns, corpus["id"], dtype=float).to_parquet(work.out / DOCUMENTS)


def _in_order(table: Table, at: int, corpus: pd.DataFrame, work: Work) -> list[Row]:
    """Return each report's row. Those of reports that the study set aside are passed over."""
    rows: dict[str, Row] = {}
    for row in table.rows:
        if rows.setdefault(row.cell(at), row).cells != row.cells:
            first = rows[row.cell(at)].line
            raise table.error(row, f"line {first} has this id with other answers. Keep one.", at)
    file = work.inputs["corpus"] / SET_ASIDE
    aside, known = set(file.read_text().split() if file.exists() else ()), set(corpus["id"])
    unknown = [row for id, row in rows.items() if id not in known and text_digest(id) not in aside]
    faults = [f"lacks {counted(len(known - set(rows)), 'id')} of the reports"] * bool(
        known - set(rows)
    )
    if unknown:
        faults += [
            f"has {counted(len(unknown), 'id')} that no report has, from line {unknown[0].line}"
        ]
    if faults:
        raise InputError(
            f"{table.path} {', and '.join(faults)}. See that leading zeros were kept, and give a "
            "row to every report, with a blank where there is no answer."
        )
    return [rows[id] for id in corpus["id"]]


def _answer(table: Table, row: Row, at: int, label: Mapping[str, Any]) -> float | None:
    try:
        return read_cell(row.cell(at), label["cells"], "Correct it, or leave it blank.")
    except Unreadable as error:
        raise table.error(row, str(error), at) from None


def _probability(table: Table, row: Row, at: int) -> float | None:
    cell = row.cell(at)
    if is_blank(cell):
        return None
    values = (n / 100 if "%" in cell else n for n in readings(cell.rstrip("% ")).values())
    if (value := next((n for n in values if 0 <= n <= 1), None)) is None:
        raise table.error(row, "this is no probability from 0 to 1. Correct or clear it.", at)
    return value


def label(work: Work, reports: pd.DataFrame, train: pd.DataFrame) -> Labelling:
    """Look the reports up. Where the file has both, its decision outranks its probability."""
    stored = pd.read_parquet(work.inputs["answers"] / DOCUMENTS).loc[reports["id"]]
    names = work.settings["labels"]
    for name in names:
        if name not in stored and f"{name}/probability" not in stored:
            raise Unavailable(f"“{work.locations['title']}” has no column for {name}.")
    decisions = stored.reindex(columns=names).to_numpy()
    scores = stored.reindex(columns=[f"{name}/probability" for name in names]).to_numpy()
    scores = np.where(np.isnan(scores), decisions, scores)
    decided = np.where(decisions == 1, np.maximum(scores, 0.5), scores)
    decided = np.where(decisions == 0, np.minimum(scores, _BELOW_HALF), decided)
    seconds = (work.settings["settings"]["seconds_per_1000"] or np.nan) * len(reports) / 1000
    return Labelling(decided, any(name in stored for name in names), seconds, scores=scores)
