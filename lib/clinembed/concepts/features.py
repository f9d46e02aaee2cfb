"""What each kind of tagger gives its BiLSTM: one vector for every token."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from clinembed.embeddings.contextual.elmo import Elmo, ScalarMix
from clinembed.embeddings.static.vectors import Vectors
from clinembed.params.concepts import BertTagger, StaticTagger
from clinembed.text.cleaning import to_ascii
from clinembed.training.batches import Rows, pad, sorted_batches
from clinembed.training.layers import BiLstmLayer, use_quick_dropout

Sentences = Sequence[Sequence[str]]
Inputs = Callable[[Rows], dict[str, Tensor]]
_SAMPLE = 1000  # sentences from which ELMo's means and deviations are taken
_ENDS = 12  # a longer word is spelt by this many bytes from each end


class Features(nn.Module, ABC):
    dimensions: int

    @abstractmethod
    def prepare(self, sentences: Sentences) -> Inputs:
        """Do once what needs no gradient. The result gives `forward`'s arguments for some rows."""

    def adapt(self, sentences: Sentences) -> None:
        """Take any statistics from the training sentences."""


class StaticFeatures(Features):
    """A frozen word vector, or a learned one for an unknown word, and a BiLSTM over its letters."""

    centre: Tensor
    spread: Tensor

    def __init__(self, folder: Path, settings: StaticTagger) -> None:
        super().__init__()
        self.vectors, self.standardise = Vectors.for_model(folder), settings.standardise
        width, letters = self.vectors.dimensions, settings.characters
        self.unknown = nn.Parameter(torch.zeros(width))
        self.letters = nn.Embedding(256, letters)
        self.speller = BiLstmLayer(letters, letters)
        self.dimensions = width + 2 * letters
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def _table(self, words: Sequence[str]) -> Tensor:
        return torch.from_numpy(self.vectors.table([to_ascii(word) for word in words]))

    def adapt(self, sentences: Sentences) -> None:
        table = self._table(sorted({word for sentence in sentences for word in sentence}))
        known = table[table.any(dim=1)]
        if self.standardise and len(known) > 1:
            self.centre.copy_(known.mean(dim=0))
            self.spread.copy_(known.std(dim=0).clamp(min=1e-6))

    def prepare(self, sentences: Sentences) -> Inputs:
        index: dict[str, int] = {}
        ids = [[index.setdefault(word, len(index)) for word in words] for words in sentences]
        if not index:
            return lambda rows: {}
        table = self._table(list(index))
        encoded = (word.encode("utf-8", "replace") for word in index)
        letters, present = pad(
            [list(b if len(b) <= 2 * _ENDS else b[:_ENDS] + b[-_ENDS:]) for b in encoded]
        )

        def inputs(rows: Rows) -> dict[str, Tensor]:
            # Each word of a batch is spelt once, however often it occurs.
            types, where = pad([ids[row] for row in rows])[0].unique(return_inverse=True)
            longest = int(present[types].sum(dim=1).max())
            spelt = {"letters": letters[types, :longest], "present": present[types, :longest]}
            return {"vectors": table[types], "where": where, **spelt}

        return inputs

    def forward(self, vectors: Tensor, where: Tensor, letters: Tensor, present: Tensor) -> Tensor:
        known = vectors.any(dim=1, keepdim=True)
        meaning = torch.where(known, (vectors - self.centre) / self.spread, self.unknown)
        states = self.speller(self.letters(letters), present)
        spelling = states.masked_fill(~present[..., None], -torch.inf).max(dim=1).values
        return nn.functional.embedding(where, torch.cat([meaning, spelling], dim=1))


class ElmoFeatures(Features):
    """A learned mix of a frozen ELMo's layers, each standardised first."""

    centre: Tensor
    spread: Tensor

    def __init__(self, folder: Path, device: torch.device) -> None:
        super().__init__()
        self._frozen = (Elmo.load(folder).to(device),)  # a tuple hides it from the optimiser
        self.mix = ScalarMix(self._frozen[0].n_layers)
        self.dimensions = self._frozen[0].dimensions
        shape = (self._frozen[0].n_layers, self.dimensions)
        self.register_buffer("centre", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def adapt(self, sentences: Sentences) -> None:
        """The layers, and the dimensions within them, differ widely in scale."""
        sample = sentences[:: 1 + len(sentences) // _SAMPLE]
        inputs = self.prepare(sample)
        states = torch.cat([inputs(np.array([row]))["layers"][0] for row in range(len(sample))])
        self.centre.copy_(states.mean(dim=0))
        self.spread.copy_(states.std(dim=0, correction=0).clamp(min=1e-6))

    @torch.no_grad()
    def prepare(self, sentences: Sentences) -> Inputs:
        (elmo,) = self._frozen
        layers: dict[int, Tensor] = {}
        for rows in sorted_batches([len(words) for words in sentences], 64):
            batch = elmo.batch(
                [[to_ascii(word) or word for word in sentences[row]] for row in rows]
            )
            states = elmo(
                **{name: value.to(elmo.mix.scale.device) for name, value in batch.items()}
            )
            states = states.permute(1, 2, 0, 3).cpu()
            layers |= {
                row: s[: len(sentences[row])].clone() for row, s in zip(rows, states, strict=True)
            }
        return lambda rows: {
            "layers": nn.utils.rnn.pad_sequence([layers[row] for row in rows], batch_first=True)
        }

    def forward(self, layers: Tensor) -> Tensor:
        return self.mix(((layers - self.centre) / self.spread).permute(2, 0, 1, 3))


class BertFeatures(Features):
    """The state of each word's first piece, from an encoder that is fine-tuned."""

    def __init__(self, folder: Path, settings: BertTagger) -> None:
        from clinembed.embeddings.contextual import transformer

        super().__init__()
        self.tokenizer = transformer.load_tokenizer(folder)
        self.encoder: Any = transformer.load_network(folder)
        use_quick_dropout(self.encoder)
        self.rate_scale = settings.encoder_learning_rate / settings.learning_rate
        self.dimensions = self.encoder.config.hidden_size
        self.before, self.after = transformer.special_ends(self.tokenizer)
        limit = min(settings.max_length, transformer.position_limit(self.encoder))
        self.room = limit - len(self.before) - len(self.after)
        self._pieces = transformer.word_pieces

    def prepare(self, sentences: Sentences) -> Inputs:
        words = list({word for sentence in sentences for word in sentence})
        pieces = dict(zip(words, self._pieces(self.tokenizer, words), strict=True))
        split = [windows([pieces[word] for word in sentence], self.room) for sentence in sentences]

        def inputs(rows: Rows) -> dict[str, Tensor]:
            marked = [self.before + window + self.after for row in rows for window in split[row][0]]
            ids, attend = pad(marked, self.tokenizer.pad_token_id)
            firsts = itertools.accumulate((len(split[row][0]) for row in rows), initial=0)
            places = [
                split[row][1] + (first, len(self.before))
                for row, first in zip(rows, firsts, strict=False)
            ]
            return {
                "ids": ids,
                "attend": attend,
                "where": pad([p @ (ids.shape[1], 1) for p in places])[0],
            }

        return inputs

    def forward(self, ids: Tensor, attend: Tensor, where: Tensor) -> Tensor:
        states = self.encoder(input_ids=ids, attention_mask=attend.long()).last_hidden_state
        return nn.functional.embedding(where, states.flatten(0, 1))


def windows(words: list[list[int]], room: int) -> tuple[list[list[int]], np.ndarray]:
    """Cover a sentence's pieces with windows that overlap by half.

    Also return, for each word, the window in which its first piece is most central, and its
    position there.
    """
    pieces = list(itertools.chain(*words))
    last = max(len(pieces) - room, 0)
    starts = np.array([*range(0, last, max(room // 2, 1)), last])
    firsts = np.cumsum([0, *map(len, words)])[:-1]
    nearest = np.abs(firsts[:, None] - (starts + (room - 1) / 2)).argmin(axis=1)
    return [pieces[start : start + room] for start in starts], np.column_stack(
        [nearest, firsts - starts[nearest]]
    )
