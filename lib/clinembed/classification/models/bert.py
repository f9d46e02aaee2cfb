"""Fine-tuned transformers: BERT (thesis 4.1.9) and its Longformer (4.1.10)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from clinembed.classification.models.classifier import Recipe
from clinembed.classification.models.neural import Encoded, NeuralClassifier
from clinembed.embeddings.contextual.first_token import first_state
from clinembed.embeddings.contextual.longformer import to_longformer
from clinembed.embeddings.contextual.transformer import (
    load_network,
    load_tokenizer,
    pieces_of,
    position_limit,
    special_ends,
)
from clinembed.errors import Unavailable
from clinembed.params.models import Bert, Longformer
from clinembed.training.batches import Rows, pad
from clinembed.training.device import pick_device
from clinembed.training.layers import use_quick_dropout


class FirstTokenNetwork(nn.Module):
    """A linear layer on the state of [CLS], through the encoder's pooler where it has one."""

    def __init__(self, encoder: Any, n_labels: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(encoder.config.hidden_size, n_labels)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.output(self.dropout(first_state(self.encoder, ids, mask)))


class BertClassifier(NeuralClassifier):
    settings: Bert
    _SETTINGS = Bert

    def __init__(self, recipe: Recipe) -> None:
        assert recipe.embedding
        self.settings = self._SETTINGS.model_validate(recipe.settings)
        self.seed, self.device = recipe.seed, pick_device(recipe.device)
        torch.manual_seed(recipe.seed)
        self.tokenizer = load_tokenizer(recipe.embedding)
        encoder = self._adapt(load_network(recipe.embedding))
        self.network = FirstTokenNetwork(encoder, recipe.n_labels)
        use_quick_dropout(self.network)
        self.before, self.after = special_ends(self.tokenizer)
        limit = min(self.settings.max_length, position_limit(encoder))
        self.room = limit - len(self.before) - len(self.after)

    def _adapt(self, encoder: Any) -> Any:
        return encoder

    def encode(self, texts: Sequence[str]) -> Encoded:
        pieces = pieces_of(self.tokenizer, texts)
        ids = [self.before + text[: self.room] + self.after for text in pieces]

        def inputs(rows: Rows) -> dict[str, Tensor]:
            padded, mask = pad([ids[row] for row in rows], self.tokenizer.pad_token_id)
            return {"ids": padded, "mask": mask}

        return [len(text) for text in ids], inputs

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        lengths = np.array([len(ids) for ids in pieces_of(self.tokenizer, texts)], dtype=np.int64)
        return np.maximum(lengths - self.room, 0)

    def size(self) -> int:
        return sum(p.numel() for p in self.network.parameters())

    def save(self, folder: Path) -> None:
        self.network.cpu().encoder.save_pretrained(folder / "embedding")
        self.tokenizer.save_pretrained(folder / "embedding")
        save_model(self.network.output, str(folder / "weights.safetensors"))

    def restore(self, folder: Path) -> None:
        load_model(self.network.output, folder / "weights.safetensors")


class LongformerClassifier(BertClassifier):
    settings: Longformer
    _SETTINGS = Longformer

    def _adapt(self, encoder: Any) -> Any:
        kind = encoder.config.model_type
        if kind == "bert":
            encoder = to_longformer(encoder, self.settings.max_length, self.settings.window)
        elif kind != "longformer":
            raise Unavailable(
                f"Only a BERT can be made into a Longformer, and this is a {kind} model. "
                "Give the embedding 'models: [bert]' to leave it out."
            )
        return encoder
