"""Fine-tuned transformers: BERT (thesis 4.1.9), its Longformer (4.1.10), and pooled windows."""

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
from clinembed.params.models import Bert, Longformer, Windows
from clinembed.training.batches import Rows, pad
from clinembed.training.device import pick_device
from clinembed.training.layers import use_quick_dropout


class EncoderNetwork(nn.Module):
    """A linear layer on the state of [CLS], after any pooler, or on the mean of all states."""

    def __init__(self, encoder: Any, n_labels: int, settings: Bert) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, settings.pooling
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(encoder.config.hidden_size, n_labels)
        if settings.head_learning_rate:
            vars(self.output)["rate_scale"] = settings.head_learning_rate / settings.learning_rate

    def forward(self, ids: Tensor, mask: Tensor, owners: Tensor) -> Tensor:
        """A row of `ids` is a window. Each feature is the highest among its owner's windows."""
        if self.pooling == "first":
            states = first_state(self.encoder, ids, mask)
        else:
            states = self.encoder(input_ids=ids, attention_mask=mask.long()).last_hidden_state
            states = (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        pooled = states.new_zeros(int(owners[-1]) + 1, states.shape[1]).scatter_reduce(
            0, owners[:, None].expand_as(states), states, "amax", include_self=False
        )
        return self.output(self.dropout(pooled))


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
        self.network = EncoderNetwork(encoder, recipe.n_labels, self.settings)
        use_quick_dropout(self.network)
        self.before, self.after = special_ends(self.tokenizer)
        limit = min(self.settings.max_length, position_limit(encoder))
        self.room = self.window = limit - len(self.before) - len(self.after)  # in word pieces

    def _adapt(self, encoder: Any) -> Any:
        return encoder

    def encode(self, texts: Sequence[str]) -> Encoded:
        pieces = [ids[: self.room] for ids in pieces_of(self.tokenizer, texts)]

        def inputs(rows: Rows) -> dict[str, Tensor]:
            owners, windows = [], []
            for place, ids in enumerate(pieces[row] for row in rows):
                for at in range(0, len(ids) or 1, self.window):
                    owners.append(place)
                    windows.append(self.before + ids[at : at + self.window] + self.after)
            padded, mask = pad(windows, self.tokenizer.pad_token_id)
            return {"ids": padded, "mask": mask, "owners": torch.tensor(owners)}

        return [len(ids) + len(self.before + self.after) for ids in pieces], inputs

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


class WindowClassifier(BertClassifier):
    settings: Windows
    _SETTINGS = Windows

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        ends = len(self.before + self.after)
        self.window = min(self.window, self.settings.window - ends)
        self.room = self.settings.max_length - ends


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
