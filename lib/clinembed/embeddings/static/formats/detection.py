"""Tell a file's format from its first bytes, since `.bin` and `.txt` each name several."""

import re
from collections.abc import Callable
from typing import IO

from clinembed.embeddings.static.formats import fasttext, text, word2vec
from clinembed.embeddings.static.formats.selection import CUT_REMEDY, Malformed, Selection
from clinembed.embeddings.static.vectors import Vectors

Reader = Callable[[IO[bytes], Selection], Vectors]
# Best first: a fastText model can compose, and binary numbers are not rounded.
READERS: list[Reader] = [fasttext.read, word2vec.read, text.read]

_HEAD_BYTES = 2**18
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_MISTAKES = {
    rb"(\xef\xbb\xbf)?\s*\Z": f"the file is empty. {CUT_REMEDY}",
    rb"\xff\xfe|\xfe\xff": "the file is in UTF-16. Save it as UTF-8.",
    rb"\x80[\x02-\x05]": (
        "this is a pickle, such as gensim's own format, and opening one can run code. "
        "Export it with gensim's save_word2vec_format."
    ),
    rb"(?s)(..\0\0){6}[\1-\3]\0\0\0[\1-\3]\0\0\0": (
        "this is a fastText model in the early format that has no version. Use its .vec file."
    ),
    rb"(?i)\s*<(!doctype html|html)": "this is a web page. Download the file that it links to.",
    rb"version https://git-lfs": "this is a Git LFS pointer. Fetch the file with `git lfs pull`.",
    rb"(?s)BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|.{257}ustar[\x00 ][0 ]": (
        "this archive is neither gzip nor zip alone. Unpack it first."
    ),
    rb"[^\r\n]*\r[^\n]+\Z": "its lines end in a bare carriage return. Save it with LF or CRLF.",
}


def peek(stream: IO[bytes], size: int) -> bytes:
    head = stream.read(size)
    stream.seek(0)
    return head


def choose_reader(stream: IO[bytes]) -> Reader:
    head = peek(stream, _HEAD_BYTES)
    if head.startswith(fasttext.MAGIC):
        return fasttext.read
    first_line, _, body = head.partition(b"\n")
    header = text.parse_header(first_line)
    if header and _is_binary(body, header[1]):
        return word2vec.read
    for pattern, mistake in _MISTAKES.items():
        if re.match(pattern, head):
            raise Malformed(mistake)
    if header or text.usual_dimensions(head.split(b"\n")):
        return text.read
    raise Malformed(
        f"line 1 starts with {first_line[:40]!r}, and the file is not word2vec, GloVe or fastText. "
        "Text needs a word and its numbers on each line, with spaces between and decimal points."
    )


def _is_binary(body: bytes, dimensions: int) -> bool:
    """Judge by the first vector, because keys may hold any bytes in either format."""
    line = body.partition(b"\n")[0]
    if text.count_numbers(line) >= min(dimensions, 2):
        return False
    vector = body.partition(b" ")[2][: 4 * dimensions]
    return bool(_CONTROL.search(body)) or not vector.isascii()
