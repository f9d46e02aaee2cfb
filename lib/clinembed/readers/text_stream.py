"""The text of a file too large to hold, in blocks and in lines."""

import codecs
import io
import itertools
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import IO

from clinembed.errors import InputError
from clinembed.readers.decoding import damaged, encoding_of
from clinembed.readers.limits import LONGEST, too_long

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
JSON = (".jsonl", ".ndjson", ".json")
_BROKEN = (OSError, EOFError, NotImplementedError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_BLOCK, _SAMPLED_BLOCKS = 2**18, 32  # bytes, and blocks


@contextmanager
def read_to_end(where: str) -> Iterator[None]:
    """The libraries' own messages are left out, since they name a report's file."""
    try:
        yield
    except _BROKEN as error:
        cause = getattr(error, "strerror", None) or "it is cut short or damaged"
        remedy = "Check its permissions" if isinstance(error, PermissionError) else "Copy it again"
        raise InputError(f"{where}: cannot be read to its end: {cause}. {remedy}.") from None


def text_blocks(opener: Opener, where: str) -> Iterator[str]:
    """Yield a file's text. Blank blocks wait, so that an endless blank is refused at once."""
    waiting: list[str] = []
    for text in _decoded(opener, where):
        waiting.append(text)
        if not text.isspace():
            yield from waiting
            waiting.clear()
        elif sum(map(len, waiting)) > LONGEST:
            raise too_long(where, "a blank stretch")
    yield from waiting


def _decoded(opener: Opener, where: str) -> Iterator[str]:
    """Decode a file in one pass. Its first bytes that are not ASCII settle the encoding."""
    feeds = returns = 0
    encoding = None
    with opener() as file:
        blocks: Iterator[bytes] = iter(partial(file.read, _BLOCK), b"")
        texts = codecs.getincrementaldecoder("ascii")()
        while True:
            block = next(blocks, b"")
            if not encoding and (not block.isascii() or 0 in block):
                sample = list(itertools.islice(blocks, _SAMPLED_BLOCKS))
                encoding = encoding_of(b"".join([block, *sample]))
                blocks = itertools.chain(sample, blocks)
                texts = codecs.getincrementaldecoder(encoding)()
            try:
                text = texts.decode(block, final=not block)
            except UnicodeError as error:
                before = block[: getattr(error, "start", 0)]
                line = 1 + max(feeds + before.count(b"\n"), returns + before.count(b"\r"))
                raise damaged(where, str(encoding), line) from None
            if not block:
                return
            feeds, returns = feeds + text.count("\n"), returns + text.count("\r")
            yield text


def lines_of(blocks: Iterable[str], where: str) -> Iterator[str]:
    """Yield lines with their ends, which are LF, CRLF or CR."""
    count, unfinished, size = 0, [], 0
    for block in blocks:
        unfinished.append(block)
        size += len(block)
        if "\n" in block or "\r" in block:
            # The last line waits even if it has an end, since a CR may be half of one.
            *lines, last = io.StringIO("".join(unfinished), newline="")
            yield from lines
            count, unfinished, size = count + len(lines), [last], len(last)
        if size > LONGEST:
            raise too_long(f"{where}, line {count + 1}", "the line")
    # DOS tools end a file with Ctrl-Z.
    yield from io.StringIO("".join(unfinished).removesuffix("\x1a"), newline="")
