"""Planted names are found where they were left in, and chance where they never were."""

import numpy as np
import pandas as pd
import pytest

import invented
from clinembed.jobs.job import with_needs
from clinembed.memorisation.feature import CHANCE, PLANT
from clinembed.memorisation.probes import exposure


def test_exposure_is_the_log_of_the_candidates_over_the_rank():
    rng = np.random.default_rng(0)
    assert exposure([9, 1, 2, 3], rng) == 2
    assert exposure([2.5, 1, 2, 3], rng) == 1
    assert exposure([0, 1, 2, 3], rng) == 0
    for scores in (np.zeros((4000, 256)), rng.random((4000, 256))):  # all tied, and none
        assert np.mean([exposure(row, rng) for row in scores]) == pytest.approx(CHANCE, abs=0.07)


@pytest.fixture
def study(own_study):
    reports = invented.reports(130)
    return own_study(
        pd.DataFrame({"text": reports.texts, "truth": reports.labels[:, 0]}),
        extends="findings",
        embeddings={"own": {"method": "word2vec", "dimensions": 16, "epochs": 3}},
        memorisation={"embeddings": ["own"]},
    )


def test_names_are_exposed_only_if_planted_and_not_removed(study):
    table = study.memorisation.exposures()
    assert set(table["model"]) == {"own", "evidence"}
    assert table.query("repeats == 100 and not deidentified")["exposure"].min() > 3.5
    hidden = table.query("repeats == 0 or deidentified")
    assert hidden["left"].sum() == 0
    assert (hidden["exposure_low"] < CHANCE + 0.3).all()
    assert table.attrs["finding"].startswith("Without de-identification, planted names show in")


def test_nothing_but_the_probes_rests_on_planted_text(study):
    probes = {job.key for job in study.memorisation.planned()}
    others = with_needs(job for job in study.everything() if job.key not in probes)
    assert PLANT in {job.kind for job in with_needs(study.everything())}
    assert PLANT not in {job.kind for job in others}
