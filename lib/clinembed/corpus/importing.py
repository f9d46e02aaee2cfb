"""The job that turns a user's export into the study's corpus. No raw text is ever stored."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clinembed.corpus.build import DOCUMENTS, SUMMARY
from clinembed.corpus.earlier_texts import EARLIER
from clinembed.corpus.filters import RowFilter
from clinembed.corpus.preparation import prepare_blocks
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.identifiers.name_models import with_model_folder
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance
from clinembed.params.corpus import Corpus
from clinembed.readers.column_names import is_nobody
from clinembed.readers.report_parts import Report
from clinembed.readers.report_rows import file_rows
from clinembed.readers.report_table import QUERY, ReportTable
from clinembed.readers.reports import (
    SET_ASIDE_ROWS,
    check_length,
    decoded,
    distinct_reports,
    earlier_digests,
    in_blocks,
    text_digest,
    unjoined_parts,
    written_digest,
)
from clinembed.readers.screening import LANGUAGE, STUB, UNREAD, Screen
from clinembed.readers.sql import query_rows
from clinembed.readers.values import is_blank, year_of
from clinembed.text.structure.headings import under_column_headings, without_column_headings

LABEL_PREFIX = "label:"
SUBGROUP_PREFIX, YEAR = "subgroup:", "year"
SET_ASIDE = "set_aside.txt"  # checksums of ids, by which a label on a filtered row is known
_NOTHING_LEFT = "Check the source, corpus.columns and corpus.filters."
_REPEATED_IDS = "corpus.repeated_ids"
_BLOCK_REPORTS, _BLOCK_CHARACTERS = 2000, 500_000
_PLAIN_FILES = (".csv", ".tsv", ".txt", ".jsonl")  # whose size shows how far the import has come


def open_table(
    corpus: Corpus, further: list[str], note: Callable[[str], None] | None = None
) -> ReportTable:
    columns, setting = corpus.columns.model_dump(), "corpus.columns.{}".format
    if sql := corpus.sql:
        table = ReportTable(
            QUERY, lambda _: query_rows(sql.query, sql.url_variable), columns, setting, further
        )
    else:
        rows = partial(file_rows, Path(str(corpus.path)), sheet=corpus.sheet, note=note)
        table = ReportTable(str(corpus.path), rows, columns, setting, further)
    if corpus.columns.patient is None:
        table.infer_patient()
    if corpus.cut_texts == "refuse":
        table.cut_remedy = "set corpus.cut_texts to keep"
    return table


def _row_filter(table: ReportTable, corpus: Corpus) -> RowFilter:
    row_filter = RowFilter(table, corpus.filters, corpus.date_order)
    for role in row_filter.lacking:
        raise InputError(
            f"{table.where}: corpus.filters needs the {role} of each report. "
            f"Name its column with corpus.columns.{role}."
        )
    return row_filter


def raw_texts(corpus: Corpus) -> Iterator[str]:
    """Yield the texts as the import would prepare them: decoded, joined and filtered."""
    table = open_table(corpus, [], note=lambda _: None)
    reports = distinct_reports(table, corpus.repeated_ids, _REPEATED_IDS, Counter())
    row_filter, screen = _row_filter(table, corpus), Screen(corpus.language)
    return map(_whole_text, _kept(reports, table, row_filter, screen, corpus, lambda *_: None))


def text_blocks(texts: Iterator[str]) -> Iterator[list[str]]:
    return in_blocks(texts, len, _BLOCK_REPORTS, _BLOCK_CHARACTERS)


def _whole_text(report: Report) -> str:
    return under_column_headings(report.columns) or report.text


def import_corpus(work: Work) -> None:
    """Filter, de-identify and prepare a block at a time. Label columns are kept as written."""
    corpus = Corpus.model_validate({**work.settings["corpus"], **_place(work)})
    wanted: Mapping[str, str | None] = work.settings["label_columns"]
    notes: list[str] = []
    table = open_table(corpus, [*wanted, *corpus.subgroups], notes.append)
    notes += unjoined_parts(table, corpus.repeated_ids, _REPEATED_IDS) + table.unread_prose()
    found = {
        name: table.require(name, setting) if setting else table.find(name)
        for name, setting in wanted.items()
    }
    labels = {name: at for name, at in found.items() if at is not None}
    kept_columns = {LABEL_PREFIX + name: at for name, at in labels.items()}
    kept_columns |= {
        SUBGROUP_PREFIX + n: table.require(n, "corpus.subgroups") for n in corpus.subgroups
    }
    row_filter, set_aside = _row_filter(table, corpus), Counter[str]()
    reports = distinct_reports(
        table, corpus.repeated_ids, _REPEATED_IDS, set_aside, list(labels.values())
    )
    strings = ["id", "text", "digest", EARLIER, "patient", YEAR, *kept_columns]
    schema = pa.schema([*((name, pa.string()) for name in strings), ("line", pa.int64())])

    deidentification = with_model_folder(corpus.deidentification, work.context)
    kept, replaced, screen = 0, Counter[str](), Screen(corpus.language)
    with (
        pq.ParquetWriter(work.out / DOCUMENTS, schema) as writer,
        (work.out / SET_ASIDE).open("w") as log,
    ):

        def put_aside(report: str, step: str) -> None:
            set_aside[step] += 1
            log.write(text_digest(report) + "\n")

        reports = _kept(reports, table, row_filter, screen, corpus, put_aside)
        blocks = _blocks(reports, table, kept_columns)
        for (texts, counts), rows in prepare_blocks(
            blocks, deidentification, work.context.processes
        ):
            texts = [text if without_column_headings(text) else "" for text in texts]
            filled = [row | {"text": text} for row, text in zip(rows, texts, strict=True) if text]
            writer.write_table(pa.Table.from_pylist(filled, schema))
            for row in (row for row, text in zip(rows, texts, strict=True) if not text):
                put_aside(row["id"], "empty")
            kept += len(filled)
            replaced += counts

    repeats = [step for step in SET_ASIDE_ROWS if set_aside[step]]
    screened = [step for step in (UNREAD, STUB, LANGUAGE) if set_aside[step]]
    steps = {step: set_aside[step] for step in (*repeats, *row_filter.steps, *screened, "empty")}
    if not kept:
        causes = ", ".join(f"{step}: {count:,}" for step, count in steps.items() if count)
        raise InputError(
            f"{table.where}: no report is left ({causes or 'it has no rows'}). "
            + " ".join(filter(None, [*dict.fromkeys(notes), screen.warning(), _NOTHING_LEFT]))
        )
    roles = {role: table.at[role] for role in ("id", "patient", *row_filter.roles)}
    if (corpus.repeated_ids == "join" or table.is_in_lines()) and table.at["line"] is not None:
        roles["line"] = table.at["line"]
    if table.status_at is not None:
        roles["status"] = table.status_at
    summary = {
        "read": kept + sum(steps.values()),
        "set_aside": steps,
        "layout": table.layout,
        "text_columns": [table.names[at] for at in table.text_at],
        "columns": {"text": " + ".join(table.names[at] for at in table.text_at)}
        | {role: None if at is None else table.names[at] for role, at in roles.items()},
        "replaced": dict(replaced.most_common()),
        "likely_patients": table.likely_patients() if table.at["patient"] is None else [],
        "patient_inferred": table.patient_is_inferred,
        "date_order": row_filter.date_order,
        "languages": screen.warning(),
        "notes": list(dict.fromkeys(notes)),
    }
    write_json(work.out / SUMMARY, summary)


def _place(work: Work) -> dict[str, Any]:
    if "path" in work.locations:
        return {"path": work.locations["path"]}
    return {"sql": {key: work.locations[key] for key in ("query", "url_variable")}}


def _kept(
    reports: Iterator[Report],
    table: ReportTable,
    row_filter: RowFilter,
    screen: Screen,
    corpus: Corpus,
    put_aside: Callable[[str, str], None],
) -> Iterator[Report]:
    path, read = Path(corpus.path or ""), 0
    size = path.stat().st_size if path.suffix.lower() in _PLAIN_FILES and path.is_file() else 0
    needs_patient = table.at["patient"] is not None and not table.patient_is_inferred
    for report in reports:
        read += sum(map(len, report.row.cells))
        advance(min(read / size, 0.99) if size else 0.0)
        if step := report.skipped or row_filter.reason(report.row):
            put_aside(report.id, step)
        elif needs_patient and is_blank(report.row.cell(table.at["patient"])):
            raise table.error(
                report.row,
                "the patient is blank. Fill it in, with the report's id if it is not known.",
                table.at["patient"],
            )
        else:
            report = decoded(table, report)
            check_length(table, report, corpus.max_characters, "raise corpus.max_characters")
            if step := screen.reason(report.text):
                put_aside(report.id, step)
            else:
                yield report


def _blocks(
    reports: Iterator[Report], table: ReportTable, columns: Mapping[str, int]
) -> Iterator[tuple[list[str], list[dict[str, Any]]]]:
    for block in in_blocks(reports, lambda r: len(r.text), _BLOCK_REPORTS, _BLOCK_CHARACTERS):
        yield (
            list(map(_whole_text, block)),
            [_stored_row(report, table, columns) for report in block],
        )


def _stored_row(report: Report, table: ReportTable, columns: Mapping[str, int]) -> dict[str, Any]:
    patient = report.row.cell(table.at["patient"]).lower().lstrip("0").removesuffix(".0")
    if table.patient_is_inferred and is_nobody(patient):
        patient = f"the patient of report {report.id}"
    return {
        "id": report.id,
        "digest": written_digest(table, report),
        EARLIER: " ".join(earlier_digests(table, report)),
        "patient": None if table.at["patient"] is None else text_digest(patient),
        YEAR: year_of(report.row.cell(table.at["date"])),
        "line": report.row.line,
    } | {name: report.row.cell(at) for name, at in columns.items()}
