"""Progress bars. Under the runner, a notebook's bars are drawn in the runner's terminal."""

import json
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

_RELAY = "CLINEMBED_PROGRESS"
_LAYOUT = (
    "  {desc} {percentage:3.0f}%|{bar:20}| {n:.1f}/{total} jobs, {elapsed} gone, {remaining} left"
)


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
