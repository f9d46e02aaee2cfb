"""The shape of an ELMo."""

from dataclasses import dataclass

from clinembed.errors import InputError

_FILTERS = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 512))


@dataclass(frozen=True)
class ElmoConfig:
    """The default sizes are those of Si et al. 2019.

    `filters` are (width, count) pairs. `max_characters` counts UTF-8 bytes and includes two
    boundary marks, so with 50 a word is known by its first 48 bytes. The released models clip
    cells and projections at 3; without clipping, torch's own LSTM kernel is used.
    """

    character_dimensions: int = 16
    filters: tuple[tuple[int, int], ...] = _FILTERS
    highways: int = 2
    hidden: int = 4096
    projection: int = 512
    layers: int = 2
    max_characters: int = 50
    cell_clip: float | None = None
    projection_clip: float | None = None
    dropout: float = 0.1
    skip_connections: bool = True
    activation: str = "relu"

    def __post_init__(self) -> None:
        # JSON and YAML give lists, which would make equal configurations unequal.
        object.__setattr__(self, "filters", tuple((width, n) for width, n in self.filters))
        sizes = [self.character_dimensions, self.hidden, self.projection, self.layers]
        sizes += [size for pair in self.filters for size in pair]
        _require(len(self.filters) > 0, "at least one filter")
        _require(all(isinstance(n, int) and n > 0 for n in sizes), "positive whole sizes")
        _require(self.highways >= 0, "zero or more highways")
        _require(self.projection < self.hidden, "a projection smaller than hidden")
        _require(
            self.max_characters >= max(3, self.widest_filter),
            "max_characters of at least 3, and at least the width of every filter",
        )
        clips = (self.cell_clip, self.projection_clip)
        _require(all(clip is None or clip > 0 for clip in clips), "clips that are positive or None")
        _require(0 <= self.dropout < 1, "a dropout from 0 to below 1")
        _require(self.activation in ("relu", "tanh"), "the activation relu or tanh")

    @property
    def widest_filter(self) -> int:
        return max(width for width, _ in self.filters)


def _require(condition: bool, need: str) -> None:
    if not condition:
        raise InputError(f"ELMo needs {need}")
