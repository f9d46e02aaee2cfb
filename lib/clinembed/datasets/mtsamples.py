"""MTSamples: sample medical transcriptions, stored as an R data file."""

import warnings
from pathlib import Path

import pandas as pd

from clinembed.errors import InputError

_COLUMNS = {"note_id", "transcription", "medical_specialty"}
_REMEDY = "Delete it and fetch mtsamples.rda again."


def read_mtsamples(path: str | Path) -> pd.DataFrame:
    """Return `id`, `text` and a sorted list of `specialties` for each distinct text.

    The file repeats a text once for each of its specialties; `id` is that of its first row. Rows
    without text are left out, as is the `keywords` column, which gives the label away.
    """
    rows = _read_table(Path(path)).dropna(subset="transcription")
    ids: dict[str, str] = {}
    specialties: dict[str, set[str]] = {}
    for row in rows.itertuples():
        if row.transcription.strip():
            ids.setdefault(row.transcription, str(row.note_id))
            specialties.setdefault(row.transcription, set()).add(row.medical_specialty.strip())
    return pd.DataFrame(
        {
            "id": list(ids.values()),
            "text": list(ids),
            "specialties": [sorted(names) for names in specialties.values()],
        }
    )


def _read_table(path: Path) -> pd.DataFrame:
    import rdata

    if not path.is_file():
        raise InputError(f"{path}: no such file. Give the path of mtsamples.rda.")
    try:
        with warnings.catch_warnings():
            # rdata warns about R's tibble classes and unmarked encodings; both are harmless here.
            warnings.simplefilter("ignore")
            objects = rdata.read_rda(path, default_encoding="utf-8")
    except Exception as error:  # a damaged file fails in whichever decompressor or parser meets it
        raise InputError(f"{path}: not a readable R data file ({error}). {_REMEDY}") from error
    table = objects.get("mtsamples") if isinstance(objects, dict) else None
    if not isinstance(table, pd.DataFrame) or not set(table.columns) >= _COLUMNS:
        wanted = ", ".join(sorted(_COLUMNS))
        raise InputError(f"{path}: has no table 'mtsamples' with columns {wanted}. {_REMEDY}")
    return table
