"""The ELMo encoder (Peters et al. 2018), and its stored form."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from clinembed.embeddings.contextual.elmo_layers import (
    END_ROW,
    START_ROW,
    CharacterEncoder,
    Direction,
    ElmoConfig,
    spell,
)
from clinembed.errors import InputError

FORMAT = 1
_BATCH_WORDS = 2048


class ScalarMix(nn.Module):
    """A learned weighted mean of layers, times a learned scale. It starts as the plain mean."""

    def __init__(self, n_layers: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(n_layers))
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, layers: Tensor) -> Tensor:
        """Mix away the first axis."""
        shares = self.logits.softmax(dim=0).to(layers.dtype)
        return self.scale * torch.tensordot(shares, layers, dims=1)


class Elmo(nn.Module):
    """`elmo(**elmo.batch(sentences))` gives every layer, and `elmo.mix` joins them.

    Every sentence starts from a zero state. The authors' code carries its state from one
    sentence to the next, which makes a vector depend on what was embedded before it.
    """

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.config = config
        self.characters = CharacterEncoder(config)
        self.left_to_right = Direction(config)
        self.right_to_left = Direction(config)
        self.mix = ScalarMix(self.n_layers)

    @property
    def dimensions(self) -> int:
        return 2 * self.config.projection

    @property
    def n_layers(self) -> int:
        """The character layer and the LSTM layers."""
        return self.config.layers + 1

    def summary(self) -> dict[str, int]:
        parameters = sum(parameter.numel() for parameter in self.parameters())
        return {"parameters": parameters, "layers": self.config.layers, "width": self.dimensions}

    def batch(self, sentences: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        """Spell each distinct word once, and list the rows that each direction reads in turn."""
        distinct = dict.fromkeys(word for sentence in sentences for word in sentence)
        row_of = {word: row for row, word in enumerate(distinct, start=END_ROW + 1)}
        lengths = [len(sentence) for sentence in sentences]
        rows = np.zeros((2, max(lengths, default=0) + 1, len(sentences)), dtype=np.int64)
        for column, sentence in enumerate(sentences):
            words = [row_of[word] for word in sentence]
            rows[:, : len(words) + 1, column] = [START_ROW, *words], [END_ROW, *words[::-1]]
        return {
            "spellings": spell(distinct, self.config),
            "rows": torch.from_numpy(rows),
            "lengths": torch.tensor(lengths, dtype=torch.long),
        }

    def read(self, spellings: Tensor, rows: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return each direction's layers as (steps, sentences, projection), in reading order."""
        forward, backward = nn.functional.embedding(rows, self.characters(spellings))
        return [forward, *self.left_to_right(forward)], [backward, *self.right_to_left(backward)]

    def forward(self, spellings: Tensor, rows: Tensor, lengths: Tensor) -> Tensor:
        """Return (layers, sentences, words, dimensions), with zeros at the padding."""
        forward, backward = (torch.stack(side) for side in self.read(spellings, rows))
        sentence = torch.arange(len(lengths), device=rows.device)[:, None]
        word = torch.arange(rows.shape[1] - 1, device=rows.device)
        # Step 0 reads a sentence mark, so of n words, word i is read at steps i + 1 and n - i.
        from_end = (lengths[:, None] - word).clamp(min=0)
        layers = torch.cat([forward[:, word + 1, sentence], backward[:, from_end, sentence]], -1)
        return layers * (from_end > 0)[..., None]

    @torch.no_grad()
    def embed(self, sentences: Sequence[Sequence[str]]) -> list[NDArray[np.float32]]:
        """Return, for each sentence, the mix of layers with one row a word."""
        was_training, device = self.training, self.mix.scale.device
        vectors = {}
        self.eval()
        try:
            for group in _group_by_length(sentences):
                batch = self.batch([sentences[index] for index in group])
                mixed = self.mix(self(**{name: value.to(device) for name, value in batch.items()}))
                for index, rows in zip(group, mixed.float().cpu().numpy(), strict=True):
                    vectors[index] = rows[: len(sentences[index])].copy()
        finally:
            self.train(was_training)
        return [vectors[index] for index in range(len(sentences))]

    def save(self, folder: str | Path) -> None:
        """Write `elmo.json` and `elmo.safetensors` into a folder."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        # On a GPU an LSTM's weights are views of one buffer, which safetensors refuses.
        weights = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        save_file(weights, folder / "elmo.safetensors")
        header = {"format": FORMAT, **asdict(self.config)}
        (folder / "elmo.json").write_text(json.dumps(header), encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path) -> "Elmo":
        """Read a folder written by `save`, in evaluation mode."""
        folder = Path(folder)
        try:
            header = dict(json.loads((folder / "elmo.json").read_text(encoding="utf-8")))
            if (version := header.pop("format")) > FORMAT:
                raise ValueError(f"format {version} needs a newer clinembed")
            elmo = cls(ElmoConfig(**header))
            elmo.load_state_dict(load_file(folder / "elmo.safetensors"))
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"{folder}: cannot read this saved ELMo: {error}. The folder needs the elmo.json "
                "and the elmo.safetensors of one model."
            ) from error
        return elmo.eval()


def _group_by_length(sentences: Sequence[Sequence[str]]) -> Iterator[list[int]]:
    """Yield the indices of sentences of like length, a bounded number of padded words at a time."""
    group: list[int] = []
    for index in sorted(range(len(sentences)), key=lambda index: len(sentences[index])):
        if group and (len(group) + 1) * (len(sentences[index]) + 1) > _BATCH_WORDS:
            yield group
            group = []
        group.append(index)
    if group:
        yield group
