"""Results as delimited text that both programs and spreadsheets read rightly."""

import csv
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd

from clinembed.errors import InputError
from clinembed.sources.tables import as_text


def _cell(value: object) -> object:
    return as_text(value) if isinstance(value, str) else "" if pd.isna(value) else value


def write_rows(target: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write any number of rows, whole or not at all.

    Excel needs a byte-order mark to see UTF-8. Plain ASCII needs none, and so gets none.
    """
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(
            "w+", encoding="utf-8", errors="replace", newline="", dir=target.parent
        ) as body:
            writer = csv.writer(body, delimiter="\t" if target.suffix.lower() == ".tsv" else ",")
            writer.writerows(map(_cell, row) for row in rows)
            body.seek(0)
            plain = all(line.isascii() for line in body)
            body.seek(0)
            partial.touch(0o600)
            with partial.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file:
                shutil.copyfileobj(body, file)
        partial.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
