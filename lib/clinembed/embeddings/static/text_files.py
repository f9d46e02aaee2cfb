"""Word vectors as text: GloVe's format and, under a header, word2vec's and fastText's `.vec`."""

import codecs
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, takewhile
from typing import IO

import numpy as np

from clinembed.embeddings.static.selection import CUT_REMEDY, Malformed, Selection, decode
from clinembed.embeddings.static.vectors import Vectors

_SAMPLE_LINES = 50
_LONGEST = 1_000_000  # bytes in a line, which is enough for 40,000 dimensions
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,12})[ \t]+([1-9]\d{0,5})\s*")
_NUMBER = re.compile(rb"(?i)[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)")
_FRACTION = re.compile(rb"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?|[-+]?\d[eE]-\d+")
_UNENDED = "the last line has no line end, so the file may be cut short at this word"


def parse_header(line: bytes) -> tuple[int, int] | None:
    """Return the number of words and of dimensions, if that is what the line holds."""
    match = _HEADER.fullmatch(line)
    return (int(match[1]), int(match[2])) if match else None


def count_numbers(line: bytes) -> int:
    """Count the numbers that end a line. Its first field is a key, even if that is a number."""
    return sum(1 for _ in takewhile(_NUMBER.fullmatch, reversed(line.split()[1:])))


def usual_dimensions(lines: Iterable[bytes]) -> int:
    """Return the commonest count of numbers on a line. A key may itself end in a number."""
    counts = Counter(map(count_numbers, islice(filter(bytes.strip, lines), _SAMPLE_LINES)))
    return max(counts, key=lambda n: (counts[n], n), default=0)


def read_text(stream: IO[bytes], selection: Selection) -> Vectors:
    lines = _numbered_lines(stream)
    sample = list(islice(lines, _SAMPLE_LINES))
    if header := parse_header(sample[0][1]):
        del sample[0]
    usual = usual_dimensions(line for _, line in sample)
    dimensions = header[1] if header else usual
    if usual > dimensions:
        raise Malformed(
            f"the header gives {dimensions} dimensions, but most lines have {usual} numbers. "
            "Correct the header."
        )

    values = array("f")
    number = 1
    for number, line in chain(sample, lines):
        key, numbers = _split(line, number, dimensions)
        if selection.admit(key):
            values.extend(_parse(numbers, number, dimensions))
        if not line.endswith(b"\n"):
            selection.note(_UNENDED, decode(key))
    if header and selection.n_keys != header[0]:
        cut = selection.n_keys < header[0]
        raise Malformed(
            f"the header promises {header[0]:,} words, but the file ends at line {number:,} after "
            f"{selection.n_keys:,}. "
            + (f"It looks cut short. {CUT_REMEDY}" if cut else "Correct the header.")
        )
    return Vectors(selection.words, np.frombuffer(values, np.float32).reshape(-1, dimensions))


def _numbered_lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(partial(stream.readline, _LONGEST + 1), b""), 1):
        if len(line) > _LONGEST:
            raise Malformed(
                f"line {number:,} has more than {_LONGEST:,} bytes, which is the limit. Check that "
                "this is the right file."
            )
        if not line.isspace():
            yield number, line.removeprefix(codecs.BOM_UTF8) if number == 1 else line


def _split(line: bytes, number: int, dimensions: int) -> tuple[bytes, bytes]:
    """Return a line's key and its numbers, unparsed, since most lines are not wanted."""
    content = line.rstrip()
    if content.count(b" ") == dimensions and b"\t" not in content:
        key, _, numbers = content.partition(b" ")
        return key, numbers

    fields = content.rsplit(None, dimensions)
    if len(fields) == dimensions and content[:1].isspace():
        return b" ", content
    if len(fields) <= dimensions:
        raise _wrong_count(line, number, dimensions)
    key = fields[0].strip()
    # "type 2" is a key, but "lung 0.25" is a word and a number too many.
    if any(_FRACTION.fullmatch(part) for part in key.split()[1:]):
        raise _wrong_count(line, number, dimensions)
    return key, b" ".join(fields[1:])


def _wrong_count(line: bytes, number: int, dimensions: int) -> Malformed:
    found = len(line.split()) - 1
    if found > dimensions:
        remedy = "Correct that line. If its key holds a decimal number, join it on with '_'."
    elif line.endswith(b"\n"):
        remedy = "Correct or remove that line."
    else:
        remedy = f"The file looks cut short. {CUT_REMEDY}"
    return Malformed(
        f"line {number:,} has {found} values after '{decode(line.split()[0][:40])}', where "
        f"{dimensions} are expected. {remedy}"
    )


def _parse(numbers: bytes, number: int, dimensions: int) -> list[float]:
    fields = numbers.split()
    try:
        values = list(map(float, fields))
    except ValueError:
        wrong = next(field for field in fields if not _NUMBER.fullmatch(field))
        raise Malformed(
            f"line {number:,} has '{decode(wrong[:40])}' where a number such as 0.25 is expected. "
            f"Correct or remove that line; if it is the last, the file may be cut short."
        ) from None
    if len(values) != dimensions:
        raise Malformed(
            f"line {number:,} has {len(values)} numbers, where {dimensions} are expected. "
            "Correct or remove that line."
        )
    return values
