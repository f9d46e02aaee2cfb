"""A study's embeddings, and the text that they learn from."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from clinembed.embeddings.contextual.wordpiece import (
    read_tokenizer,
    train_wordpieces,
    uncased_tokenizer,
)
from clinembed.embeddings.plan import EmbeddingPlan
from clinembed.embeddings.static.vectors import Vectors
from clinembed.jobs.job import Feature, Job
from clinembed.jobs.store import Stored
from clinembed.params.embeddings import Trained
from clinembed.params.schema import Params
from clinembed.stats.frames import stack

_MEGABYTES_A_NUMBER = 4 / 2**20


class Embeddings(Feature):
    @cached_property
    def plan(self) -> EmbeddingPlan:
        return EmbeddingPlan(self.study)

    def planned(self) -> list[Job]:
        names = list(self.params.embeddings) if self.params.uses_reports else []
        return list(self.plan.embeddings(names).values())

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        return {
            "embeddings": params.uses_reports and params.embeddings,
            "static": params.uses_reports and params.static,
            "encoders": params.uses_reports and params.contextual,
        }

    def stored(self, names: Sequence[str]) -> dict[str, Stored]:
        return self.jobs.results(self.plan.embeddings(names), "Embeddings")

    def vectors(self, words: Iterable[str] = ()) -> dict[str, Vectors]:
        """Every static embedding. Public ones hold the corpus's words and the further `words`."""
        further = sorted(words)
        jobs = {name: self.plan.embedding(name, words=further) for name in self.params.static}
        return {n: Vectors.load(s.folder) for n, s in self.jobs.results(jobs, "Vectors").items()}

    def sizes(self) -> dict[str, str]:
        """Each stored embedding's size in brief: its dimensions, or its layers and width."""
        stored = self.jobs.stored(self.plan.embeddings(list(self.params.embeddings)))
        return {
            name: str(Vectors.load(s.folder).dimensions)
            if name in self.params.static
            else f"{s.summary['layers']} × {s.summary['width']}"
            for name, s in stored.items()
        }

    def text_sizes(self) -> pd.DataFrame:
        """A row for each body of text that some embedding is trained on."""
        texts, counts = self.params.texts, ["documents", "tokens", "held_out"]
        used = {getattr(entry, "text", "reports") for entry in self.params.embeddings.values()}
        stored = self.jobs.results({n: self.plan.text(n) for n in texts if n in used}, "Text")
        rows = [(n, texts[n].sources, *map(s.summary.get, counts)) for n, s in stored.items()]
        return pd.DataFrame(rows, columns=["text", "sources", *counts])

    def static_costs(self) -> pd.DataFrame:
        """A row for each static embedding, with its settings, training time and size."""
        rows = []
        for name, stored in self.stored(self.params.static).items():
            vectors, entry = Vectors.load(stored.folder), self.params.embeddings[name]
            settings = (getattr(entry, key, None) for key in ("window", "epochs"))
            costs = self._training_seconds(name, stored), vectors.size * _MEGABYTES_A_NUMBER
            rows.append((name, self.params.origin(name), vectors.dimensions, *settings, *costs))
        columns = "embedding kind_of_text dimensions window epochs training_seconds megabytes"
        frame = pd.DataFrame(rows, columns=columns.split())
        return frame.astype({"window": "Int64", "epochs": "Int64"})

    def encoder_costs(self) -> pd.DataFrame:
        """A row for each contextual embedding, with its size and training time."""
        rows = []
        for name, stored in self.stored(self.params.contextual).items():
            about = stored.summary
            size = about["layers"], about["width"], about["parameters"]
            steps = about["history"]["steps"][-1] if "history" in about else 0
            costs = size[-1] * _MEGABYTES_A_NUMBER, steps, self._training_seconds(name, stored)
            rows.append((name, self.params.origin(name), *size, *costs))
        columns = "embedding kind_of_text layers width parameters megabytes steps training_seconds"
        return pd.DataFrame(rows, columns=columns.split())

    def _training_seconds(self, name: str, stored: Stored) -> float:
        trained = isinstance(self.params.embeddings[name], Trained)
        return stored.record["processor_seconds"] if trained else np.nan

    def losses(self, names: Sequence[str]) -> pd.DataFrame:
        """A row for each checkpoint of those of the encoders that were trained here."""

        def rows(name: str, summary: dict) -> pd.DataFrame:
            history = summary["history"]
            losses = {"training_loss": history["train_loss"], "loss": history["validation_loss"]}
            return pd.DataFrame({"step": history["steps"]} | losses).assign(
                embedding=name, tokens=summary["tokens"], unigram_loss=summary["unigram_loss"]
            )

        summaries = {name: stored.summary for name, stored in self.stored(names).items()}
        trained = (rows(name, about) for name, about in summaries.items() if "history" in about)
        return stack(trained, "embedding tokens step training_loss loss unigram_loss")

    def tokenizers(self) -> dict[str, Tokenizer]:
        """One for each vocabulary, under the name of the first transformer that has it."""
        found: dict[str, Tokenizer] = {}
        for name, stored in self.stored(self.params.transformers).items():
            tokenizer = read_tokenizer(stored.folder)
            if all(tokenizer.get_vocab() != other.get_vocab() for other in found.values()):
                found[name] = tokenizer
        return found

    def limits(self) -> dict[str, int]:
        """How many word pieces each transformer reads."""
        return {n: s.summary["limit"] for n, s in self.stored(self.params.transformers).items()}

    def learn_pieces(self, texts: Sequence[str], size: int) -> Tokenizer:
        """Learn a tokenizer of at most `size` word pieces, as a BERT trained here does."""
        return uncased_tokenizer(train_wordpieces(texts, size))
