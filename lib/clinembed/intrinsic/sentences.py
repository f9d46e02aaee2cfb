"""On term pairs and cloze prompts."""

from collections.abc import Iterable, Mapping

import pandas as pd

from clinembed import words
from clinembed.catalogue import NO_EMBEDDING
from clinembed.intrinsic.pair_scores import MODIFIED_UMNSRS
from clinembed.page.names import Names
from clinembed.params.schema import Params


def leading_benchmark(params: Params, human_rated: Iterable[str]) -> str | None:
    """The benchmark for the report's findings: the user's own, else the thesis's, else any."""

    def rank(name: str) -> tuple[bool, bool]:
        source = getattr(params.similarity.benchmarks.get(name), "source", None)
        return source is not None, source != MODIFIED_UMNSRS[0]

    return min(human_rated, key=rank, default=None)


def pairs_summary(names: Names, ranking: pd.DataFrame) -> str:
    """Given one benchmark's rows of `pair_ranking`."""
    best, clear = ranking.iloc[0], (ranking["difference_high"] < 0).sum()
    text = (
        f"On {best['title']}, {names.embedding(best['embedding'])} has the highest Spearman "
        f"correlation with the ratings on the {best['n_common']:,} pairs that {len(ranking)} "
        f"embeddings share: {words.estimate(best, 'spearman', 2)}. Paired "
        f"{words.level(names.params.statistics.alpha)} intervals put it ahead of {clear} of the "
        f"other {len(ranking) - 1}."
    )
    if best["model_labelled"]:
        text += " These ratings are a language model's, and count toward no conclusion."
    return text


def proposals_summary(proposals: pd.DataFrame) -> str:
    kept = proposals[proposals["keep"].astype(bool)]
    settled = int((kept["choice"] != "").sum())
    return (
        f"Of {len(proposals):,} words, the vote settles {settled:,} and leaves "
        f"{len(kept) - settled:,} to a person. The other {len(proposals) - len(kept):,} are marked "
        "to be dropped, since some embedding lacks a word or the pair is a repeat."
    )


def cloze_summary(names: Names, scores: pd.DataFrame, sizes: Mapping[str, str]) -> str:
    """Given the held-out prompts' rows of `cloze_scores`: the leader against each general model."""
    rows = {row["embedding"]: row for row in scores.to_dict("records")}
    leader = next(name for name, row in rows.items() if row["leader"])
    text = (
        f"On {rows[leader]['prompts']:,} prompts from held-out reports, {names.embedding(leader)} "
        f"({sizes[leader]}) guesses the radiologist's word first "
        f"{words.percent(rows[leader]['top1'] / 100)} of the time."
    )
    for name, row in rows.items():
        if name not in (leader, NO_EMBEDDING) and names.params.origin(name) == "general":
            text += (
                f" The general {names.embedding(name)} ({sizes[name]}) scores "
                f"{words.percent(row['top1'] / 100)}; the paired difference, in points, is "
                f"{words.estimate(row, 'difference', 1)}."
            )
    return text


def rating_ceiling(spearman: float) -> str:
    return (
        f"A rater's Spearman correlation with the other raters averages {spearman:.2f}. "
        "Read that as the ceiling for an embedding on the survey's pairs."
    )


def answer_ceiling(accuracy: float) -> str:
    return (
        f"A rater gives the other raters' most frequent answer to {words.percent(accuracy)} "
        "of the prompts, on average. Read that as the ceiling for top-1 accuracy on them."
    )
