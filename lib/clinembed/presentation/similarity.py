"""Tables and figures on term similarity (thesis tables 3.3 to 3.5, figure 3.2)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clinembed.params.embeddings import TrainedVectors
from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.presentation.plots import interval_plot
from clinembed.presentation.static import with_missing
from clinembed.presentation.style import panels
from clinembed.results.similarity import PairScore, SimilarityResult, score_cosines
from clinembed.statistics.intervals import Interval
from clinembed.statistics.resampling import PairBootstrap

# Spearman on the modified UMNSRS sets, (similarity, relatedness): Khan 2021, tables 3.4 and 3.5.
_PUBLISHED = {
    "word2vec on 479,850 CT reports (Khan 2021)": (0.43, 0.34),
    "fastText on 479,850 CT reports (Khan 2021)": (0.49, 0.39),
    "JoSE on 479,850 CT reports (Khan 2021)": (0.35, 0.34),
    "BioWordVec (Khan 2021)": (0.62, 0.57),
    "word2vec on clinical notes (Pakhomov et al. 2016)": (0.60, 0.57),
    "word2vec on PubMed (Pakhomov et al. 2016)": (0.62, 0.58),
    "word2vec on Wikipedia (Pakhomov et al. 2016)": (0.48, 0.45),
}
_MODIFIED = ("umnsrs_similarity_modified", "umnsrs_relatedness_modified")


@dataclass(frozen=True)
class Row:
    """One embedding on the pairs that it covers. The intervals are None where those are too few."""

    embedding: str
    composed: bool
    score: PairScore
    pearson: Interval | None
    spearman: Interval | None


class Scored:
    """One benchmark, with every figure that the chapter shows of it."""

    def __init__(self, page: Page, result: SimilarityResult) -> None:
        self.result, self.benchmark, self.params = result, result.benchmark, page.params
        self.rows = list(self._rows())
        self.own = {row.embedding: row for row in self.rows if not row.composed}
        self.compared = result.comparable(self.params.similarity.min_pairs)
        self.n_common = 0
        self.common: dict[str, Interval] = {}
        self.behind: dict[str, Interval] = {}
        if self.compared:
            self._compare()

    def _bootstrap(self, cosines: Sequence[np.ndarray], rows: np.ndarray) -> PairBootstrap:
        resamples, seed = self.params.statistics.resamples, self.params.seed
        return PairBootstrap(self.result.ratings[rows], [c[rows] for c in cosines], resamples, seed)

    def _rows(self) -> Iterator[Row]:
        result, alpha = self.result, self.params.statistics.alpha
        for name, seen in result.seen.items():
            for composed, cosine in ((False, seen), (True, result.composed.get(name))):
                if cosine is None:
                    continue
                score = score_cosines(cosine, result.ratings, self.params.similarity.min_pairs)
                if np.isnan(score.spearman):
                    yield Row(name, composed, score, None, None)
                else:
                    bootstrap = self._bootstrap([cosine], ~np.isnan(cosine))
                    pearson = bootstrap.contrast([1], alpha, "pearson")
                    yield Row(name, composed, score, pearson, bootstrap.contrast([1], alpha))

    def _compare(self) -> None:
        rows, alpha = self.result.covered_by(self.compared), self.params.statistics.alpha
        bootstrap = self._bootstrap([self.result.seen[name] for name in self.compared], rows)
        unit = dict(zip(self.compared, np.eye(len(self.compared)), strict=True))
        self.n_common = int(rows.sum())
        self.common = {name: bootstrap.contrast(unit[name], alpha) for name in unit}
        self.common_pearson = {n: bootstrap.contrast(unit[n], alpha, "pearson") for n in unit}
        self.best = max(unit, key=lambda name: np.nan_to_num(self.common[name].value, nan=-2))
        others = (name for name in unit if name != self.best)
        self.behind = {
            name: bootstrap.contrast(unit[name] - unit[self.best], alpha) for name in others
        }


def measurements(scored: Sequence[Scored]) -> pd.DataFrame:
    """Return the rows of `similarity.csv`. Composed words are scored under `NAME+composed`."""
    rows = [
        (
            *(s.benchmark.name, row.embedding + "+composed" * row.composed),
            *(row.score.pearson, row.score.spearman, row.score.n_scored, row.score.n_pairs),
            *(row.spearman[1:] if row.spearman else (np.nan, np.nan)),
            s.common[row.embedding].value
            if row.embedding in s.common and not row.composed
            else np.nan,
            s.n_common,
            "model-labelled" if s.benchmark.model_labelled else "people",
        )
        for s in scored
        for row in s.rows
    ]
    fixed = ["benchmark", "embedding", "pearson", "spearman", "n_scored", "n_pairs"]
    further = ["spearman_low", "spearman_high", "spearman_common", "n_common", "ratings"]
    return pd.DataFrame(rows, columns=fixed + further)


def _cell(estimate: Interval | None, signed: bool = False) -> str:
    return words.interval(estimate, 2, signed) if estimate else words.TOO_FEW


def show_benchmark(page: Page, scored: Scored) -> None:
    benchmark, names = scored.benchmark, page.names
    rows = [
        {
            "Embedding": names.embedding(row.embedding) + ", with composed words" * row.composed,
            "Pairs": row.score.n_scored,
            "Out of vocabulary": words.percent(1 - row.score.n_scored / row.score.n_pairs),
            "Pearson": _cell(row.pearson),
            "Spearman": _cell(row.spearman),
        }
        for row in scored.rows
    ]
    level = words.level(page.params.statistics.alpha)
    page.table(
        with_missing(page, pd.DataFrame(rows), page.params.static, scored.own),
        benchmark.name,
        f"{words.capital(benchmark.title)}, {len(benchmark.pairs):,} pairs: each embedding on the "
        f"pairs that it covers, with {level} intervals. Rows with different pairs are not "
        "comparable. Chapter 3a gives the sizes.",
    )
    if not scored.compared:
        page.say("No two embeddings share enough of these pairs to be compared.")
        return
    common = [
        {
            "Embedding": names.embedding(name),
            "Pearson": _cell(scored.common_pearson[name]),
            "Spearman": _cell(scored.common[name]),
            "Spearman minus the best": _cell(scored.behind[name], True)
            if name in scored.behind
            else words.BLANK,
        }
        for name in sorted(scored.compared, key=lambda name: -scored.common[name].value)
    ]
    left_out = len(scored.own) - len(scored.compared)
    page.table(
        pd.DataFrame(common),
        f"{benchmark.name}_common",
        f"{words.capital(benchmark.title)}: the {scored.n_common:,} pairs that all "
        "these embeddings "
        "cover, with paired differences."
        + f" Left out for covering too few: {words.counted(left_out, 'embedding')}."
        * bool(left_out),
    )


def leading(scored: Sequence[Scored]) -> Scored | None:
    """The benchmark for the report's findings: the user's own, else the thesis's, else any."""
    human = [s for s in scored if not s.benchmark.model_labelled]

    def rank(s: Scored) -> tuple[bool, bool]:
        entry = s.params.similarity.benchmarks.get(s.benchmark.name)
        source = entry.source if entry else None
        return source is not None, source != _MODIFIED[0]

    return min(human, key=rank, default=None)


def summary(page: Page, scored: Scored) -> str:
    best = scored.common[scored.best]
    level = words.level(page.params.statistics.alpha)
    clear = sum(difference.high < 0 for difference in scored.behind.values())
    return (
        f"On {scored.benchmark.title}, {page.names.embedding(scored.best)} has the highest "
        f"Spearman correlation with the ratings on the {scored.n_common:,} pairs that "
        f"{len(scored.compared)} embeddings share: {words.interval(best, 2)}. Paired {level} "
        f"intervals put it ahead of {clear} of the other {len(scored.behind)}."
        + " These ratings are a language model's, and count toward no conclusion."
        * scored.benchmark.model_labelled
    )


def overview(page: Page, scored: Sequence[Scored]) -> Figure:
    shown = [name for name in page.params.static if any(name in s.common for s in scored)]
    estimates = {
        fill(words.capital(s.benchmark.title), 22) + f"\n{s.n_common:,} pairs": [
            s.common.get(n) for n in shown
        ]
        for s in scored
    }
    looks = [page.looks[name] for name in shown]
    return interval_plot(
        [page.names.embedding(name) for name in shown], looks, estimates, sharex=True
    )


def cosine_distributions(page: Page, result: SimilarityResult) -> Figure:
    figure, axes = panels(len(result.seen), 1.5, columns=3, sharex=True)
    lowest = np.floor(10 * np.nanmin([0, *np.concatenate(list(result.seen.values()))])) / 10
    for ax, (name, cosine) in zip(axes, result.seen.items(), strict=True):
        covered = cosine[~np.isnan(cosine)]
        ax.hist(covered, bins=np.linspace(lowest, 1, 31).tolist(), color=page.looks[name].colour)
        ax.set_title(fill(page.names.embedding(name), 34), fontsize=8.5)
    figure.supxlabel("Cosine", fontsize=9)
    figure.supylabel("Pairs", fontsize=9)
    return figure


def published_table(page: Page, scored: Sequence[Scored]) -> pd.DataFrame | None:
    """This study's trained vectors beside the published figures, if it has both modified sets."""
    declared = page.params.similarity.benchmarks
    by_source: dict[str | None, Scored] = {
        declared[s.benchmark.name].source: s for s in scored if s.benchmark.name in declared
    }
    if not all(source in by_source for source in _MODIFIED):
        return None

    def cell(row: Row) -> str:
        return (
            f"{words.number(row.score.spearman, 2)} ({row.score.n_scored} pairs)"
            if row.spearman
            else words.TOO_FEW
        )

    first, second = (by_source[source].own for source in _MODIFIED)
    ours = [
        (page.names.embedding(name), "this study", cell(first[name]), cell(second[name]))
        for name in first
        if first[name].spearman
        and (
            isinstance(page.params.embeddings[name], TrainedVectors)
            or page.params.origin(name) == "clinical"
        )
    ]
    theirs = [
        (name, "different data", *(f"{x:.2f}" for x in pair)) for name, pair in _PUBLISHED.items()
    ]
    return pd.DataFrame(
        ours + theirs, columns=["Embedding", "Measured on", "Similarity", "Relatedness"]
    )
