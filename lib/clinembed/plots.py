"""Kinds of plot that several chapters draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from clinembed.page.page import Page
from clinembed.page.style import BLUE, GREY, INK, ORANGE, panels, rows_height
from clinembed.stats.curves import calibration, precision_and_recall
from clinembed.words import capital

__all__ = [
    "BLUE",
    "GREY",
    "ORANGE",
    "curves_plot",
    "draw_points",
    "fold_plot",
    "interval_plot",
    "label_points",
    "legend_below",
    "panels",
    "pretraining_plot",
    "prevalence_by_year",
    "ranking_plot",
]


def draw_points(page: Page, frame: pd.DataFrame, x: str, y: str, ax: Axes, **options: Any) -> None:
    """A mark for each row of a named frame, in the colour and shape of its embedding."""
    if frame[x].notna().any():
        looks = {"hue": "name", "style": "name", "palette": page.palette, "markers": page.markers}
        sns.scatterplot(frame, x=x, y=y, linewidth=0, ax=ax, **looks | {"legend": False} | options)


def _draw_rows(page: Page, frame: pd.DataFrame, x: str, names: list[str], ax: Axes) -> None:
    frame = frame.assign(row=frame["name"].map(names.index))
    if f"{x}_low" in frame:
        colours = frame["name"].map(page.palette)
        ax.hlines(frame["row"], frame[f"{x}_low"], frame[f"{x}_high"], colours, linewidth=1.4)
    draw_points(page, frame, x, "row", ax)
    ax.set_yticks(range(len(names)), names)
    ax.set(ylim=(len(names) - 0.4, -0.6), ylabel="")
    ax.tick_params(labelbottom=True)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 4, 5, 10], min_n_ticks=3))


def interval_plot(
    page: Page, frame: pd.DataFrame, x: str, panel: str, columns: int = 4, sharex: bool = True
) -> Figure:
    """A row for each `name`, showing `x` with its interval, and a panel for each `panel`."""
    names, parts = list(frame["name"].unique()), frame.groupby(panel, sort=False)
    figure, axes = panels(len(parts), rows_height(len(names)), columns, sharey=True, sharex=sharex)
    for ax, (title, part) in zip(axes, parts, strict=True):
        _draw_rows(page, part, x, names, ax)
        ax.set_xlabel(str(title), visible=True)
    return figure


def fold_plot(
    page: Page, scores: pd.DataFrame, metrics: Sequence[str], short: bool = False
) -> Figure:
    """A panel for each metric of `fold_scores`, with a mark a fold and a bar at their mean."""
    rows = page.named(scores, short).groupby(["name", "metric", "fold"], sort=False)
    folds = rows["value"].mean().reset_index()  # over any repeats
    shown = [metric for metric in metrics if metric in set(folds["metric"])]
    figure, axes = panels(len(shown), rows_height(folds["name"].nunique()), sharey=True)
    for ax, metric in zip(axes, shown, strict=True):
        marks = {"data": folds[folds["metric"] == metric], "x": "value", "y": "name", "ax": ax}
        sns.stripplot(**marks, hue="name", palette=page.palette, jitter=0.2, legend=False)
        sns.pointplot(**marks, errorbar=None, marker="|", ms=14, lw=1, ls="none", color=INK)
        ax.set(xlabel=page.names.metric(metric), ylabel="")
        ax.locator_params(axis="x", nbins=3)
    return figure


def ranking_plot(page: Page, ranking: pd.DataFrame, score: str = "F1") -> Figure:
    """Score, time and size of each model. The band is the margin below the best score."""
    ranking = page.named(ranking).assign(millions=ranking["parameters"].replace(0, np.nan) / 1e6)
    labels = {
        "f1": f"Pooled {score}",
        "seconds_per_1000": "Seconds for\n1,000 documents",
        "millions": "Parameters\n(millions)",
    }
    if ranking["device"].nunique() > 1:
        labels["seconds_per_1000"] += ",\neach on its own device"
    figure, axes = panels(3, rows_height(len(ranking)), sharey=True, width_ratios=[2, 1, 1])
    margin = page.params.statistics.margin
    # A model that missed its target may score higher than the best.
    for top in ranking.loc[ranking["standing"] == "best", "f1"].dropna():
        axes[0].axvspan(top - margin, top, color=GREY, alpha=0.18, linewidth=0)
    for ax, (x, label) in zip(axes, labels.items(), strict=True):
        _draw_rows(page, ranking, x, list(ranking["name"]), ax)
        ax.set_xlabel(label)
        if x != "f1" and ranking[x].gt(0).any():
            ax.set_xscale("log")
            ax.set_xlim(ranking[x][ranking[x] > 0].min() / 2, ranking[x].max() * 2)
    for name, chosen in zip(axes[0].get_yticklabels(), ranking["recommended"], strict=True):
        name.set_fontweight("bold" if chosen else "normal")
    return figure


def curves_plot(page: Page, predictions: pd.DataFrame) -> Figure:
    """Precision against recall, and calibration, of each model's first repeat on each label."""
    labels = page.named(predictions.query("repeat == 0").dropna(subset="probability")).groupby(
        "label", sort=False
    )
    figure, axes = panels(2 * len(labels), 3.2, columns=2)
    for left, right, (label, rows) in zip(axes[::2], axes[1::2], labels, strict=True):
        right.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
        for (name, model), own in rows.groupby(["name", "model"], sort=False):
            curve, marker = precision_and_recall(own), page.markers[str(name)]
            style: dict[str, Any] = {"color": page.palette[str(name)], "data": curve}
            if own["probability"].isin([0, 1]).all():  # a rule has one point, and no curve
                point = curve.iloc[1:-1]
                left.plot("recall", "precision", marker, label=name, **style | {"data": point})
                continue
            style |= {"linestyle": page.look(str(model)).line, "linewidth": 1.3}
            left.step("recall", "precision", where="post", label=name, **style)
            style |= {"data": calibration(own), "marker": marker, "markersize": 4}
            right.plot("probability", "truth", label="_", **style)
        frame: dict[str, Any] = {"title": capital(page.names.label(str(label)))}
        frame |= dict.fromkeys(("xlim", "ylim"), (-0.03, 1.03))
        left.set(xlabel="Recall", ylabel="Precision", **frame)
        right.set(xlabel="Predicted probability", ylabel="Share that is positive", **frame)
    legend_below(figure, axes, columns=2)
    return figure


def pretraining_plot(page: Page, losses: pd.DataFrame) -> Figure:
    """Held-out loss in colour, training loss in grey, and a unigram model dotted."""
    encoders = page.named(losses).groupby("name", sort=False)
    figure, axes = panels(len(encoders), 2.5, columns=3 if len(encoders) == 3 else 2)
    for ax, (name, steps) in zip(axes, encoders, strict=True):
        colour, marker = page.palette[str(name)], page.markers[str(name)]
        ax.axhline(steps["unigram_loss"].iloc[0], color=GREY, linestyle=":")
        sns.lineplot(steps, x="step", y="training_loss", color=GREY, marker=".", ax=ax)
        sns.lineplot(steps, x="step", y="loss", color=colour, marker=marker, ax=ax)
        ax.set(title=name, xlabel="Step", ylabel="Loss a token", xlim=(0, None))
        ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def prevalence_by_year(page: Page, by_subgroup: pd.DataFrame) -> Figure | None:
    """A panel for each label, or None if no year has a figure. Its line breaks at one without."""
    years = by_subgroup[by_subgroup["by"] == "year"].dropna(subset="prevalence")
    if (years := years[years["subgroup"].astype(str).str.isdigit()]).empty:
        return None
    labels = years.astype({"subgroup": int}).groupby("label", sort=False)
    figure, axes = panels(len(labels), height=2.2, columns=2, sharex=True)
    for ax, (label, rows) in zip(axes, labels, strict=True):
        span = range(rows["subgroup"].min(), rows["subgroup"].max() + 1)
        ax.vlines(rows["subgroup"], rows["prevalence_low"], rows["prevalence_high"])
        ax.plot(span, rows.set_index("subgroup")["prevalence"].reindex(span), marker="o")
        title = capital(page.names.label(str(label)))
        ax.set(title=title, xlabel="Year", ylabel="Prevalence", ylim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return figure


def legend_below(figure: Figure, axes: Sequence[Axes], columns: int = 3) -> None:
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if legend := ax.get_legend():
            legend.remove()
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
