"""One look for all figures. Colour gives an embedding's method; shape, the text it learned from."""

from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from clinembed.params.schema import Params

WIDTH = 8.0
INK, GREY = "#222222", "#8a8a8a"
# Okabe and Ito's colours, extended by Paul Tol's muted ones. Both sets are colour-blind safe.
BLUE, ORANGE, GREEN, VERMILION, PINK = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"
_COLOURS = {
    "word2vec": BLUE,
    "fasttext": ORANGE,
    "jose": GREEN,
    "glove": PINK,
    "ppmi_svd": "#56B4E9",
    "joined": "#44AA99",
    "vectors": "#117733",
    "wordpiece_table": "#999933",
    "encoder": "#332288",
    "further": "#AA4499",
    "radbert": VERMILION,
    "elmo": "#882255",
    "elmo_files": "#CC6677",
}
_SHAPES = {"reports": ("o", "-"), "clinical": ("s", "--"), "general": ("^", ":")}

_RC: dict[Any, Any] = {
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
    "text.parse_math": False,  # a "$" in a user's label is a dollar sign
}


class Look(NamedTuple):
    colour: str
    marker: str
    line: str


BASELINE_LOOKS = {"rules": Look(INK, "X", "-"), "tfidf": Look(GREY, "D", "-")}


def embedding_looks(params: Params) -> dict[str, Look]:
    """Embeddings that share both method and kind of text get ever lighter shades."""
    looks: dict[str, Look] = {}
    seen: list[tuple[str, str]] = []
    for name, entry in params.embeddings.items():
        kind = (entry.method, params.origin(name))
        strength = 0.55 ** seen.count(kind)
        shade = 1 - strength * (1 - np.array(mpl.colors.to_rgb(_COLOURS[entry.method])))
        looks[name] = Look(mpl.colors.to_hex(tuple(shade)), *_SHAPES[kind[1]])
        seen.append(kind)
    return looks


def panels(
    n: int = 1, height: float = 3.0, columns: int = 0, **share: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure of the page's width with n panels. `height` is that of a row of them."""
    mpl.rcParams.update(_RC)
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


def name_rows(axes: Axes, names: list[str]) -> None:
    """Label the vertical axis with one name a row, from the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)


def log_scale(axes: Axes, which: str) -> None:
    """A logarithmic axis with plain numbers on it."""
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}" if x >= 1 else f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())
