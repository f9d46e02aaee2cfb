import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from clinembed import InputError, load_model
from clinembed.annotation.annotating import open_queue
from clinembed.corpus.datasets import read_all_labelled
from clinembed.study.exporting import export_by_name

N, RNG = 300, np.random.default_rng(0)
TRUTH = RNG.random(N) < 0.3
IDS = [f"{n:04d}" for n in range(N)]
# The keyword names half of the positives, and many reports share their text.
TEXTS = [
    f"Nodule of {n % 40} mm. " + (("An embolus." if n % 2 else "A clot.") if t else "No embolus.")
    for n, t in enumerate(TRUTH)
]
TABLE = pd.DataFrame({"id": IDS, "text": TEXTS, "pe": TRUTH.astype(int)})
VENDOR = pd.DataFrame({"id": IDS, "pe": (TRUTH ^ (RNG.random(N) < 0.03)).astype(int)})


@pytest.fixture
def opened(own_study, tmp_path):
    def study_with(vendor=VENDOR, table=TABLE, labels=None, models=None, **saving):
        vendor.to_csv(tmp_path / "vendor.csv", index=False, **saving)
        declared = {"tfidf": None, "evidence": None}
        declared["vendor"] = {"predictions": str(tmp_path / "vendor.csv")}
        return own_study(
            table,
            {"deidentify": {"enabled": False}},
            extends="findings",
            labels=labels or {"pe": {"keywords": ["embol*"]}},
            models=declared | (models or {}),
            statistics={"resamples": 200, "min_positives": 10},
        )

    return study_with


def test_answers_are_matched_by_id_and_scored_as_they_were_given(opened):
    study = opened(VENDOR.sample(frac=1, random_state=1))
    ranking = study.ranking("pe").set_index("model")
    assert ranking.loc["vendor", "f1"] == pytest.approx(f1_score(TRUTH, VENDOR["pe"]))
    assert ranking["standing"].to_dict() == {"vendor": "best", "rules": "worse"}
    rule = pd.Series(TEXTS).str.contains("An embolus")
    beside = study.labellers.side_by_side().set_index("model")
    assert beside.loc["vendor", "share_disagreeing"] == pytest.approx((rule != VENDOR["pe"]).mean())
    listed = study.labellers.disagreements("pe", "vendor")
    assert listed["id"].tolist() == VENDOR["id"][rule != VENDOR["pe"]].tolist()


def test_a_decision_outranks_its_probability_however_the_file_was_saved(opened):
    score = (0.15 + 0.2 * TRUTH + RNG.normal(0, 0.05, N)).clip(0, 1).round(3)
    both = VENDOR.assign(pe=np.where(score > 0.25, "Yes", "no"), pe_probability=score)
    row = opened(both, sep=";", decimal=",").ranking("pe").set_index("model").loc["vendor"]
    assert row["f1"] == pytest.approx(f1_score(TRUTH, score > 0.25))
    assert row["auroc"] == pytest.approx(roc_auc_score(TRUTH, score))
    alone = opened(both.drop(columns="pe")).ranking("pe").set_index("model").loc["vendor"]
    assert alone["f1"] > 0.9  # its threshold is chosen, since none of its scores reaches 0.5


@pytest.mark.parametrize(
    ("vendor", "message"),
    [
        (VENDOR[7:], "lacks 7 ids of the reports"),
        (VENDOR.replace({"id": {"0001": "1", "0002": "2"}}), "has 2 ids that no report has"),
        (pd.concat([VENDOR, VENDOR[:1].assign(pe=1 - VENDOR["pe"])]), "line 2 has this id"),
        (VENDOR.rename(columns={"pe": "clot"}), "no column has a label's name"),
        (VENDOR.assign(pe="maybe"), "line 2, column 'pe'"),
        (VENDOR.assign(pe_probability=87), "no probability from 0 to 1"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_before_training(opened, vendor, message):
    with pytest.raises(InputError, match=message):
        opened(vendor).check_data()


def test_the_best_model_that_can_be_exported_is_named_and_exported(opened, tmp_path):
    study = opened()
    assert study.label_scores()["model"].tolist() == ["vendor"]
    assert "cannot be exported" in (advice := study.labellers.advice())
    assert "Keywords with negation" in advice
    folder = export_by_name(study, "all", None, None, tmp_path / "model")
    assert load_model(folder).predict(["An embolus.", "A clot."]).tolist() == [1, 0]
    own = study.ranking("pe").set_index("model").loc["rules", "f1"]
    assert f"{own:.3f}" in (folder / "README.md").read_text()


def test_prevalence_is_corrected_and_disagreements_go_to_the_desk(opened):
    eager = VENDOR.assign(pe=(TRUTH | (np.arange(N) % 15 == 0)).astype(int))
    study = opened(eager, TABLE.assign(pe=TABLE["pe"].where(TABLE.index < 150)))
    row = study.label_scores().iloc[0]
    flagged, sample = eager["pe"] == 1, TABLE.index < 150
    by_hand = flagged.mean() * TRUTH[sample & flagged].mean()
    assert (row["model"], row["basis"]) == ("vendor", "corrected")
    assert row["prevalence"] == pytest.approx(by_hand, abs=0.01)

    disputed = study.labellers.disagreements("pe", "vendor", unlabelled=True)
    assert set(disputed["id"]) <= set(IDS[150:])
    question = open_queue(study, "pe", "A", disputed["id"]).next()
    assert (question.report, question.chosen) == (disputed["id"][0], "uncertain")


def test_classes_are_read_by_their_names(opened):
    kinds = np.array(["T1", "T2", "T3"])[np.arange(N) % 3]
    said = np.where(np.arange(N) % 10 == 0, "t1", kinds)
    table = TABLE.assign(stage=kinds, text=[f"Report {n}." for n in range(N)])
    study = opened(VENDOR.assign(stage=said), table, {"stage": {"classes": ["T1", "T2", "T3"]}})
    f1 = study.ranking("stage").set_index("model").loc["vendor", "f1"]
    assert f1 == pytest.approx(f1_score(kinds, np.char.upper(said), average="macro"))


def test_numbers_are_read_with_their_units_and_ranked(opened):
    size = pd.Series(np.arange(N) % 40, dtype=float).where(np.arange(N) % 10 > 0)
    typed = (size / 10).map("{:g} cm".format).where(size.notna()).mask(TABLE.index < 30, "99")
    labels = {"size": {"number": {"unit": "mm"}, "keywords": ["nodule"]}}
    table = TABLE.assign(size=size.astype(object).fillna("not stated"))
    study = opened(VENDOR.assign(size=typed), table, labels, {"evidence": {}})
    ranking = study.ranking("size").set_index("model")
    assert ranking.loc["vendor", ["exact", "recommended"]].tolist() == [pytest.approx(0.9), False]
    assert ranking.loc["vendor", "difference_low"] < ranking.loc["vendor", "difference_high"]


STUDENT = {"student": {"teacher": "vendor", "strengths": []}, "evidence": {"strengths": []}}


def test_a_student_learns_from_its_teacher_and_is_exported(opened, tmp_path):
    words = [f"sign{chr(97 + n % 26)}{chr(97 + n // 26 % 2)}" for n in range(600)]
    truth = np.arange(600) % 26 < 8
    table = pd.DataFrame({"id": range(600)}).assign(pe=pd.Series(truth[:60].astype(int)))
    table["text"] = [f"Nodule of {n} mm. There is {word}." for n, word in enumerate(words)]
    study = opened(table[["id"]].assign(pe=truth.astype(int)), table, {"pe": {}}, STUDENT)
    f1 = study.ranking("pe").set_index("model")["f1"]
    assert f1["student"] > 0.9 > 0.7 > f1["evidence"]
    assert set(study.predictions("pe", "student")["id"]) == set(map(str, range(60)))
    folder = export_by_name(study, "pe", "student", None, tmp_path / "model")
    (tmp_path / "vendor.csv").unlink()
    assert load_model(folder).predict(["There is signab.", "There is signza."]).tolist() == [1, 0]
    assert "model-labelled" in (folder / "README.md").read_text()


def test_a_perfect_teacher_cannot_lift_a_student_on_labels_that_the_text_does_not_hold(opened):
    """Each patient has a random label, and a word of their own in all of their five reports."""
    patient, truth = np.arange(750) % 150, (RNG.random(150) < 0.5).astype(int)
    own = [f"w{chr(97 + p % 26)}{chr(97 + p // 26)}" for p in range(150)]
    table = pd.DataFrame({"id": range(750), "patient_id": patient}).assign(pe=pd.Series(truth))
    table["text"] = [f"Visit {n}. There is {own[p]}." for n, p in enumerate(patient)]
    study = opened(table[["id"]].assign(pe=truth[patient]), table, {"pe": {}}, STUDENT)
    auroc = study.ranking("pe").set_index("model")["auroc"]
    assert (auroc["vendor"], auroc["student"] < 0.62) == (1, True)

    (job, *_) = study.classification.plan.classifiers("pe", "student").values()
    taught = read_all_labelled(study.jobs.result(job.needs["dataset"]).folder)
    assert len(taught) == 750
    assert (taught.groupby(taught["id"].astype(int) % 150)["fold"].nunique() == 1).all()


def test_a_student_learns_classes_too(opened):
    kinds = np.array(["T1", "T2", "T3"])[np.arange(N) % 3]
    words = [f"sign{chr(97 + n % 24)}" for n in range(N)]  # eight words for each class
    table = TABLE.assign(text=[f"Report {n}. There is {word}." for n, word in enumerate(words)])
    table["stage"] = pd.Series(kinds[:30])
    study = opened(
        VENDOR.assign(stage=kinds), table, {"stage": {"classes": kinds[:3].tolist()}}, STUDENT
    )
    f1 = study.ranking("stage").set_index("model")["f1"]
    assert f1["student"] > 0.9 > 0.7 > f1["evidence"]
