"""Answers that were given when only a part of a report was read, such as one of its columns."""

from collections.abc import Iterable

import pandas as pd

from clinembed.corpus.answers import Entry

EARLIER = "earlier_digests"  # a corpus's column: the digests of each report's parts, with spaces


class CurrentDigests:
    """Gives each entry the digest that its report has in a corpus now. Nothing stored changes."""

    def __init__(self, corpus: pd.DataFrame) -> None:
        self._by_id: dict[tuple[str, str], str] = {}
        self._by_text: dict[str, str | None] = {}
        if EARLIER not in corpus:
            return
        parted = corpus[corpus[EARLIER] != ""]
        whole = set(corpus["digest"]) if len(parted) else set()
        for report, digest, earlier in parted[["id", "digest", EARLIER]].itertuples(index=False):
            for old in earlier.split():
                self._by_id[report, old] = digest
                # Without its id, a part tells the report only if no other text has it.
                is_own = old not in whole and self._by_text.get(old, digest) == digest
                self._by_text[old] = digest if is_own else None

    def __call__(self, entries: Iterable[Entry]) -> list[Entry]:
        return [
            entry._replace(digest=digest) if (digest := self._current(entry)) else entry
            for entry in entries
        ]

    def _current(self, entry: Entry) -> str | None:
        return self._by_id.get((entry.report, entry.digest)) or self._by_text.get(entry.digest)
