"""A transformer that is never trained further, and gives one vector for a whole text."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from clinembed.embeddings.contextual.pooling import Pooling
from clinembed.embeddings.contextual.transformer import (
    load_network,
    load_tokenizer,
    pieces_of,
    position_limit,
    special_ends,
)
from clinembed.embeddings.static.vectors import Matrix, unit_rows
from clinembed.errors import InputError
from clinembed.training.batches import pad, sorted_batches
from clinembed.training.device import pick_device

_BATCH_SIZE = 32
_BATCH_TOKENS = 8192  # long windows go in smaller batches, to bound the memory of attention


class FrozenEncoder:
    """A text past the limit is read in consecutive windows, which are averaged by their length."""

    def __init__(self, network: Any, tokenizer: Any, pooling: Pooling) -> None:
        self.network, self.tokenizer, self.pooling = network.eval(), tokenizer, pooling
        stated = pooling.max_length or tokenizer.model_max_length
        self.limit = min(stated, position_limit(network))

    @classmethod
    def load(
        cls, folder: str | Path, device: str = "auto", pooling: str | None = None
    ) -> "FrozenEncoder":
        """`pooling`, such as "cls", replaces the mode that the folder gives."""
        stated = Pooling.read(Path(folder))
        try:
            network, tokenizer = load_network(folder), load_tokenizer(folder)
        except Exception as error:  # a damaged file raises whatever its own parser does
            raise InputError(
                f"{folder} is not a transformers encoder with its tokenizer "
                f"({str(error).splitlines()[0]}). Give a folder written by save_pretrained."
            ) from error
        chosen = replace(stated, modes=(pooling,)) if pooling else stated
        return cls(network.to(pick_device(device)), tokenizer, chosen)

    def save(self, folder: str | Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        self.pooling.write(Path(folder), self.network.config.hidden_size)

    @property
    def device(self) -> torch.device:
        return self.network.device

    @property
    def dimensions(self) -> int:
        return int(self.network.config.hidden_size) * len(self.pooling.modes)

    @property
    def size(self) -> int:
        return int(self.network.num_parameters())

    def encode(self, texts: Sequence[str]) -> Matrix:
        """Return a row for each text."""
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        cased = [text.lower() if self.pooling.lower else text for text in row_of]
        pieces = pieces_of(self.tokenizer, [text.strip() for text in cased])
        before, after = special_ends(self.tokenizer)
        room = self.limit - len(before) - len(after)
        owners, windows, shares = [], [], []
        for row, ids in enumerate(pieces):
            for at in range(0, max(len(ids), 1), room):
                window = ids[at : at + room]
                owners.append(row)
                windows.append(before + window + after)
                shares.append(len(window) / len(ids) if ids else 1.0)
        vectors = np.zeros((len(row_of), self.dimensions), dtype=np.float32)
        np.add.at(vectors, owners, self._pooled(windows) * np.array(shares, np.float32)[:, None])
        vectors = unit_rows(vectors) if self.pooling.normalise else vectors
        return vectors[[row_of[text] for text in texts]]

    @torch.inference_mode()
    def _pooled(self, windows: list[list[int]]) -> Matrix:
        pooled = np.zeros((len(windows), self.dimensions), dtype=np.float32)
        for batch in sorted_batches([len(ids) for ids in windows], _BATCH_SIZE):
            step = max(1, _BATCH_TOKENS // len(windows[batch[-1]]))
            for rows in np.split(batch, range(step, len(batch), step)):
                padded = pad([windows[row] for row in rows], self.tokenizer.pad_token_id)
                ids, mask = (tensor.to(self.device) for tensor in padded)
                states = self.network(input_ids=ids, attention_mask=mask.long()).last_hidden_state
                parts = [_pool(mode, states, mask) for mode in self.pooling.modes]
                pooled[rows] = torch.cat(parts, dim=1).cpu().numpy()
        return pooled


def _pool(mode: str, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    if mode == "cls":
        return states[:, 0]
    if mode == "lasttoken":
        return states[torch.arange(len(states)), mask.sum(dim=1) - 1]
    if mode == "max":
        return states.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)
    weights = (mask.cumsum(dim=1) * mask if mode == "weightedmean" else mask).float()[..., None]
    total = weights.sum(dim=1)
    return (states * weights).sum(dim=1) / (
        total.sqrt() if mode == "mean_sqrt_len_tokens" else total
    )
