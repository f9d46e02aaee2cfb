"""Numbers and lists as they appear in sentences and table cells."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

__all__ = [
    "NOT_RUN",
    "TOO_FEW",
    "capital",
    "counted",
    "estimate",
    "level",
    "listing",
    "number",
    "p_is",
    "percent",
]

BLANK = "–"
NOT_RUN = "not run"
TOO_FEW = "too few to judge"


def number(value: float, digits: int = 3, signed: bool = False) -> str:
    if math.isnan(value):
        return BLANK
    rounded = round(value, digits) + 0.0  # adding zero turns -0.0 into 0.0
    return f"{rounded:{'+' if signed and rounded else ''},.{digits}f}".replace("-", "−")


def percent(share: float) -> str:
    """One decimal, but never "0.0%" or "100.0%" for a share that is neither."""
    if 0 < share < 0.0005 or 0.9995 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def interval(estimate: tuple[float, float, float], digits: int = 3, signed: bool = False) -> str:
    """An estimate that has limits and no value is a range."""
    value, low, high = (number(x, digits, signed) for x in estimate)
    return f"{low} to {high}" if math.isnan(estimate[0]) else f"{value} ({low} to {high})"


def estimate(row: Any, name: str, digits: int = 3) -> str:
    """Word a row's column with its interval. A difference gets its sign."""
    if math.isnan(row[name]) and math.isnan(row[f"{name}_low"]):
        return BLANK
    bounds = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if name in ("prevalence", "unread", "unread_accuracy"):
        return "{} ({} to {})".format(*map(percent, bounds))
    return interval(bounds, digits, signed=name in ("difference", "gain"))


def mean_sd(values: ArrayLike) -> str:
    sample = np.asarray(values, dtype=np.float64)
    return f"{number(float(sample.mean()))} ({number(float(sample.std(ddof=1)))})"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_is(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):.4g}%"


def seconds(value: float) -> str:
    if value >= 120:
        return f"{value / 60:.0f} min"
    return f"{value:.0f} s" if value >= 10 else f"{value:.2g} s"


def cost(value: float, device: str) -> str:
    if math.isnan(value):
        return "an unknown time"
    return seconds(value) if device == "cpu" else f"{seconds(value)} on {device}"


def compact(count: float) -> str:
    if count >= 1e6:
        return f"{count / 1e6:.1f} M"
    return f"{count / 1e3:.0f} k" if count >= 1e4 else f"{count:,.0f}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(items: Iterable[str]) -> str:
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
