"""The settings of one training run, checked before any text is read."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from clinembed.errors import InputError, nearest

ARCHITECTURES = ("skipgram", "cbow")
_COUNTS = ("dimensions", "window", "epochs", "min_count", "workers", "negatives", "buckets")
_AMOUNTS = ("learning_rate", "margin", "x_max")


@dataclass(frozen=True)
class Settings:
    """The arguments of `train_vectors`. Each method reads those that apply to it."""

    dimensions: int
    window: int
    epochs: int
    min_count: int
    workers: int
    seed: int
    learning_rate: float
    sample: float
    negatives: int
    architecture: str
    buckets: int
    margin: float
    x_max: float

    def __post_init__(self) -> None:
        for name in _COUNTS:
            value = getattr(self, name)
            positive = isinstance(value, Integral) and int(value) > 0
            self._require(name, positive, "a whole number above 0")
        for name in _AMOUNTS:
            value = getattr(self, name)
            positive = isinstance(value, Real) and 0 < float(value) < math.inf
            self._require(name, positive, "a number above 0")
        is_seed = isinstance(self.seed, Integral) and 0 <= self.seed < 2**32
        self._require("seed", is_seed, "a whole number from 0 to 4294967295")
        is_share = isinstance(self.sample, Real) and 0 <= self.sample < 1
        self._require("sample", is_share, "a number below 1, or 0 to keep every word")
        if self.architecture not in ARCHITECTURES:
            advice = nearest(str(self.architecture), ARCHITECTURES)
            raise InputError(f"Unknown architecture {self.architecture!r}. {advice}")

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise InputError(f"{name} is {getattr(self, name)!r}, but must be {wanted}.")
