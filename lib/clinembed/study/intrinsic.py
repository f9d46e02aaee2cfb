"""A study's results on term pairs and cloze prompts."""

import pandas as pd

from clinembed.embeddings.static.vectors import Vectors
from clinembed.results.cloze import ClozeResult, cloze_predictions, read_cloze
from clinembed.results.similarity import SimilarityResult, pair_cosines
from clinembed.sources.catalog import SOURCES
from clinembed.statistics.cloze import cloze_scores
from clinembed.statistics.pairs import pair_ranking, pair_scores
from clinembed.study.materials import Materials
from clinembed.study.pairs_and_prompts import load_survey, local_pairs
from clinembed.tasks.intrinsic.benchmarks import PAIRS, PairBenchmark
from clinembed.tasks.intrinsic.similarity import words_of
from clinembed.tasks.intrinsic.survey import Survey


class Intrinsic(Materials):
    def pair_cosines(self) -> pd.DataFrame:
        """A row for each term pair and embedding, with its rated `score` and its `cosine`."""
        return pair_cosines(self.similarity())

    def pair_scores(self) -> pd.DataFrame:
        """A row for each benchmark and embedding, on the pairs that the embedding covers."""
        return pair_scores(self.similarity(), self.params)

    def pair_ranking(self) -> pd.DataFrame:
        """The same on the pairs that the embeddings share, with differences from the best."""
        return pair_ranking(self.similarity(), self.params)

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
        for name, stored in self.jobs.results(self.plan.published_pairs(), "Benchmarks").items():
            title = declared[name].title or SOURCES[str(declared[name].source)].title
            found[name] = PairBenchmark(name, title, pd.read_parquet(stored.folder / PAIRS))
        return [found[name] for name in dict.fromkeys(["survey", *declared]) if name in found]

    def similarity(self) -> list[SimilarityResult]:
        benchmarks = self.benchmarks()
        terms = {t for b in benchmarks for column in ("term1", "term2") for t in b.pairs[column]}
        vectors = self.vectors(words_of(terms))
        frozen = {name: self.plan.terms(name, terms) for name in self.params.frozen if terms}
        vectors |= {
            n: Vectors.load(s.folder) for n, s in self.jobs.results(frozen, "Terms").items()
        }
        return [SimilarityResult(benchmark, vectors) for benchmark in benchmarks if vectors]

    def cloze(self) -> ClozeResult | None:
        guesses = {n: s.folder for n, s in self.jobs.results(self.plan.guesses(), "Cloze").items()}
        return read_cloze(self.jobs.result(self.plan.prompts).folder, guesses) if guesses else None
