"""Checking the columns of 0s and 1s that a caller gives."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from clinembed.errors import InputError


def checked_flags(values: ArrayLike, name: str) -> NDArray[np.bool_]:
    array = np.asarray(values)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{name} has the shape {array.shape}; give one 0 or 1 for each report")
    array = array.ravel()
    if len(wrong := np.flatnonzero(~pd.Series(array, dtype=object).isin([0, 1]))):
        raise InputError(
            f"{name}: the value at position {wrong[0]} is not 0 or 1. Give decisions rather than "
            "probabilities or words, and leave out reports that have no label."
        )
    return array.astype(bool)


def check_lengths(**columns: ArrayLike | None) -> None:
    shapes = {name: np.shape(values) for name, values in columns.items() if values is not None}
    if len(set(shapes.values())) > 1:
        sizes = ", ".join(f"{name} has the shape {shape}" for name, shape in shapes.items())
        raise InputError(f"{sizes}; give one value of each for every report")
