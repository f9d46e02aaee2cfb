"""What the functions that return tidy frames have in common."""

from collections.abc import Iterable

import pandas as pd


def stack(frames: Iterable[pd.DataFrame], columns: str) -> pd.DataFrame:
    """Put frames under each other. With none, the columns, given between spaces, remain."""
    parts = [frame[columns.split()] for frame in frames if len(frame)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns.split())


def records(rows: Iterable[dict], columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=columns.split())


class PrintsAsTable:
    """Results hold arrays and report text, which nobody wants printed."""

    def table(self) -> pd.DataFrame:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.table().to_string(index=False, float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, float_format="{:.3f}".format)
