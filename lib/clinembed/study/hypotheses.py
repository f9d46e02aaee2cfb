"""The thesis's hypotheses (its section 1.3), each tested as a set of paired differences."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from clinembed.classification.comparison import Comparison
from clinembed.intrinsic.cloze_prompts import HELD_OUT
from clinembed.intrinsic.cloze_results import ClozeResult
from clinembed.intrinsic.pair_results import SimilarityResult
from clinembed.jobs.job import Feature
from clinembed.params.embeddings import FurtherPretrained, RadBert
from clinembed.params.schema import Params
from clinembed.stats.frames import records
from clinembed.stats.intervals import Interval
from clinembed.stats.resampling import PairBootstrap, mean_interval

SUPPORTED, CONTRADICTED, UNDECIDED = "supported", "contradicted", "undecided"
CLAIMS = {
    1: "Embeddings from the study's own reports beat all others",
    2: "Embeddings from other clinical text beat those from general text",
    3: "Of the static embeddings from the reports, JoSE is best",
    4: "Longformer beats BERT, and BERT beats the BiLSTM",
}
Estimator = Callable[[float], Interval]
Sides = tuple[list[str], list[str]]


@dataclass(frozen=True)
class Evidence:
    """One difference that the hypothesis says is positive. Without data it has no interval."""

    hypothesis: int
    contrast: str
    measure: str  # "pairs", "cloze", or the name of a task
    detail: str
    difference: Interval | None

    @property
    def verdict(self) -> str:
        if self.difference and self.difference.low > 0:
            return SUPPORTED
        return CONTRADICTED if self.difference and self.difference.high < 0 else UNDECIDED


def verdict(evidence: Sequence[Evidence]) -> str:
    """A hypothesis claims all its differences at once, so one against it contradicts it."""
    verdicts = {item.verdict for item in evidence}
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return SUPPORTED if verdicts == {SUPPORTED} else UNDECIDED


def _embedding_contrasts(params: Params) -> Iterator[tuple[int, str, Sides]]:
    def having(origin: str, method: str | None = None) -> list[str]:
        entries = params.embeddings.items()
        own = [(n, e.method) for n, e in entries if params.origin(n) == origin]
        return [name for name, m in own if m != "joined" and method in (None, m)]

    yield 1, "reports − clinical", (having("reports"), having("clinical"))
    yield 1, "reports − general", (having("reports"), having("general"))
    yield 2, "clinical − general", (having("clinical"), having("general"))
    for method, title in (("word2vec", "word2vec"), ("fasttext", "fastText")):
        yield 3, f"JoSE − {title}", (having("reports", "jose"), having("reports", method))


def _mean_minus_mean(first: Sequence[bool], second: Sequence[bool]) -> np.ndarray | None:
    a, b = np.array(first, dtype=float), np.array(second, dtype=float)
    return a / a.sum() - b / b.sum() if a.any() and b.any() else None


def _on_task(comparison: Comparison, sides: Sides) -> Estimator | None:
    """Compare within each architecture that has both sides, then average over those."""
    results, parts = comparison.results, []
    for model in dict.fromkeys(result.model for result in results):
        members = [[r.model == model and r.embedding in side for r in results] for side in sides]
        if (weights := _mean_minus_mean(*members)) is not None:
            parts.append(weights)
    return partial(comparison.bootstrap.contrast, np.mean(parts, axis=0)) if parts else None


def _on_pairs(
    similarity: Sequence[SimilarityResult], sides: Sides, params: Params
) -> tuple[str, Estimator | None]:
    """Use the human-rated benchmark on which the two sides share most pairs."""
    names = [name for side in sides for name in side if similarity and name in similarity[0].seen]
    weights = _mean_minus_mean(*([name in side for name in names] for side in sides))
    human = [result for result in similarity if not result.benchmark.model_labelled]
    if weights is None or not human:
        return "", None
    result = max(human, key=lambda result: result.covered_by(names).sum())
    common = result.covered_by(names)
    if common.sum() < params.similarity.min_pairs:
        return "", None
    cosines = [result.seen[name][common] for name in names]
    bootstrap = PairBootstrap(
        result.ratings[common], cosines, params.statistics.resamples, params.seed
    )
    return f"{result.benchmark.title}, {common.sum():,} pairs", partial(bootstrap.contrast, weights)


def _on_cloze(
    cloze: ClozeResult | None, sides: Sides, params: Params
) -> tuple[str, Estimator | None]:
    """A public model counts where the study trained on from it, so that sizes match."""
    if cloze is None or not len(cloze.scored(HELD_OUT)):
        return "", None
    entries = params.embeddings
    trained = [n for n in cloze.guesses if isinstance(entries[n], RadBert | FurtherPretrained)]
    bases = [base for name in trained for base in params.built_on(name)]
    names = [name for name in cloze.guesses if not bases or name in trained or name in bases]
    weights = _mean_minus_mean(*([name in side for name in names] for side in sides))
    if weights is None:
        return "", None
    gaps = weights @ np.array([cloze.hits(HELD_OUT, name, top=1) for name in names])
    resamples = params.statistics.resamples
    return f"{len(gaps):,} prompts", partial(
        mean_interval, gaps, resamples=resamples, seed=params.seed
    )


def _between_models(comparison: Comparison, first: str, second: str) -> Estimator | None:
    members = (
        [result.model == model for result in comparison.results] for model in (first, second)
    )
    weights = _mean_minus_mean(*members)
    return None if weights is None else partial(comparison.bootstrap.contrast, weights)


def weigh_hypotheses(
    params: Params,
    comparisons: Sequence[Comparison],
    similarity: Sequence[SimilarityResult],
    cloze: ClozeResult | None,
) -> list[Evidence]:
    """The intervals of one hypothesis hold together, by Bonferroni's correction."""
    on_reports = [c for c in comparisons if params.task(c.task).source == "reports"]
    rows: list[tuple[int, str, str, str, Estimator | None]] = []
    for number, contrast, sides in _embedding_contrasts(params):
        rows.append((number, contrast, "pairs", *_on_pairs(similarity, sides, params)))
        if number != 3:
            rows.append((number, contrast, "cloze", *_on_cloze(cloze, sides, params)))
        rows += [(number, contrast, c.task, "", _on_task(c, sides)) for c in on_reports]
    for c in comparisons:
        rows.append((4, "Longformer − BERT", c.task, "", _between_models(c, "longformer", "bert")))
    for c in on_reports:
        rows.append((4, "BERT − BiLSTM", c.task, "", _between_models(c, "bert", "bilstm")))

    evidence = []
    for number, contrast, measure, detail, estimate in rows:
        tests = sum(row[0] == number and row[-1] is not None for row in rows)
        difference = estimate(params.statistics.alpha / tests) if estimate else None
        evidence.append(Evidence(number, contrast, measure, detail, difference))
    return evidence


class Hypotheses(Feature):
    @cached_property
    def _evidence(self) -> list[Evidence]:
        classification, intrinsic = self.study.classification, self.study.intrinsic
        tasks = [*self.study.corpus.tasks(), *self.study.corpus.tasks("open")]
        comparisons = classification.compare(classification.classify(tasks))
        return weigh_hypotheses(self.params, comparisons, intrinsic.similarity, intrinsic.cloze())

    def differences(self) -> pd.DataFrame:
        """A row for each difference that a hypothesis says is positive."""
        measures = {"pairs": "Spearman on term pairs", "cloze": "Top-1 cloze accuracy"}
        for name, task in self.params.tasks.items():
            measures[name] = f"{'Macro ' * (len(task.labels) > 1)}F1: {self.names.task(name)}"
        rows = []
        for item in self._evidence:
            measure = f"{measures[item.measure]}: {item.detail}".removesuffix(": ")
            gap = item.difference.columns("difference") if item.difference else {}
            finding = item.verdict if gap else "no data"
            rows.append(vars(item) | {"measure": measure, "difference": np.nan} | gap)
            rows[-1]["finding"] = finding
        differences = "difference difference_low difference_high"
        return records(rows, f"hypothesis contrast measure {differences} finding")

    def verdicts(self) -> pd.DataFrame:
        """A row a hypothesis, with the number of differences for and against it."""
        rows = []
        for number, claim in CLAIMS.items():
            items = [item for item in self._evidence if item.hypothesis == number]
            found = [item.verdict if item.difference else None for item in items]
            counts = map(found.count, (SUPPORTED, CONTRADICTED, UNDECIDED, None))
            rows.append((number, claim, verdict(items), *counts))
        columns = ["hypothesis", "claim", "verdict", "for", "against", "unclear", "no_data"]
        return pd.DataFrame(rows, columns=columns)
