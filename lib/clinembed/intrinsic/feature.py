"""A study's results on term pairs and cloze prompts."""

from collections.abc import Iterable
from functools import cached_property

import pandas as pd

from clinembed.datasets.catalog import SOURCES
from clinembed.embeddings.static.vectors import Vectors
from clinembed.intrinsic.benchmarks import (
    PAIRS,
    PairBenchmark,
    load_survey,
    local_pairs,
    local_prompts,
    study_glossary,
)
from clinembed.intrinsic.cloze_results import (
    ClozeResult,
    cloze_predictions,
    cloze_scores,
    read_cloze,
)
from clinembed.intrinsic.pair_generator import glossary_overlap, propose_pairs
from clinembed.intrinsic.pair_results import SimilarityResult, pair_cosines, words_of
from clinembed.intrinsic.pair_scores import (
    MODIFIED_UMNSRS,
    beside_published,
    intrinsic_and_extrinsic,
    pair_ranking,
    pair_scores,
    similarity_table,
)
from clinembed.intrinsic.review_sheet import write_review_sheet
from clinembed.intrinsic.survey import Survey
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.params import embeddings as declared
from clinembed.params.schema import Params
from clinembed.stats.frames import noted
from clinembed.words import percent

READ_PAIRS = Kind("pairs", 1, "clinembed.intrinsic.benchmarks:store_pairs")
PROMPTS = Kind("prompts", 1, "clinembed.intrinsic.cloze_prompts:make_prompts")
CLOZE = Kind("cloze", 1, "clinembed.intrinsic.cloze_guesses:guess", neural=True)


class Intrinsic(Feature):
    offered = (
        "pair_cosines",
        "pair_scores",
        "pair_ranking",
        "cloze_predictions",
        "cloze_scores",
        "showable",
    )
    write_review_sheet = staticmethod(write_review_sheet)

    def planned(self) -> list[Job]:
        jobs = [*self.published_pairs().values(), *self.guesses().values()]
        return jobs if self.params.uses_reports else []

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        pairs = params.similarity.benchmarks or params.survey
        return {
            "pairs": pairs and params.static + params.frozen,
            "cloze": params.uses_reports and set(params.transformers) & set(params.word_encoders),
        }

    def check_inputs(self) -> None:
        local_pairs(self.params)
        if self.params.uses_reports:
            self.glossary()

    def pair_cosines(self) -> pd.DataFrame:
        """A row for each term pair and embedding, with its rated `score` and its `cosine`."""
        return pair_cosines(self.similarity)

    def pair_scores(self) -> pd.DataFrame:
        """A row for each benchmark and embedding, on the pairs that the embedding covers."""
        return self._scored[0].copy()

    def pair_ranking(self) -> pd.DataFrame:
        """The same on the pairs that the embeddings share, with differences from the best."""
        return self._scored[1].copy()

    def similarity_table(self) -> pd.DataFrame:
        """The rows of `similarity.csv`."""
        return similarity_table(*self._scored)

    def beside_published(self) -> pd.DataFrame | None:
        """This study's scores on the modified UMNSRS sets above the published ones."""
        return beside_published(self._scored[0], self.params)

    @cached_property
    def _scored(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return pair_scores(self.similarity, self.params), pair_ranking(self.similarity, self.params)

    def leading_benchmark(self) -> str | None:
        """Name the pairs rated by people that count most: the user's, else the thesis's."""

        def rank(name: str) -> tuple[bool, bool]:
            source = getattr(self.params.similarity.benchmarks.get(name), "source", None)
            return source is not None, source != MODIFIED_UMNSRS[0]

        by_people = self._scored[1].query("model_labelled == False")["benchmark"]
        return min(by_people, key=rank, default=None)

    def beside_ranking(self, ranking: pd.DataFrame) -> pd.DataFrame:
        """Each embedding's `f1` in one model's rows of a ranking, beside its `spearman`."""
        return intrinsic_and_extrinsic(ranking, self.similarity, self.params.similarity.min_pairs)

    def glossary_overlap(self) -> pd.DataFrame:
        """How many of the glossary's words each static embedding saw."""
        return glossary_overlap(self.glossary(), self.study.embeddings.vectors())

    def propose_pairs(self) -> pd.DataFrame | None:
        """Pairs for a survey, from the neighbours of glossary words in the reports' embeddings."""
        vectors, glossary = self.study.embeddings.vectors(), self.glossary()
        own = {name: v for name, v in vectors.items() if name in self.params.proposers}
        others = {name: v for name, v in vectors.items() if name not in own and not v.composed}
        if not self.params.shows_text:  # any other word of the reports could be a name
            own = {name: v.only(glossary) for name, v in own.items()}
        shared = [word for word in glossary if all(word in v for v in own.values())]
        if not own or len(shared) < 2:
            return None
        return propose_pairs(shared, own, others, seed=self.params.seed)

    def cloze_prompts(self) -> pd.DataFrame | None:
        """A row for each set of prompts, which counts why some are not scored."""
        if not (cloze := self.cloze()):
            return None
        seen, sentences = cloze.drawing["sentences_seen"], cloze.drawing["sentences"]
        note = (
            f"Of the {sentences:,} sentences in the held-out reports, {percent(seen / sentences)} "
            "also occur in the pre-training text. No prompt is drawn from those."
        )
        return noted(cloze.table(), note=note)

    def cloze_models(self) -> list[str]:
        return list(self.guesses())

    def cloze_predictions(self) -> pd.DataFrame:
        """A row for each scored prompt and model, with its `guesses`."""
        return cloze_predictions(self.cloze())

    def cloze_scores(self) -> pd.DataFrame:
        """A row for each set of prompts and model, with its accuracy in percent."""
        return cloze_scores(self.cloze_predictions(), self.params)

    def survey(self) -> Survey | None:
        return load_survey(self.params)

    def benchmarks(self) -> list[PairBenchmark]:
        declared, found = self.params.similarity.benchmarks, local_pairs(self.params)
        for name, stored in self.jobs.results(self.published_pairs(), "Benchmarks").items():
            title = declared[name].title or SOURCES[str(declared[name].source)].title
            found[name] = PairBenchmark(name, title, pd.read_parquet(stored.folder / PAIRS))
        return [found[name] for name in dict.fromkeys(["survey", *declared]) if name in found]

    @cached_property
    def similarity(self) -> list[SimilarityResult]:
        benchmarks = self.benchmarks()
        if not benchmarks:
            return []
        terms = {t for b in benchmarks for column in ("term1", "term2") for t in b.pairs[column]}
        vectors = self.study.embeddings.vectors(words_of(terms))
        frozen = {
            name: self.study.embeddings.plan.terms(name, terms) for name in self.params.frozen
        }
        vectors |= {
            n: Vectors.load(s.folder) for n, s in self.jobs.results(frozen, "Terms").items()
        }
        return [SimilarityResult(benchmark, vectors) for benchmark in benchmarks if vectors]

    def cloze(self) -> ClozeResult | None:
        guesses = {n: s.folder for n, s in self.jobs.results(self.guesses(), "Cloze").items()}
        return read_cloze(self.jobs.result(self.prompts).folder, guesses) if guesses else None

    def published_pairs(self) -> dict[str, Job]:
        jobs = {}
        for name, benchmark in self.params.similarity.benchmarks.items():
            if source := SOURCES.get(benchmark.source or ""):
                settings = {"source": benchmark.source, "sha256": source.sha256}
                jobs[name] = Job(READ_PAIRS, f"read {source.title}", settings)
        return jobs

    @cached_property
    def prompts(self) -> Job:
        params = self.params
        trained = [params.embeddings[name] for name in params.transformers]
        texts = {"reports", *(e.text for e in trained if isinstance(e, declared.Trained))}
        needs = {"corpus": self.study.corpus.plan.reports} | {
            f"text/{name}": self.study.embeddings.plan.text(name) for name in sorted(texts)
        }
        glossary = params.similarity.glossary
        settings = {
            "given": local_prompts(params),
            "glossary": glossary and self.study.checksums[glossary],
            "most": params.cloze.held_out_prompts,
            "seed": params.seed,
        }
        locations = {"glossary": glossary} if glossary else {}
        reads = self.study.checksums.of([glossary])
        return Job(PROMPTS, "draw cloze prompts", settings, needs, locations, reads)

    def guesses(self) -> dict[str, Job]:
        return {
            name: Job(CLOZE, f"cloze with {name}", {}, {"encoder": job, "prompts": self.prompts})
            for name, job in self.study.embeddings.plan.embeddings(self.params.transformers).items()
            if name in self.params.word_encoders and self.params.uses_reports
        }

    def glossary(self) -> list[str]:
        corpus = self.jobs.result(self.study.corpus.plan.reports).folder
        return study_glossary(self.params.similarity.glossary, corpus)

    def showable(self, words: Iterable[str]) -> list[str]:
        """A word of private reports may be a name, so only the glossary's words are shown."""
        allowed = None if self.params.shows_text else set(self.glossary())
        return [word for word in words if allowed is None or word in allowed]
