"""What the functions that return tidy frames have in common."""

from collections.abc import Iterable

import pandas as pd

# Only results on stratified draws have these columns. Other rows beside them get these values.
_IF_WEIGHTED = {"weighted": False, "weight": 1.0}


def stack(frames: Iterable[pd.DataFrame], columns: str) -> pd.DataFrame:
    """Put frames under each other. With none, the columns, given between spaces, remain."""
    parts = [frame for frame in frames if len(frame)]
    if not parts:
        return pd.DataFrame(columns=columns.split())
    further = {name: usual for name, usual in _IF_WEIGHTED.items() if any(name in p for p in parts)}
    filled = (
        part[columns.split()].assign(
            **{name: part.get(name, usual) for name, usual in further.items()}
        )
        for part in parts
    )
    return pd.concat(filled, ignore_index=True)


def records(rows: Iterable[dict], columns: str) -> pd.DataFrame:
    rows = list(rows)
    frame = pd.DataFrame(rows, columns=columns.split())
    weighted = pd.DataFrame(rows).get("weighted", pd.Series()).eq(True)
    return frame.assign(weighted=weighted) if weighted.any() else frame


def noted(frame: pd.DataFrame, **sentences: str) -> pd.DataFrame:
    """Return the frame with sentences about it in its `attrs`, such as a `note` or a `caption`."""
    frame.attrs.update(sentences)
    return frame


class PrintsAsTable:
    """Results hold arrays and report text, which nobody wants printed."""

    def table(self) -> pd.DataFrame:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.table().to_string(index=False, float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, float_format="{:.3f}".format)
