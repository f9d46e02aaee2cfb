import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import confusion_matrix, f1_score

from clinembed import InputError, diagnostic_scores, estimate_prevalence
from clinembed.classification.choice import scores_by
from clinembed.readers.values import Unreadable, read_label
from clinembed.stats.diagnostics import confusion, suppressed_rows


def outcomes(tp, fn, fp, tn):
    return np.repeat([1, 1, 0, 0], [tp, fn, fp, tn]), np.repeat([1, 0, 1, 0], [tp, fn, fp, tn])


def test_scores_and_intervals_are_scipys_and_scikit_learns():
    truth, predicted = outcomes(18, 2, 5, 75)
    scores = diagnostic_scores(truth, predicted)
    counts = {"sensitivity": (18, 20), "specificity": (75, 80), "ppv": (18, 23), "npv": (75, 77)}
    for name, (hits, trials) in counts.items():
        exact = stats.binomtest(hits, trials).proportion_ci()
        assert scores.loc[name].tolist() == pytest.approx([hits / trials, *exact, hits, trials])
    assert scores.loc["f1", "value"] == pytest.approx(f1_score(truth, predicted))
    pd.testing.assert_frame_equal(scores, diagnostic_scores(truth, predicted, range(100)))


def test_ten_positives_keep_their_coverage_and_no_interval_has_zero_width():
    found = [diagnostic_scores(*outcomes(k, 10 - k, 0, 50)) for k in range(11)]
    low, high = np.array([s.loc["sensitivity", ["low", "high"]] for s in found]).T
    for true in np.linspace(0.01, 0.99, 99):
        assert stats.binom.pmf(range(11), 10, true)[(low <= true) & (true <= high)].sum() >= 0.95
    assert (found[10]["high"] > found[10]["low"]).all()
    assert found[0].loc["ppv", ["value", "low", "high"]].isna().all()


@pytest.mark.parametrize("counts", [(18, 2, 5, 75), (10, 0, 0, 30)])
def test_copies_of_a_patients_report_add_no_certainty(counts):
    truth, predicted = outcomes(*counts)
    copied = (np.repeat(column, 4) for column in (truth, predicted, np.arange(len(truth))))
    columns = ["value", "low", "high"]
    np.testing.assert_allclose(
        diagnostic_scores(*copied)[columns], diagnostic_scores(truth, predicted)[columns]
    )


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (diagnostic_scores, ([0, 1], [0.2, 0.9]), "y_pred: the value at position 0"),
        (diagnostic_scores, ([0, None], [0, 1]), "y_true: the value at position 1"),
        (diagnostic_scores, ([0, 1], [0]), "one value of each"),
        (diagnostic_scores, ([0, 1], [0, 1], ["a", None]), "position 1 is blank"),
        (estimate_prevalence, ([0, 1], [], []), "the sample is empty"),
        (estimate_prevalence, ([0, 1], [0], [1], 95), "alpha"),
        (confusion, (["a"], ["c"], ["a", "b"]), "predicted: the value at position 0"),
    ],
)
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)


def test_a_small_subgroup_is_hidden_with_the_next_smallest():
    truth = np.repeat([1, 0, 1, 0, 1, 0], [3, 40, 20, 20, 50, 50])
    reports = pd.DataFrame({"truth": truth == 1, "predicted": truth == 1, "group": range(183)})
    by = pd.Series(np.repeat(list("abc"), [43, 40, 100]))
    table = pd.DataFrame(scores_by(reports, by, 0.05))
    assert table["suppressed"].tolist() == [True, True, False]
    assert table.iloc[:2].drop(columns=["subgroup", "suppressed"]).isna().all(axis=None)
    assert table.loc[2, ["reports", "sensitivity"]].tolist() == [100, 1]


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25)), min_size=1, max_size=5))
def test_no_small_count_is_shown_or_left_as_a_difference(counts):
    counts = np.array(counts)
    shown = counts[~suppressed_rows(counts)]
    known = [*shown.ravel(), *(counts.sum(axis=0) - shown.sum(axis=0))] if len(shown) else []
    assert not set(known) & set(range(1, 11))


def test_confusion_is_scikit_learns():
    truth, predicted = np.random.default_rng(0).choice(["2", "4A", "1"], (2, 50))
    classes = ["4A", "1", "2", "3"]
    expected = confusion_matrix(truth, predicted, labels=classes)
    np.testing.assert_array_equal(confusion(truth, predicted, classes), expected)


def test_prevalence_matches_draws_from_the_two_posteriors():
    truth, called = outcomes(20, 4, 20, 356)
    found = estimate_prevalence(np.repeat([1, 0], [500, 3500]), called, truth)
    rng = np.random.default_rng(0)
    draws = rng.beta(20.5, 20.5, 400_000) / 8 + rng.beta(4.5, 356.5, 400_000) * 7 / 8
    assert found.value == pytest.approx(0.5 / 8 + 4 / 360 * 7 / 8)
    assert found[1:] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=2e-4)


def test_a_stratum_that_the_sample_missed_may_hold_any_share():
    found = estimate_prevalence(np.repeat([1, 0], [10, 990]), [0] * 100, [0] * 100)
    assert found == pytest.approx(
        (np.nan, 0, 0.01 + 0.99 * stats.beta.ppf(0.975, 0.5, 100.5)), nan_ok=True
    )


@pytest.mark.parametrize(
    ("codes", "cells", "expected"),
    [
        (["486"], ["486;786.2", "786.2, 486", "1|486", "1 486", '["486"]', "{1,486}"], True),
        (["486"], ["486.0", "['1', '486']"], True),
        (["486"], ["4860", "486.1", "1486", "486.0;786.2", "[]"], False),
        (["250", "250.1"], ["250.0"], False),
        (["J18*"], ["j18.9", "R05;J18"], True),
        (["Pleural Effusion"], ["Nodule; pleural effusion"], True),
        (["486"], ["", " ", "NULL"], None),
    ],
)
def test_a_cell_of_codes(codes, cells, expected):
    assert [read_label(cell, {"codes": codes}, "") for cell in cells] == [expected] * len(cells)


def test_a_cell_of_classes_has_no_yes_or_no():
    source = {"values": {"2": True, "4A": False}, "classes": True}
    assert [read_label(cell, source, "") for cell in ("2.0", "4a", "")] == [True, False, None]
    with pytest.raises(Unreadable, match=r"the value 1 is none of the classes \(2, 4A\)\. Add 1"):
        read_label("1", source, "Add VALUE.")
    assert read_label("1", {"values": {}, "codes": [], "classes": False}, "") is True
