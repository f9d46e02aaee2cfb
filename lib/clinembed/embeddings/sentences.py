"""A vector for each sentence: from word vectors, from a frozen encoder, or from the store."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import compress
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

from clinembed.corpus.build import SUMMARY, read_documents, read_summary
from clinembed.embeddings.static.vectors import Matrix, Vectors
from clinembed.files import write_json
from clinembed.jobs.devices import clock, device_of
from clinembed.jobs.job import Work
from clinembed.text.structure import split_report, wordings
from clinembed.text.tokens import tokenize

_BLOCK = 8192  # sentences encoded at a time


class Encodes(Protocol):
    def encode(self, texts: Sequence[str]) -> Matrix:
        """Return a row for each text."""
        ...


class SentenceEncoder(Encodes, Protocol):
    @property
    def dimensions(self) -> int: ...

    @property
    def size(self) -> int:
        """How many numbers the embedding holds."""
        ...

    def save(self, folder: str | Path) -> None: ...


def pooled_words(vectors: Vectors, texts: Sequence[str], average: bool) -> NDArray[np.float64]:
    """Sum or average each text's words. One that the embedding cannot give counts as zero."""
    counter = CountVectorizer(analyzer=tokenize)
    counts = counter.fit_transform([*texts, "."])[:-1]  # the vocabulary may not be empty
    sums = counts @ vectors.table(counter.get_feature_names_out().tolist()).astype(np.float64)
    return sums / np.maximum(np.asarray(counts.sum(axis=1)), 1) if average else sums


class MeanOfWords:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors, self.dimensions, self.size = vectors, vectors.dimensions, vectors.size

    def encode(self, texts: Sequence[str]) -> Matrix:
        return pooled_words(self.vectors, texts, average=True).astype(np.float32)

    def save(self, folder: str | Path) -> None:
        self.vectors.save(folder)


class StoredSentences:
    """Looks up what `encode_sentences` stored, and opens the embedding only for what is missing."""

    def __init__(self, store: Path, embedding: Path, device: str = "auto") -> None:
        self._embedding, self._device = embedding, device
        self._checksums = np.load(store / "checksums.npy")
        self._vectors = np.load(store / "vectors.npy", mmap_mode="r")
        self.dimensions, self.size = self._vectors.shape[1], read_summary(store)["parameters"]

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return open_encoder(self._embedding, self._device)

    def encode(self, texts: Sequence[str]) -> Matrix:
        wanted = _checksums(texts)
        rows = np.searchsorted(self._checksums, wanted)
        held = rows < len(self._checksums)
        held[held] = self._checksums[rows[held]] == wanted[held]
        vectors = np.empty((len(texts), self.dimensions), dtype=np.float32)
        vectors[held] = self._vectors[rows[held]]
        if not held.all():
            vectors[~held] = self._encoder.encode(list(compress(texts, ~held)))
        return vectors

    def save(self, folder: str | Path) -> None:
        """Write the embedding alone: the stored vectors would tell of the reports."""
        self._encoder.save(folder)


def is_static(folder: Path) -> bool:
    return (folder / "vectors.json").is_file()


def open_encoder(folder: Path, device: str = "auto", store: Path | None = None) -> SentenceEncoder:
    """Open a stored embedding of either kind, behind its stored sentences if there are any."""
    if store:
        return StoredSentences(store, folder, device)
    if is_static(folder):
        return MeanOfWords(Vectors.for_model(folder))
    from clinembed.embeddings.contextual.frozen import FrozenEncoder  # loads torch

    return FrozenEncoder.load(folder, device)


def _checksums(texts: Iterable[str]) -> NDArray[np.bytes_]:
    digests = [blake2b(text.encode(), digest_size=16).hexdigest() for text in texts]
    return np.array(digests, dtype="S32")


def encode_sentences(work: Work) -> None:
    """Store each distinct sentence's vector. `seconds` leaves out the loading of the encoder."""
    texts = read_documents(work.inputs["labelled"])["text"]
    headings = work.settings.get("headings")
    sentences = [s for text in texts for s in wordings(text, split_report(text, headings))]
    distinct = sorted(dict.fromkeys(sentences), key=len)
    checksums = _checksums(distinct)
    rows = np.argsort(np.argsort(checksums))
    encoder = open_encoder(work.inputs["embedding"], work.context.device)
    shape = (len(distinct), encoder.dimensions)
    vectors = np.lib.format.open_memmap(work.out / "vectors.npy", "w+", np.float32, shape)
    device = device_of(encoder)
    start = clock(device)
    for at in range(0, len(distinct), _BLOCK):
        vectors[rows[at : at + _BLOCK]] = encoder.encode(distinct[at : at + _BLOCK])
    summary = {
        "seconds": clock(device) - start,
        "device": device,
        "reports": len(texts),
        "sentences": len(sentences),
        "distinct_sentences": len(distinct),
        "parameters": encoder.size,
    }
    vectors.flush()
    np.save(work.out / "checksums.npy", np.sort(checksums))
    write_json(work.out / SUMMARY, summary)


def encode_terms(work: Work) -> None:
    """Store whole terms as if each were a word, so that they are scored like static vectors."""
    terms = work.settings["terms"]
    encoder = open_encoder(work.inputs["embedding"], work.context.device)
    Vectors(terms, encoder.encode(terms)).save(work.out)
