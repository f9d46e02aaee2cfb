"""One look for all figures. Colour gives an embedding's method; shape, the text it learned from."""

import colorsys
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator, NullFormatter

from clinembed.catalogue import CLASSIFIERS, EMBEDDINGS, ESTIMATOR
from clinembed.params.schema import Params

WIDTH = 8.0
_NARROW = 2.5  # inches, under which a panel has room for only two long numbers
INK, GREY = "#222222", "#8a8a8a"
# Okabe and Ito's colours, which are colour-blind safe.
BLUE, ORANGE, GREEN, VERMILION, PINK = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"
# For models without a colour in the catalogue. No embedding has one of these.
_MODEL_COLOURS = ("#4477AA", "#EE7733", "#228833", "#CCBB44", "#6A3D9A", "#EE6677", "#66CCEE")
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


def model_looks(params: Params, further: Iterable[str] = ()) -> dict[str, Look]:
    """Give every model of the study, and each `further` one, a colour of its own."""
    entries = {
        name: params.models.entry(name) for name in [*CLASSIFIERS, *params.models.declared()]
    }
    entries |= {name: ESTIMATOR for name in further if name not in entries}
    spare = itertools.chain(_MODEL_COLOURS, (_hue(step) for step in itertools.count()))
    return {
        name: Look(next(spare) if e.colour == ESTIMATOR.colour else e.colour, e.marker, e.line)
        for name, e in entries.items()
    }


def _hue(step: int) -> str:
    """Steps of the golden ratio around the colour wheel never come back to one place."""
    return mpl.colors.to_hex(colorsys.hsv_to_rgb(step * 0.618034 % 1, 0.7, 0.65))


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
    """Write a log axis's ticks as plain numbers. One that would have under two gets round ones."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if axis.get_scale() != "log":
            continue
        low, high = sorted(axis.get_view_interval())
        if not isinstance(axis.get_major_locator(), FixedLocator) and 0 < low < high:
            powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
            steps = [np.outer(powers, each).ravel() for each in ((1,), (1, 3), (1, 2, 5))]
            steps.append(np.asarray(MaxNLocator(3).tick_values(low, high)))
            inside = [[tick for tick in ticks if low <= tick <= high] for ticks in steps]
            if len(inside[0]) < 2:
                ticks = next((ticks for ticks in inside if len(ticks) > 1), [low, high])
                narrow = axis.axes.get_position().width * figure.get_figwidth() < _NARROW
                axis.set_major_locator(FixedLocator([ticks[0], ticks[-1]] if narrow else ticks))
        axis.set_major_formatter(lambda x, _: f"{x:,.10g}")
        axis.set_minor_formatter(NullFormatter())
