"""The cosines of term pairs, and how well they follow people's ratings (thesis 3.1.7)."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError
from clinembed.intrinsic.benchmarks import PairBenchmark
from clinembed.stats.frames import PrintsAsTable, stack
from clinembed.stats.resampling import pearson, spearman
from clinembed.stats.scores import Floats
from clinembed.text.cleaning import prepare_text
from clinembed.text.tokens import tokenize


def _spellings(term: str) -> list[list[str]]:
    """The ways to read a term as words, most literal first."""
    words = [w for w in tokenize(prepare_text(term), lower=False) if re.search(r"[^\W_]", w)]
    unjoined = [part for word in words for part in word.split("_") if part]
    return [[term.strip()], words, unjoined]


def words_of(terms: Iterable[str]) -> set[str]:
    """Every word that looking up these terms may ask for."""
    return {word for term in terms for words in _spellings(term) for word in words}


def term_vector(vectors: Vectors, term: str, compose: bool = False) -> NDArray[np.float64] | None:
    """The mean of a term's words, or None unless the embedding has every one of them."""
    literal, words, unjoined = _spellings(term)
    attempts = [(literal, False), (words, False), (unjoined, False), *[(words, True)] * compose]
    for spelling, composing in attempts:
        found = [v for word in spelling if (v := vectors.find(word, composing)) is not None]
        if found and len(found) == len(spelling):
            return np.mean(found, axis=0, dtype=np.float64)
    return None


def cosines(vectors: Vectors, pairs: pd.DataFrame, compose: bool = False) -> NDArray[np.float64]:
    """Return a cosine for each pair, and NaN for one that the embedding does not cover."""
    unit = {}
    for term in {*pairs["term1"], *pairs["term2"]}:
        vector = term_vector(vectors, term, compose)
        if vector is not None and vector.any():
            unit[term] = vector / np.linalg.norm(vector)
    both = zip(pairs["term1"], pairs["term2"], strict=True)
    # Rounding lets every pair of a term with itself tie at exactly 1.
    return np.round([unit[a] @ unit[b] if a in unit and b in unit else np.nan for a, b in both], 12)


@dataclass(frozen=True)
class PairScore:
    """The correlations are NaN where the covered pairs are too few to judge."""

    pearson: float
    spearman: float
    n_scored: int
    n_pairs: int


def score_cosines(cosine: Floats, ratings: Floats, min_pairs: int) -> PairScore:
    covered = ~np.isnan(cosine)
    x, y = cosine[covered], ratings[covered]
    if len(x) < max(min_pairs, 2):
        return PairScore(np.nan, np.nan, len(x), len(cosine))
    return PairScore(float(pearson(x, y)), float(spearman(x, y)), len(x), len(cosine))


def score_pairs(
    vectors: Vectors, pairs: pd.DataFrame, compose: bool = False, min_pairs: int = 4
) -> PairScore:
    """Correlate cosines with ratings, on the pairs whose words the embedding has seen.

    With `compose`, words that it can build from their parts count too.
    """
    if missing := {"term1", "term2", "score"} - set(pairs.columns):
        raise InputError(f"pairs lacks {', '.join(sorted(missing))}; read it with read_pairs")
    if pairs[["term1", "term2", "score"]].isna().any(axis=None):
        raise InputError("pairs has a blank term or score; fill it in or drop its row")
    ratings = pairs["score"].to_numpy(dtype=np.float64)
    return score_cosines(cosines(vectors, pairs, compose), ratings, min_pairs)


class SimilarityResult(PrintsAsTable):
    """The cosines of every embedding on one benchmark."""

    def __init__(self, benchmark: PairBenchmark, vectors: Mapping[str, Vectors]) -> None:
        self.benchmark = benchmark
        self.ratings = benchmark.pairs["score"].to_numpy(dtype=np.float64)
        self.seen = {name: cosines(v, benchmark.pairs) for name, v in vectors.items()}
        composed = {n: cosines(v, benchmark.pairs, True) for n, v in vectors.items() if v.composes}
        self.composed = {
            name: cosine
            for name, cosine in composed.items()
            if np.isnan(cosine).sum() < np.isnan(self.seen[name]).sum()
        }

    def about(self) -> dict[str, object]:
        pairs = self.benchmark
        return {
            "benchmark": pairs.name,
            "title": pairs.title,
            "model_labelled": pairs.model_labelled,
        }

    def cosines(self) -> Iterator[tuple[str, bool, Floats]]:
        """Yield each embedding's cosines on words that it saw, and then with composed words."""
        for name, seen in self.seen.items():
            yield name, False, seen
            if name in self.composed:
                yield name, True, self.composed[name]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"benchmark": self.benchmark.name, "embedding": name}
            | vars(score_cosines(cosine, self.ratings, 4))
            for name, cosine in self.seen.items()
        )

    def covered_by(self, names: list[str]) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan([self.seen[name] for name in names]).any(axis=0))

    def comparable(self, min_pairs: int) -> list[str]:
        """Name the embeddings to compare on common pairs, or none if fewer than two can be.

        One tiny vocabulary would leave no common pair. So embeddings join by falling coverage,
        while the common pairs stay at least `min_pairs` and half of what the first two share.
        """
        chosen: list[str] = []
        floor = float(min_pairs)
        for name in sorted(self.seen, key=lambda name: np.isnan(self.seen[name]).sum()):
            common = self.covered_by([*chosen, name]).sum()
            if common >= floor:
                chosen.append(name)
                floor = max(floor, common / 2) if len(chosen) == 2 else floor
        return [name for name in self.seen if name in chosen] if len(chosen) > 1 else []


def pair_cosines(results: Iterable[SimilarityResult]) -> pd.DataFrame:
    """Return a row for each pair and embedding. A pair that is not covered has a cosine of NaN."""
    parts = (
        result.benchmark.pairs.assign(
            benchmark=result.benchmark.name, embedding=name, composed=composed, cosine=cosine
        )
        for result in results
        for name, composed, cosine in result.cosines()
    )
    return stack(parts, "benchmark embedding composed term1 term2 score cosine")
