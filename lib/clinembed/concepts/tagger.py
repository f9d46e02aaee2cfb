"""The three neural taggers: features, a BiLSTM, then a CRF or a plain softmax."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from clinembed.concepts.crf import Crf
from clinembed.concepts.features import BertFeatures, ElmoFeatures, Features, StaticFeatures
from clinembed.concepts.results import count_matches
from clinembed.concepts.schemes import OUTSIDE, mentions_of, segment, tags_of
from clinembed.params.concepts import BertTagger, ElmoTagger, StaticTagger, Tagger
from clinembed.readers.concepts.documents import Document, Mention
from clinembed.training.batches import Rows, Splitter, pad, sorted_batches
from clinembed.training.device import pick_device
from clinembed.training.layers import BiLstmLayer, Dropout
from clinembed.training.loop import Batch, Examples, fit

_WEIGHTS = "weights.safetensors"


class TaggerNetwork(nn.Module):
    def __init__(self, features: Features, n_tags: int, settings: Tagger, crf: bool) -> None:
        super().__init__()
        self.features = features
        self.dropout = Dropout(settings.dropout)
        self.bilstm = BiLstmLayer(features.dimensions, settings.hidden)
        self.output = nn.Linear(2 * settings.hidden, n_tags)
        self.crf = Crf(n_tags) if crf else None
        for weight in self.bilstm.parameters():
            if weight.ndim > 1:
                nn.init.xavier_uniform_(weight)

    def scores(self, mask: Tensor, **inputs: Tensor) -> Tensor:
        states = self.bilstm(self.dropout(self.features(**inputs)), mask)
        return self.output(self.dropout(states))

    def forward(self, tags: Tensor, mask: Tensor, **inputs: Tensor) -> Tensor:
        scores = self.scores(mask, **inputs)
        if self.crf is not None:
            return self.crf(scores, tags, mask).sum()
        return nn.functional.cross_entropy(scores[mask].float(), tags[mask], reduction="sum")

    def decode(self, mask: Tensor, **inputs: Tensor) -> Tensor:
        scores = self.scores(mask, **inputs)
        return scores.argmax(dim=2) if self.crf is None else self.crf.decode(scores, mask)


class _Sentences:
    """The sentences of some texts, each with the number of its text."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.spans = [(owner, spans) for owner, text in enumerate(texts) for spans in segment(text)]
        self.words = [[texts[owner][a:b] for a, b in spans] for owner, spans in self.spans]
        self.lengths = [len(words) for words in self.words]


def tag_set(documents: Sequence[Document], scheme: str) -> list[str]:
    tags = (
        t
        for d in documents
        for spans in segment(d.text)
        for t in tags_of(spans, d.mentions, scheme)
    )
    return [OUTSIDE, *sorted(set(tags) - {OUTSIDE})]


class NeuralTagger:
    settings: Tagger

    def __init__(
        self,
        kind: str,
        settings: Mapping[str, Any],
        tags: list[str],
        embedding: Path,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.tags, self.seed, self.device = tags, seed, pick_device(device)
        torch.manual_seed(seed)
        features: Features
        if kind == "static":
            self.settings = static = StaticTagger.model_validate(settings)
            features = StaticFeatures(embedding, static)
        elif kind == "elmo":
            self.settings = ElmoTagger.model_validate(settings)
            features = ElmoFeatures(embedding, self.device)
        else:
            self.settings = bert = BertTagger.model_validate(settings)
            features = BertFeatures(embedding, bert)
        self.network = TaggerNetwork(features, len(tags), self.settings, crf=kind != "bert")

    def examples(self, documents: Sequence[Document], scheme: str) -> Examples:
        sentences = _Sentences([document.text for document in documents])
        self.network.features.adapt(sentences.words)
        inputs, number = (
            self.network.features.prepare(sentences.words),
            {t: i for i, t in enumerate(self.tags)},
        )
        tags = [
            [number[t] for t in tags_of(spans, documents[owner].mentions, scheme)]
            for owner, spans in sentences.spans
        ]

        def collate(rows: Rows, rng: np.random.Generator) -> Batch:
            padded, mask = pad([tags[row] for row in rows])
            return inputs(rows) | {"tags": padded, "mask": mask}, int(mask.sum())

        return Examples(sentences.lengths, collate)

    def fit(
        self,
        train: Sequence[Document],
        development: Sequence[Document],
        scheme: str,
        resume_from: Path | None = None,
    ) -> dict[str, Any]:
        """Keep the epoch of highest strict F1 on the development documents."""
        predict = self._predictor([document.text for document in development])

        def error() -> float:
            pairs = zip(development, predict(), strict=True)
            right, guessed, _, gold = np.sum(
                [count_matches(d.mentions, found, "strict") for d, found in pairs], axis=0
            )
            return 1 - float(2 * right / max(guessed + gold, 1))

        history = fit(
            self.network,
            self.examples(train, scheme),
            None,
            self.settings,
            seed=self.seed,
            device=self.device,
            criterion=error,
            epoch_decay=self.settings.decay,
            resume_from=resume_from,
        )
        learned = bool(history.kept_merit) and history.kept_merit[0] < 1
        return {"converged": learned and not history.diverged, "history": asdict(history)}

    def _predictor(self, texts: Sequence[str]) -> Callable[[], list[list[Mention]]]:
        sentences = _Sentences(texts)
        inputs = self.network.features.prepare(sentences.words)

        @torch.no_grad()
        def predict(batches: list[Rows]) -> list[list[Mention]]:
            self.network.to(self.device).eval()
            found: list[list[Mention]] = [[] for _ in texts]
            for rows in batches:
                batch = inputs(rows) | {
                    "mask": pad([[0] * sentences.lengths[row] for row in rows])[1]
                }
                paths = self.network.decode(
                    **{name: value.to(self.device) for name, value in batch.items()}
                )
                for row, path in zip(rows, paths.tolist(), strict=True):
                    owner, spans = sentences.spans[row]
                    found[owner] += mentions_of(
                        spans, [self.tags[tag] for tag in path[: len(spans)]]
                    )
            return [sorted(mentions, key=lambda mention: mention.spans) for mentions in found]

        batches = sorted_batches(sentences.lengths, self.settings.batch_size)
        return lambda: Splitter().run(predict, batches)

    def predict(self, texts: Sequence[str]) -> list[list[Mention]]:
        return self._predictor(texts)()

    def save(self, folder: Path) -> None:
        save_model(self.network.cpu(), str(folder / _WEIGHTS))

    def restore(self, folder: Path) -> None:
        load_model(self.network, folder / _WEIGHTS)
