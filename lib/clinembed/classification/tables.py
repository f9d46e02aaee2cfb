"""Tables whose rows are of several kinds, so that no rule for a column can word them."""

from collections.abc import Mapping

import pandas as pd

from clinembed import words
from clinembed.catalogue import NO_EMBEDDING
from clinembed.page.names import METRICS, Names
from clinembed.page.readable import readable


def fold_table(
    names: Names,
    model: str,
    scores: pd.DataFrame,
    tests: Mapping[str, pd.DataFrame],
    sizes: Mapping[str, str],
) -> pd.DataFrame:
    """Mean (SD) over folds of one model on each embedding, its tests, and then the baselines."""
    metrics, task = list(scores["metric"].unique()), scores["task"].iloc[0]
    scores = scores.assign(name=names.rows(scores, short=True))

    def row(model: str, embedding: str) -> list[str]:
        own = scores[(scores["model"] == model) & (scores["embedding"] == embedding)]
        if own.empty:
            name = names.model(model) if embedding == NO_EMBEDDING else names.embedding(embedding)
            return [name, words.NOT_RUN, *[words.BLANK] * len(metrics)]
        folds = own.pivot_table("value", "fold", "metric")[metrics]
        return [own["name"].iloc[0], sizes.get(embedding, words.BLANK), *folds.apply(words.mean_sd)]

    done = scores.loc[scores["model"] == model, "embedding"]
    rows = [row(model, e) for e in dict.fromkeys([*done, *names.params.used_for(task, model)])]
    for title, test in tests.items():
        p = test.set_index("metric").loc[metrics].map(words.p_value)
        rows += [[title, "", *p["p"]], ["… after Holm", "", *p["p_holm"]]]
    rows += [row(baseline, NO_EMBEDDING) for baseline in names.params.models.baselines]
    return pd.DataFrame(rows, columns=["Embedding", "Size", *(METRICS[m] for m in metrics)])


def ranking_table(
    names: Names, ranking: pd.DataFrame, sizes: Mapping[str, str], score: str = "F1"
) -> pd.DataFrame:
    """A ranking in words. The best has no difference from itself."""
    shown = ranking.assign(name=names.rows(ranking), size=ranking["embedding"].map(sizes))
    shown.loc[shown["standing"] == "best", ["difference", "difference_low", "p"]] = None
    columns = ["name", "size", "f1", "difference", "p", "standing", "seconds_per_1000"]
    headings = {"name": "Model", "f1": words.capital(score), "difference": "Minus the best"}
    return readable(names, shown, columns, headings)
