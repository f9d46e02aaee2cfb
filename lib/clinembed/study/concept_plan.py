"""From settings to the jobs of concept extraction."""

from pathlib import Path

from clinembed.catalogue import NO_EMBEDDING
from clinembed.files import sha256
from clinembed.jobs.job import Job
from clinembed.params.embeddings import FurtherPretrained
from clinembed.params.schema import Params
from clinembed.results.concepts import Tagging
from clinembed.sources.catalog import CONCEPT_SOURCES, SOURCES
from clinembed.study import kinds
from clinembed.study.plan import Plan
from clinembed.tasks.concepts.corpora import SPLITS
from clinembed.tasks.concepts.senses import COLD


def sense_sentences(params: Params) -> tuple[str, dict[str, list[str]]]:
    senses = params.concepts.senses
    return (senses.word, senses.sentences) if senses else ("cold", COLD)


class ConceptPlan:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.params, self.concepts = plan, plan.params, plan.params.concepts
        self.obtainable = [name for name, c in self.concepts.corpora.items() if c.source or c.train]

    def corpus(self, name: str) -> Job:
        entry = self.concepts.corpora[name]
        paths = {split: path for split in SPLITS if (path := getattr(entry, split))}
        sources = CONCEPT_SOURCES.get(entry.source or "", {})
        settings = {
            "sources": sources,
            "checksums": {split: SOURCES[source].sha256 for split, source in sources.items()}
            | {split: _checksum(Path(path)) for split, path in paths.items()},
            "types": entry.types,
            "sample": entry.sample,
            "by_trial": entry.source == "chia",
            "seed": self.params.seed,
        }
        needs = {"reports": self.plan.source("openi")} if entry.source == "openi" else {}
        return Job(kinds.CONCEPTS, f"read the concept corpus {name}", settings, needs, paths)

    def tagger(self, run: Tagging) -> Job:
        needs = {"corpus": self.corpus(run.corpus)}
        title = f"{run.corpus}: {run.model} tagger"
        if run.model != "dictionary":
            needs["embedding"] = self.plan.embedding(run.embedding, needs["corpus"])
            title += f" on {run.embedding}, {run.scheme.upper()}"
        settings = {
            "model": run.model,
            "settings": getattr(self.concepts.taggers, run.model).model_dump(mode="json"),
            "scheme": run.scheme,
            "checkpoint": run.checkpoint,
            "seed": self.params.seed,
        }
        title += f", at {run.checkpoint:.0%} of pre-training" if run.checkpoint else ""
        return Job(kinds.TAGGERS[run.model], title, settings, needs)

    def runs(self, *models: str) -> list[Tagging]:
        """Every tagger of these kinds, or of all, on each corpus and embedding."""
        runs = []
        for name in self.obtainable:
            entry = self.concepts.corpora[name]
            chosen = [
                e
                for e in self.params.read_by("tagger")
                if entry.embeddings is None or e in entry.embeddings
            ]
            runs.append(Tagging(name, "dictionary", NO_EMBEDDING, "bio"))
            runs += [
                Tagging(name, self.params.tagger_for(e), e, s)
                for e in chosen
                for s in entry.schemes
            ]
        return [
            r
            for r in runs
            if getattr(self.concepts.taggers, r.model) and (not models or r.model in models)
        ]

    def checkpoint_runs(self) -> dict[str, list[Tagging]]:
        """For each embedding, its taggers in the order of pre-training, from any base onward."""
        wanted, curves = self.concepts.checkpoints, {}
        for name in wanted.embeddings if wanted and wanted.corpus in self.obtainable else ():
            assert wanted
            scheme = self.concepts.corpora[wanted.corpus].schemes[0]
            final = Tagging(wanted.corpus, self.params.tagger_for(name), name, scheme)
            entry = self.params.embeddings[name]
            base = (
                [final._replace(embedding=entry.base)]
                if isinstance(entry, FurtherPretrained)
                else []
            )
            partway = [
                final._replace(checkpoint=point / wanted.points)
                for point in range(1, wanted.points)
            ]
            curves[name] = [*base, *partway, final]
        return curves

    def senses(self) -> dict[str, Job]:
        word, senses = sense_sentences(self.params)
        settings = {
            "word": word,
            "sentences": [s for sentences in senses.values() for s in sentences],
        }
        return {
            name: Job(
                kinds.SENSES,
                f"senses under {name}",
                settings,
                {"encoder": self.plan.embedding(name)},
            )
            for name in self.params.word_encoders
            if self.concepts.corpora
        }

    def export(self, run: Tagging) -> Job:
        tagger = self.tagger(run)
        needs = {role: job for role, job in tagger.needs.items() if role == "embedding"}
        return Job(
            kinds.TAGGER_EXPORT,
            f"export {tagger.title}",
            tagger.settings,
            needs | {"tagger": tagger},
        )

    def everything(self) -> list[Job]:
        runs = [*self.runs(), *(run for curve in self.checkpoint_runs().values() for run in curve)]
        return [
            *map(self.corpus, self.obtainable),
            *map(self.tagger, runs),
            *self.senses().values(),
        ]


def _checksum(path: Path) -> str:
    """A lone file of annotations is read with a text beside it, which must count too."""
    beside = path.is_file() and path.suffix.lower() in (".ann", ".con", ".pipe")
    texts = [*path.parent.glob("*.t*xt"), *path.parent.parent.glob("txt/*.txt")] if beside else []
    return "".join(sha256(file) for file in [path, *sorted(texts)])
