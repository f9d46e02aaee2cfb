"""Cutting a stream of reports into blocks that are worth handing to another process."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def in_blocks(
    items: Iterable[Item], length: Callable[[Item], int], most: int, characters: int
) -> Iterator[list[Item]]:
    """A block ends at `most` items, or with the item whose length brings it to `characters`."""
    block: list[Item] = []
    size = 0
    for item in items:
        block.append(item)
        size += length(item)
        if len(block) >= most or size >= characters:
            yield block
            block, size = [], 0
    if block:
        yield block
