"""A corpus read once, and kept on disk as word ids so that memory does not grow with it."""

import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, pairwise
from typing import IO

import numpy as np
from numpy.typing import NDArray

from clinembed.errors import InputError

Ids = NDArray[np.int32]
Counts = NDArray[np.int64]

_BLOCK = 1 << 20
_TOKENISE = "Give each document as a list of words, such as tokenize(text) or text.split()."


@dataclass(frozen=True)
class Corpus:
    """Documents without their rare words. Document d is `ids[offsets[d] : offsets[d + 1]]`.

    A word's id is its place in `words`, which runs from the commonest to the rarest.
    """

    words: list[str]
    counts: Counts
    ids: Ids
    offsets: Counts

    @property
    def n_documents(self) -> int:
        return len(self.offsets) - 1

    def documents(self) -> Iterator[Ids]:
        return (self.ids[start:stop] for start, stop in pairwise(self.offsets))

    def batches(self, size: int) -> list[tuple[int, int]]:
        """Cut `ids` into half-open spans, splitting only documents of more than `size` words."""
        marks = np.arange(size, len(self.ids), size)
        ends = self.offsets[np.searchsorted(self.offsets, marks)]
        cuts = np.where(ends - marks < size, ends, marks)
        return list(pairwise(sorted({0, *cuts.tolist(), len(self.ids)})))


@contextmanager
def encoded(documents: Iterable[Iterable[str]], min_count: int) -> Iterator[Corpus]:
    """Read the documents once, into a temporary file that not even a killed run leaves behind."""
    with tempfile.TemporaryFile() as file:
        seen, offsets = _write_ids(documents, file)
        ids = np.asarray(np.memmap(file, dtype=np.int32, mode="r+"))
        counts = np.zeros(len(seen), dtype=np.int64)
        for start in range(0, len(ids), _BLOCK):
            counts += np.bincount(ids[start : start + _BLOCK], minlength=len(seen))
        kept = _frequent(counts, min_count)
        new_ids = np.full(len(seen), -1, dtype=np.int32)
        new_ids[kept] = np.arange(len(kept))
        offsets = _renumber(ids, offsets, new_ids)
        if np.diff(offsets).max() < 2:
            raise InputError(
                "The corpus has no co-occurrences: no document holds two words that reach "
                f"min_count={min_count}. Give whole reports or sentences, or lower min_count."
            )
        yield Corpus([str(seen[i]) for i in kept], counts[kept], ids[: offsets[-1]], offsets)


def _write_ids(documents: Iterable[Iterable[str]], file: IO[bytes]) -> tuple[list[str], Counts]:
    """Number the words as they first appear, since their counts are known only at the end."""
    if isinstance(documents, str | bytes) or not isinstance(documents, Iterable):
        raise InputError(f"The corpus is a {type(documents).__name__}, not documents. {_TOKENISE}")
    numbers: dict[str, int] = defaultdict(count().__next__)
    offsets = array("q", [0])
    for place, document in enumerate(documents, start=1):
        if isinstance(document, str | bytes):
            raise InputError(f"Document {place} is a plain string. {_TOKENISE}")
        try:
            ids = array("i", map(numbers.__getitem__, document))
        except TypeError as error:
            raise InputError(f"Document {place} is not a list of words. {_TOKENISE}") from error
        file.write(ids)
        offsets.append(offsets[-1] + len(ids))
    file.flush()
    if not numbers:
        raise InputError("The corpus has no words. Give documents that hold some text.")
    for word in numbers:
        if not isinstance(word, str):
            raise InputError(f"The corpus holds {word!r}, which is not a string. {_TOKENISE}")
    return list(numbers), np.array(offsets, dtype=np.int64)


def _frequent(counts: Counts, min_count: int) -> Counts:
    """Return the words to keep, commonest first; ties stay in their order of appearance."""
    kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
    if len(kept) < 2:
        remedy = "Give more text, or lower min_count." if len(counts) > 1 else "Give more text."
        raise InputError(
            f"The corpus is too small to train on: {'only one' if len(kept) else 'no'} word "
            f"reaches min_count={min_count} ({counts.sum():,} tokens, {len(counts):,} distinct), "
            f"and at least two must. {remedy}"
        )
    return kept


def _renumber(ids: Ids, offsets: Counts, new_ids: Ids) -> Counts:
    """Rewrite the ids in place, closing up those that become -1. Return the new offsets."""
    new_offsets = np.zeros_like(offsets)
    written = 0
    for start in range(0, len(ids), _BLOCK):
        block = new_ids[ids[start : start + _BLOCK]]
        keep = block >= 0
        ends = written + np.cumsum(keep)
        first, last = np.searchsorted(offsets, [start, start + len(block)], side="right")
        new_offsets[first:last] = ends[offsets[first:last] - start - 1]
        ids[written : ends[-1]] = block[keep]
        written = int(ends[-1])
    return new_offsets
