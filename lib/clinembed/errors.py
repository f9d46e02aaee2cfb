"""The two failures that are reported without a traceback."""

import difflib
import errno
import re
from collections.abc import Iterable

DISK_FULL = "the disk is full. Free some space and run again; finished jobs are kept."
_CLOSED = (errno.EACCES, errno.EPERM, errno.EROFS)
_IN_THE_WAY = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR)


class InputError(ValueError):
    """The user's own input is wrong. The message names the file, the place and the remedy."""


class Unavailable(RuntimeError):
    """Public data or a public model cannot be had. Work that needs it is shown as "not run"."""


def is_disk_full(error: object) -> bool:
    """Each library wraps this failure in a class of its own, but keeps the system's words."""
    signs = (
        r"no space left|not enough space|quota exceeded|disk is full|file too large"
        r"|requested and \d+ written"
    )
    return bool(re.search(signs, str(error), re.IGNORECASE))


def failed_write(path: object, error: BaseException) -> InputError:
    """Return the error that names a file which could not be written, the cause and the remedy."""
    if is_disk_full(error) and getattr(error, "errno", None) != errno.EFBIG:
        return InputError(f"cannot write {path}: {DISK_FULL}")
    cause = getattr(error, "strerror", None) or error
    return InputError(f"cannot write {path}: {cause}. {_remedy(error)}")


def refused_access(error: BaseException) -> InputError | None:
    """Explain a path that is closed, read-only or in the way, if that is the failure."""
    if not isinstance(error, OSError) or error.errno not in (*_CLOSED, *_IN_THE_WAY):
        return None
    path = error.filename2 or error.filename or "a file"
    return InputError(f"cannot use {path}: {error.strerror}. {_remedy(error)}")


def _remedy(error: BaseException) -> str:
    if getattr(error, "errno", None) in _CLOSED:
        return "Close it if it is open, change its permissions, or give another place."
    if getattr(error, "errno", None) in _IN_THE_WAY:
        return "Move the file or folder that is in the way, or give another place."
    return "Give another place."


def nearest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest choice, or lists them all if none is close."""
    options = sorted(choices)
    close = difflib.get_close_matches(word, options, n=1, cutoff=0.5)
    if close:
        return f"Did you mean '{close[0]}'?"
    return f"The choices are: {', '.join(options)}." if options else "None is declared."
