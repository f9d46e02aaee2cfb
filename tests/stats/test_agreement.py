import numpy as np
import pandas as pd
import pytest

from clinembed.stats.agreement import (
    answer_agreement,
    intraclass_correlation,
    rating_agreement,
)


def test_icc_matches_shrout_and_fleiss():
    # Their six targets and four judges; the last row is incomplete and must not count.
    rows = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    icc = intraclass_correlation(pd.DataFrame([*rows, [1, None, 9, 9]]))
    assert (round(icc.single, 2), round(icc.average, 2)) == (0.29, 0.62)
    assert (icc.n_items, icc.n_raters) == (6, 4)


def test_a_rater_is_compared_with_the_others_alone():
    ratings = pd.DataFrame({"a": [1, 2, 3, 7], "b": [1, 7, 1, None], "c": [1, 5, 3, None]})
    # The others' means are 1, 6, 2: r = 1 / sqrt(2 * 14), and ranks 1, 3, 2 give 0.5.
    first = rating_agreement(ratings).iloc[0]
    assert first.tolist() == ["a", pytest.approx(28**-0.5), pytest.approx(0.5), 3]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "ratings", [{"a": [1, 2, 3]}, {"a": [4, 4, 4], "b": [4, 4, 4]}, {"a": [], "b": []}]
)
def test_too_little_to_judge_gives_no_number(ratings):
    table = pd.DataFrame(ratings, dtype=float)
    assert rating_agreement(table)[["pearson", "spearman"]].isna().all(axis=None)
    assert np.isnan(intraclass_correlation(table).single)


def test_answers_are_scored_on_the_others_most_frequent():
    rows = [["mass", "mass", "nodule"], ["rib", "bone", None], ["lung", None, None]]
    table = answer_agreement(pd.DataFrame(rows, columns=list("abc")))
    assert table.to_numpy().tolist() == [["a", 0.5, 2], ["b", 0.5, 2], ["c", 0, 1]]
