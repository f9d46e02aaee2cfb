"""How a job reports its progress, and the bars that show it."""

import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tqdm import tqdm

_INTERVAL = 0.25
_NEARLY = 0.99  # a job that has trained must still predict and be stored
_target: Path | None = None
_last_written = 0.0
_RELAY = "CLINEMBED_PROGRESS"
_LAYOUT = (
    "  {desc} {percentage:3.0f}%|{bar:20}| {n:.1f}/{total} jobs, {elapsed} gone, {remaining} left"
)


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


class Bars:
    """Draws one bar at a time, opening a new one when the title changes."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None

    def show(self, title: str, done: float, total: int) -> None:
        if self._bar is not None and (self._bar.desc, self._bar.total) != (title, total):
            self.close()
        if self._bar is None:
            live = sys.stderr.isatty() or "ipykernel" in sys.modules
            pause = 0.3 if live else 20  # a log file needs few lines
            self._bar = tqdm(
                desc=title,
                total=total,
                bar_format=_LAYOUT,
                smoothing=0,
                mininterval=pause,
                miniters=0,
            )
        self._bar.update(max(min(done, total) - self._bar.n, 0))
        if done >= total:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


_here = Bars()


def show_progress(title: str, done: float, total: int) -> None:
    if relay := os.environ.get(_RELAY):
        with Path(relay).open("a", encoding="utf-8") as events:
            events.write(json.dumps([title, done, total]) + "\n")
    else:
        _here.show(title, done, total)


@contextmanager
def relayed_progress() -> Iterator[None]:
    """While this is open, draw here the progress of the processes started from here."""
    bars, finished = Bars(), threading.Event()

    def follow(path: Path) -> None:
        with path.open(encoding="utf-8") as events:
            partial, last = "", False
            while not last:
                last = finished.wait(0.2)
                *lines, partial = (partial + events.read()).split("\n")
                for line in lines:
                    bars.show(*json.loads(line))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events"
        path.touch()
        os.environ[_RELAY] = str(path)
        follower = threading.Thread(target=follow, args=(path,), daemon=True)
        follower.start()
        try:
            yield
        finally:
            del os.environ[_RELAY]
            finished.set()
            follower.join()
            bars.close()
