"""Stored text: reading it, and the jobs that make public corpora and pre-training text."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from clinembed.corpus.folds import text_groups
from clinembed.corpus.preparation import prepare_block
from clinembed.datasets.catalog import SOURCES, sources_named
from clinembed.datasets.corpora import (
    read_abstracts,
    read_medical_abstracts,
    read_mts_dialog,
    read_mtsamples,
    read_openi,
    read_tcga,
)
from clinembed.datasets.download import fetch
from clinembed.errors import InputError, nearest
from clinembed.files import read_json, write_json
from clinembed.identifiers.name_models import with_model_folder
from clinembed.jobs.job import Work
from clinembed.readers.reports import text_digest
from clinembed.text.tokens import tokenize

DOCUMENTS = "documents.parquet"
SUMMARY = "summary.json"


def read_transcriptions(path: Path) -> pd.DataFrame:
    """MTSamples writes a line break as a comma, which would hide the ends of its sentences."""
    documents = read_mtsamples(path).rename(columns={"specialties": "codes"})
    documents["text"] = [re.sub(r"(?<=[.:?!\s]),+", " ", text) for text in documents["text"]]
    return documents


_READERS: dict[str, Callable[..., pd.DataFrame]] = {
    "tcga": read_tcga,
    "openi": read_openi,
    "mtsamples": read_transcriptions,
    "mts_dialog": read_mts_dialog,
    "medical_abstracts": read_medical_abstracts,
    "ncbi_disease_train": read_abstracts,
    "bc5cdr_train": read_abstracts,
}


def read_documents(folder: Path, without_text: bool = False) -> pd.DataFrame:
    names = pq.read_schema(folder / DOCUMENTS).names
    return pd.read_parquet(
        folder / DOCUMENTS, columns=[n for n in names if n != "text" or not without_text]
    )


def count_documents(folder: Path) -> int:
    return int(pq.read_metadata(folder / DOCUMENTS).num_rows)


def read_rows(folder: Path, rows: Iterable[int]) -> pd.DataFrame:
    """Return some documents in the order asked for, holding one block of the others at a time."""
    wanted, file = np.fromiter(rows, np.int64), pq.ParquetFile(folder / DOCUMENTS)
    distinct, start, parts = np.unique(wanted), 0, []
    for block in file.iter_batches(8192):
        parts.append(
            block.take(distinct[(start <= distinct) & (distinct < start + len(block))] - start)
        )
        start += len(block)
    table = pa.Table.from_batches(parts, file.schema_arrow)
    return table.take(np.searchsorted(distinct, wanted)).to_pandas()


def read_summary(folder: Path) -> dict:
    return dict(read_json(folder / SUMMARY))


def stream_texts(folder: Path, held_out: bool | None = None) -> Iterator[str]:
    """Yield stored texts a block at a time: all of them, or one side of the held-out split."""
    columns = ["text"] if held_out is None else ["text", "held_out"]
    for block in pq.ParquetFile(folder / DOCUMENTS).iter_batches(2048, columns=columns):
        for row in block.to_pylist():
            if held_out is None or row["held_out"] == held_out:
                yield row["text"]


def prepare_corpus(work: Work) -> None:
    """Read a public source and prepare its text, counting what has none."""
    files = (fetch(SOURCES[name], work.context) for name in sources_named(work.settings))
    documents = _READERS[work.settings["source"]](*files)
    documents["digest"] = documents["text"].map(text_digest)
    deidentification = with_model_folder(work.settings.get("deidentify"), work.context)
    documents["text"], replaced = prepare_block(documents["text"], deidentification)
    kept = documents[documents["text"] != ""]
    kept.to_parquet(work.out / DOCUMENTS, index=False)
    summary = {
        "read": len(documents),
        "set_aside": {"empty": len(documents) - len(kept)},
        "replaced": dict(replaced.most_common()),
    }
    write_json(work.out / SUMMARY, summary)


def prepare_examples(work: Work) -> None:
    deidentification = with_model_folder(work.settings["deidentify"], work.context)
    texts, _ = prepare_block(work.settings["texts"], deidentification)
    write_json(work.out / SUMMARY, {"texts": texts})


def has_any_code(documents: pd.DataFrame, codes: list[str]) -> np.ndarray:
    known = {code.lower() for given in documents["codes"] for code in given}
    for code in codes:
        if code.lower() not in known:
            raise InputError(f"no report has the code '{code}'. {nearest(code.lower(), known)}")
    wanted = {code.lower() for code in codes}
    return np.array([any(c.lower() in wanted for c in given) for given in documents["codes"]])


def label_matrix(dataset: pd.DataFrame) -> np.ndarray:
    """Return a dataset's labels with a row for each report and a column for each label."""
    return np.stack(list(dataset["labels"]))


def _texts(folder: Path) -> pd.DataFrame:
    """A concept corpus keeps its text as it was annotated, and gives its training split alone."""
    if "split" not in (stored := pq.read_schema(folder / DOCUMENTS).names):
        columns = [name for name in ("id", "text", "patient") if name in stored]
        return pd.read_parquet(folder / DOCUMENTS, columns=columns)
    train = pd.read_parquet(
        folder / DOCUMENTS, columns=["id", "text"], filters=[("split", "=", "train")]
    )
    return train.assign(text=prepare_block(train["text"], None)[0])


def gather_text(work: Work) -> None:
    """Join sources into one shuffled body of text, and hold some out with all its repeats."""
    parts = [_texts(work.inputs[name]).assign(source=name) for name in work.settings["sources"]]
    documents = pd.concat(parts, ignore_index=True)
    if "exclude" in work.inputs:
        excluded = list(stream_texts(work.inputs["exclude"]))
        groups = text_groups([*documents["text"], *excluded])
        documents = documents[~np.isin(groups[: len(documents)], groups[len(documents) :])]
    groups = text_groups(documents["text"])
    if (n_groups := len(set(groups))) < 2:
        raise InputError("fewer than two distinct texts are left; set corpus.pretrain_on to all")
    rng = np.random.default_rng(work.settings["seed"])
    chosen = rng.permutation(n_groups)[: max(1, round(work.settings["held_out"] * n_groups))]
    documents = documents.assign(held_out=np.isin(groups, chosen))
    documents.iloc[rng.permutation(len(documents))].to_parquet(work.out / DOCUMENTS, index=False)
    summary = {
        "documents": len(documents),
        "held_out": int(documents["held_out"].sum()),
        "tokens": sum(len(tokenize(text)) for text in documents["text"]),
    }
    write_json(work.out / SUMMARY, summary)
