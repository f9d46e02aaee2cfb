"""Jobs that each store one ELMo."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from clinembed.corpus.build import stream_texts
from clinembed.datasets.download import fetch_url
from clinembed.embeddings.contextual.elmo import Elmo, ElmoConfig, ElmoLanguageModel, load_released
from clinembed.embeddings.contextual.pretraining import Sequences, pretrain, unigram_loss
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.jobs.job import Work
from clinembed.params.embeddings import TrainedElmo
from clinembed.text.tokens import split_sentences, tokenize
from clinembed.training.loop import Examples


def _sentences(folder: Path, held_out: bool) -> Iterator[list[str]]:
    for text in stream_texts(folder, held_out):
        yield from (tokenize(sentence, lower=False) for sentence in split_sentences(text))


def _describe(elmo: Elmo) -> dict[str, int]:
    parameters = sum(parameter.numel() for parameter in elmo.parameters())
    return {"parameters": parameters, "layers": elmo.config.layers, "width": elmo.dimensions}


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
    write_json(work.out / "summary.json", summary | _describe(elmo) | {"unigram_loss": baseline})


def import_elmo(work: Work) -> None:
    options, weights = (
        work.locations.get(role) or fetch_url(work.settings[role], context=work.context)
        for role in ("options", "weights")
    )
    elmo = load_released(options, weights)
    elmo.save(work.out)
    write_json(work.out / "summary.json", _describe(elmo))
