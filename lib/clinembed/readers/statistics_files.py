"""The tables of SAS, Stata and SPSS."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from clinembed.errors import InputError
from clinembed.readers.tables import Row
from clinembed.readers.typed_cells import typed_row

READERS = {
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
}
_XPORT_RECORD = 80  # bytes


def statistics_rows(path: Path) -> Iterator[Row]:
    """Yield the header, then the rows. A coded value is read as its label, except for 0 and 1."""
    import pyreadstat  # slow to import

    program, reader = READERS[path.suffix.lower()]
    damaged = InputError(f"{path}: not a readable {program} file. Export it again, or as CSV.")
    if reader == "read_xport" and path.stat().st_size % _XPORT_RECORD:
        raise damaged  # the library would give the rows before the cut
    try:
        with warnings.catch_warnings(action="ignore"):
            columns, about = getattr(pyreadstat, reader)(str(path), output_format="dict")
    except UnicodeDecodeError:
        raise InputError(f"{path}: its text is not UTF-8. Export it as UTF-8, or as CSV.") from None
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
        raise damaged from None
    for name, labels in about.variable_value_labels.items():
        if name in columns and not {0, 1} <= set(labels):
            columns[name] = [labels.get(value, value) for value in columns[name]]
    yield Row(0, names := tuple(map(str, columns)))
    for number, values in enumerate(zip(*columns.values(), strict=False), start=1):
        yield typed_row(str(path), number, names, values)
