"""Remembering how a report was read, so that other labels and folds need not read it again.

Nothing is remembered outside a `with` block of this module. What a study times is outside them,
so its cost is that of new reports.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

Reader = TypeVar("Reader", bound=Callable[..., Any])

_ROOM = 30_000_000  # characters, with a text counted once for each way in which it was read


class _Memory(dict[Hashable, Any]):
    characters = 0


_IN_USE: ContextVar[_Memory | None] = ContextVar("memory", default=None)
_LASTING = _Memory()


def remembered(read: Reader) -> Reader:
    """Decorate a function of a text and hashable settings. Callers must not change its result."""

    @wraps(read)
    def recall(text: str, *settings: Hashable) -> Any:
        if (memory := _IN_USE.get()) is None:
            return read(text, *settings)
        if (found := memory.get(key := (read, text, settings))) is None:
            found = read(text, *settings)
            if memory.characters < _ROOM:
                memory[key] = found
                memory.characters += len(text)
        return found

    return cast(Reader, recall)


@contextmanager
def remembering(lasting: bool = False) -> Iterator[None]:
    """Read each text once in this block, and in any block around it.

    With `lasting`, later such blocks of this process find it too, as a study's next job does.
    """
    memory = _LASTING if lasting else _IN_USE.get()
    if lasting and _LASTING.characters >= _ROOM:
        _LASTING.clear()
        _LASTING.characters = 0
    token = _IN_USE.set(_Memory() if memory is None else memory)
    try:
        yield
    finally:
        _IN_USE.reset(token)
