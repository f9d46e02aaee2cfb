"""Opening an exported model, and writing its predictions for a file."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from clinembed.apply.earlier_output import is_prediction
from clinembed.apply.exported import NO_TEXT, ExportedClassifier
from clinembed.apply.model_folder import HEADER, header_in_use, notices
from clinembed.apply.predictor import Predictor, open_model
from clinembed.apply.reading import Document, Options, open_reports
from clinembed.errors import InputError
from clinembed.files import Unchanged, stamp
from clinembed.readers.writing import check_replaceable, write_rows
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
        self.skipped = Counter[str]()
        self.found = Counter[tuple[str, object]]()

    def rows(self, reports: Iterator[tuple[str, Document]]) -> Iterator[Sequence[object]]:
        for number, (ids, table) in enumerate(self._predictor.tables(reports)):
            if not number:
                yield ["id", *table.columns]
            self.reports += len(ids)
            self._count(table)
            yield from ([ids[place], *row] for place, *row in table.itertuples())

    def _count(self, table: pd.DataFrame) -> None:
        if self._predictor.is_tagger:
            names = ["label"]
        else:
            names = [outcome.column for outcome in self._predictor.model.outcomes]
            self.cut += int((table["unread_tokens"] > 0).sum())
        self.skipped.update(table["skipped"].dropna())
        for name in names:
            self.found.update((name, value) for value in table[name].dropna())

    def positives(self) -> Iterator[str]:
        if self._predictor.is_tagger:
            yield from (f"{label}: {n:,} mentioned" for (_, label), n in sorted(self.found.items()))
            return
        for name, _, classes, column in self._predictor.model.outcomes:
            if column != name:
                yield f"The label '{name}' is under '{column}', since another column has its name."
            yield from (f"{name} = {value}: {self.found[column, value]:,}" for value in classes)
            if not classes:
                yield f"{name}: {self.found[column, 1]:,} positive"


def _check_options(predictor: Predictor, texts: Sequence[str], evidence: bool) -> None:
    if predictor.is_tagger and evidence:
        raise InputError(
            f"--evidence: {predictor.folder} is a tagger, which quotes its mentions. Omit it."
        )
    if predictor.is_tagger and len(texts) > 1:
        raise InputError("--text-column: a tagger's offsets count in one column. Run it on each.")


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
) -> str:
    """Write a row for each report or mention, and return a summary.

    The output appears whole or not at all, and replaces only an earlier output.
    """
    if target.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--output: end the name of {target} in .csv or .tsv")
    if target.resolve() == source.resolve():
        raise InputError(f"--output: {target} is the input file; give another name")
    check_replaceable(target, is_prediction)
    earlier = stamp(target)
    texts = [text_column] if isinstance(text_column, str) else text_column or []
    # Each worker loads the model for itself, and an export replaces the header first.
    inputs = Unchanged([source, model_folder / HEADER])

    def rows() -> Iterator[Sequence[object]]:
        with inputs:  # which is checked before the output takes the place of an earlier one
            yield from tally.rows((report.id, table.document(report)) for report in table.reports())
        if not tally.reports:
            raise InputError(" ".join([f"{source} holds no report. Check the file.", *table.notes]))
        if stamp(target) != earlier:
            check_replaceable(target, is_prediction)

    with inputs:
        predictor = Predictor(model_folder, workers, evidence)
        _check_options(predictor, texts, evidence)
    with using_lists(predictor.header.get("lists")):
        with inputs:
            options = Options(texts, id_column, sheet, repeated_ids, cut_texts=cut_texts)
            table, tally = open_reports(source, predictor.reading, options), _Tally(predictor)
        write_rows(target, rows())

    summary = f"Wrote {target}: {tally.reports:,} reports."
    for reason, count in tally.skipped.most_common():
        why = "for having no text" if reason == NO_TEXT else f"({reason})"
        summary += f" Left blank {why}: {count:,}."
    if tally.cut:
        summary += f" Longer than the model reads (see unread_tokens): {tally.cut:,}."
    lines = [summary, *notices(model_folder, predictor.header), *table.notes]
    if evidence:
        model = predictor.model
        silent = [
            o.name for o in model.outcomes if model.labels[o.places[0]] not in model.explained
        ]
        if silent:
            lines.append(f"No evidence for {', '.join(silent)}: this kind of model gives none.")
    return "\n".join([*lines, *tally.positives()])
