"""One cell of a label's column: yes or no, a list of codes, or one class of several."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from clinembed.readers.values import Unreadable, is_blank, plain_word, read_flag, refusal

_BETWEEN_CODES = re.compile(r"""[\s;,|\[\]{}()"']+""")
# ICD-9 has both 486 and 250.0. Only a cell that is one number can have been changed by a
# spreadsheet, or by pandas, which write 486 as 486.0.
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")


def read_label(cell: str, source: Mapping[str, Any], remedy: str) -> bool | None:
    """Return whether the cell is positive, or None if it is unlabelled.

    `source` may hold `values`, `codes` and `classes`. A cell that cannot be read raises
    `Unreadable` with the `remedy`, in which VALUE stands for the cell.
    """
    values = source.get("values") or {}
    if not source.get("codes") and not source.get("classes"):
        return read_flag(cell, values, remedy)
    given = {plain_word(str(key)): meaning for key, meaning in values.items()}
    if plain_word(cell) in given:
        return given[plain_word(cell)]
    if is_blank(cell):
        return None
    if source.get("classes"):
        raise Unreadable(refusal(cell, f"is none of the classes ({', '.join(values)})", remedy))
    return _has_code(cell.strip(), [str(code).strip() for code in source["codes"]])


def _has_code(cell: str, codes: Sequence[str]) -> bool:
    listed = [code for code in _BETWEEN_CODES.split(cell) if code]
    if any(_BETWEEN_CODES.search(code) for code in codes):  # a code of several words
        listed += [part.strip(" \t\r\n[]{}\"'") for part in re.split("[;,|\n]", cell)]
    # If the codes have subdivisions of the same number, 250.0 is one of those, and not 250.
    whole = _WHOLE_NUMBER.fullmatch(cell)
    if whole and not any(code.startswith(f"{whole[1]}.") for code in codes):
        listed.append(whole[1])
    pattern = "|".join(re.escape(code).replace(r"\*", ".*") for code in codes)
    return any(re.fullmatch(pattern, code, re.IGNORECASE) for code in listed)
