import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import invented
from clinembed import InputError, classification_scores
from clinembed.classification.comparison import Comparison
from clinembed.classification.results import fold_scores, mistakes
from clinembed.classification.sentences import recommendation
from clinembed.page.names import Names
from clinembed.params.loading import load_params
from clinembed.params.schema import Statistics
from clinembed.stats.bootstrap import GroupBootstrap
from clinembed.stats.fold_tests import compare_folds, holm, signed_rank
from clinembed.stats.intervals import wilson
from clinembed.stats.scores import best_threshold
from clinembed.study.hypotheses import verdict, weigh_hypotheses

seeds = st.integers(0, 10**6)


@given(seeds)
def test_scores_equal_scikit_learn_s(seed):
    truth, predicted = np.random.default_rng(seed).random((2, 12, 3)) < 0.25
    scores = classification_scores(truth, predicted)
    assert scores["accuracy"] == metrics.accuracy_score(truth, predicted)
    for name, average in (("micro_f1", "micro"), ("macro_f1", "macro"), ("rowwise_f1", "samples")):
        assert scores[name] == pytest.approx(
            metrics.f1_score(truth, predicted, average=average, zero_division=0)
        )
    one = classification_scores(truth[:, 0], predicted[:, 0])
    expected = metrics.precision_recall_fscore_support(
        truth[:, 0], predicted[:, 0], average="binary", zero_division=0
    )
    assert (one["precision"], one["recall"], one["f1"]) == pytest.approx(expected[:3])


@given(seeds)
def test_the_best_threshold_holds_with_ties(seed):
    rng = np.random.default_rng(seed)
    truth, p = np.arange(20) < 5, rng.integers(11, size=20) / 10
    best = max(classification_scores(truth, p >= cut)["f1"] for cut in np.unique(p)[1:])
    assert classification_scores(truth, p >= best_threshold(truth, p))["f1"] == pytest.approx(best)


def test_perfect_predictions_on_the_thesis_s_labels():
    truth = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [60, 2201, 114, 2625], axis=0)
    scores = classification_scores(truth, truth)
    assert (scores["micro_f1"], scores["macro_f1"]) == (1, 1)
    assert scores["rowwise_f1"] == scores["rowwise_ceiling"] == 0.475


@pytest.mark.parametrize("predicted", [[0.2, 0.9], [1], [], [1, -1]])
def test_scores_refuse_what_is_not_a_matching_decision(predicted):
    with pytest.raises(InputError):
        classification_scores([0, 1], predicted)


def p_of(test, *samples):
    rows = [(model, fold, "f1", x) for model, xs in enumerate(samples) for fold, x in enumerate(xs)]
    scores = pd.DataFrame(rows, columns=["embedding", "fold", "metric", "value"])
    return compare_folds(scores, test)["p"].item()


def test_five_folds_limit_the_two_wilcoxon_tests():
    low, high = np.arange(5) / 100, 1 + np.arange(5) / 50
    assert p_of(stats.mannwhitneyu, low, high) == pytest.approx(2 / 252)
    assert p_of(signed_rank, low, high) == 2 / 32
    assert p_of(stats.kruskal, [1, 2], [3, 4], [5, 6]) == pytest.approx(np.exp(-32 / 7 / 2))


def test_identical_scores_are_no_difference():
    same = [1.0] * 5
    assert p_of(stats.kruskal, same, same, same) == p_of(signed_rank, same, same) == 1
    truth = np.arange(40)[:, None] < 9
    difference = GroupBootstrap(truth, [truth[None]] * 2, np.arange(40), 200).difference(0, 1, 0.05)
    assert difference == ((0, 0, 0), 1)


def test_holm_and_wilson_match_hand_calculations():
    assert holm([0.04, 0.01, 0.03, 0.6]).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert wilson(0, 10) == pytest.approx((0, 0, 1.96**2 / (10 + 1.96**2)), abs=1e-4)


def test_the_group_bootstrap_agrees_with_scipy_s_over_groups():
    rng = np.random.default_rng(0)
    truth = rng.random(150) < 0.4
    predicted = truth ^ (rng.random(150) < 0.15)
    copies = GroupBootstrap(
        np.tile(truth, 4)[:, None],
        [np.tile(predicted, 4)[None, :, None]],
        np.tile(np.arange(150), 4),
    )

    def f1(t, p, axis):
        return 2 * (t * p).sum(axis) / (t + p).sum(axis)

    expected = stats.bootstrap(
        (1.0 * truth, 1.0 * predicted), f1, paired=True, method="percentile", rng=0
    )
    assert copies.score(0, 0.05)[1:] == pytest.approx(expected.confidence_interval, abs=0.01)


def test_two_equally_good_models_are_seldom_called_different():
    """A rare label, on groups of one to five reports that share their label and their errors."""
    rng, trials, called = np.random.default_rng(0), 400, 0
    for trial in range(trials):
        groups = np.repeat(np.arange(200), rng.integers(1, 6, size=200))
        truth = np.arange(200) < 10
        pair = [truth ^ (rng.random(200) < np.where(truth, 0.25, 0.01)) for _ in range(2)]
        results = [invented.result(truth[groups], predicted[groups]) for predicted in pair]
        results[0].dataset["group"] = groups
        comparison = Comparison(results, Statistics(resamples=200), trial)
        called += comparison.is_worse(comparison.ranked[1])
    assert called / trials <= 0.05


def with_misses(n, positives, misses, **options):
    return invented.result(
        np.arange(n) < positives, (np.arange(n) < positives) & (np.arange(n) >= misses), **options
    )


def advice(n, positives, *misses_and_costs):
    results = [with_misses(n, positives, misses, seconds=cost) for misses, cost in misses_and_costs]
    given = Comparison(results, Statistics(), 0).recommendation
    return results.index(given.model), given.too_few_labels


def test_the_recommendation_is_the_cheapest_model_within_the_margin():
    assert advice(2000, 1000, (0, 9.0), (5, 2.0), (6, 3.0), (200, 1.0)) == (1, False)
    assert advice(2000, 1000, (0, 9.0), (200, 1.0)) == (0, False)


@pytest.mark.parametrize("positives", [8, 1000])
def test_no_timing_puts_a_copy_of_the_keywords_in_their_place(positives):
    for seconds in (0.1, 1.0, 10.0):
        rules = with_misses(2000, positives, 1, model="rules", seconds=1.0)
        copy = with_misses(2000, positives, 1, model="tfidf", seconds=seconds)
        comparison = Comparison([copy, rules], Statistics(resamples=100), 0)
        assert comparison.best is comparison.recommendation.model is rules
        assert not comparison.recommendation.undecided


def test_few_labels_leave_the_choice_undecided():
    assert advice(200, 40, (0, 9.0), (2, 1.0)) == (0, True)
    assert advice(200, 8, (0, 9.0), (0, 1.0)) == (1, True)


@pytest.mark.parametrize(
    ("positives", "misses", "chosen"),
    [(1000, (0, 5, 200), 1), (20, (0, 1, 9), 1), (20, (0, 1, 2), 2), (100, (0, 12, 12), 0)],
)
def test_the_simplest_of_the_models_that_cannot_be_told_apart_is_recommended(
    positives, misses, chosen
):
    kinds = [("evidence", "word2vec"), ("evidence", "none"), ("rules", "none")]
    results = [
        with_misses(2000, positives, n, model=model, embedding=embedding)
        for n, (model, embedding) in zip(misses, kinds, strict=True)
    ]
    assert Comparison(results, Statistics(resamples=500), 0).recommendation.model is results[chosen]


def test_a_rival_that_may_be_better_is_not_worded_as_beaten():
    truth, row = np.arange(300) < 60, np.arange(300)
    rules = invented.result(truth, truth & (row >= 20), model="rules", embedding="none")
    rival = invented.result(truth, truth & (row < 38), model="tfidf", embedding="none")
    comparison = Comparison([rules, rival], Statistics(resamples=500), 0)
    said = recommendation(Names(load_params("quick")), comparison)
    assert comparison.standing(rival) == "undecided"
    assert "too few labels to decide. For now use keywords" in said
    assert "More labels could put “TF-IDF” in its place" in said


def test_hypotheses_follow_the_evidence():
    misses = {
        ("bilstm", "word2vec"): 0,
        ("bilstm", "jose"): 90,
        ("bilstm", "word2vec_clinical"): 200,
        ("bilstm", "bert_tiny_table"): 300,
    }
    results = [
        with_misses(1000, 500, n, model=model, embedding=name)
        for (model, name), n in misses.items()
    ]
    evidence = weigh_hypotheses(
        load_params("full"), [Comparison(results, Statistics(), 0)], [], None
    )
    tested = {n: [e for e in evidence if e.hypothesis == n and e.difference] for n in (1, 2, 3, 4)}
    assert [verdict(tested[n]) for n in tested] == [
        "supported",
        "supported",
        "contradicted",
        "undecided",
    ]
    assert tested[2][0].difference.value == pytest.approx(600 / 800 - 400 / 700)
    assert (
        verdict([e for e in evidence if e.hypothesis == 1]) == "undecided"
    )  # it has no intrinsic data


def test_the_table_of_scores_has_each_fold_and_label():
    truth = np.column_stack([np.arange(50) < 20, np.arange(50) < 5])
    table = fold_scores([invented.result(truth, truth * [1, 0])])
    assert list(table.columns[:7]) == [
        "task",
        "model",
        "embedding",
        "fold",
        "label",
        "metric",
        "value",
    ]
    f1 = table[table["metric"] == "f1"].groupby("label")["value"].agg(list).to_dict()
    assert f1 == {"all": [pytest.approx(8 / 9)] * 5, "granuloma": [1] * 5, "pneumothorax": [0] * 5}


def test_error_tables_list_mistakes_by_confidence():
    first = invented.result([1, 1, 0, 0], [1, 0, 1, 0])
    first.probabilities[0, 2] = 0.99
    assert mistakes(first)["id"].tolist() == [2, 1]
