"""Scores, prevalence and targets allow for how the labelled reports were chosen."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

from clinembed import InputError, estimate_prevalence
from clinembed.annotation.strata import Strata, draw_order
from clinembed.classification.first_page import limits, next_steps
from clinembed.classification.methods import methods
from clinembed.corpus.answers import Entry
from clinembed.corpus.build import read_documents
from clinembed.corpus.strata import STRATA, cell_weights, rule_of
from clinembed.page.names import Names
from clinembed.params.corpus import Target
from clinembed.params.loading import load_params
from clinembed.stats.operating_point import Validated, secure_threshold
from clinembed.stats.prevalence import stratified_prevalence
from clinembed.stats.sampling import sample_scores, to_label
from clinembed.words import estimate

CASES = Path(__file__).parents[1] / "cases/studies"
EMBOLISM = {"embolism": {"keywords": ["embol*"]}}
RULE_ALONE = {"tfidf": None, "evidence": None}


@pytest.fixture
def findings(own_study):
    def opened(table, corpus=None, **settings):
        usual = {"labels": EMBOLISM, "models": RULE_ALONE, "statistics": {"resamples": 200}}
        corpus = {"deidentify": {"enabled": False}} | (corpus or {})
        return own_study(table, corpus, extends="findings", **usual | settings)

    return opened


def steps(study):
    frames = study.label_scores(), study.to_label()
    return " ".join(next_steps(Names(study.params), study.findings.choices(), *frames, None))


def test_labels_mostly_on_keyword_hits_are_weighted_by_each_stratum_s_share(findings):
    table = pd.read_csv(CASES / "verification.csv")
    row = findings(table).label_scores().iloc[0]
    # All 62 hits are true. Of the 185 reports without a keyword, 3 of the 20 labelled are positive.
    assert row["sensitivity"] == pytest.approx(62 / (62 + 3 * 185 / 20))
    assert row["sensitivity_low"] < 62 / table["truth"].sum() < row["sensitivity_high"]
    assert row["prevalence_low"] < table["truth"].mean() < row["prevalence_high"]


def test_a_stratum_without_a_label_leaves_only_the_ppv_and_says_what_to_label(findings):
    table = pd.read_csv(CASES / "verification.csv")
    study = findings(table.assign(embolism=table["embolism"][table["text"].str.contains("mbol")]))
    scores = study.label_scores()
    assert scores.filter(regex="^(sens|spec|npv|f1|prev)").isna().all(axis=None)
    assert scores.loc[0, "ppv"] == 1
    assert "cannot give sensitivity" in limits(Names(study.params), scores, study.strata())
    assert "of the 185 reports that mention no keyword" in steps(study)
    with pytest.raises(InputError, match="None of the 185 reports that mention no keyword"):
        findings(table.assign(embolism=table["embolism"][table["hit"] == 1])).check_data()


def test_a_random_sample_of_labels_is_not_weighted(findings):
    table = pd.read_csv(CASES / "verification.csv")
    scores = findings(table.assign(embolism=table["truth"][:200])).label_scores()
    assert "weighted" not in scores
    assert scores.loc[0, "sensitivity"] == table[:200].query("truth == 1")["hit"].mean()


def test_labels_chosen_by_words_that_no_keyword_names_are_weighted_by_the_prediction(findings):
    table = pd.read_csv(CASES / "verification.csv")
    table["hit"] = table["hit"].where(table["embolism"].notna())
    study = findings(table, labels={"hit": {}}, models={"rules": None, "evidence": None})
    row = study.label_scores().iloc[0]
    assert (row["basis"], row["weighted"]) == ("corrected, no random sample", True)
    assert row["prevalence"] == pytest.approx(62 / 400, abs=0.02)


def test_a_sample_with_every_rare_positive_gives_the_corpus_s_ppv(findings):
    texts = ["Embolism."] * 15 + ["Old embolism."] * 200 + ["Clear."] * 1785
    table = pd.DataFrame({"text": [f"{t} Film {n}." for n, t in enumerate(texts)]})
    study = findings(table.assign(embolism=(table.index < 15) * 1), {"sample": 400})
    row, false = study.label_scores().iloc[0], len(study.mistakes("embolism"))
    assert row["ppv"] == pytest.approx(15 / (15 + false * 1985 / 385))
    assert row["ppv_low"] < 15 / 215 < row["ppv_high"]
    assert (row["sensitivity"], row["sensitivity_low"]) == pytest.approx((1, 0.025 ** (1 / 15)))
    assert "enriched with every positive for embolism" in methods(Names(study.params), study)


def test_a_subgroup_borrows_the_rate_of_a_stratum_in_which_it_has_no_answer(findings):
    table = pd.read_csv(CASES / "sites.csv")
    study = findings(table, {"subgroups": ["site"]})
    pool = read_documents(study.jobs.result(study.annotation.pool()).folder)
    strata = Strata(list(pool["text"]), len(pool), rule_of(study.params, "embolism"))
    said = np.where(table["truth"][pool["row"]], "accept", "reject")
    entries = [
        strata.stamp(Entry("a", "embolism", *pool.loc[at, ["id", "digest"]], said[at], ""), at)
        for at in strata.order[:90]
    ]
    study.answers.add([*entries, *(entry._replace(annotator="b") for entry in entries[:20])])
    study = findings(None, {"subgroups": ["site"]})
    assert "agreed on 100.0% of 20 reports" in methods(Names(study.params), study)

    # Small counts are hidden on the page, so the estimates are checked before that.
    reports, _ = study.findings.samples.of(study.findings.choices()[0].result, "embolism")
    overall = stratified_prevalence(reports)
    for site, own in reports.groupby(table["site"].to_numpy()):
        found, true = (
            stratified_prevalence(own, whole=reports),
            table["truth"][table["site"] == site],
        )
        assert found.value == pytest.approx(true.mean(), abs=0.04)
        assert found.low <= true.mean() <= found.high
        assert found.high - found.low > overall.high - overall.low
    assert not study.subgroup_prevalence()["prevalence"].gt(0.15).any()


def test_a_verdict_uses_all_of_a_label_s_reports_though_another_has_fewer(findings):
    labels = EMBOLISM | {"nodule": {"keywords": ["nodul*"]}}
    tasks = {"both": {"labels": list(labels)}}
    study = findings(pd.read_csv(CASES / "two_labels.csv"), labels=labels, tasks=tasks)
    assert list(study.label_scores()["tested"]) == [120, 400]
    assert [choice.result.task for choice in study.findings.choices()] == ["both", "nodule"]


def test_a_row_that_pools_several_models_is_marked():
    scores = pd.DataFrame({"model": "tfidf", "embedding": "none", "pooled": [False, True]})
    names = Names(load_params("quick"))
    assert names.rows(scores) == ["TF-IDF", "TF-IDF §"]
    assert "Some folds chose another model" in names.footnotes(scores.assign(saw_test_text=False))


@pytest.mark.parametrize("agreement", [0.7, 1.0])
def test_the_interval_of_prevalence_covers_when_misses_cluster_by_patient(agreement):
    """All the reports of 100 of 1,000 patients are labelled."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        patient = np.repeat(np.arange(1000), rng.integers(1, 8, 1000))
        own = rng.random((2, len(patient)))
        ill, missed = np.where(
            own[0] < agreement, rng.random((2, 1000))[:, patient], rng.random(own.shape)
        )
        truth = ill < 0.25
        predicted, sample = truth & (missed > 0.3), patient < 100
        found = estimate_prevalence(
            predicted, predicted[sample], truth[sample], groups=patient[sample]
        )
        covered.append(found.low <= truth.mean() <= found.high)
    assert np.mean(covered) >= 0.93


def test_sensitivity_has_only_a_range_while_a_thin_stratum_leaves_it_open():
    """The keywords find 140 of 175 positives, and the other 35 lie among 3,350 reports."""
    codes = np.repeat([0, 0, 1, 2, 2], [140, 10, 1500, 35, 3315]).astype(np.int8)
    truth, rng = np.repeat([1, 0, 0, 1, 0], [140, 10, 1500, 35, 3315]), np.random.default_rng(0)
    reports = pd.DataFrame({"stratum": np.array(STRATA)[codes], "predicted": codes == 0})

    def after(draws):
        rows = rng.permutation(5000)
        rows = rows[draw_order(codes[rows], codes[rows])[:draws]]
        weights = cell_weights(codes[rows], {"0": 150, "1": 1500, "2": 3350})
        return reports.join(
            pd.DataFrame({"truth": truth[rows], "weight": weights, "group": rows}, rows)
        )

    found = pd.DataFrame(sample_scores(after(100)) for _ in range(40))
    assert found[["sensitivity", "f1"]].isna().all(axis=None)
    assert found.eval("sensitivity_low <= 0.8 <= sensitivity_high").mean() >= 0.93
    assert estimate(found.iloc[0], "sensitivity").count(".") == 2
    assert [row["stratum"] for row in to_label(after(100))] == ["mentioned", "neither"]
    assert not to_label(enough := after(600))
    assert 0.6 < sample_scores(enough)["sensitivity"] <= 1


@pytest.mark.parametrize("positives", [30, 50, 100, 200])
def test_a_sensitivity_target_is_met_on_new_reports_or_is_not_called_secure(positives):
    rng, target, met, secure = np.random.default_rng(0), Target(sensitivity=0.95), [], []
    truth = np.arange(4 * positives) < positives
    for _ in range(100):
        reports = Validated(truth, expit(rng.normal(2.5 * truth)), np.arange(len(truth)))
        cut = secure_threshold(reports, target)
        met.append(stats.norm.sf(logit(cut), 2.5) >= 0.95)
        secure.append(reports.attained(target, cut).low >= 0.95)
    assert set(secure) == {positives > 30}
    assert positives == 30 or 0.85 <= np.mean(met) < 1


def test_the_page_says_when_the_labels_cannot_secure_a_target(findings):
    table = pd.read_csv(CASES / "verification.csv")
    label = {"hit": {"keywords": ["embol*"], "threshold": {"sensitivity": 0.95}}}
    assert "cannot secure the target" in steps(findings(table[:200], labels=label))
    assert "target" not in steps(findings(table, labels=label))
    missing = steps(findings(table, labels={"truth": label["hit"]}))
    assert "a sensitivity of 0.95 was not met: held-out reports gave 0.646" in missing
