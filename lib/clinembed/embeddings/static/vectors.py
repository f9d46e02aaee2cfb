"""The interface that every static embedding shares, and its stored form."""

import json
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clinembed.errors import InputError
from clinembed.files import read_json

FORMAT = 1
FOR_MODELS = "for_models"  # a subfolder with the part of the vectors that a model may hold
Matrix = NDArray[np.float32]


def ngram_buckets(word: str, min_n: int, max_n: int, n_buckets: int) -> list[int]:
    """Return the bucket that fastText hashes each of the word's character n-grams to."""
    from gensim.models.fasttext import ft_ngram_hashes

    encodable = word.encode("utf-8", "replace").decode("utf-8")
    return ft_ngram_hashes(encodable, min_n, max_n, n_buckets)


@dataclass(frozen=True)
class Subwords:
    """fastText's hashed character n-grams, from which an unseen word can be composed.

    A public model's buckets fill gigabytes, so a part may be held: `kept` then gives the rising
    bucket number of each row, out of `total` buckets.
    """

    buckets: Matrix
    min_n: int
    max_n: int
    kept: NDArray[np.int64] | None = None
    total: int | None = None

    def rows(self, word: str) -> NDArray[np.int64]:
        """Return the rows of the word's n-grams. If any is not held there are none."""
        hashes = ngram_buckets(word, self.min_n, self.max_n, self.total or len(self.buckets))
        numbers = np.array(hashes, dtype=np.int64)
        if self.kept is None:
            return numbers
        rows = np.searchsorted(self.kept, numbers)
        held = (rows < len(self.kept)).all() and (self.kept[rows] == numbers).all()
        return rows if held else rows[:0]

    def compose(self, word: str) -> Matrix | None:
        """Return the mean of the word's n-gram vectors, or None if it has no n-gram."""
        rows = self.rows(word)
        return self.buckets[rows].mean(axis=0) if word and len(rows) else None

    def only_for(self, words: Iterable[str]) -> "Subwords":
        """Keep just the buckets that compose these words."""
        needed = np.zeros(len(self.buckets), dtype=bool)
        for word in words:
            needed[self.rows(word)] = True
        rows = np.flatnonzero(needed)
        kept = rows if self.kept is None else self.kept[rows]
        total = self.total or len(self.buckets)
        return Subwords(np.asarray(self.buckets[rows]), self.min_n, self.max_n, kept, total)


class Vectors:
    """One vector for each word.

    `word in v` and `len(v)` refer to the words seen in training. `v[word]` also composes an
    unseen word where the embedding has subwords, and raises KeyError otherwise.
    """

    def __init__(
        self,
        words: Sequence[str],
        matrix: Matrix,
        *,
        subwords: Subwords | None = None,
        composed: "Vectors | None" = None,
        documents: Matrix | None = None,
        losses: Sequence[float] = (),
    ) -> None:
        self.words = list(words)
        self.matrix = np.asarray(matrix, dtype=np.float32)
        self.subwords = subwords
        self.composed = composed  # unseen words whose vectors were composed beforehand
        self.documents = documents
        self.losses = [float(loss) for loss in losses]
        self.index = {word: row for row, word in enumerate(self.words)}
        if self.matrix.ndim != 2 or not len(self.index) == len(self.words) == len(self.matrix):
            raise ValueError("vectors need distinct words, and one row of the matrix for each")

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.index

    def __getitem__(self, word: str) -> Matrix:
        vector = self.matrix[self.index[word]] if word in self.index else self.compose(word)
        if vector is None:
            raise KeyError(word)
        return np.array(vector)

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, {self.dimensions} dimensions>"

    @property
    def dimensions(self) -> int:
        return int(self.matrix.shape[1])

    @property
    def size(self) -> int:
        """How many numbers the word and subword vectors hold."""
        return self.matrix.size + (self.subwords.buckets.size if self.subwords else 0)

    @property
    def composes(self) -> bool:
        return bool(self.subwords or self.composed)

    def compose(self, word: str) -> Matrix | None:
        """Build a vector for an unseen word from its parts, where the embedding can."""
        if self.composed and word in self.composed:
            return self.composed[word]
        return self.subwords.compose(word) if self.subwords else None

    def find(self, word: str, compose: bool = False) -> Matrix | None:
        """Look a word up in its own case, then in lower case, since `ALL` is not `all`."""
        for form in (word, word.lower()):
            if form in self.index:
                return self[form]
        return self.compose(word.lower()) if compose else None

    def table(self, words: Sequence[str]) -> Matrix:
        """Return a row for each word: seen, else composed, else zero."""
        rows = np.zeros((len(words), self.dimensions), dtype=np.float32)
        for row, word in enumerate(words):
            if (vector := self.find(word, compose=True)) is not None:
                rows[row] = vector
        return rows

    @cached_property
    def unit(self) -> Matrix:
        """The matrix with every row scaled to length one."""
        return unit_rows(self.matrix)

    def only(self, words: Iterable[str]) -> "Vectors":
        """Keep those of the words that were seen."""
        kept = [word for word in words if word in self]
        return Vectors(kept, self.table(kept))

    def without(self, words: Container[str]) -> "Vectors":
        """Drop the words whose lower case is among these."""
        rows = [row for row, word in enumerate(self.words) if word.lower() not in words]
        kept, composed = [self.words[row] for row in rows], self.composed
        composed = composed.without(words) if composed else None
        return Vectors(kept, self.matrix[rows], subwords=self.subwords, composed=composed)

    def neighbours(
        self, word: str, n: int = 5, among: Iterable[str] | None = None
    ) -> list[tuple[str, float]]:
        """Return the n other words of highest cosine, nearest first."""
        cosines = self.unit @ unit_rows(self[word][None])[0]
        names = self.words if among is None else [name for name in among if name in self.index]
        rows = np.array([self.index[name] for name in names if name != word], dtype=np.int64)
        best = rows[np.argsort(-cosines[rows], kind="stable")[:n]]
        return [(self.words[row], float(cosines[row])) for row in best]

    def save(self, folder: str | Path) -> None:
        """Write `vectors.json` and NumPy arrays into a folder."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "vectors.npy", self.matrix)
        if self.subwords:
            np.save(folder / "subwords.npy", self.subwords.buckets)
        if self.subwords and self.subwords.kept is not None:
            np.save(folder / "kept_buckets.npy", self.subwords.kept)
        if self.composed:
            self.composed.save(folder / "composed")
        if self.documents is not None:
            np.save(folder / "documents.npy", self.documents)
        header = {
            "format": FORMAT,
            "ngrams": [self.subwords.min_n, self.subwords.max_n] if self.subwords else None,
            "total_buckets": self.subwords.total if self.subwords else None,
            "composed": bool(self.composed),
            "documents": self.documents is not None,
            "losses": self.losses,
            "words": self.words,
        }
        (folder / "vectors.json").write_text(json.dumps(header), encoding="utf-8")

    @classmethod
    def for_model(cls, folder: Path) -> "Vectors":
        """Load stored vectors without document vectors, and without one patient's words."""
        vectors = cls.load(folder / FOR_MODELS if (folder / FOR_MODELS).is_dir() else folder)
        vectors.documents = None
        return vectors

    @classmethod
    def load(cls, folder: str | Path) -> "Vectors":
        """Read a folder written by `save`. The large arrays are mapped, not read."""
        folder = Path(folder)
        try:
            header = read_json(folder / "vectors.json")
            if header["format"] > FORMAT:
                raise ValueError(f"format {header['format']} needs a newer clinembed")
            subwords = documents = None
            if header["ngrams"]:
                buckets = np.load(folder / "subwords.npy", mmap_mode="r")
                total = header.get("total_buckets")
                kept = np.load(folder / "kept_buckets.npy") if total else None
                min_n, max_n = header["ngrams"]
                subwords = Subwords(buckets, min_n, max_n, kept, total)
            if header["documents"]:
                documents = np.load(folder / "documents.npy", mmap_mode="r")
            matrix = np.load(folder / "vectors.npy")
            return cls(
                header["words"],
                matrix,
                subwords=subwords,
                composed=cls.load(folder / "composed") if header.get("composed") else None,
                documents=documents,
                losses=header["losses"],
            )
        except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
            raise InputError(f"{folder}: cannot read these saved vectors: {error}") from error


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale each row to length one, leaving zero rows as they are."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return (matrix / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def join(parts: Iterable[Vectors]) -> Vectors:
    """Return a vector for every word of any part, in the order of the parts and their words.

    A part that lacks a word gives its vector for the lower-case form, else one composed from
    subwords, else zeros. Parts are not rescaled, so one with longer vectors weighs more in a
    cosine. The result has no subwords: a word that no part has seen is unknown.
    """
    parts = list(parts)
    if not parts:
        raise InputError("There are no vectors to join. Name at least one set.")
    words = list(dict.fromkeys(word for part in parts for word in part.words))
    return Vectors(words, np.hstack([part.table(words) for part in parts]))
