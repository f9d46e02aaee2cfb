"""Test draws in strata, and the weights that undo them."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import invented
from clinembed import InputError, diagnostic_scores
from clinembed.annotation.progress import progress
from clinembed.annotation.strata import Strata, draw_order
from clinembed.classification.comparison import Comparison
from clinembed.classification.first_page import limits, prevalence_notes
from clinembed.classification.methods import methods
from clinembed.classification.results import predictions
from clinembed.corpus.answers import Answers, Entry
from clinembed.corpus.build import read_documents
from clinembed.corpus.strata import cell_weights, cells_of, classify, rule_of
from clinembed.corpus.weights import weights_of_tested
from clinembed.page.names import Names
from clinembed.params.corpus import Target
from clinembed.params.loading import load_params
from clinembed.params.schema import Statistics
from clinembed.stats.bootstrap import GroupBootstrap
from clinembed.stats.curves import calibration, precision_and_recall
from clinembed.stats.prevalence import stratified_prevalence
from clinembed.stats.scores import best_threshold, target_threshold

RULE = json.dumps({"keywords": ["pneumothorax"]})
WIDER = json.dumps({"keywords": ["pneumothorax", "collapse"]})
KINDS = ["Small pneumothorax.", "No pneumothorax.", "Clear lungs.", "Partial collapse."]


def pool(seed=0, sizes=(40, 600, 340, 20)):
    kinds = np.random.default_rng(seed).permutation(np.repeat(range(4), sizes))
    return kinds, [KINDS[kind] for kind in kinds]


def entry(report="1", answer="accept", chosen="random"):
    return Entry("a", "ptx", report, f"digest of {report}", answer, chosen)


def test_a_database_of_format_1_is_read_as_it_is_and_migrated_by_the_next_answer(tmp_path):
    answers = Answers(tmp_path / "answers.sqlite")
    with closing(sqlite3.connect(answers.path)) as database:
        database.executescript("""
            CREATE TABLE entries (id INTEGER PRIMARY KEY, at TEXT NOT NULL,
                annotator TEXT NOT NULL, label TEXT NOT NULL, report TEXT NOT NULL,
                digest TEXT NOT NULL, answer TEXT NOT NULL, chosen TEXT NOT NULL,
                undoes INTEGER REFERENCES entries);
            INSERT INTO entries VALUES (1, 'then', 'a', 'ptx', '7', 'd', 'reject', 'random', NULL);
            PRAGMA user_version = 1""")
    before, old = answers.path.read_bytes(), Entry("a", "ptx", "7", "d", "reject", "random", "then")
    assert answers.log() == [old._replace(id=1)]
    assert answers.path.read_bytes() == before

    with pytest.raises(InputError):
        answers.add([entry(), entry()._replace(label=None)])
    assert answers.path.read_bytes() == before

    answers.add([Strata(KINDS, 4, RULE).stamp(entry(), 2)._replace(at="now")])
    recorded = {"chosen": "stratified", "rule": RULE, "stratum": "neither", "chance": 0.5}
    assert answers.log() == [old._replace(id=1), entry()._replace(at="now", id=2, **recorded)]


def test_an_emptied_database_is_an_error_and_creating_one_never_leaves_it_empty(tmp_path):
    answers = Answers(tmp_path / "answers.sqlite")
    with pytest.raises(InputError):
        answers.add([entry()._replace(label=None)])
    assert answers.log() == []
    assert [path.name for path in tmp_path.iterdir()] == ["answers.sqlite"]

    answers.path.write_bytes(b"")
    for use in (answers.standing, lambda: answers.add([entry()])):
        with pytest.raises(InputError, match=r"answers.sqlite: the file is empty.*Restore a copy"):
            use()

    answers.path.unlink()
    with ThreadPoolExecutor(8) as writers:
        list(writers.map(lambda n: answers.add([entry(str(n))]), range(8)))
    assert sorted(e.report for e in answers.log()) == list("01234567")


def test_a_third_of_the_draws_are_affirmed_and_each_stratum_keeps_the_order_of_the_pool():
    kinds, texts = pool()
    strata = Strata(texts, 1000, RULE)
    assert sorted(strata.order) == list(range(1000))
    drawn = strata.order[:90]
    assert np.bincount(kinds[drawn].clip(max=2)).tolist() == [30, 34, 26]
    for kind, count in enumerate([30, 34, 26]):
        own = drawn[kinds[drawn].clip(max=2) == kind]
        assert list(own) == list(np.flatnonzero(kinds.clip(max=2) == kind)[:count])
        last = strata.stamp(entry(), own[-1])
        assert strata.weights(drawn)[drawn == own[0]] == pytest.approx(1 / last.chance)
    assert strata.weights(drawn).sum() == pytest.approx(1000)


def test_a_label_without_keywords_is_drawn_plainly():
    strata = Strata(pool()[1], 1000, None)
    assert list(strata.order) == list(range(1000))
    assert strata.stamp(entry(chosen=""), 3) == entry()
    assert list(strata.weights(range(50))) == [20] * 50


def test_equal_weights_give_the_plain_intervals_and_a_thin_stratum_widens_them():
    rng = np.random.default_rng(0)
    truth = rng.random(300) < 0.2
    predicted, groups = truth ^ (rng.random(300) < 0.1), rng.integers(150, size=300)
    for patients in (None, groups):
        weighted = diagnostic_scores(truth, predicted, patients, weights=np.full(300, 7.5))
        np.testing.assert_allclose(weighted, diagnostic_scores(truth, predicted, patients))

    # All 20 positives were found, but each of 50 negatives stands for 40 that nobody read.
    truth, weights = np.arange(70) < 20, np.repeat([1, 40], [20, 50])
    scores = diagnostic_scores(truth, truth, weights=weights)
    assert scores.loc["ppv", "low"] == pytest.approx(0.025 ** (1 / 20))
    misses = 40 * rng.exponential(size=200_000) / rng.gamma(20, size=200_000)
    simulated = np.quantile(1 / (1 + misses), 0.025)
    assert scores.loc["sensitivity", "low"] == pytest.approx(simulated, abs=0.002)
    with pytest.raises(InputError, match="weights: the value at position 1"):
        diagnostic_scores([1, 0], [1, 0], weights=[1, 0])


def test_progress_forecasts_the_answers_that_a_goal_needs():
    kinds, texts = pool(sizes=(200, 500, 300, 0))
    strata, truth = Strata(texts, 1000, RULE), kinds == 0

    def after(answers, goal=0.05):
        rows = strata.order[:answers]
        return progress(strata, rows, truth[rows], truth[rows], goal)

    assert after(0) == after(2) == {}
    for score in ("ppv", "sensitivity"):
        needed = 30 + after(30)[score].more
        assert after(needed)[score].more == 0 < after(needed - 1)[score].more
    assert after(30, goal=0.001)["ppv"].more is None
    rows = strata.order[:30]
    scores = diagnostic_scores(truth[rows], truth[rows], weights=strata.weights(rows))
    assert after(30)["f1"].score == pytest.approx(tuple(scores.loc["f1"])[:3])


def test_weights_undo_plain_draws_then_strata_then_other_keywords():
    """Whatever the mixture, the weighted count of each kind is right on average."""
    totals = []
    for seed in range(30):
        kinds, texts = pool(seed, (12, 100, 80, 8))
        truth = np.random.default_rng(seed).random(200) < 0.3
        first = Strata(texts, 200, RULE)
        second = Strata(texts, 200, WIDER, [first.stamp(entry(), 0)])
        rows = np.unique([*range(20), *first.order[:40], *second.order[:30]])
        weights = second.weights(rows)
        assert np.bincount(kinds[rows], weights) == pytest.approx([12, 100, 80, 8])
        totals.append(weights @ truth[rows] - truth.sum())
    assert abs(np.mean(totals)) < 2.5 * np.std(totals) / 30**0.5


def test_a_missed_cell_is_stood_for_by_its_stratum_and_a_report_stays_where_it_was_drawn():
    sizes = {"00": 6, "02": 3, "22": 100, "11": 50}
    assert list(cell_weights(["00", "22", "00", "00", "22"], sizes)) == [3, 50, 3, 3, 50]
    codes = {rule: classify(KINDS, rule) for rule in (RULE, WIDER)}
    assert list(cells_of(codes)) == ["00", "11", "22", "02"]
    drawn = entry()._replace(rule=RULE, stratum="affirmed")
    assert list(cells_of(codes, [drawn, drawn], [1, None])) == ["00", "10", "22", "02"]


def test_a_report_drawn_for_two_labels_is_weighted_by_the_smaller_chance():
    """Each label took all that it affirms, and the first tenth of the pool."""
    cells = pd.DataFrame({"cell:a": list("0022") * 100, "cell:b": list("0202") * 100})
    labelled = cells.assign(**{"origin:a": "drawn", "origin:b": "drawn"})
    for name in "ab":
        drawn = (cells[f"cell:{name}"] == "0") | (cells.index < 40)
        labelled[f"value:{name}"] = drawn.where(drawn)
    tested, sizes = labelled.dropna().index, {name: {"0": 200, "2": 200} for name in "ab"}
    weights = weights_of_tested(labelled, tested, ["a", "b"], sizes, False)
    assert weights == pytest.approx(np.where(tested % 4 == 0, 1, 10))


def test_weighted_scores_are_those_of_reports_repeated_so_often():
    rng = np.random.default_rng(3)
    truth, weights = rng.random((60, 2)) < 0.4, rng.choice([1, 2, 9], 60)
    scores = (0.3 * truth + 0.7 * rng.random((60, 2))).round(2)

    def result(rows, **columns):
        made = invented.result(truth[rows], scores[rows] >= 0.5)
        dataset = made.dataset.assign(fold=rows % 5, group=rows, **columns)
        return replace(made, dataset=dataset, probabilities=scores[None, rows])

    rows = np.arange(60).repeat(weights)
    weighted, repeated = result(np.arange(60), weight=weights * 1.0), result(rows)
    assert list(weighted.by_fold["value"]) == pytest.approx(list(repeated.by_fold["value"]))
    rankings = []
    for first in (weighted, repeated):
        second = replace(first, model="tfidf", predicted=first.probabilities >= 0.6)
        rankings.append(Comparison([first, second], Statistics(resamples=100), 0).ranking())
    assert rankings[0].pop("weighted").all()
    assert (rankings[0]["f1_low"] < rankings[1]["f1_low"]).all()
    assert (rankings[0]["f1_high"] >= rankings[1]["f1_high"]).all()
    pd.testing.assert_frame_equal(*(r.filter(regex="(?<!_low)(?<!_high)$") for r in rankings))

    frames = [predictions([r]).query("label == 'granuloma'") for r in (weighted, repeated)]
    pd.testing.assert_frame_equal(*map(precision_and_recall, frames))
    pd.testing.assert_frame_equal(*(calibration(f, fewest=0).iloc[:, :2] for f in frames))
    y, p = truth[:, 1], scores[:, 1]
    assert best_threshold(y, p, weights) == best_threshold(y[rows], p[rows]) != best_threshold(y, p)
    for goal in (Target(sensitivity=0.8), Target(ppv=0.7)):
        assert target_threshold(y, p, goal, weights) == target_threshold(y[rows], p[rows], goal)


def test_models_that_agree_on_a_thinly_drawn_stratum_are_not_shown_to_be_alike():
    """Both found all 40 positives, but each of 60 negatives stands for 50 that nobody read."""
    truth, weights = (np.arange(100) < 40)[:, None], np.repeat([1.0, 50.0], [40, 60])
    draws = GroupBootstrap(truth, [truth[None]] * 2, np.arange(100), 10_000, 0, weights)
    rng = np.random.default_rng(0)
    hits, unseen = rng.binomial(100, 0.4, 200_000), rng.exponential(50, 200_000)
    loss = np.quantile(unseen / (2 * hits + unseen), 0.975)
    assert draws.contrast([1, -1], 0.05) == pytest.approx((0, -loss, loss), abs=0.02)
    assert draws.score(0, 0.05) == pytest.approx((1, 1 - loss, 1), abs=0.02)


def test_samples_in_strata_give_the_true_scores_on_average_and_cover_them():
    """The rule finds 180 of 240 positives, and 30 of those that it misses have no keyword."""
    codes = np.repeat([0, 0, 1, 1, 2, 2], [180, 20, 30, 970, 30, 770]).astype(np.int8)
    truth = np.repeat([True, False] * 3, [180, 20, 30, 970, 30, 770])
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        rows = rng.permutation(2000)
        rows = rows[draw_order(codes[rows], codes[rows])[:300]]
        weights = cell_weights(codes[rows], {"0": 200, "1": 1000, "2": 800})
        scores = diagnostic_scores(truth[rows], codes[rows] == 0, weights=weights)
        found.append(scores.loc[["sensitivity", "ppv"], ["value", "low", "high"]])
    value, low, high = np.transpose(found, (2, 0, 1))
    true = np.array([180 / 240, 180 / 200])
    assert value.mean(axis=0) == pytest.approx(true, abs=0.02)
    assert ((low <= true) & (true <= high)).mean(axis=0).min() >= 0.92


def test_stratified_prevalence_has_the_quantiles_of_its_posteriors():
    parts = {(0, True): (90, 30, 27), (1, False): (600, 40, 2), (2, False): (1300, 50, 1)}
    rows, rng, simulated = [], np.random.default_rng(0), 0
    for (stratum, predicted), (size, n, k) in parts.items():
        truth = [True] * k + [False] * (n - k) + [None] * (size - n)
        rows += [(stratum, predicted, value, size / n) for value in truth]
        simulated += size / 1990 * rng.beta(k + 0.5, n - k + 0.5, 200_000)
    found = stratified_prevalence(
        pd.DataFrame(rows, columns=["stratum", "predicted", "truth", "weight"]).assign(
            group=range(1990)
        )
    )
    assert found.value == pytest.approx((81 + 30 + 26) / 1990)
    assert found[1:] == pytest.approx(np.quantile(simulated, [0.025, 0.975]), abs=0.002)


def test_a_study_weights_stratified_answers_beside_plain_and_given_ones(own_study):
    kinds, texts = pool(sizes=(60, 600, 300, 40))
    truth = np.isin(kinds, (0, 3))
    table = pd.DataFrame(
        {"id": range(1000), "text": [f"{t} Film {n}." for n, t in enumerate(texts)]}
    )
    table["ptx"] = pd.Series(truth * 1)[table.index >= 980]
    settings = {
        "extends": "findings",
        "labels": {"ptx": {"keywords": ["pneumothorax"]}},
        "models": {"tfidf": None, "evidence": None},
        "statistics": {"resamples": 100},
    }
    study = own_study(table, {"deidentify": {"enabled": False}}, **settings)
    corpus = read_documents(study.jobs.result(study.corpus.plan.reports).folder)
    strata = Strata(texts, 980, rule_of(study.params, "ptx"))

    def answer(row, chosen="random"):
        said = "accept" if truth[row] else "reject"
        return Entry("a", "ptx", *corpus.loc[row, ["id", "digest"]], said, chosen)

    *drawn, ignored, undone, picked = strata.order[:123]
    study.answers.add(answer(row) for row in range(100))
    study.answers.add(strata.stamp(answer(row), row) for row in [*drawn, undone])
    study.answers.undo(study.answers.log()[-1])
    study.answers.add([strata.stamp(answer(ignored)._replace(answer="ignore"), ignored)])
    study.answers.add([answer(picked, "uncertain")])
    tested = np.unique([*range(100), *drawn, *range(980, 1000)])
    stratum = kinds[tested].clip(max=2)
    weights = (np.array([60, 600, 340]) / np.bincount(stratum))[stratum]

    # The strata are those under which the reports were drawn, whatever the keywords are now.
    settings["labels"]["ptx"]["keywords"] = ["pneumothora*"]
    study = own_study(None, {"deidentify": {"enabled": False}}, **settings)
    assert list(study.predictions("ptx")["weight"]) == pytest.approx(list(weights))
    scores, positives = study.label_scores(), weights @ truth[tested]
    row = scores.iloc[0]
    assert (row["sensitivity"], row["prevalence"]) == pytest.approx(
        (60 / positives, positives / 1000)
    )
    assert (row["basis"], row["positives"]) == ("corrected", truth[tested].sum())
    assert study.ranking("ptx").loc[0, "f1"] == pytest.approx(row["f1"])
    said = limits(Names(study.params), scores, study.strata())
    assert f"of the 340 reports that mention no keyword, the {sum(stratum == 2)} that" in said
    said = methods(Names(study.params), study)
    assert "three strata" in said
    assert "Clopper" not in said
    assert prevalence_notes(Names(study.params), scores).endswith("errors on the tested ones.")


def test_labels_share_their_strata_only_where_they_are_tested_together():
    labels = {name: {"keywords": [name]} for name in ("edema", "mass", "nodule")} | {"bare": {}}
    tasks = {"all": {"labels": ["edema", "mass", "nodule"]}, "edema": {}}
    given = {"extends": "findings", "corpus": {"path": __file__}, "labels": labels, "tasks": tasks}
    rules = [rule_of(load_params(given), name) for name in labels]
    shared = json.dumps({"keywords": ["edema", "mass", "nodule"]})
    assert rules == [json.dumps({"keywords": ["edema"]}), shared, shared, None]
    assert rule_of(load_params(given | {"annotation": {"strata": False}}), "edema") is None
