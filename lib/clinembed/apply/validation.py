"""Scoring an exported model on a labelled file that it has never seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.apply.exported import NO_TEXT, Outcome
from clinembed.apply.model_folder import HEADER, notices
from clinembed.apply.predictor import Predictor
from clinembed.apply.reading import Options, Reports, open_reports
from clinembed.apply.validation_labels import LabelColumn, named_columns, sources_of
from clinembed.apply.validation_strata import about_strata, strata_of
from clinembed.apply.validation_tables import UNLABELLED, Judged
from clinembed.errors import InputError
from clinembed.files import Unchanged
from clinembed.readers.column_names import is_nobody
from clinembed.readers.values import is_blank
from clinembed.stats.values import NO_FINDING
from clinembed.text.lists import using_lists


@dataclass(frozen=True)
class Validation:
    """It holds no report's text or id."""

    model: Path
    file: Path
    reports: int
    judged: list[Judged]
    notes: list[str]


def validate(
    folder: Path,
    path: Path,
    options: Options,
    label_columns: Sequence[str] = (),
    by: Sequence[str] = (),
    workers: int | None = None,
) -> Validation:
    """The file is read twice, so that a fault in its labels is found before the model is run."""
    with Unchanged([path, folder / HEADER]):
        predictor = Predictor(folder, workers)
        with using_lists(predictor.header.get("lists")):
            return _validate(predictor, path, options, label_columns, by)


def _validate(
    predictor: Predictor,
    path: Path,
    options: Options,
    label_columns: Sequence[str],
    by: Sequence[str],
) -> Validation:
    folder = predictor.folder
    if predictor.is_tagger:
        raise InputError(f"{folder} is a tagger. Score its mentions with clinembed.score_concepts.")
    model, reading = predictor.model, predictor.reading
    named = named_columns(label_columns, model.outcomes)
    sources = {o.name: sources_of(o, model.labels, reading) for o in model.outcomes}
    further = [*by, *named.values(), *sources, *(s[0]["column"] for s in sources.values())]
    open_table = partial(open_reports, path, reading, options, ("id", "patient"), further)

    table = open_table()
    columns, notes = _label_columns(table, model.outcomes, sources, named)
    by_at = {table.names[at]: at for at in (_subgroup_column(table, name) for name in by)}
    agreeing, patients, cells = [column.at for column in columns], [], []
    repeated_ids = str(reading.get("repeated_ids") or "refuse")
    for report in table.reports(repeated_ids, agreeing):
        patients.append(report.row.cell(table.at["patient"]))
        cells.append([report.row.cell(at) for at in by_at.values()])
        for column in columns:
            column.add(report.row, is_wanted=not report.skipped)
    if not patients:
        raise InputError(f"{path} holds no report. Check the file.")
    known = {c.outcome.name: c.truth() for c in columns if not c.outcome.source.get("only_if")}
    for column in (column for column in columns if column.outcome.name not in known):
        finding = known.get(column.outcome.source["only_if"])
        known[column.outcome.name] = column.truth(None if finding is None else finding == 0)
    truths = np.column_stack([known[column.outcome.name] for column in columns])

    # Unlabelled reports are predicted too: they show how the labelled ones were chosen.
    again, predictor.strata = open_table(), bool((truths == UNLABELLED).any())
    reports = again.reports(repeated_ids, agreeing)
    blocks = predictor.tables(("", again.document(report)) for report in reports)
    predictions = pd.concat((block for _, block in blocks), ignore_index=True)
    reasons = predictions["skipped"].value_counts()
    empty, rows = int(reasons.get(NO_TEXT, 0)), predictions[predictions["skipped"].isna()]
    groups, about_groups = _groups(table, patients)
    subgroups = pd.DataFrame(cells, columns=list(by_at))
    left_out = [f"Left out of every score ({why}): {n:,}." for why, n in reasons.items()]
    notes = [*notices(folder, predictor.header), *table.notes, *left_out, about_groups, *notes]

    judged = []
    for column, truth in zip(columns, truths.T[:, rows.index], strict=True):
        name, _, classes, said, source = outcome = column.outcome
        notes += column.notes
        if not (labelled := truth != UNLABELLED).any():
            notes.append(f"{name}: not scored, since no report has both a label and text.")
            continue
        numbers = {value: number for number, value in enumerate(classes or (0, 1))}
        answers = rows[said].notna().astype(int) if outcome.number else rows[said].map(numbers)
        predicted = answers.fillna(len(classes)).to_numpy(np.int64)
        classes = [*classes, NO_FINDING] if classes and source.get("only_if") else classes
        strata = strata_of(labelled, rows.get(outcome.stratum_column), predicted, classes)
        details = pd.DataFrame({"asked": rows[outcome.probability_columns[0]].notna()})
        details["applies"] = (
            known.get(source.get("only_if", ""), np.ones(len(truths)))[rows.index] != 0
        )
        if outcome.review_column in rows:
            details["unread"] = rows[outcome.review_column].fillna(1).eq(0).astype(bool)
        if outcome.number:
            details = details.assign(truth=column.numbers[rows.index], predicted=rows[said])
        judged.append(
            Judged(
                name,
                [str(value) for value in classes],
                truth,
                predicted,
                rows[outcome.probability_columns].fillna(0).to_numpy(),
                groups[rows.index],
                subgroups.loc[rows.index],
                empty,
                int(reasons.sum()) - empty,
                strata,
                details.reset_index(drop=True),
                outcome.number,
                bool(source.get("ordered")),
            )
        )
        notes += about_strata(judged[-1])
        if outcome.number and by:
            notes.append(f"{name}: a number is not scored by subgroup.")
    if not judged:
        outside = [*left_out, *table.notes] if reasons.drop(NO_TEXT, errors="ignore").any() else []
        raise InputError(
            f"{path}: no report has both a label and text that the model answers for. Fill in the "
            f"labels, or name their column with --label-column. {' '.join(outside)}".strip()
        )
    if cut := int((rows["unread_tokens"] > 0).sum()):
        notes.append(f"Longer than the model reads, and scored on what it read: {cut:,}.")
    return Validation(folder, path, len(truths), judged, notes)


def _label_columns(
    table: Reports,
    outcomes: Sequence[Outcome],
    sources: Mapping[str, list[dict]],
    named: Mapping[str, str],
) -> tuple[list[LabelColumn], list[str]]:
    """Find each outcome's column: as named, else as in the study, else by the label's own name."""
    columns, lacking = [], {}
    for outcome in outcomes:
        name, stored = outcome.name, sources[outcome.name][0]["column"]
        found = [table.require(named[name], "--label-column")] if name in named else []
        found = found or [at for at in map(table.find, (stored, name)) if at is not None]
        if found:
            columns.append(LabelColumn(table, found[0], outcome, sources[name]))
        else:
            lacking[name] = stored
    remedy = "Name it with --label-column {}=COLUMN.".format
    if not columns:
        wanted = " or ".join(f"'{column}'" for column in dict.fromkeys(lacking.values()))
        raise InputError(
            f"{table.where}: no column holds a label: none is named {wanted}. "
            + remedy(outcomes[0].name)
        )
    return columns, [
        f"{name}: not scored, since no column is named '{column}'. {remedy(name)}"
        for name, column in lacking.items()
    ]


def _subgroup_column(table: Reports, name: str) -> int:
    at = table.require(name, "--by")
    if at in (*table.text_at, *table.at.values()):
        raise InputError(
            f"{table.where}: --by: '{name}' holds the text, the id or the patient, which are never "
            "shown. Name a column such as the site, the sex or the year."
        )
    return at


def _groups(table: Reports, patients: list[str]) -> tuple[NDArray[np.intp], str]:
    """Number the patients, and say how. A report without one is a group of its own."""
    if (at := table.at["patient"]) is None:
        note = "The intervals take the reports as independent. If patients have several, name "
        return np.arange(len(patients)), note + "their column with --patient-column."
    # As in a study, 007, 7 and 7.0 are one patient.
    is_absent = is_nobody if table.patient_is_inferred else is_blank
    keys = [
        place if is_absent(cell) else cell.lower().lstrip("0").removesuffix(".0")
        for place, cell in enumerate(patients)
    ]
    note = f"The intervals allow for several reports of one patient, by '{table.names[at]}'."
    if blank := sum(map(is_absent, patients)):
        note += f" Reports with no patient, each counted as a patient of its own: {blank:,}."
    return pd.factorize(np.array(keys, dtype=object))[0], note
