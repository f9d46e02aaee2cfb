"""word2vec's binary format: a header line, then each key, a space and its 32-bit floats."""

import re
from typing import IO

import numpy as np

from clinembed.embeddings.static.formats.cursor import Cursor
from clinembed.embeddings.static.formats.selection import CUT_REMEDY, Malformed, Selection, decode
from clinembed.embeddings.static.formats.text import parse_header
from clinembed.embeddings.static.vectors import Vectors

_LOOKAHEAD = 200
_WORD_AND_SPACE = re.compile(rb"[^\x00-\x20]{1,60} ")
_SPACED = "keys that seem to hold a space, which this format cannot mark, were read whole"


def read(stream: IO[bytes], selection: Selection) -> Vectors:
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
