"""How running code says how far it has come."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_INTERVAL = 0.25
_NEARLY = 0.99  # a job that has trained must still predict and be stored
_target: Path | None = None
_last_written = 0.0


@contextmanager
def reporting_to(path: Path) -> Iterator[None]:
    """Send `advance` to a file, which a scheduler in any other process can read."""
    global _target
    _target = path
    try:
        yield
    finally:
        _target = None


def advance(fraction: float) -> None:
    """Record the share of the current job that is done. Outside a job this does nothing."""
    global _last_written
    if _target is not None and time.monotonic() - _last_written > _INTERVAL:
        _last_written = time.monotonic()
        with suppress(OSError):
            _target.write_text(f"{fraction:.4f}")


def read_fraction(path: Path) -> float:
    """Return the last share written, or zero if there is none yet."""
    try:
        return min(float(path.read_text()), _NEARLY)
    except (OSError, ValueError):
        return 0.0
