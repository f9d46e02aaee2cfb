"""The checksums of a study's input files, each taken once, so that all its answers agree."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from clinembed.errors import InputError
from clinembed.files import digest, read_json, sha256, write_json
from clinembed.params.corpus import Sql
from clinembed.readers.sql import database_identity, rows_checksum

_OF_THE_RUN = "CLINEMBED_CHECKSUMS"  # set by the runner, for its kernels alone


class Checksums(dict[str, str]):
    """By path. A run's kernels start with those that the run took."""

    def __init__(self) -> None:
        shared = os.environ.get(_OF_THE_RUN)
        super().__init__(read_json(Path(shared)) if shared else {})

    def __missing__(self, path: str) -> str:
        try:
            return self.setdefault(path, sha256(Path(path)))
        except OSError as error:
            raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None

    def of(self, paths: Iterable[str | Path | None]) -> dict[str, str]:
        """What a job `reads`."""
        return {str(path): self[str(path)] for path in paths if path}

    def of_query(self, sql: Sql) -> str:
        """Return what identifies a query's rows: their checksum, unless a snapshot pins them."""
        content = digest([sql.query, str(sql.snapshot), database_identity(sql.url_variable)])
        if sql.snapshot is not None:
            return content
        if (key := f"query {content}") not in self:
            self[key] = digest([content, rows_checksum(sql.query, sql.url_variable)])
        return self[key]

    @contextmanager
    def shared(self, file: Path) -> Iterator[dict[str, str]]:
        """Keep them in a file, and give the variables under which a kernel finds it."""
        write_json(file, self)
        try:
            yield {_OF_THE_RUN: str(file)}
        finally:
            file.unlink(missing_ok=True)
