"""Jobs that make the study's text: the corpus, its labelled part, and pre-training text."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from clinembed.corpus.folds import make_folds, text_groups
from clinembed.corpus.prepare import prepare_text
from clinembed.corpus.tokens import tokenize
from clinembed.errors import InputError, nearest
from clinembed.files import read_json, write_json
from clinembed.jobs.job import Work
from clinembed.sources.download import source_of
from clinembed.sources.mtsamples import read_mtsamples
from clinembed.sources.openi import read_openi
from clinembed.sources.pubtator import read_abstracts

DOCUMENTS = "documents.parquet"
SUMMARY = "summary.json"


def _read_transcriptions(path: Path) -> pd.DataFrame:
    """MTSamples writes a line break as a comma, which would hide the ends of its sentences."""
    documents = read_mtsamples(path).rename(columns={"specialties": "codes"})
    documents["text"] = [re.sub(r"(?<=[.:?!\s]),+", " ", text) for text in documents["text"]]
    return documents


_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "openi": read_openi,
    "mtsamples": _read_transcriptions,
    "ncbi_disease_train": read_abstracts,
    "bc5cdr_train": read_abstracts,
}


def read_documents(folder: Path) -> pd.DataFrame:
    return pd.read_parquet(folder / DOCUMENTS)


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
    """Read a source and prepare its text, counting what has none."""
    documents = _READERS[work.settings["source"]](source_of(work))
    documents["text"] = documents["text"].map(prepare_text)
    kept = documents[documents["text"] != ""]
    kept.to_parquet(work.out / DOCUMENTS, index=False)
    write_json(work.out / SUMMARY, {"read": len(documents), "empty": len(documents) - len(kept)})


def _has_any(documents: pd.DataFrame, codes: list[str]) -> np.ndarray:
    known = {code.lower() for given in documents["codes"] for code in given}
    for code in codes:
        if code.lower() not in known:
            raise InputError(f"no report has the code '{code}'. {nearest(code.lower(), known)}")
    wanted = {code.lower() for code in codes}
    return np.array([any(c.lower() in wanted for c in given) for given in documents["codes"]])


def choose_labelled(work: Work) -> None:
    """Keep the labelled reports, or a seeded sample with every positive of each rare label."""
    documents = read_documents(work.inputs["corpus"])
    if "among" in work.settings:
        documents = documents[_has_any(documents, work.settings["among"])]
    else:
        documents = documents[documents["labelled"]]
    size, rare = work.settings["size"], []
    if size is not None and size < len(documents):
        certain = np.zeros(len(documents), dtype=bool)
        for name, codes in work.settings["labels"].items():
            positive = _has_any(documents, codes)
            if positive.mean() < work.settings["rare_below"]:
                certain |= positive
                rare.append(name)
        if certain.sum() >= size:
            raise InputError(
                f"corpus.sample is {size}, but rare labels alone have {certain.sum()} positives; "
                "raise it, or lower corpus.rare_below"
            )
        order = np.random.default_rng(work.settings["seed"]).random(len(documents)) - certain
        documents = documents.iloc[np.sort(np.argsort(order)[:size])]
    documents.to_parquet(work.out / DOCUMENTS, index=False)
    write_json(work.out / SUMMARY, {"kept_every_positive": rare})


def make_dataset(work: Work) -> None:
    """Label the reports for one task and deal them into folds."""
    documents = read_documents(work.inputs["labelled"])[["id", "text"]]
    corpus = read_documents(work.inputs["corpus"])
    rows = pd.Index(corpus["id"]).get_indexer(documents["id"])
    names = [name for name, _ in work.settings["labels"]]
    labels = np.column_stack([_has_any(corpus, c)[rows] for _, c in work.settings["labels"]])
    groups, n_folds = text_groups(documents["text"]), work.settings["folds"]
    folds = make_folds(documents["text"], labels, groups, n_folds, work.settings["seed"])
    for name, positive in zip(names, labels.T, strict=True):
        for side, members in (("positive", positive), ("negative", ~positive)):
            if len(set(folds[members])) < n_folds:
                raise InputError(
                    f"the label '{name}' has {members.sum()} {side} reports, in "
                    f"{len(set(groups[members]))} groups, among {len(documents)}: too few to put "
                    f"one in each of {n_folds} folds. Label more reports, raise corpus.sample, "
                    "or lower statistics.folds."
                )
    dataset = documents.assign(group=groups, fold=folds, labels=list(labels.astype(np.int8)))
    dataset.to_parquet(work.out / DOCUMENTS, index=False)
    write_json(work.out / SUMMARY, {"labels": names})


def label_matrix(dataset: pd.DataFrame) -> np.ndarray:
    """Return a dataset's labels with a row for each report and a column for each label."""
    return np.stack(list(dataset["labels"]))


def gather_text(work: Work) -> None:
    """Join sources into one shuffled body of text, and hold some out with all its repeats."""
    parts = [
        read_documents(work.inputs[source])[["id", "text"]].assign(source=source)
        for source in work.settings["sources"]
    ]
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
