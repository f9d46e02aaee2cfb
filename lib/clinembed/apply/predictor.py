"""Applying an exported model to any number of reports: in blocks, in order, on every core."""

import itertools
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from clinembed.apply.exported import NO_TEXT, ExportedClassifier
from clinembed.apply.model_folder import files_of, header_in_use
from clinembed.apply.reading import Document, reading_of
from clinembed.errors import InputError
from clinembed.jobs.devices import accelerators
from clinembed.jobs.scheduler import JobFailed
from clinembed.jobs.workers import count_workers, start_pool
from clinembed.readers.reports import in_blocks

Block = tuple[list[str], list[Document]]  # ids, and their reports

# Blocks are the same for any number of workers, since a neural model's batches shape its rounding.
_BLOCK_REPORTS, _BLOCK_CHARACTERS = 1024, 150_000
_SMALL = 6  # blocks; a model that is not neural has done so few before a process has started
_AHEAD = 16  # finished blocks that may wait for an earlier one, while its worker is starting


def open_model(folder: Path, header: dict[str, Any], device: str = "auto") -> Any:
    if header["kind"] != "tagger":
        return ExportedClassifier(files_of(folder), header, device)
    from clinembed.concepts.export import ExportedTagger  # slow to import

    return ExportedTagger(files_of(folder), header, device)


def _blocks(reports: Iterable[tuple[str, Document]]) -> Iterator[Block]:
    for block in in_blocks(reports, lambda r: len(r[1].text), _BLOCK_REPORTS, _BLOCK_CHARACTERS):
        yield [name for name, _ in block], [document for _, document in block]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Compute as a worker does, or the last digits would depend on who took a block."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield


class Predictor:
    """This process is one of the workers, and loads its model while the others load theirs."""

    def __init__(self, folder: Path, workers: int | None = None, evidence: bool = False) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"--workers is {workers}; give 1 or more, or leave it out")
        self.folder, self.header = folder, header_in_use(folder)
        self.is_tagger = self.header["kind"] == "tagger"
        self.reading: dict[str, Any] = reading_of(self.header) | (
            {"one_column": True} if self.is_tagger else {}
        )
        self._workers, self._evidence = workers, evidence
        self.strata = False  # whether the tables also give each report's stratum by keyword

    @cached_property
    def model(self) -> Any:
        return open_model(self.folder, self.header)

    def table(self, documents: list[Document]) -> pd.DataFrame:
        if self.is_tagger:
            table = self.model.table(["" if d.skipped else d.text for d in documents])
            reasons = [d.skipped or (None if d.text.strip() else NO_TEXT) for d in documents]
            return table.assign(skipped=[reasons[place] for place in table.index])
        return self.model.document_table(documents, self._evidence, self.strata)

    def _helpers(self, blocks: int) -> int:
        if self._workers:
            return self._workers - 1
        neural = any(name.endswith(".safetensors") for name in self.header["files"])
        alone = bool(accelerators("auto")) if neural else blocks <= _SMALL
        return 0 if alone else count_workers(threads=1) - 1

    def tables(
        self, reports: Iterable[tuple[str, Document]]
    ) -> Iterator[tuple[list[str], pd.DataFrame]]:
        """Yield each block's ids and its table, indexed by place. No reports give an empty one."""
        blocks = _blocks(reports)
        head = list(itertools.islice(blocks, _SMALL + 1))
        if len(head) <= 1:
            ids, documents = head[0] if head else ([], [])
            yield ids, self.table(documents)
            return
        try:
            yield from self._shared_out(itertools.chain(head, blocks), self._helpers(len(head)))
        except BrokenProcessPool:
            raise JobFailed(
                "a worker was killed, perhaps for lack of memory. Run again with fewer --workers."
            ) from None

    def _shared_out(
        self, blocks: Iterator[Block], helpers: int
    ) -> Iterator[tuple[list[str], pd.DataFrame]]:
        waiting: deque[tuple[list[str], Future[pd.DataFrame]]] = deque()
        with ExitStack() as stack:
            if helpers:
                pool = start_pool(helpers, threads=1)
                stack.callback(pool.shutdown, kill_workers=True)
            limited = False
            for ids, documents in blocks:
                # Each helper has a block in hand and one to follow, so none waits for this process.
                if sum(not future.done() for _, future in waiting) < 2 * helpers:
                    future = pool.submit(
                        _table, self.folder, self._evidence, self.strata, documents
                    )
                else:
                    if not limited:
                        self.table([])  # the limit reaches only libraries that are loaded
                        stack.enter_context(_one_thread())
                        limited = True
                    future = Future()
                    future.set_result(self.table(documents))
                waiting.append((ids, future))
                while waiting and (waiting[0][1].done() or len(waiting) > _AHEAD + 2 * helpers):
                    ids, future = waiting.popleft()
                    yield ids, future.result()
            yield from ((ids, future.result()) for ids, future in waiting)


@cache
def _predictor(folder: Path, evidence: bool) -> Predictor:
    return Predictor(folder, evidence=evidence)


def _table(folder: Path, evidence: bool, strata: bool, documents: list[Document]) -> pd.DataFrame:
    predictor = _predictor(folder, evidence)
    predictor.strata = strata
    return predictor.table(documents)
