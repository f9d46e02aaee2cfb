"""A word's vector from its spelling: convolutions over bytes, highway layers, a projection."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from clinembed.embeddings.contextual.elmo.config import ElmoConfig

# The released models' numbering: 256 byte values, then five marks.
SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, FILLER = range(256, 261)
N_CHARACTERS = 261
START_ROW, END_ROW = 0, 1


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
