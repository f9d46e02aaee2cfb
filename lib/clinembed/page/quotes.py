"""Tells whether a table quotes the study's texts, by looking for its words in them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

from clinembed.corpus.build import DOCUMENTS
from clinembed.corpus.importing import SUBGROUP_PREFIX
from clinembed.params.schema import Params

_QUOTING = ("text", "sentence", "mention")  # the columns in which a study's frames give text
_RUN, _LETTERS = 4, 8  # the words of a phrase that is looked for, and its fewest letters
_AT_ONCE = 200  # phrases in one search


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _phrases(cell: str) -> set[str]:
    """Return a cell's runs of words, or all of a shorter one. A single word or a number is none."""
    words = _plain(cell).split() if len(cell.split()) > 1 else []
    runs = (" ".join(words[i : i + _RUN]) for i in range(max(len(words) - _RUN, 0) + 1))
    return {run for run in runs if sum(map(str.isalpha, run)) >= _LETTERS}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif pd.api.types.is_list_like(value):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(part)


class Quotes:
    """`corpora` lists the folders of the texts. The params' words and subgroups are no quotes."""

    def __init__(self, params: Params, corpora: Callable[[], list[Path]] = list) -> None:
        self._corpora, self._absent = corpora, set[str]()
        self._own = set(map(_plain, _strings(params.model_dump(mode="json"))))

    def are_in(self, frames: Iterable[pd.DataFrame], caption: str = "") -> bool:
        """Whether a column, the headings or the caption quote a text, even cut or in capitals."""
        columns: list[tuple[Any, Any]] = [(None, caption)]
        for frame in frames:
            columns += [(None, list(frame.columns)), *frame.items()]
        cells = [
            (name, {cell for cell in _strings(values) if _plain(cell) not in self._own})
            for name, values in columns
        ]
        if any(name in _QUOTING and any(map(_plain, column)) for name, column in cells):
            return True
        return any(self._is_quoted(column) for _, column in cells)

    def _is_quoted(self, cells: set[str]) -> bool:
        """A cell of four words or more can decide. Shorter ones may be chance, unless most are."""
        phrases = [(cell, found) for cell in sorted(cells) if (found := _phrases(cell))]
        short = 0
        for start in range(0, len(phrases), _AT_ONCE):
            some = phrases[start : start + _AT_ONCE]
            present = self._find({phrase for _, own in some for phrase in own})
            quoted = {c for c, own in some if len(own & present) >= min(_RUN, len(own) / 2)}
            quoted -= self._subgroups() if quoted else set()
            short += len(quoted)
            if 2 * short > len(cells) or any(len(cell.split()) >= _RUN for cell in quoted):
                return True
        return False

    def _files(self) -> list[pq.ParquetFile]:
        return [pq.ParquetFile(folder / DOCUMENTS) for folder in self._corpora()]

    def _subgroups(self) -> set[str]:
        return {
            value
            for file in self._files()
            for name in file.schema_arrow.names
            if name.startswith(SUBGROUP_PREFIX)
            for value in file.read([name])[name].unique().to_pylist()
        }

    def _find(self, phrases: set[str]) -> set[str]:
        """Return those of the phrases that some text has."""
        wanted = sorted(phrases - self._absent)
        missing = set(wanted)
        for file in self._files() if wanted else ():
            for block in file.iter_batches(2048, columns=["text"]):
                for start in range(0, len(wanted), _AT_ONCE):
                    if some := [p for p in wanted[start : start + _AT_ONCE] if p in missing]:
                        missing -= _found_in(block["text"], some)
        self._absent |= missing
        return set(wanted) - missing


def _found_in(texts: Any, phrases: Sequence[str]) -> set[str]:
    pattern = "|".join(phrases).replace(" ", r"[\W_]+")
    likely = texts.filter(pc.match_substring_regex(texts, pattern, ignore_case=True))
    joined = "\n".join(map(_plain, likely.to_pylist()))
    return {phrase for phrase in phrases if phrase in joined}
