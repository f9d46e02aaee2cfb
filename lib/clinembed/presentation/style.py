"""One look for all figures. Colour gives an embedding's method; shape, the text it learned from."""

from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from clinembed.catalogue import EMBEDDINGS
from clinembed.params.schema import Params

WIDTH = 8.0
INK, GREY = "#222222", "#8a8a8a"
# Okabe and Ito's colours, which are colour-blind safe.
BLUE, ORANGE, GREEN, VERMILION, PINK = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"
_SHAPES = {"reports": ("o", "-"), "clinical": ("s", "--"), "general": ("^", ":")}

_RC: dict[Any, Any] = {
    "figure.figsize": (WIDTH, 3.4),
    "figure.autolayout": True,
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PINK, VERMILION, GREY]),
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "figure.constrained_layout.wspace": 0.05,
    "pdf.fonttype": 42,
}


class Look(NamedTuple):
    colour: str
    marker: str
    line: str


def use_style(literal_dollars: bool) -> None:
    """In what is published, a "$" in a label is a dollar sign. matplotlib's log axes need math."""
    mpl.rcParams.update(_RC | {"text.parse_math": not literal_dollars})


def embedding_looks(params: Params) -> dict[str, Look]:
    """Embeddings that share both method and kind of text get ever lighter shades."""
    looks: dict[str, Look] = {}
    seen: list[tuple[str, str]] = []
    for name, entry in params.embeddings.items():
        kind = (entry.method, params.origin(name))
        strength = 0.55 ** seen.count(kind)
        shade = 1 - strength * (1 - np.array(mpl.colors.to_rgb(EMBEDDINGS[entry.method].colour)))
        looks[name] = Look(mpl.colors.to_hex(tuple(shade)), *_SHAPES[kind[1]])
        seen.append(kind)
    return looks


def panels(
    n: int = 1, height: float = 3.0, columns: int = 0, **share: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure of the page's width with n panels. `height` is that of a row of them."""
    columns = min(columns or n, n)
    rows = -(-n // columns)
    figure = Figure(figsize=(WIDTH, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **share).flat)
    for place in range(n, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    return figure, axes[:n]


def rows_height(n_rows: int) -> float:
    return 0.9 + 0.24 * n_rows


def plain_log_ticks(figure: Figure) -> None:
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if axis.get_scale() == "log":
            axis.set_major_formatter(lambda x, _: f"{x:,.0f}" if x >= 1 else f"{x:g}")
            axis.set_minor_formatter(NullFormatter())
