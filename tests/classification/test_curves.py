"""Learning curves score as the study does, and the evidence needs no curves."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from clinembed.annotation.annotating import open_queue
from clinembed.annotation.frames import learning_curves
from clinembed.corpus.build import read_documents

KINDS = ["Acute embolus"] * 2 + ["No embolus"] * 3 + ["Clear"] * 4 + ["Filling defect"]
TABLE = pd.DataFrame({"text": [f"{KINDS[n % 10]} in segment {n}." for n in range(200)]})


@pytest.fixture
def opened(own_study):
    settings = {"extends": "findings", "labels": {"pe": {"keywords": ["embol*"]}}}
    settings |= {"statistics": {"folds": 3}, "annotation": {"random_share": 1}}

    def study(**more):
        return own_study(TABLE, {"deidentify": {"enabled": False}}, **settings | more)

    queue = open_queue(study())
    for _ in range(45):
        question = queue.next()
        queue.answer(question, "accept" if question.text[0] in "AF" else "reject")
    return study


def test_curves_are_weighted_as_the_other_scores_are(opened):
    study = opened(few_labels={"models": ["rules"], "sizes": [10], "draws": 1})
    held = study.predictions("pe", "rules")
    weighted = f1_score(held["truth"], held["predicted"], sample_weight=held["weight"])
    assert weighted < f1_score(held["truth"], held["predicted"]) - 0.02
    assert study.learning_curves()["f1"].tolist() == pytest.approx([weighted] * 2)

    rounds, tested = (
        study.annotation.replayed()["pe"],
        study.jobs.result(study.corpus.plan.dataset("pe")).folder,
    )
    positives = rounds.eval("n = hits + misses").groupby(["model", "strategy", "labels"])["n"].sum()
    reports = read_documents(tested)
    assert np.allclose(positives, reports["weight"] @ np.concatenate(reports["labels"]))
    assert learning_curves(rounds)["f1"].between(0, 1).all()
    is_open = study.label_scores()["f1"].isna().all()
    assert {*rounds["f1_open"], *study.learning_curves()["f1_open"]} == {is_open}


def test_a_study_without_curves_gives_the_evidence_behind_its_predictions(opened):
    study = opened()
    evidence = study.evidence().set_index("id")
    held = study.predictions("pe", "evidence").set_index("id")
    assert len(evidence) == 45
    assert np.allclose(evidence["probability"], held.loc[evidence.index, "probability"], atol=1e-4)
    assert evidence["sentence"].str.contains("in segment").all()
