"""The objective that pre-trains ELMo: predict the next word, and the previous one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from clinembed.embeddings.contextual.elmo.model import Elmo

_UNKNOWN, _START, _END, _FIRST_WORD = range(4)
_PADDING = -1
_FULL_SOFTMAX_UP_TO = 2000
_CUTOFFS = (250, 1000, 2500, 6000, 16_000, 64_000, 256_000)


class ElmoLanguageModel(nn.Module):
    """An ELMo under a softmax that both directions share.

    `words` are the targets, by falling count; any other target is one unknown word. Perplexities
    are therefore comparable only between models with the same `words`. A large vocabulary gets
    an adaptive softmax, whose probabilities are exact, not sampled.
    """

    def __init__(self, elmo: Elmo, words: Sequence[str]) -> None:
        super().__init__()
        self.elmo = elmo
        self.index = {word: n for n, word in enumerate(dict.fromkeys(words), start=_FIRST_WORD)}
        self.dropout = nn.Dropout(elmo.config.dropout)
        self.softmax = _new_softmax(elmo.config.projection, _FIRST_WORD + len(self.index))

    def batch(self, sentences: Sequence[Sequence[str]]) -> tuple[dict[str, Tensor], int]:
        """Return the arguments of `forward`, and the number of predictions that it sums over.

        Each direction predicts every word and the sentence's far end: 2(n + 1) for n words.
        """
        inputs = self.elmo.batch(sentences)
        targets = np.full(inputs["rows"].shape, _PADDING, dtype=np.int64)
        for column, sentence in enumerate(sentences):
            ids = [self.index.get(word, _UNKNOWN) for word in sentence]
            targets[:, : len(ids) + 1, column] = [*ids, _END], [*ids[::-1], _START]
        tensors = {
            "spellings": inputs["spellings"],
            "rows": inputs["rows"],
            "targets": torch.from_numpy(targets),
        }
        return tensors, int((targets != _PADDING).sum())

    def forward(self, spellings: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        """Return the summed negative log-likelihood: exp(sum / predictions) is the perplexity."""
        real = targets != _PADDING
        tops = torch.stack([layers[-1] for layers in self.elmo.read(spellings, rows)])
        states, wanted = self.dropout(tops[real]).float(), targets[real]
        # A sum of thousands of log-probabilities needs more digits than half precision has.
        with torch.autocast(states.device.type, enabled=False):
            if isinstance(self.softmax, nn.Linear):
                return nn.functional.cross_entropy(self.softmax(states), wanted, reduction="sum")
            return -self.softmax(states, wanted).output.sum()


def _new_softmax(features: int, classes: int) -> nn.Module:
    if classes <= _FULL_SOFTMAX_UP_TO:
        return nn.Linear(features, classes)
    cutoffs = [cutoff for cutoff in _CUTOFFS if cutoff < classes - 1]
    # Rare words keep the full width: torch's default would leave a compact model a handful.
    return nn.AdaptiveLogSoftmaxWithLoss(features, classes, cutoffs, div_value=1.0, head_bias=True)
