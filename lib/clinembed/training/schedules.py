"""Learning rates as plain functions of the step, so that resuming needs no state."""

import math

from clinembed.params.training import Training

_RISE, _START, _END = 0.3, 1 / 25, 1 / 250_000  # the shape of torch's OneCycleLR


def learning_rate(settings: Training, step: int, total: int) -> float:
    """Return the rate for an update, counted from zero."""
    peak = settings.learning_rate
    if settings.schedule == "one_cycle":
        top = max(_RISE * total - 1, 1e-9)
        if step <= top:
            return peak * _cosine(_START, 1, step / top)
        return peak * _cosine(1, _END, (step - top) / (total - 1 - top))
    warm = int(settings.warmup * total)
    if step < warm:
        return peak * (step + 1) / warm
    return peak if settings.schedule == "constant" else peak * (total - step) / (total - warm)


def _cosine(start: float, end: float, share: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2
