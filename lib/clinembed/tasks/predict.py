"""Opening an exported model, and applying it to a file a block of reports at a time."""

import csv
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from clinembed.errors import InputError
from clinembed.sources.reports import Report, stream_reports
from clinembed.sources.tables import as_text
from clinembed.tasks.classification.export import ExportedClassifier
from clinembed.tasks.concepts.export import ExportedTagger
from clinembed.tasks.model_folder import load_header

_BLOCK_REPORTS, _BLOCK_CHARACTERS = 2048, 2_000_000


def load_model(path: str | Path, device: str = "auto") -> ExportedClassifier | ExportedTagger:
    """Open a classifier or a tagger that a study or `clinembed export` wrote."""
    header = load_header(Path(path))
    kind = ExportedTagger if header["kind"] == "tagger" else ExportedClassifier
    return kind(Path(path), header, device)


def _cell(value: object) -> object:
    return as_text(value) if isinstance(value, str) else "" if pd.isna(value) else value


def _blocks(reports: Iterable[Report]) -> Iterator[list[Report]]:
    block, size = [], 0
    for report in reports:
        block.append(report)
        size += len(report.text)
        if len(block) >= _BLOCK_REPORTS or size >= _BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def predict_file(
    model_folder: Path,
    source: Path,
    target: Path,
    text_column: str | None = None,
    id_column: str | None = None,
) -> str:
    """Write a row for each report or mention, and return a summary.

    The output appears whole or not at all.
    """
    if target.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--output: end the name of {target} in .csv or .tsv")
    if target.resolve() == source.resolve():
        raise InputError(f"--output: {target} is the input file; give another name")
    model = load_model(model_folder)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    total = empty = cut = 0
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600)
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, delimiter="\t" if target.suffix.lower() == ".tsv" else ",")
            writer.writerow(["id", *model.table([]).columns])
            for block in _blocks(stream_reports(source, text_column, id_column)):
                table = model.table([report.text for report in block])
                for place, *row in table.itertuples():
                    writer.writerow(map(_cell, [block[place].id, *row]))
                total += len(block)
                empty += sum(not report.text.strip() for report in block)
                cut += int((table["unread_tokens"] > 0).sum()) if "unread_tokens" in table else 0
        partial.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
    summary = f"Wrote {target}: {total:,} reports."
    summary += f" Left blank for having no text: {empty:,}." * bool(empty)
    return summary + f" Longer than the model reads (see unread_tokens): {cut:,}." * bool(cut)
