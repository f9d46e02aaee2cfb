"""Kinds of plot that several chapters draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from clinembed.presentation.style import GREY, INK, Look, name_rows, panels, rows_height
from clinembed.statistics.intervals import Interval


def fold_plot(
    names: list[str], looks: Sequence[Look], scores: Mapping[str, Sequence[ArrayLike]]
) -> Figure:
    """A panel for each metric and a row for each model: a mark a fold, and a bar at the mean."""
    figure, axes = panels(len(scores), rows_height(len(names)), sharey=True)
    for ax, (metric, samples) in zip(axes, scores.items(), strict=True):
        for row, (look, sample) in enumerate(zip(looks, samples, strict=True)):
            values = np.asarray(sample)
            heights = row + np.linspace(-0.16, 0.16, len(values))
            ax.plot(values, heights, look.marker, color=look.colour, markersize=4.5, alpha=0.85)
            ax.plot([values.mean()] * 2, [row - 0.33, row + 0.33], color=INK, linewidth=1.3)
        ax.set_xlabel(metric)
        _score_axis(ax)
    name_rows(axes[0], names)
    return figure


def _score_axis(ax: Axes) -> None:
    low, high = ax.get_xlim()
    ticks = np.round(MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(max(low, 0), min(high, 1)), 9)
    ticks = ticks[(ticks >= low) & (ticks <= min(high, 1))]
    ax.set_xticks(ticks[::-2] if len(ticks) > 3 else ticks)  # more would run into each other


def draw_intervals(ax: Axes, looks: Sequence[Look], estimates: Sequence[Interval | None]) -> None:
    for row, (look, estimate) in enumerate(zip(looks, estimates, strict=True)):
        if estimate:
            ax.plot([estimate.low, estimate.high], [row, row], color=look.colour, linewidth=1.4)
            ax.plot(estimate.value, row, look.marker, color=look.colour, markersize=5.5)


def interval_plot(
    names: list[str],
    looks: Sequence[Look],
    estimates: Mapping[str, Sequence[Interval | None]],
    columns: int = 4,
    sharex: bool = False,
) -> Figure:
    """A panel for each measure and a row for each model. None leaves its row empty."""
    figure, axes = panels(
        len(estimates), rows_height(len(names)), columns, sharey=True, sharex=sharex
    )
    for ax, (measure, column) in zip(axes, estimates.items(), strict=True):
        draw_intervals(ax, looks, column)
        ax.set_xlabel(measure)
        ax.tick_params(labelbottom=True)
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    name_rows(axes[0], names)
    return figure


def legend_below(figure: Figure, axes: Sequence[Axes], columns: int = 3) -> None:
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    placing: dict[str, Any] = {"loc": "outside lower center", "ncols": columns}
    figure.legend(entries.values(), entries.keys(), **placing)


def label_points(ax: Axes, points: np.ndarray, labels: Sequence[str], size: float = 7.5) -> None:
    """Write each label beside its point, in the first of several places that is still free."""
    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in ax.transData.transform(points)]
    frame = ax.get_window_extent()
    places = [(dx, dy) for dy in (0, 6, -6, 10, -10, 15, -15, 22, -22) for dx in (4, -4)]
    for point, label in zip(points, labels, strict=True):
        text = ax.annotate(
            label, tuple(point), (4, 0), textcoords="offset points", fontsize=size, va="center"
        )
        text.set_in_layout(False)
        faults = {}
        for place in places:
            box = _move(text, place)
            outside = box.x0 < frame.x0 or frame.x1 < box.x1
            faults[place] = 100 * outside + box.count_overlaps(taken)
            if not faults[place]:
                break
        best = min(faults, key=faults.__getitem__)
        taken.append(_move(text, best).padded(4, 0))
        if abs(best[1]) > 6:
            line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0}
            ax.annotate("", tuple(point), best, textcoords="offset points", arrowprops=line)


def _move(text: Text, place: tuple[int, int]) -> Bbox:
    text.set(position=place, horizontalalignment="left" if place[0] > 0 else "right")
    return text.get_window_extent()
