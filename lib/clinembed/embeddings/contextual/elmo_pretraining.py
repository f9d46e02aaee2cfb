"""Pre-training ELMo to predict the next word and the previous one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from clinembed.corpus.build import stream_texts
from clinembed.embeddings.contextual.elmo import Elmo
from clinembed.embeddings.contextual.elmo_layers import ElmoConfig
from clinembed.embeddings.contextual.pretraining import Sequences, pretrain, unigram_loss
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.jobs.job import Work
from clinembed.params.embeddings import TrainedElmo
from clinembed.text.tokens import split_sentences, tokenize
from clinembed.training.loop import Examples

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


def _sentences(folder: Path, held_out: bool) -> Iterator[list[str]]:
    for text in stream_texts(folder, held_out):
        yield from (tokenize(sentence, lower=False) for sentence in split_sentences(text))


def pretrain_elmo(work: Work) -> None:
    settings, text = TrainedElmo.model_validate(work.settings["model"]), work.inputs["text"]
    counts = Counter(word for sentence in _sentences(text, False) for word in sentence)
    targets = [word for word, count in counts.most_common() if count >= settings.min_count]
    if not targets:
        raise InputError(f"no word occurs {settings.min_count} times; lower its min_count")
    # The targets come first, so every number from len(targets) up is the unknown word.
    index = {word: number for number, word in enumerate(targets)}
    train, held_out = (
        Sequences(
            ([index.setdefault(w, len(index)) for w in words] for words in _sentences(text, side)),
            settings.max_length,
        )
        for side in (False, True)
    )
    words = list(index)

    torch.manual_seed(work.settings["seed"])
    config = ElmoConfig(
        character_dimensions=settings.character_dimensions,
        filters=tuple(enumerate(settings.filters, start=1)),
        highways=settings.highways,
        hidden=settings.hidden,
        projection=settings.projection,
        cell_clip=settings.clip,
        projection_clip=settings.clip,
        dropout=settings.dropout,
    )
    elmo = Elmo(config)
    model = ElmoLanguageModel(elmo, targets)

    def examples(side: Sequences) -> Examples:
        return Examples(
            side.lengths, lambda rows, _: model.batch([[words[i] for i in side[r]] for r in rows])
        )

    def predicted(side: Sequences) -> np.ndarray:
        """What one direction predicts: each word, and the end of each sentence."""
        ends = np.full(len(side.lengths), len(targets) + 1)
        return np.concatenate([np.minimum(side.ids, len(targets)), ends])

    summary = pretrain(
        work, model, examples(train), examples(held_out), settings=settings, save=elmo.save
    )
    baseline = unigram_loss(predicted(train), predicted(held_out), len(targets) + 2)
    write_json(work.out / "summary.json", summary | elmo.summary() | {"unigram_loss": baseline})
