"""Opening an exported model, and writing its predictions for a file."""

import warnings
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from clinembed.apply.by_patient import Patients
from clinembed.apply.earlier_output import is_prediction
from clinembed.apply.exported import NO_TEXT, ExportedClassifier
from clinembed.apply.model_folder import HEADER, header_in_use, notices
from clinembed.apply.predictor import Predictor, open_model
from clinembed.apply.reading import Document, Options, Reports, open_reports
from clinembed.errors import InputError
from clinembed.files import Unchanged, stamp
from clinembed.readers.rows import Row
from clinembed.readers.writing import check_replaceable, with_columns, write_rows
from clinembed.text.lists import using_lists

if TYPE_CHECKING:
    from clinembed.concepts.export import ExportedTagger


def load_model(path: str | Path, device: str = "auto") -> "ExportedClassifier | ExportedTagger":
    """Open a classifier or a tagger that a study or `clinembed export` wrote."""
    folder = Path(path)
    with Unchanged([folder / HEADER]):
        header = header_in_use(folder)
        model = open_model(folder, header, device)
    for notice in notices(folder, header):
        warnings.warn(f"{folder}: {notice}", stacklevel=2)
    return model


class _Tally:
    """What the summary says of the reports and of the tables that went by."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.reports = self.cut = 0
        self.skipped, self.review = Counter[str](), Counter[str]()
        self.found = Counter[tuple[str, object]]()

    def rows(
        self, source: Reports, kept: Mapping[str, int], patients: Patients | None
    ) -> Iterator[Sequence[object]]:
        """`kept` gives the output's name for each column that is copied from the source."""
        waiting = deque[Row]()

        def documents() -> Iterator[tuple[str, Document]]:
            for report in source.reports():
                waiting.append(report.row)
                yield report.id, source.document(report)

        for number, (ids, table) in enumerate(self._predictor.tables(documents())):
            if not number:
                yield ["id", *kept, *table.columns]
            self.reports += len(ids)
            self._count(table)
            read = [waiting.popleft() for _ in ids]
            for place, *row in table.itertuples():
                if patients:
                    patients.add(ids[place], read[place], dict(zip(table, row, strict=True)))
                yield [ids[place], *map(read[place].cell, kept.values()), *row]

    def _count(self, table: pd.DataFrame) -> None:
        if self._predictor.is_tagger:
            names = ["label"]
        else:
            names = [outcome.column for outcome in self._predictor.model.outcomes]
            reviews = [outcome.review_column for outcome in self._predictor.model.outcomes]
            self.review.update(table.filter(reviews).sum().to_dict())
            self.cut += int((table["unread_tokens"] > 0).sum())
        self.skipped.update(table["skipped"].dropna())
        for name in names:
            self.found.update((name, value) for value in table[name].dropna())

    def positives(self) -> Iterator[str]:
        if self._predictor.is_tagger:
            yield from (f"{label}: {n:,} mentioned" for (_, label), n in sorted(self.found.items()))
            return
        for outcome in self._predictor.model.outcomes:
            name, _, classes, column, _ = outcome
            if column != name:
                yield f"The label '{name}' is under '{column}', since another column has its name."
            yield from (f"{name} = {value}: {self.found[column, value]:,}" for value in classes)
            if outcome.number:
                stated = sum(n for (own, _), n in self.found.items() if own == column)
                yield f"{name}: {stated:,} stated"
            elif not classes:
                yield f"{name}: {self.found[column, 1]:,} positive"

    def to_review(self) -> Iterator[str]:
        if counts := [f"{int(n):,} in {column}" for column, n in self.review.items() if n]:
            yield f"Marked for a person to read: {', '.join(counts)}."


def _check_options(predictor: Predictor, texts: Sequence[str], evidence: bool) -> None:
    if predictor.is_tagger and evidence:
        raise InputError(
            f"--evidence: {predictor.folder} is a tagger, which quotes its mentions. Omit it."
        )
    if predictor.is_tagger and len(texts) > 1:
        raise InputError("--text-column: a tagger's offsets count in one column. Run it on each.")


def _kept(table: Reports, keep: Sequence[str], predictor: Predictor) -> dict[str, int]:
    """Find the columns to copy. One whose name the output has gets `kept_` before it."""
    taken = {"id", *predictor.table([]).columns} if keep else set()
    places = (table.require(name, "--keep") for name in keep)
    return {"kept_" * (table.names[at] in taken) + table.names[at]: at for at in places}


def predict_file(
    model_folder: Path,
    source: Path,
    target: Path,
    text_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
    repeated_ids: str | None = None,
    evidence: bool = False,
    workers: int | None = None,
    cut_texts: str | None = None,
    keep: Sequence[str] = (),
    by_patient: Path | None = None,
    patient_column: str | None = None,
    date_column: str | None = None,
) -> str:
    """Write a row for each report or mention, and return a summary.

    The output appears whole or not at all, and replaces only an earlier output.
    """
    for flag, path in (("--output", target), ("--by-patient", by_patient)):
        if path and path.suffix.lower() not in (".csv", ".tsv"):
            raise InputError(f"{flag}: end the name of {path} in .csv or .tsv")
        if path and path.resolve() == source.resolve():
            raise InputError(f"{flag}: {path} is the input file; give another name")
    if by_patient and by_patient.resolve() == target.resolve():
        raise InputError(f"--by-patient: {target} is the output file; give another name")
    if not keep:
        check_replaceable(target, is_prediction)
    earlier = stamp(target)
    texts = [text_column] if isinstance(text_column, str) else text_column or []
    # Each worker loads the model for itself, and an export replaces the header first.
    inputs = Unchanged([source, model_folder / HEADER])

    def rows() -> Iterator[Sequence[object]]:
        with inputs:  # which is checked before the output takes the place of an earlier one
            yield from tally.rows(table, kept, patients)
        if not tally.reports:
            raise InputError(" ".join([f"{source} holds no report. Check the file.", *table.notes]))
        if stamp(target) != earlier:
            check_replaceable(target, partial(is_prediction, kept=list(kept)))

    with inputs:
        predictor = Predictor(model_folder, workers, evidence)
        _check_options(predictor, texts, evidence)
    if by_patient and predictor.is_tagger:
        raise InputError(
            f"--by-patient: {model_folder} is a tagger. Use --keep with the patients' column."
        )
    with using_lists(predictor.header.get("lists")):
        with inputs:
            options = Options(
                texts, id_column, sheet, repeated_ids, patient_column, cut_texts, date_column
            )
            roles = ("id", "patient") if by_patient else ("id",)
            table, tally = (
                open_reports(source, predictor.reading, options, roles, keep),
                _Tally(predictor),
            )
            kept, patients = _kept(table, keep, predictor), None
        if keep:
            check_replaceable(target, partial(is_prediction, kept=list(kept)))
        if by_patient:
            patients = Patients(
                table, predictor.model.outcomes, predictor.reading.get("date_order")
            )
            check_replaceable(by_patient, with_columns(patients.header()))
        write_rows(target, rows())
        if by_patient and patients:
            write_rows(by_patient, patients.rows())

    summary = f"Wrote {target}: {tally.reports:,} reports."
    for reason, count in tally.skipped.most_common():
        why = "for having no text" if reason == NO_TEXT else f"({reason})"
        summary += f" Left blank {why}: {count:,}."
    if tally.cut:
        summary += f" Longer than the model reads (see unread_tokens): {tally.cut:,}."
    lines = [summary, *notices(model_folder, predictor.header), *table.notes, *tally.to_review()]
    if patients:
        lines.insert(1, f"Wrote {by_patient}: {patients.summary()}")
    if evidence:
        model = predictor.model
        silent = [
            o.name for o in model.outcomes if model.labels[o.places[0]] not in model.explained
        ]
        if silent:
            lines.append(f"No evidence for {', '.join(silent)}: this kind of model gives none.")
    return "\n".join([*lines, *tally.positives()])
