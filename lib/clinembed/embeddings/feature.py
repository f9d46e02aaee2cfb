"""A study's embeddings, and the text that they learn from."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from clinembed.embeddings.frames import encoder_size
from clinembed.embeddings.plan import EmbeddingPlan
from clinembed.embeddings.static.vectors import Vectors
from clinembed.jobs.job import Feature, Job
from clinembed.jobs.store import Stored
from clinembed.params.schema import Params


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

    def texts(self) -> dict[str, Stored]:
        """The bodies of text that some embedding is trained on."""
        used = {getattr(entry, "text", "reports") for entry in self.params.embeddings.values()}
        jobs = {name: self.plan.text(name) for name in self.params.texts if name in used}
        return self.jobs.results(jobs, "Text")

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
            else encoder_size(s.summary)
            for name, s in stored.items()
        }
