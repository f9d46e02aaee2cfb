"""The cue and heading lists in force: those that are installed, or those that a model stored."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files

import yaml

Lists = dict[str, dict[str, list[str]]]

_FILES = {"cues": "mentions/cues.yaml", "headings": "structure/headings.yaml"}
_STORED: ContextVar[str | None] = ContextVar("lists", default=None)


@cache
def _installed() -> str:
    folder = files(__package__)
    return json.dumps(
        {name: yaml.safe_load((folder / path).read_text("utf-8")) for name, path in _FILES.items()}
    )


def installed_lists() -> Lists:
    """Return this version's `cues` and `headings`, ready to be stored as JSON."""
    return dict(json.loads(_installed()))


def lists_in_force() -> str:
    """Return the lists as JSON, which is also the key of any table that is cached for them."""
    return _STORED.get() or _installed()


@contextmanager
def using_lists(lists: Mapping[str, object] | None) -> Iterator[None]:
    """Read reports by `lists` in this block and thread, or by the installed lists if it is None.

    A kind of cue or a section that `lists` lacks has no phrases: nothing installed fills it in.
    """
    token = _STORED.set(None if lists is None else json.dumps(lists))
    try:
        yield
    finally:
        _STORED.reset(token)
