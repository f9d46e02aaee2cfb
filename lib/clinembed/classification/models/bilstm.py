"""A bidirectional LSTM over frozen word vectors (thesis 4.1.8)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from clinembed.classification.models.classifier import Labelled, Recipe
from clinembed.classification.models.neural import Encoded, NeuralClassifier
from clinembed.embeddings.static.vectors import Vectors
from clinembed.params.models import BiLstm
from clinembed.text.tokens import tokenize
from clinembed.training.batches import Rows, pad
from clinembed.training.device import pick_device
from clinembed.training.layers import BiLstmLayer, Dropout


class BiLstmNetwork(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, dimensions: int, n_labels: int, settings: BiLstm) -> None:
        super().__init__()
        widths = [dimensions] + [2 * settings.hidden] * (settings.layers - 1)
        self.layers = nn.ModuleList(BiLstmLayer(width, settings.hidden) for width in widths)
        self.dropout = Dropout(settings.dropout)
        self.output = nn.Linear(4 * settings.hidden, n_labels)
        self.recompute = settings.gradient_checkpointing
        self.register_buffer("centre", torch.zeros(dimensions))
        self.register_buffer("spread", torch.ones(dimensions))

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        states = (vectors - self.centre) / self.spread
        for depth, layer in enumerate(self.layers):
            states = self.dropout(states) if depth else states
            if self.recompute and self.training:
                states = checkpoint(layer, states, mask, use_reentrant=False)
            else:
                states = layer(states, mask)
        real = mask[..., None]
        mean = (states * real).sum(dim=1) / real.sum(dim=1)
        peak = states.masked_fill(~real, -torch.inf).max(dim=1).values
        return self.output(self.dropout(torch.cat([mean, peak], dim=1)))


class BiLstmClassifier(NeuralClassifier):
    settings: BiLstm

    def __init__(self, recipe: Recipe) -> None:
        assert recipe.embedding
        self.settings = BiLstm.model_validate(recipe.settings)
        self.seed, self.device = recipe.seed, pick_device(recipe.device)
        self.vectors = Vectors.for_model(recipe.embedding)
        torch.manual_seed(recipe.seed)
        self.network = BiLstmNetwork(self.vectors.dimensions, recipe.n_labels, self.settings)

    def _look_up(self, texts: Sequence[str]) -> tuple[list[list[int]], Tensor]:
        """Number the words of these texts, and return their vectors. Row 0 is all zeros."""
        index: dict[str, int] = {"": 0}
        limit = self.settings.max_length
        ids = [
            [index.setdefault(word, len(index)) for word in tokenize(text)[:limit]] or [0]
            for text in texts
        ]
        return ids, torch.from_numpy(self.vectors.table(list(index)))

    def encode(self, texts: Sequence[str]) -> Encoded:
        ids, table = self._look_up(texts)

        def inputs(rows: Rows) -> dict[str, Tensor]:
            padded, mask = pad([ids[row] for row in rows])
            return {"vectors": nn.functional.embedding(padded, table), "mask": mask}

        return [len(words) for words in ids], inputs

    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        if self.settings.standardise:
            # Methods differ a hundredfold in scale, which one learning rate cannot serve.
            ids, table = self._look_up(train.texts)
            counts = torch.bincount(torch.tensor(np.concatenate(ids)), minlength=len(table))
            shares = counts / counts.sum()
            self.network.centre.copy_(shares @ table)
            variance = shares @ (table - self.network.centre) ** 2
            self.network.spread.copy_(variance.sqrt().clamp(min=1e-6))
        return super().fit(train, validation)

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        lengths = np.array([len(tokenize(text)) for text in texts], dtype=np.int64)
        return np.maximum(lengths - self.settings.max_length, 0)

    def size(self) -> int:
        return sum(p.numel() for p in self.network.parameters()) + self.vectors.size

    def save(self, folder: Path) -> None:
        save_model(self.network.cpu(), str(folder / "weights.safetensors"))
        self.vectors.save(folder / "embedding")

    def restore(self, folder: Path) -> None:
        load_model(self.network, folder / "weights.safetensors")
