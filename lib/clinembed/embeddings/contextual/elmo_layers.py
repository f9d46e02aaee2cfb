"""ELMo's settings, its character encoder, and its LSTM layers."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from clinembed.errors import InputError
from clinembed.training.layers import run_lstm

_FILTERS = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 512))
# The released models' numbering: 256 byte values, then five marks.
SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, FILLER = range(256, 261)
N_CHARACTERS = 261
START_ROW, END_ROW = 0, 1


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


def spell(words: Iterable[str], config: ElmoConfig) -> Tensor:
    """Return a row of character ids for each of the two sentence marks, then for each word.

    The format fills every word out to `max_characters`, and the filler takes part in the pooling.
    Every window of pure filler gives the same value, so columns after the first are left out.
    """
    spellings = [[SENTENCE_START], [SENTENCE_END]]
    spellings += [list(w.encode("utf-8", "ignore")[: config.max_characters - 2]) for w in words]
    width = min(max(map(len, spellings)) + 2 + config.widest_filter, config.max_characters)
    rows = np.full((len(spellings), width), FILLER, dtype=np.int64)
    for row, spelling in zip(rows, spellings, strict=True):
        row[: len(spelling) + 2] = [WORD_START, *spelling, WORD_END]
    return torch.from_numpy(rows)


class Highway(nn.Module):
    """A gate chooses, feature by feature, between the input and a transformation of it."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.transform = nn.Linear(size, size)
        self.gate = nn.Linear(size, size)
        # Start nearly closed, so that the convolutions get a gradient from the first step.
        nn.init.constant_(self.gate.bias, -2.0)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.gate(features).sigmoid() * (
            self.transform(features).relu() - features
        )


class CharacterEncoder(nn.Module):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        features = sum(count for _, count in config.filters)
        self.embedding = nn.Embedding(N_CHARACTERS, config.character_dimensions)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(config.character_dimensions, count, width) for width, count in config.filters
        )
        self.activation = nn.ReLU() if config.activation == "relu" else nn.Tanh()
        self.highways = nn.Sequential(*(Highway(features) for _ in range(config.highways)))
        self.projection = nn.Linear(features, config.projection)

    def forward(self, spellings: Tensor) -> Tensor:
        """Map (words, characters) to (words, projection)."""
        characters = self.embedding(spellings).transpose(1, 2).contiguous()
        pooled = [convolve(characters).max(dim=-1).values for convolve in self.convolutions]
        return self.projection(self.highways(self.activation(torch.cat(pooled, dim=-1))))


class Direction(nn.Module):
    """Reads sequences from their first step on, so padding at the end reaches no real state."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.config = config
        self.dropout = nn.Dropout(config.dropout)
        self.lstms = nn.ModuleList(_new_lstm(config) for _ in range(config.layers))

    def forward(self, inputs: Tensor) -> list[Tensor]:
        """Return every layer's output. Each is (steps, sentences, projection), like the input."""
        config = self.config
        layers: list[Tensor] = []
        for lstm in self.lstms:
            below = self.dropout(layers[-1] if layers else inputs)
            if config.cell_clip or config.projection_clip or below.is_mps:
                output = _run_by_hand(lstm, below, config)
            else:
                output = _run_fused(lstm, below)
            layers.append(output + layers[-1] if layers and config.skip_connections else output)
        return layers


def _new_lstm(config: ElmoConfig) -> nn.LSTM:
    lstm = nn.LSTM(config.projection, config.hidden, proj_size=config.projection)
    for name, weight in lstm.named_parameters():
        if name.startswith("weight"):
            nn.init.xavier_uniform_(weight)
        else:
            nn.init.zeros_(weight)
    # The second quarter is the forget gate, which starts open.
    nn.init.ones_(lstm.get_parameter("bias_ih_l0")[config.hidden : 2 * config.hidden])
    return lstm


def _run_fused(lstm: nn.Module, inputs: Tensor) -> Tensor:
    with warnings.catch_warnings():
        # torch says which of its CPU kernels it picked; the user can do nothing about it.
        warnings.filterwarnings("ignore", "LSTM with projections is not supported with oneDNN")
        return run_lstm(lstm, inputs)


def _run_by_hand(lstm: nn.Module, inputs: Tensor, config: ElmoConfig) -> Tensor:
    """Step through the same weights. torch's kernels cannot clip, and Apple's cannot project."""
    weights = dict(lstm.named_parameters())
    bias = weights["bias_ih_l0"] + weights["bias_hh_l0"]
    state = inputs.new_zeros(inputs.shape[1], config.projection)
    cell = inputs.new_zeros(inputs.shape[1], config.hidden)
    states = []
    for from_input in nn.functional.linear(inputs, weights["weight_ih_l0"], bias):
        gates = torch.addmm(from_input, state, weights["weight_hh_l0"].T)
        admit, keep, candidate, emit = gates.chunk(4, dim=1)
        cell = _clip(keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh(), config.cell_clip)
        projected = (emit.sigmoid() * cell.tanh()) @ weights["weight_hr_l0"].T
        state = _clip(projected, config.projection_clip)
        states.append(state)
    return torch.stack(states)


def _clip(values: Tensor, limit: float | None) -> Tensor:
    return values if limit is None else values.clamp(-limit, limit)
