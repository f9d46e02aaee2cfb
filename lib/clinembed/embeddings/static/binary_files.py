"""The binary formats of word vectors.

word2vec's is a header line, then each key, a space and its 32-bit floats. fastText's holds
settings, a dictionary, a row for each word and each n-gram bucket, and an output matrix that only
training needs. There a word's vector is the mean of its own row and the rows of its n-grams.
"""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from clinembed.embeddings.static.selection import CUT_REMEDY, Malformed, Selection, decode
from clinembed.embeddings.static.text_files import parse_header
from clinembed.embeddings.static.vectors import Matrix, Subwords, Vectors, ngram_buckets

_CHUNK = 2**16
_LONGEST_KEY = 2**16
_LOOKAHEAD = 200
_WORD_AND_SPACE = re.compile(rb"[^\x00-\x20]{1,60} ")
_SPACED = "keys that seem to hold a space, which this format cannot mark, were read whole"
FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_NEWEST_VERSION = 12
# Magic, version, dimensions, seven training settings, buckets, n-gram lengths, two more settings;
# then the dictionary's entries, words, labels, tokens and pruned buckets.
_HEADER = struct.Struct("<4x 2i 28x 3i 12x 3i 8x q")
_MATRIX_HEADER = struct.Struct("<?2q")
_COUNT_AND_KIND = 9
_ROWS_PER_READ = 4096


class Cursor:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._buffer = b""
        self._at = 0

    @property
    def position(self) -> int:
        return self._stream.tell() - len(self._buffer) + self._at

    def look(self, size: int) -> bytes:
        """Return the next bytes without moving on: fewer than `size` at the end of the stream."""
        if self._at + size > len(self._buffer):
            self._buffer = self._buffer[self._at :] + self._stream.read(max(size, _CHUNK))
            self._at = 0
        return self._buffer[self._at : self._at + size]

    def take(self, size: int) -> bytes:
        """Return the next bytes and move on: fewer than `size` at the end of the stream."""
        taken = self.look(size)
        self._at += len(taken)
        return taken

    def take_until(self, delimiter: bytes) -> bytes | None:
        """Move past a one-byte delimiter and return what came before, or None if none is near."""
        end = self._buffer.find(delimiter, self._at)
        if end < 0:
            self.look(_LONGEST_KEY)
            end = self._buffer.find(delimiter, self._at)
            if end < 0:
                return None
        taken, self._at = self._buffer[self._at : end], end + 1
        return taken


def read_word2vec(stream: IO[bytes], selection: Selection) -> Vectors:
    header = parse_header(stream.readline())
    assert header, "the format was recognised by its header"
    count, dimensions = header
    size, cursor, values = 4 * dimensions, Cursor(stream), bytearray()
    for entry in range(1, count + 1):
        key = _take_key(cursor, size, selection)
        vector = cursor.take(size)
        if key is None or len(vector) < size:
            raise Malformed(
                f"the file breaks off in word {entry:,} of {count:,}, near byte "
                f"{cursor.position:,}. It looks cut short. {CUT_REMEDY}"
            )
        if selection.admit(key):
            values += vector
    if cursor.look(_LOOKAHEAD).strip():
        raise Malformed(
            f"data goes on at byte {cursor.position:,}, after the {count:,} words of {dimensions} "
            f"dimensions that the header promises. {CUT_REMEDY}"
        )
    return Vectors(selection.words, np.frombuffer(values, "<f4").reshape(-1, dimensions))


def _take_key(cursor: Cursor, size: int, selection: Selection) -> bytes | None:
    key = cursor.take_until(b" ")
    if key is None:
        return None
    # The original program ends each vector with a newline, and gensim does not.
    key = key.lstrip(b"\n")
    if extra := _rest_of_key(cursor.look(_LOOKAHEAD + size), size):
        key += b" " + cursor.take(extra)[:-1]
        selection.note(_SPACED, decode(key))
    return key


def _rest_of_key(ahead: bytes, size: int) -> int:
    """Return how many bytes after a key's first space still belong to the key.

    Writers do not escape spaces. Taking the first for the end would silently spoil this vector
    and the next key, but it shows: letters and shifted bytes make absurd floats.
    """
    start = 0
    while word := _WORD_AND_SPACE.match(ahead, start):
        if start == 0 and _is_plausible(ahead[:size], size):
            break
        start = word.end()
        if _is_plausible(ahead[start : start + size], size):
            return start
    return 0


def _is_plausible(vector: bytes, size: int) -> bool:
    if len(vector) < size:
        return False
    sizes = np.abs(np.frombuffer(vector, "<f4"))
    return bool(((sizes == 0) | ((sizes > 1e-15) & (sizes < 1e6))).all())


@dataclass(frozen=True)
class _Layout:
    dimensions: int
    n_buckets: int
    min_n: int
    max_n: int
    n_words: int

    @property
    def has_ngrams(self) -> bool:
        return self.n_buckets > 0 and self.max_n >= max(self.min_n, 1)

    @property
    def row_bytes(self) -> int:
        return 4 * self.dimensions


def read_fasttext(stream: IO[bytes], selection: Selection) -> Vectors:
    layout = _read_layout(stream)
    keys = _read_dictionary(stream, layout, selection)
    n_rows = _read_matrix_header(stream, layout)
    if n_rows != layout.n_words + layout.n_buckets:
        raise _damaged(stream, f"the matrix has {n_rows:,} rows, not one a word and a bucket")

    start = stream.tell()
    matrix = _read_rows(stream, start, np.array(list(keys), dtype=np.int64), layout)
    subwords = None
    if layout.has_ngrams:
        needed = None if selection.wanted is None else [*keys.values(), *selection.unseen()]
        subwords = _read_buckets(stream, start + layout.n_words * layout.row_bytes, needed, layout)
        for vector, key in zip(matrix, keys.values(), strict=True):
            rows = subwords.rows(key)
            vector[:] = (vector + subwords.buckets[rows].sum(axis=0)) / (len(rows) + 1)
        if needed is not None:
            subwords = subwords.only_for(selection.unseen())
    _require_whole(stream, start + n_rows * layout.row_bytes, layout)
    return Vectors(selection.words, matrix, subwords=subwords)


def _read_layout(stream: IO[bytes]) -> _Layout:
    fields = _HEADER.unpack(_read_exactly(stream, _HEADER.size, "its header"))
    version, dimensions, n_buckets, min_n, max_n, n_entries, n_words, n_labels, n_pruned = fields
    if version > _NEWEST_VERSION:
        raise Malformed(f"fastText format {version} is unknown. Use the model's .vec file.")
    if n_labels > 0 or n_pruned >= 0:
        raise Malformed(
            "this fastText model is a classifier or is quantized. Use its .vec file, or a model "
            "trained with skipgram or cbow."
        )
    if dimensions < 1 or min(n_buckets, min_n, max_n, n_words) < 0 or n_entries != n_words:
        raise _damaged(stream, "the header's sizes are impossible")
    return _Layout(dimensions, n_buckets, min_n, max_n, n_words)


def _read_dictionary(stream: IO[bytes], layout: _Layout, selection: Selection) -> dict[int, str]:
    """Return the kept keys by their row, spelled as in the file."""
    cursor, keys = Cursor(stream), {}
    for row in range(layout.n_words):
        key = cursor.take_until(b"\0")
        if key is None or len(cursor.take(_COUNT_AND_KIND)) < _COUNT_AND_KIND:
            raise _cut(f"word {row + 1:,} of {layout.n_words:,} in its dictionary")
        if selection.admit(key):
            keys[row] = decode(key)
    stream.seek(cursor.position)
    return keys


def _read_matrix_header(stream: IO[bytes], layout: _Layout) -> int:
    header = _read_exactly(stream, _MATRIX_HEADER.size, "or before the header of a matrix")
    quantized, n_rows, n_columns = _MATRIX_HEADER.unpack(header)
    if quantized or n_columns != layout.dimensions or not 0 <= n_rows < 2**32:
        raise _damaged(stream, f"a matrix of {layout.dimensions} columns should start here")
    return n_rows


def _read_buckets(
    stream: IO[bytes], start: int, words: Iterable[str] | None, layout: _Layout
) -> Subwords:
    """Read the buckets of these words' n-grams, or all of them."""
    lengths = (layout.min_n, layout.max_n)
    if words is None:
        return Subwords(_read_rows(stream, start, np.arange(layout.n_buckets), layout), *lengths)
    needed = np.zeros(layout.n_buckets, dtype=bool)
    for word in words:
        needed[ngram_buckets(word, *lengths, layout.n_buckets)] = True
    kept = np.flatnonzero(needed)
    return Subwords(_read_rows(stream, start, kept, layout), *lengths, kept, layout.n_buckets)


def _read_rows(stream: IO[bytes], start: int, rows: NDArray[np.int64], layout: _Layout) -> Matrix:
    """Read rising rows of the matrix at `start`. Going only forwards suits a compressed stream."""
    matrix = np.empty((len(rows), layout.dimensions), dtype=np.float32)
    done = 0
    while done < len(rows):
        near = rows[done : np.searchsorted(rows, rows[done] + _ROWS_PER_READ)] - rows[done]
        stream.seek(start + int(rows[done]) * layout.row_bytes)
        block = _read_exactly(stream, (int(near[-1]) + 1) * layout.row_bytes, "its vectors")
        stored = np.frombuffer(block, "<f4").reshape(-1, layout.dimensions)
        matrix[done : done + len(near)] = stored[near]
        done += len(near)
    return matrix


def _require_whole(stream: IO[bytes], output_start: int, layout: _Layout) -> None:
    """Refuse a truncated file, even if it holds all the rows that were asked for."""
    stream.seek(output_start)
    if size := _read_matrix_header(stream, layout) * layout.row_bytes:
        stream.seek(stream.tell() + size - 1)
        _read_exactly(stream, 1, "its output matrix")
    # An archive verifies its checksum on being read past its end.
    stream.read(1)


def _read_exactly(stream: IO[bytes], size: int, part: str) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise _cut(part)
    return data


def _cut(part: str) -> Malformed:
    return Malformed(f"this fastText model is cut short in {part}. {CUT_REMEDY}")


def _damaged(stream: IO[bytes], cause: str) -> Malformed:
    return Malformed(
        f"this fastText model is damaged near byte {stream.tell():,}: {cause}. {CUT_REMEDY}"
    )
