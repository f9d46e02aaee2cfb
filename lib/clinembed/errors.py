"""The two failures that are reported without a traceback."""

import difflib
import errno
import re
from collections.abc import Iterable

DISK_FULL = "the disk is full. Free some space and run again; finished jobs are kept."


class InputError(ValueError):
    """The user's own input is wrong. The message names the file, the place and the remedy."""


class Unavailable(RuntimeError):
    """Public data or a public model cannot be had. Work that needs it is shown as "not run"."""


def is_disk_full(error: object) -> bool:
    """Each library wraps this failure in a class of its own, but keeps the system's words."""
    signs = r"no space left|not enough space|quota exceeded|disk is full|requested and \d+ written"
    return bool(re.search(signs, str(error), re.IGNORECASE))


def refused_access(error: BaseException) -> InputError | None:
    """Explain a file or folder that is closed or read-only, if that is the failure."""
    if not isinstance(error, OSError) or error.errno not in (errno.EACCES, errno.EROFS):
        return None
    return InputError(
        f"cannot use {error.filename or 'a file'}: {error.strerror}. Change its permissions, or "
        "give another place."
    )


def nearest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest choice, or lists them all if none is close."""
    options = sorted(choices)
    close = difflib.get_close_matches(word, options, n=1, cutoff=0.5)
    if close:
        return f"Did you mean '{close[0]}'?"
    return f"The choices are: {', '.join(options)}." if options else "None is declared."
