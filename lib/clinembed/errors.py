"""The two failures that are reported without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The user's own input is wrong. The message names the file, the place and the remedy."""


class Unavailable(RuntimeError):
    """Public data or a public model cannot be had. Work that needs it is shown as "not run"."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest choice, or lists them all if none is close."""
    options = sorted(choices)
    close = difflib.get_close_matches(word, options, n=1, cutoff=0.5)
    if close:
        return f"Did you mean '{close[0]}'?"
    return f"The choices are: {', '.join(options)}." if options else "None is declared."
