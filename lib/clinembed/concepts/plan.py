"""From settings to the jobs of concept extraction."""

from pathlib import Path

from clinembed.catalogue import NO_EMBEDDING
from clinembed.concepts.corpora import SPLITS
from clinembed.concepts.results import Tagging
from clinembed.concepts.senses import COLD
from clinembed.datasets.catalog import CONCEPT_SOURCES, SOURCES
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.params.embeddings import FurtherPretrained
from clinembed.params.schema import Params

CONCEPTS = Kind("concepts", 3, "clinembed.concepts.corpora:store_corpus")
TAGGERS = {
    "dictionary": Kind("dictionary_tagger", 2, "clinembed.concepts.jobs:run_tagger"),
    "static": Kind("static_tagger", 2, "clinembed.concepts.jobs:run_tagger", neural=True),
    "elmo": Kind("elmo_tagger", 1, "clinembed.concepts.jobs:run_tagger", neural=True),
    "bert": Kind("bert_tagger", 1, "clinembed.concepts.jobs:run_tagger", neural=True),
}
SENSES = Kind("senses", 1, "clinembed.concepts.senses:embed_word", neural=True)
TAGGER_EXPORT = Kind("tagger_export", 3, "clinembed.concepts.export:pack")


def sense_sentences(params: Params) -> tuple[str, dict[str, list[str]]]:
    senses = params.concepts.senses
    return (senses.word, senses.sentences) if senses else ("cold", COLD)


class ConceptPlan(Feature):
    @property
    def obtainable(self) -> list[str]:
        return [name for name, c in self.params.concepts.corpora.items() if c.source or c.train]

    def corpus(self, name: str) -> Job:
        entry = self.params.concepts.corpora[name]
        paths = {split: path for split in SPLITS if (path := getattr(entry, split))}
        sources = CONCEPT_SOURCES.get(entry.source or "", {})
        files = {
            split: self.study.checksums.of(_with_texts(Path(path))) for split, path in paths.items()
        }
        settings = {
            "sources": sources,
            "checksums": {split: SOURCES[source].sha256 for split, source in sources.items()}
            | {split: "".join(checksums.values()) for split, checksums in files.items()},
            "types": entry.types,
            "sample": entry.sample,
            "by_trial": entry.source == "chia",
            "seed": self.params.seed,
        }
        needs = (
            {"reports": self.study.corpus.plan.source("openi")} if entry.source == "openi" else {}
        )
        reads = self.study.checksums.of(path for checksums in files.values() for path in checksums)
        return Job(CONCEPTS, f"read the concept corpus {name}", settings, needs, paths, reads)

    def tagger(self, run: Tagging) -> Job:
        needs = {"corpus": self.corpus(run.corpus)}
        title = f"{run.corpus}: {run.model} tagger"
        if run.model != "dictionary":
            needs["embedding"] = self.study.embeddings.plan.embedding(
                run.embedding, needs["corpus"]
            )
            title += f" on {run.embedding}, {run.scheme.upper()}"
        settings = {
            "model": run.model,
            "settings": getattr(self.params.concepts.taggers, run.model).model_dump(mode="json"),
            "scheme": run.scheme,
            "checkpoint": run.checkpoint,
            "seed": self.params.seed,
        }
        title += f", at {run.checkpoint:.0%} of pre-training" if run.checkpoint else ""
        return Job(TAGGERS[run.model], title, settings, needs)

    def runs(self, *models: str) -> list[Tagging]:
        """Every tagger of these kinds, or of all, on each corpus and embedding."""
        runs = []
        for name in self.obtainable:
            entry = self.params.concepts.corpora[name]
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
            if getattr(self.params.concepts.taggers, r.model) and (not models or r.model in models)
        ]

    def checkpoint_runs(self) -> dict[str, list[Tagging]]:
        """For each embedding, its taggers in the order of pre-training, from any base onward."""
        wanted, curves = self.params.concepts.checkpoints, {}
        for name in wanted.embeddings if wanted and wanted.corpus in self.obtainable else ():
            assert wanted
            scheme = self.params.concepts.corpora[wanted.corpus].schemes[0]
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
                SENSES,
                f"senses under {name}",
                settings,
                {"encoder": self.study.embeddings.plan.embedding(name)},
            )
            for name in self.params.word_encoders
            if self.params.concepts.corpora
        }

    def export(self, run: Tagging) -> Job:
        tagger = self.tagger(run)
        needs = {role: job for role, job in tagger.needs.items() if role == "embedding"}
        return Job(
            TAGGER_EXPORT,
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


def _with_texts(path: Path) -> list[Path]:
    """A lone file of annotations is read with a text beside it, which must count too."""
    beside = path.is_file() and path.suffix.lower() in (".ann", ".con", ".pipe")
    texts = [*path.parent.glob("*.t*xt"), *path.parent.parent.glob("txt/*.txt")] if beside else []
    return [path, *sorted(texts)]
