"""The words that a model may hold: those that the reports of two patients have.

A word of one patient alone may be a name that de-identification missed, and a model is made to be
handed on. Where patients are not known, each distinct text counts as a patient's.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

import pyarrow.parquet as pq

from clinembed.corpus.build import DOCUMENTS, SUMMARY, read_summary
from clinembed.text.tokens import fingerprint

_WORD = re.compile(r"\w+")


def shared_terms(documents: Iterable[tuple[Hashable, Iterable[str]]]) -> set[str]:
    """Return the terms that two owners have, given each document's owner and terms."""
    first: dict[str, Hashable] = {}
    shared: set[str] = set()
    for owner, terms in documents:
        shared.update([t for t in set(terms) - shared if first.setdefault(t, owner) != owner])
    return shared


def shared_words(texts: Iterable[tuple[Hashable, str]]) -> set[str]:
    """Return in lower case the words that two owners have, given each text after its owner."""
    return shared_terms((owner, _WORD.findall(text.lower())) for owner, text in texts)


def only_shared(text: str, shared: set[str]) -> str:
    """Return the text without its other words."""
    return _WORD.sub(lambda word: word[0] if word[0].lower() in shared else "", text)


def owned_texts(folder: Path) -> Iterator[tuple[Hashable, str]]:
    """Yield each stored text after its patient, or else after a checksum of its words."""
    file = pq.ParquetFile(folder / DOCUMENTS)
    columns = [name for name in ("text", "patient") if name in file.schema_arrow.names]
    for block in file.iter_batches(2048, columns=columns):
        for row in block.to_pylist():
            yield row.get("patient") or hash(fingerprint(row["text"])), row["text"]


def is_published(corpus: Path) -> bool:
    """Whether this is a concept corpus that anyone can download, whose words are no secret."""
    return (corpus / SUMMARY).exists() and bool(read_summary(corpus).get("published"))
