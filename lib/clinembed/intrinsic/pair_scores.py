"""Correlations on term pairs, with their intervals (thesis tables 3.3 to 3.5)."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from clinembed.intrinsic.pair_results import SimilarityResult, score_cosines
from clinembed.params.embeddings import TrainedVectors
from clinembed.params.schema import Params
from clinembed.stats.frames import records
from clinembed.stats.resampling import PairBootstrap, spearman
from clinembed.stats.scores import Floats

_CORRELATIONS = "pearson pearson_low pearson_high spearman spearman_low spearman_high"
SIMILARITY = (
    "benchmark embedding pearson spearman n_scored n_pairs "
    "spearman_low spearman_high spearman_common n_common ratings"
)
_ABOUT = "benchmark title model_labelled embedding"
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
MODIFIED_UMNSRS = ("umnsrs_similarity_modified", "umnsrs_relatedness_modified")
_FEWEST_TO_RANK = 4


def _bootstrap(params: Params, result: SimilarityResult, cosines: list[Floats]) -> PairBootstrap:
    rows = ~np.isnan(cosines).any(axis=0)
    covered = [cosine[rows] for cosine in cosines]
    return PairBootstrap(result.ratings[rows], covered, params.statistics.resamples, params.seed)


def _correlations(bootstrap: PairBootstrap, weights: Floats, alpha: float) -> dict[str, float]:
    pearson, ranked = (bootstrap.contrast(weights, alpha, k) for k in ("pearson", "spearman"))
    return pearson.columns("pearson") | ranked.columns("spearman")


def pair_scores(results: Iterable[SimilarityResult], params: Params) -> pd.DataFrame:
    """Each embedding on the pairs that it covers. Where those are too few, a score is NaN."""

    def rows(result: SimilarityResult) -> Iterator[dict]:
        for name, composed, cosine in result.cosines():
            score = score_cosines(cosine, result.ratings, params.similarity.min_pairs)
            row = result.about() | {"embedding": name, "composed": composed} | vars(score)
            if not np.isnan(score.spearman):
                bootstrap = _bootstrap(params, result, [cosine])
                row |= _correlations(bootstrap, np.ones(1), params.statistics.alpha)
            yield row | {"share_missing": 1 - score.n_scored / score.n_pairs}

    columns = f"{_ABOUT} composed n_scored n_pairs share_missing {_CORRELATIONS}"
    return records((row for result in results for row in rows(result)), columns)


def pair_ranking(results: Iterable[SimilarityResult], params: Params) -> pd.DataFrame:
    """The embeddings on the pairs that they share, best first, with differences from the best."""
    rows, alpha = [], params.statistics.alpha
    for result in results:
        if not (names := result.comparable(params.similarity.min_pairs)):
            continue
        bootstrap = _bootstrap(params, result, [result.seen[name] for name in names])
        unit = dict(zip(names, np.eye(len(names)), strict=True))
        scores = {name: _correlations(bootstrap, unit[name], alpha) for name in names}
        names.sort(key=lambda name: -np.nan_to_num(scores[name]["spearman"], nan=-2))
        for name in names:
            row = {"embedding": name, "n_common": int(result.covered_by(names).sum())}
            gap = bootstrap.contrast(unit[name] - unit[names[0]], alpha)
            rows.append(result.about() | row | scores[name] | gap.columns("difference"))
    differences = "difference difference_low difference_high"
    return records(rows, f"{_ABOUT} n_common {_CORRELATIONS} {differences}")


def similarity_table(scores: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `similarity.csv`. Composed words are scored under `NAME+composed`."""
    table = scores.assign(
        embedding=scores["embedding"] + np.where(scores["composed"], "+composed", ""),
        n_common=scores["benchmark"].map(ranking.groupby("benchmark")["n_common"].first()),
        ratings=np.where(scores["model_labelled"], "model-labelled", "people"),
    )
    common = ranking.set_index(["benchmark", "embedding"])["spearman"].rename("spearman_common")
    table = table.join(common, on=["benchmark", "embedding"]).fillna({"n_common": 0})
    return table[SIMILARITY.split()].astype({"n_common": int})


def beside_published(scores: pd.DataFrame, params: Params) -> pd.DataFrame | None:
    """This study's trained vectors above the published figures, if it has both modified sets."""
    names = {str(entry.source): name for name, entry in params.similarity.benchmarks.items()}
    seen = scores[~scores["composed"].astype(bool)].set_index("embedding")
    first, second = (seen[seen["benchmark"] == names.get(source)] for source in MODIFIED_UMNSRS)
    if first.empty or second.empty:
        return None
    shown = ["spearman", "n_scored"]
    ours = [
        (name, "this study", *first.loc[name, shown], *second.loc[name, shown])
        for name in first["spearman"].dropna().index
        if isinstance(params.embeddings[name], TrainedVectors) or params.origin(name) == "clinical"
    ]
    theirs = [(name, "different data", a, None, b, None) for name, (a, b) in _PUBLISHED.items()]
    counts = {"similarity_pairs": "Int64", "relatedness_pairs": "Int64"}
    columns = "embedding measured_on similarity similarity_pairs relatedness relatedness_pairs"
    return pd.DataFrame(ours + theirs, columns=columns.split()).astype(counts)


def intrinsic_and_extrinsic(
    ranking: pd.DataFrame, results: Sequence[SimilarityResult], min_pairs: int
) -> pd.DataFrame:
    """Set each embedding's `f1` in one model's rows of a ranking beside its `spearman`.

    The benchmark is the human-rated one on which most of them can be compared. Too few give no row.
    """
    f1 = ranking.set_index("embedding")["f1"]
    human = [result for result in results if not result.benchmark.model_labelled]
    options = [(r, [name for name in r.comparable(min_pairs) if name in f1]) for r in human]
    options = [(result, names) for result, names in options if len(names) >= _FEWEST_TO_RANK]
    rows = []
    if options:
        result, names = max(options, key=lambda o: (len(o[1]), o[0].covered_by(o[1]).sum()))
        common = result.covered_by(names)
        for name in names:
            rho = float(spearman(result.seen[name][common], result.ratings[common]))
            row = {"embedding": name, "n_common": common.sum(), "spearman": rho, "f1": f1[name]}
            rows.append(result.about() | row)
    return records(rows, f"{_ABOUT} n_common spearman f1")
