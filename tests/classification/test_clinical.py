"""A verdict for each label, operating points, prevalence, classes and few labels."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import invented
from clinembed import InputError, load_model, open_study
from clinembed.classification.comparison import Comparison
from clinembed.jobs.job import with_needs
from clinembed.params.corpus import Target
from clinembed.params.loading import load_params
from clinembed.params.schema import Statistics
from clinembed.stats.scores import target_threshold
from clinembed.study.exporting import export_choices


@pytest.fixture
def study_of(tmp_path, own_study):
    """`own_study` makes the jobs run in this process."""

    def opened(table, settings, corpus=""):
        table.to_csv(tmp_path / "reports.csv", index_label="id")
        (tmp_path / "study.yaml").write_text(
            "extends: findings\nstatistics: {resamples: 200}\n"
            f"corpus: {{path: reports.csv, deidentify: {{enabled: false}}, {corpus}}}\n{settings}"
        )
        return open_study(tmp_path / "study.yaml", tmp_path, offline=True)

    return opened


def reports(n, noise=0.0):
    """A third of the granulomas are old, and those are not labelled."""
    made, rng = invented.reports(n, length=(8, 16)), np.random.default_rng(1)
    old = made.labels[:, 0].astype(bool) & (rng.random(n) < 1 / 3)
    texts = [
        t.replace("granuloma", "old granuloma") if o else t
        for t, o in zip(made.texts, old, strict=True)
    ]
    truth = (made.labels[:, 0].astype(bool) & ~old) ^ (rng.random(n) < noise)
    return pd.DataFrame({"text": texts, "truth": truth.astype(int)})


@given(st.integers(0, 10**6), st.sampled_from([0.5, 0.8, 0.95, 1.0]))
def test_an_operating_point_is_the_best_cut_that_reaches_it(seed, goal):
    truth, p = np.arange(30) < 9, np.random.default_rng(seed).integers(1, 12, size=30) / 12
    cuts = pd.DataFrame(
        {"sensitivity": (p >= c)[truth].mean(), "ppv": truth[p >= c].mean(), "n": (p >= c).sum()}
        for c in np.unique(p)
    )
    called = (p >= target_threshold(truth, p, Target(sensitivity=goal))).sum()
    assert called == cuts.query("sensitivity >= @goal")["n"].min()
    called = (p >= target_threshold(truth, p, Target(ppv=goal))).sum()
    assert called == cuts[cuts["ppv"] >= min(goal, cuts["ppv"].max())]["n"].max()


def test_timing_noise_does_not_decide_and_identical_predictions_tie():
    truth = np.arange(2000) < 1000
    for times in ((1.0, 1.6, 0.9), (1.5, 0.9, 1.0), (0.9, 1.0, 1.7)):
        guesses = [truth & (np.arange(2000) >= misses) for misses in (4, 0, 0)]
        results = [
            invented.result(truth, y, seconds=s) for y, s in zip(guesses, times, strict=True)
        ]
        comparison = Comparison(results, Statistics(resamples=200), 0)
        assert comparison.recommendation.model is results[1]
        assert list(comparison.ranking()["standing"]) == ["best", "tie", "within margin"]


def test_the_score_after_choosing_is_not_flattered_by_the_choice():
    """Twelve models are equally good, so all that the best one gains is luck."""
    rng, truth, own, allowed = np.random.default_rng(0), np.arange(200) < 40, [], []
    for _ in range(12):
        results = [invented.result(truth, truth ^ (rng.random(200) < 0.1)) for _ in range(12)]
        comparison = Comparison(results, Statistics(resamples=100), 0)
        own.append((comparison.recommendation.model.predicted[0, :, 0] == truth).mean())
        allowed.append((comparison.after_choosing[:, 0] == truth).mean())
    assert np.mean(own) > 0.92
    assert np.mean(allowed) == pytest.approx(0.9, abs=0.012)


def test_each_label_gets_its_own_model_and_one_export_combines_them(study_of, tmp_path):
    table = reports(300)
    # No word occurs twice, so only the rule's wildcard finds them: cost cannot decide.
    letters = np.random.default_rng(2).choice(list("xyz"), (300, 14))
    table["text"] += [f" {''.join(word)} ." for word in letters]
    table["codes"] = np.where(table["text"].str.contains(r" x[xyz]"), "786.2;042", "42")
    study = study_of(
        table,
        "models: {evidence: null}\n"
        "tasks: {both: {labels: [truth, coded]}, one: {labels: [truth]}}\n"
        "labels:\n  truth: {keywords: [granuloma]}\n"
        "  coded: {keywords: ['x*'], column: codes, codes: [042]}",
    )
    chosen = [(c.name, c.result.task, c.result.model) for c in study.findings.choices()]
    assert chosen == [("truth", "one", "tfidf"), ("coded", "both", "rules")]
    model = load_model(export_choices(study, target=tmp_path / "model"))
    texts = ["old granuloma chest . xzzy .", "left granuloma base . yzzy ."]
    assert (model.labels, model.predict(texts).tolist()) == (["truth", "coded"], [[0, 1], [1, 0]])


def test_a_rule_that_misses_the_operating_point_is_not_recommended(study_of):
    label = "labels: {truth: {keywords: [granuloma], threshold: {sensitivity: 0.99}}}"
    study = study_of(reports(300, noise=0.05), f"models: {{evidence: null}}\n{label}")
    ranking = study.ranking("truth").set_index("model")
    assert ranking.loc["rules", "f1"] > ranking.loc["tfidf", "f1"]
    assert (ranking.loc["rules", "standing"], ranking["recommended"].idxmax()) == (
        "misses the target",
        "tfidf",
    )
    assert study.label_scores().loc[0, "sensitivity"] > 0.9


def test_prevalence_is_corrected_for_the_model_s_errors_also_by_subgroup(study_of):
    table = reports(3000)
    table["site"] = ["Rare clinic"] * 4 + ["North", "South"] * 1498
    table["date"] = [f"1/2/{2019 + n % 3}" for n in range(3000)]
    settings = "models: {evidence: null, tfidf: null}\nlabels: {truth: {keywords: [granuloma]}}"
    study = study_of(table.assign(truth=table["truth"][:500]), settings, "subgroups: [site]")
    row, flagged = study.label_scores().iloc[0], table["text"].str.contains("granuloma")
    assert row["prevalence_low"] < table["truth"].mean() < row["prevalence_high"] < flagged.mean()
    by_hand = flagged.mean() * table["truth"][:500][flagged].mean()
    assert (row["prevalence"], row["basis"]) == (pytest.approx(by_hand), "corrected")
    assert row["ppv"] == pytest.approx(metrics.precision_score(table["truth"][:500], flagged[:500]))
    years = study.subgroup_prevalence().query("by == 'year'")
    assert years["subgroup"].tolist() == ["2019", "2020", "2021"]
    assert years["prevalence"].tolist() == pytest.approx([table["truth"].mean()] * 3, abs=0.06)
    sites = study.subgroup_scores().query("by == 'site'").set_index("subgroup")
    assert (list(sites.index), sites["suppressed"].sum()) == (["(others)", "North", "South"], 2)

    searched = table["truth"].where(flagged & (table.index < 900) | (table.index < 200))
    study = study_of(table.assign(truth=searched), settings)
    row = study.label_scores().iloc[0]
    assert row["weighted"]
    assert row["prevalence"] == pytest.approx(table["truth"].mean(), abs=0.02)


def test_each_report_gets_exactly_one_class(study_of, tmp_path):
    table = reports(200)
    table["age"] = np.select(
        [table["truth"] == 1, table["text"].str.contains("old")], ["4A", "2"], "1"
    )
    settings = (
        "labels: {grade: {column: age, classes: {1: [], 2: [old granuloma], 4A: [granuloma]}}}"
    )
    study = study_of(table, settings)
    predictions = study.predictions("grade")
    each = predictions.groupby(["model", "id"])[["predicted", "truth", "probability"]].sum()
    assert each.to_numpy() == pytest.approx(1)
    assert set(predictions["model"]) == {"rules", "tfidf", "evidence"}
    assert (
        np.diag(study.confusion("grade")).tolist()
        == table["age"].value_counts().sort_index().tolist()
    )
    model = load_model(export_choices(study, target=tmp_path / "model"))
    assert model.predict(table["text"]).tolist() == table["age"].tolist()
    assert load_params(study.params.model_dump(mode="json")) == study.params
    with pytest.raises(InputError, match=r"line 2.*none of the classes.*labels\.grade\.classes"):
        study_of(table.assign(age=["3", *table["age"][1:]]), settings).check_data()


def test_a_label_s_sections_and_the_study_s_headings_and_cues_reach_the_rule(study_of):
    texts = [
        "WHY: cough. FINDINGS: clear.",
        "FINDINGS: cough.",
        "WHY: sans cough.",
        "WHY: possible cough.",
    ]
    table = pd.DataFrame(
        {"text": [f"{t} {n}" for n in range(10) for t in texts], "cough": [1, 0, 0, 0] * 10}
    )
    label = "labels: {cough: {keywords: [cough], sections: [%s], uncertain: false}}"
    corpus = "headings: {history: [WHY]}, cues: {negated: [sans]}"
    found = study_of(table, label % "history", corpus).predictions("cough", "rules")
    assert found["predicted"].tolist() == found["truth"].tolist()
    with pytest.raises(InputError, match=r"label 'cough'.*Did you mean 'history'"):
        study_of(table, label % "histry", corpus).check_data()


def test_learning_curves_start_at_the_rule_and_end_at_the_study_s_own_scores(study_of, toy_bert):
    study = study_of(
        reports(150),
        "labels: {truth: {keywords: [granuloma], threshold: 0.5}}\n"
        "few_labels: {sizes: [1, 30, 500], draws: 1}\n"
        f"embeddings: {{toy: {{method: encoder, path: {toy_bert}, models: [evidence]}}}}\n"
        "models: {evidence: {strengths: []}}",
    )
    f1 = study.learning_curves().set_index(["model", "embedding", "labels"])["f1"].unstack()
    assert list(f1.columns) == [1, 30, 120]
    assert f1[120].to_dict() == pytest.approx(
        study.ranking("truth").set_index(["model", "embedding"])["f1"].to_dict()
    )
    assert (
        f1.loc[("evidence", "toy"), 1]
        == f1.loc[("rules", "none"), 1]
        < f1.loc[("evidence", "none"), 120]
    )
    assert study.evidence().query("probability > 0.5")["sentence"].str.contains("granuloma").all()
    assert sum(job.kind.name == "sentences" for job in with_needs(study.everything())) == 1


def test_a_study_of_concepts_alone_has_no_reports_and_learns_from_its_training_split(
    study_of, tmp_path
):
    invented.concept_corpus(tmp_path)
    docs = (Path(__file__).parents[2] / "docs/params.md").read_text()
    settings = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", docs, re.S)[-1])
    settings["concepts"]["corpora"]["diseases"] = {"train": str(tmp_path / "brat")}
    study = open_study(settings | {"name": "concepts"}, tmp_path, offline=True)
    study.check_data()
    assert "corpus" not in {job.kind.name for job in with_needs(study.everything())}
    train = study.concepts.splits()["diseases"]["train"]
    assert study.embeddings.text_sizes()["documents"].item() == len(train) < 160


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            "labels: {a: {threshold: {sensitivity: 95}}}",
            "threshold.sensitivity: should be less than or equal to 1",
        ),
        ("labels: {a: {threshold: {recall: 0.9}}}", "unknown key 'recall'"),
        ("labels: {a: {threshold: {sensitivity: 0.9, ppv: 0.9}}}", "either 'sensitivity' or 'ppv'"),
        ("labels: {a: {classes: [x]}}", "list two or more"),
        ("labels: {a: {classes: [x, y]}, b: {}}\ntasks: {t: {labels: [a, b]}}", "a task to itself"),
    ],
)
def test_a_mistaken_label_is_explained(study_of, settings, message):
    with pytest.raises(InputError, match=message):
        study_of(reports(5), settings)
