"""Applying an exported model to a file, a block of reports at a time."""

import csv
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from clinembed.errors import InputError
from clinembed.sources.report_stream import Report, stream_reports
from clinembed.sources.tables import as_text
from clinembed.tasks.classification.export import load_model

_BLOCK_REPORTS, _BLOCK_CHARACTERS = 2048, 2_000_000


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
    """Write a row for each report, and return a summary. The output appears whole or not at all."""
    if target.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--output: end the name of {target} in .csv or .tsv")
    if target.resolve() == source.resolve():
        raise InputError(f"--output: {target} is the input file; give another name")
    model = load_model(model_folder)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    total = empty = cut = 0
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, delimiter="\t" if target.suffix.lower() == ".tsv" else ",")
            writer.writerow(["id", *model.table([]).columns])
            for block in _blocks(stream_reports(source, text_column, id_column)):
                table = model.table([report.text for report in block])
                for report, row in zip(block, table.itertuples(index=False), strict=True):
                    writer.writerow([as_text(report.id), *("" if pd.isna(x) else x for x in row)])
                total += len(block)
                empty += int(table.iloc[:, 0].isna().sum())
                cut += int((table["unread_tokens"] > 0).sum())
        partial.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
    summary = f"Wrote {target}: {total:,} reports."
    summary += f" Left blank for having no text: {empty:,}." * bool(empty)
    return summary + f" Longer than the model reads (see unread_tokens): {cut:,}." * bool(cut)
