"""From settings to the jobs that make the embeddings."""

from collections.abc import Iterable, Sequence
from typing import Any

from clinembed.catalogue import EMBEDDINGS
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.params import embeddings as declared
from clinembed.params.embeddings import Declared, TrainedVectors
from clinembed.params.loading import is_address
from clinembed.params.schema import TEXT_SOURCES

TEXT = Kind("text", 2, "clinembed.corpus.build:gather_text")
SENTENCES = Kind("sentences", 2, "clinembed.embeddings.sentences:encode_sentences", neural=True)
TERMS = Kind("terms", 1, "clinembed.embeddings.sentences:encode_terms", neural=True)


def kind_of_embedding(declared: Declared) -> Kind:
    entry, function = EMBEDDINGS[declared.method], "clinembed.embeddings.static.jobs:train"
    if not isinstance(declared, TrainedVectors):
        function = entry.implementation
    return Kind(entry.folder or entry.name, entry.version, function, entry.neural)


class EmbeddingPlan(Feature):
    def text(self, name: str) -> Job:
        text = self.params.texts[name]
        needs: dict[str, Job] = {
            source: self.study.corpus.plan.source(source)
            if source in TEXT_SOURCES
            else self.study.concepts.plan.corpus(source)
            for source in text.sources
        }
        if "reports" in text.sources and self.params.corpus.pretrain_on == "unlabelled":
            needs["exclude"] = self.study.corpus.plan.labelled
        settings = text.model_dump() | {"seed": self.params.seed}
        return Job(TEXT, f"gather the text '{name}'", settings, needs)

    def embedding(
        self,
        name: str,
        source: str | Job = "reports",
        words: Sequence[str] = (),
        frozen: bool = False,
    ) -> Job:
        """Vectors that are read, not trained, hold the words of `source` and the `words`."""
        entry, title = self.params.embeddings[name], f"embedding {name}"
        kind, needs = kind_of_embedding(entry), {}
        if isinstance(entry, declared.WordPieceTable | declared.FurtherPretrained):
            needs["base"] = self.embedding(entry.base)
        if isinstance(entry, declared.Trained):
            needs["text"] = self.text(entry.text)
            settings = {"model": entry.job_settings(), "seed": self.params.seed}
            return Job(kind, title, settings, needs)
        if isinstance(entry, declared.Joined):
            parts = {str(i): self.embedding(p, source, words) for i, p in enumerate(entry.parts)}
            return Job(kind, title, {}, parts)
        if isinstance(entry, declared.ReleasedElmo):
            given = {"options": entry.options, "weights": entry.weights}
            local = {role: place for role, place in given.items() if not is_address(place)}
            return Job(kind, title, given, {}, local, self.study.checksums.of(local.values()))

        path = getattr(entry, "path", None)
        locations = {"path": path} if path else {}
        reads = self.study.checksums.of([path])
        content: dict[str, Any] = {"content": reads[path]} if path else {}
        if isinstance(entry, declared.PublicEncoder):
            hub = content or {"hub": entry.hub, "revision": entry.revision}
            # 0.1.0 stored no pooling. Asking for it apart keeps what was trained on its copy.
            hub |= {"pooling": True} if frozen or name not in self.params.word_encoders else {}
            if reading := entry.model_dump(include={"prompt", "pooling"}, exclude_none=True):
                hub["reading"] = reading
            return Job(kind, title, hub, {}, locations, reads)
        needs["corpus"] = (
            source if isinstance(source, Job) else self.study.corpus.plan.source(source)
        )
        wanted: dict[str, Any] = {"words": sorted(words)}
        if isinstance(entry, declared.WordPieceTable):
            return Job(kind, title, wanted, needs)
        place = content or entry.model_dump(include={"url", "sha256", "homepage"})
        settings = wanted | place | entry.model_dump(include={"member", "strip_tags"})
        return Job(kind, title, settings, needs, locations, reads)

    def embeddings(self, names: Sequence[str]) -> dict[str, Job]:
        return {name: self.embedding(name) for name in names}

    def terms(self, name: str, terms: Iterable[str]) -> Job:
        needs = {"embedding": self.embedding(name, frozen=True)}
        settings = {"terms": sorted({term.strip() for term in terms})}
        return Job(TERMS, f"terms under {name}", settings, needs)
