"""Test draws in strata, and the weights that undo them."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from clinembed import InputError, diagnostic_scores
from clinembed.sources.answers import Answers, Entry
from clinembed.statistics.progress import progress
from clinembed.tasks.annotation.strata import Strata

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
