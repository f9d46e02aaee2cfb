"""Preparing many reports: in blocks, and over several processes once the corpus proves large."""

import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from clinembed.jobs.workers import start_pool
from clinembed.text.cleaning import normalise_lines, strip_html

Rest = TypeVar("Rest")
Result = TypeVar("Result")
Prepared = tuple[list[str], Counter[str]]
_ALONE = 8  # blocks; a smaller corpus is done sooner than a process can start


def prepare_block(
    texts: Iterable[str],
    deidentification: Mapping[str, Any] | None,
    normalise: Callable[[str], str] = normalise_lines,
) -> Prepared:
    """Return the prepared texts, and how many identifiers of each kind were replaced."""
    plain, found = [strip_html(text) for text in texts], Counter[str]()
    if deidentification is not None:
        from clinembed.identifiers.engine import deidentifier, replace  # slow to import

        finder = deidentifier(**deidentification)
        for at, text in enumerate(plain):
            spans = finder.spans(text)
            found.update(span.kind for span in spans)
            plain[at] = replace(text, spans)
    return [normalise(text) for text in plain], found


def prepare_blocks(
    blocks: Iterator[tuple[list[str], Rest]],
    deidentification: Mapping[str, Any] | None,
    processes: int,
) -> Iterator[tuple[Prepared, Rest]]:
    """Yield each block's result in order, with whatever came beside its texts."""
    prepare = partial(prepare_block, deidentification=deidentification)
    return map_blocks(prepare, blocks, 1 if deidentification is None else processes)


def map_blocks(
    function: Callable[[list[str]], Result],
    blocks: Iterator[tuple[list[str], Rest]],
    processes: int,
) -> Iterator[tuple[Result, Rest]]:
    for texts, rest in blocks if processes == 1 else itertools.islice(blocks, _ALONE):
        yield function(texts), rest
    if processes == 1:
        return
    waiting: deque[tuple[Future[Result], Rest]] = deque()
    with start_pool(processes, threads=1) as pool:
        for texts, rest in blocks:
            waiting.append((pool.submit(function, texts), rest))
            if len(waiting) > 2 * processes:
                future, rest = waiting.popleft()
                yield future.result(), rest
        yield from ((future.result(), rest) for future, rest in waiting)
