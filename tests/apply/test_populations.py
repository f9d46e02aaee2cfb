"""`predict` and `validate` keep to the study's population, and allow for how labels were chosen."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clinembed.apply.validation_strata import strata_of
from clinembed.apply.validation_tables import UNLABELLED, Judged, scores
from clinembed.cli import main
from clinembed.study.exporting import export_by_name

CASES = Path(__file__).parents[1] / "cases/studies"


@pytest.fixture
def applied(own_study, tmp_path, capsys):
    """Runs a command with the keyword rule of a study of chest CTs, and returns what it gave."""
    study = own_study(
        corpus={"path": str(CASES / "filtered.csv"), "filters": {"description": ["CT *"]}},
        extends="findings",
        labels={"embolism": {"keywords": ["embol*"]}},
        statistics={"resamples": 100},
    )
    model = export_by_name(study, "embolism", "rules", None, tmp_path / "model")

    def run(command, table, *options):
        table.to_csv(tmp_path / "new.csv", index=False)
        output = tmp_path / ("out.csv" if command == "predict" else "out")
        paths = [str(model), str(tmp_path / "new.csv"), "--output", str(output)]
        assert main([command, *paths, *options]) == 0
        written = output if command == "predict" else output / "scores.csv"
        return pd.read_csv(written), capsys.readouterr().out

    return run


def test_reports_outside_the_study_s_filters_get_no_label_and_no_score(applied):
    table = pd.read_csv(CASES / "filtered.csv")
    inside = table["exam"].str.startswith("CT ") & table["iserror"].eq(0)
    assert (inside.sum(), table["embolism"][inside].sum()) == (280, 72)
    written, summary = applied("predict", table, "--evidence")
    assert written["embolism"].notna().tolist() == inside.tolist()
    assert written["skipped"].isna().tolist() == inside.tolist()
    assert written["embolism_evidence"][~inside].isna().all()
    assert f"Left blank (flagged as an error): {table['iserror'].sum()}." in summary

    row = applied("validate", table.assign(embolism=table["embolism"].where(inside, "?")))[0].iloc[
        0
    ]
    assert row[["reports", "positives", "skipped", "unlabelled"]].tolist() == [280, 72, 120, 0]
    assert row["true_positives"] == (written["embolism"] * table["embolism"]).sum()


def test_labels_that_follow_the_keyword_are_weighted_or_give_no_figure(applied):
    table = pd.read_csv(CASES / "verification.csv")
    called = applied("predict", table)[0]["embolism"] == 1
    written, printed = applied("validate", table)
    row, labelled = written.iloc[0], table["embolism"].notna()
    assert row["sensitivity_low"] < called[table["truth"] == 1].mean() < row["sensitivity_high"]
    assert row["prevalence_low"] < table["truth"].mean() < row["prevalence_high"]
    weights = 1 / labelled.groupby([table["hit"], table["text"].str.contains("embol")]).transform(
        "mean"
    )
    clear = labelled & ~called
    assert row["npv"] == pytest.approx(
        np.average(1 - table["truth"][clear], weights=weights[clear])
    )
    assert "no random sample" in printed

    written, printed = applied("validate", table.assign(embolism=table["truth"].where(called)))
    assert written[["sensitivity", "sensitivity_low", "npv", "prevalence"]].isna().all(axis=None)
    assert written["ppv"].item() == pytest.approx(table["truth"][called].mean())
    unmentioned = (~table["text"].str.contains("embol")).sum()
    assert f"more of the {unmentioned} reports that mention no keyword" in printed


def test_intervals_cover_when_the_model_s_positives_are_labelled_first():
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        truth = (rng.random(1500) < 0.2).astype(np.int64)
        called = (rng.random(1500) < np.where(truth, 0.7, 0.05)).astype(np.int64)
        labelled = rng.random(1500) < np.where(called, 0.9, 0.15)
        strata, known = strata_of(labelled, None, called, ()), np.where(labelled, truth, UNLABELLED)
        judged = Judged(
            "a", [], known, called, called[:, None], np.arange(1500), None, 0, 0, strata
        )
        row = scores(judged).iloc[0]
        expected = {"sensitivity": called[truth == 1].mean(), "prevalence": truth.mean()}
        expected["accuracy"] = np.mean(truth == called)
        covered.append([row[f"{s}_low"] < v < row[f"{s}_high"] for s, v in expected.items()])
    assert strata_of(rng.random(1500) < 0.3, None, called, ()) is None
    assert np.mean(covered, axis=0).min() >= 0.9
