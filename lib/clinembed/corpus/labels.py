"""The job that gathers one label: from codes, a column, a second file, and annotators' answers."""

import shutil
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clinembed.corpus.answers import (
    CONFLICT,
    DRAWS,
    IGNORE,
    Answers,
    Entry,
    answers_checksum,
    verdicts,
)
from clinembed.corpus.build import (
    DOCUMENTS,
    SUMMARY,
    has_any_code,
    read_documents,
    read_summary,
    stream_texts,
)
from clinembed.corpus.earlier_texts import CurrentDigests
from clinembed.corpus.importing import LABEL_PREFIX, SET_ASIDE
from clinembed.corpus.strata import CELLS, CODES, cells_of, classify, is_uneven, rules_in
from clinembed.corpus.typed_labels import answer_value, answers_for, read_cell
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.jobs.job import Work
from clinembed.readers.column_names import USUAL_NAMES
from clinembed.readers.report_files import mimic_study
from clinembed.readers.report_rows import file_rows
from clinembed.readers.reports import text_digest
from clinembed.readers.tables import table_from
from clinembed.readers.values import Unreadable

GIVEN, DRAWN, CHOSEN = "given", "drawn", "chosen"
Value = bool | float
Labels = dict[int, tuple[Value, str]]  # by row: the value, and its origin


def gather_label(work: Work) -> None:
    """Store each labelled report's `row`, `value` and `origin`. A given label outranks answers.

    Every report's cell is stored too, if answers were drawn in strata, or if the labelled share
    differs between the strata of the label's keywords. For a number, `value` says whether it is
    stated, and `number` gives it.
    """
    settings, notes = work.settings, Counter[str]()
    corpus = read_documents(work.inputs["corpus"], without_text=True)
    finding = read_documents(work.inputs["only_if"]) if "only_if" in work.inputs else None
    absent = set() if finding is None else set(finding["row"][~finding["value"]])
    given: dict[int, Value]
    if settings["codes"] and not settings["column"]:
        coded = has_any_code(corpus, settings["codes"])
        given = {row: bool(coded[row]) for row in np.flatnonzero(corpus["labelled"]).tolist()}
    elif settings["file"]:
        given = _from_file(work, corpus, notes, absent)
    else:
        given = _from_column(work, corpus.drop(index=list(absent)))
    labels = {row: (value, GIVEN) for row, value in given.items()}
    if settings["answers"]:
        answers = Answers(Path(work.locations["database"]))
        entries = answers_for(answers.standing(up_to=int(work.locations["up_to"])), settings)
        if answers_checksum(entries) != settings["answers"]:
            raise InputError(
                f"{answers.path} has been replaced since the study was opened. Run the study again."
            )
        stored, entries = entries, CurrentDigests(corpus)(entries)
        notes["partly_read"] = sum(old != new for old, new in zip(stored, entries, strict=True))
        places = locate(entries, corpus)
        for row, (value, origin) in _from_answers(entries, places, notes, settings).items():
            kept = labels.setdefault(row, (value, origin))[0]
            notes["overruled"] += not np.array_equal(kept, value, equal_nan=True)
        if rules := rules_in(entries):
            codes = {r: np.load(work.inputs[f"strata/{n}"] / CODES) for n, r in enumerate(rules)}
            np.save(work.out / CELLS, cells_of(codes, entries, places))
    if finding is not None:
        labels = _tied(labels, finding, np.nan if "number" in settings else False)
        if (work.inputs["only_if"] / CELLS).exists():  # it is tested on the finding's sample
            shutil.copyfile(work.inputs["only_if"] / CELLS, work.out / CELLS)
    elif settings.get("rule") and not (work.out / CELLS).exists():
        tested = np.isin(corpus.index, [row for row in labels if labels[row][1] != CHOSEN])
        if 0 < tested.mean() < 1:
            strata = classify(stream_texts(work.inputs["corpus"]), settings["rule"])
            if is_uneven(tested, strata):
                np.save(work.out / CELLS, strata.astype("U1"))
    rows = [(row, *labels[row]) for row in sorted(labels)]
    frame = pd.DataFrame(rows, columns=["row", "value", "origin"])
    if "number" in settings:
        frame = frame.assign(number=frame["value"].astype(float), value=frame["value"].notna())
    frame.astype({"row": "int64", "value": bool, "origin": str}).to_parquet(work.out / DOCUMENTS)
    write_json(work.out / SUMMARY, dict(+notes))


def _tied(labels: Labels, finding: pd.DataFrame, nothing: Value) -> Labels:
    """Keep a label where its finding is present, and give it no answer where that is absent."""
    tied = {}
    for row, present, origin in finding[["row", "value", "origin"]].itertuples(index=False):
        if not present or row in labels:
            value, own = labels[row] if present else (nothing, origin)
            tied[row] = value, CHOSEN if origin == CHOSEN else own
    return tied


def _column_of(settings: Mapping[str, Any]) -> str:
    return str(settings["column"] or settings.get("classes") or settings["name"])


def _flag(settings: Mapping[str, Any], cell: str, where: str, line: int) -> Value | None:
    remedy = (
        f"Give its meaning as labels.{settings['name']}.values: {{VALUE: true}}, or false, or "
        "null to leave such reports unlabelled."
    )
    if parent := settings.get("classes"):
        remedy = f"Correct it, or add VALUE to labels.{parent}.classes."
    try:
        return read_cell(cell, settings, remedy)
    except Unreadable as error:
        column = _column_of(settings)
        raise InputError(f"{where}, line {line}, column '{column}': {error}") from None


def _from_column(work: Work, corpus: pd.DataFrame) -> dict[int, Value]:
    column = LABEL_PREFIX + _column_of(work.settings)
    if column not in corpus:
        return {}
    where, firsts = work.locations["source"], corpus.drop_duplicates(column)
    meaning = {
        cell: _flag(work.settings, cell, where, line)
        for cell, line in zip(firsts[column], firsts["line"], strict=True)
    }
    values = ((row, meaning[cell]) for row, cell in corpus[column].items())
    return {row: value for row, value in values if value is not None}


def _from_file(
    work: Work, corpus: pd.DataFrame, notes: Counter[str], unread: Container[int]
) -> dict[int, Value]:
    settings, options, path = work.settings, work.settings["file"], Path(work.locations["file"])
    summary = read_summary(work.inputs["corpus"])
    id_name = summary.get("columns", {}).get("id", "id")
    if id_name is None:
        raise InputError(
            f"{path}: the reports have no column of identifiers to match these labels by. "
            "Name it with corpus.columns.id."
        )
    ids = [options["id"]] if options["id"] else [id_name, *USUAL_NAMES["id"]]
    column = _column_of(settings)
    if not (rows := list(file_rows(path, [*ids, column], options["sheet"]))):
        raise InputError(f"{path}: the file is empty")
    table = table_from(path, rows, 0)
    if (id_at := table.find(*ids)) is None:
        raise table.error(table.header, "no column holds the ids. Name it: corpus.labels_file.id.")
    if (at := table.require(column) if settings["column"] else table.find(column)) is None:
        return {}

    places = {report: row for row, report in enumerate(corpus["id"])}
    set_aside = work.inputs["corpus"] / SET_ASIDE
    filtered = set(set_aside.read_text().split()) if set_aside.exists() else set()
    # Label files written for 0.1.0 name a report of MIMIC-CXR by its path.
    named = mimic_study if summary.get("layout") == "MIMIC-CXR" else str
    labels: dict[int, Value] = {}
    for row in table.rows:
        if places.get(report := named(row.cell(id_at))) in unread:
            continue
        if (value := _flag(settings, row.cell(at), str(path), row.line)) is None:
            continue
        if report in places:
            if not np.array_equal(labels.setdefault(places[report], value), value, equal_nan=True):
                raise table.error(
                    row, "an earlier line gives this id the other label. Keep one.", at
                )
        elif text_digest(report) in filtered:
            notes["filtered"] += 1
        elif options["unknown_ids"] == "skip":
            notes["unknown"] += 1
        else:
            raise table.error(
                row,
                "no report has this id. See that leading zeros were kept, or set "
                "corpus.labels_file.unknown_ids to skip.",
                id_at,
            )
    return labels


def locate(entries: Sequence[Entry], corpus: pd.DataFrame) -> list[int | None]:
    """Find each entry's report: by id and text, else by text alone."""
    held = corpus[corpus["digest"].isin({entry.digest for entry in entries})]
    exact = dict(zip(zip(held["id"], held["digest"], strict=True), held.index, strict=True))
    by_text = {digest: row for (_, digest), row in reversed(exact.items())}
    return [exact.get((e.report, e.digest), by_text.get(e.digest)) for e in entries]


def _from_answers(
    entries: Sequence[Entry],
    rows: Sequence[int | None],
    notes: Counter[str],
    settings: Mapping[str, Any],
) -> Labels:
    decided, labels = verdicts(entries), Labels()
    left_out = {}
    for entry, row in zip(entries, rows, strict=True):
        verdict = decided.get(entry.digest)
        if row is None:
            left_out[entry.digest] = "gone"
        elif verdict and (value := answer_value(verdict, settings.get("number"))) is not None:
            drawn = entry.chosen in DRAWS or labels.get(row, ("", ""))[1] == DRAWN
            labels[row] = (value, DRAWN if drawn else CHOSEN)
        elif verdict:
            left_out[entry.digest] = verdict if verdict in (IGNORE, CONFLICT) else "unusable"
    notes.update(left_out.values())
    return labels
