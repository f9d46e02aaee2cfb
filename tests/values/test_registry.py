"""Classes, numbers and attributes through a study, its export, `predict` and `validate`."""

import numpy as np
import pandas as pd
import pytest

import clinembed
from clinembed.annotation.annotating import open_queue
from clinembed.annotation.exchange import export_answers, import_answers
from clinembed.classification.patients import by_patient
from clinembed.cli import main
from clinembed.corpus.answers import Answers
from clinembed.stats.sampling import sample_scores
from clinembed.study.exporting import export_by_name
from registry import stones

LABELS = {
    "stone": {"keywords": ["calcul*"]},
    "side": {
        "classes": {"left": ["left"], "right": ["right"]},
        "only_if": "stone",
        "ordered": True,
    },
    "size": {"number": {"unit": "mm"}, "keywords": ["calcul*"], "only_if": "stone"},
}


@pytest.fixture
def open_stones(own_study):
    def opened(table, labels=LABELS):
        corpus, quick = {"deidentify": {"enabled": False}}, {"resamples": 100, "folds": 3}
        return own_study(
            table,
            corpus,
            extends="findings",
            labels=labels,
            statistics=quick,
            models={"tfidf": None},
        )

    return opened


def run(*arguments):
    return main(list(map(str, arguments)))


def test_a_registry_goes_from_labels_to_a_table_by_patient(open_stones, tmp_path, capsys):
    table = stones()
    wrong = table.query("stone == 0").index[:6]  # stones that no model can find
    table.loc[wrong, ["stone", "side", "size"]] = 1, "left", "5"
    table.loc[table["stone"] == 0, "side"] = "n.a."  # not read without a stone
    study = open_stones(table)

    found = study.predictions("stone", study.label_scores()["model"][0]).set_index("id")[
        "predicted"
    ]
    sides = study.predictions("side", "evidence").groupby("id")["predicted"].sum()
    assert sides.to_dict() == found.astype(int).to_dict()
    assert study.confusion("side").loc["left", "(no finding)"] == 6
    assert set(study.folds("size").query("role == 'train'")["id"]) <= set(
        table.query("stone == 1")["id"]
    )
    size, side = study.number_scores().iloc[0], study.findings.class_accuracy().iloc[0]
    assert (size["model"], size["tested"]) == ("evidence", table["stone"].sum())
    assert size["exact"] == side["accuracy"] == pytest.approx(1 - 6 / table["stone"].sum())
    assert study.ranking("size")["difference_high"].tolist()[1] < 0
    assert study.unread_scores()["label"].tolist() == ["stone", "side", "size"]
    patients = study.patient_scores().iloc[0]
    assert patients["prevalence"] == pytest.approx(table.groupby("patient")["stone"].max().mean())
    assert "Side was learned from the reports with stone" in study.findings.methods()

    model, new = export_by_name(study, "all", None, None, tmp_path / "all"), stones(40, seed=1)
    new.to_csv(file := tmp_path / "new.csv", index=False)
    output, summary = tmp_path / "out.csv", tmp_path / "patients.csv"
    command = ["predict", model, file, "--output", output, "--evidence", "--by-patient", summary]
    for _ in range(2):  # its own output may be replaced
        assert not run(*command, "--keep", "date", "stone")
    got, sizes = pd.read_csv(output), pd.to_numeric(new["size"].str[:-3], errors="coerce")
    assert (
        list(got[["date", "kept_stone", "stone"]].values.T.tolist())
        == new[["date", "stone", "stone"]].values.T.tolist()
    )
    assert got["side"].fillna("").tolist() == new["side"].tolist()
    assert got["size_stated"].fillna("").tolist() == new["size"].tolist()
    np.testing.assert_array_equal(got["size"], sizes)
    assert got["size_evidence"].notna().equals(sizes.notna())
    assert got["size_review"].notna().tolist() == new["stone"].eq(1).tolist()

    rows = pd.read_csv(summary).set_index("patient")
    first = new.query("stone == 1").sort_values("date").groupby("patient").first()
    assert rows["stone_first_id"].dropna().to_dict() == first["id"].to_dict()
    assert rows["stone_first_date"].dropna().to_dict() == first["date"].to_dict()
    assert rows["size"].dropna().to_dict() == sizes.groupby(new["patient"]).max().dropna().to_dict()
    assert set(rows["reports"]) == {2}

    got.assign(size=got["size"] + 1).to_csv(output, index=False)  # a reviewer's corrections stay
    assert run(*command, "--keep", "date", "stone") == 2

    new.loc[sizes.dropna().index[:2], "size"] = "9 cm"
    new.to_csv(file, index=False)
    assert not run("validate", model, file, "--output", tmp_path / "v")
    agreement = pd.read_csv(tmp_path / "v/agreement.csv").set_index("label")
    assert agreement.loc["size", "exact"] == pytest.approx(1 - 2 / new["stone"].sum())
    assert agreement.loc["side", "weighted_kappa"] == 1
    assert "What a person must still read" in capsys.readouterr().out

    alone = clinembed.load_model(export_by_name(study, "size", "rules", None, tmp_path / "size"))
    np.testing.assert_array_equal(
        alone.predict(["A 1 cm calculus.", "No 5 mm calculus."]), [[1, 10], [0, np.nan]]
    )


def test_an_attribute_that_few_positives_have_is_weighted_to_all_of_them(open_stones):
    table = stones()
    table.loc[table.index % 2 == 0, ["side", "size"]] = ""
    study = open_stones(table, {name: LABELS[name] for name in ("stone", "side")})
    sides = study.label_scores().set_index("label")["prevalence"]
    assert sides["side.left"] + sides["side.right"] == pytest.approx(
        table["stone"].mean(), abs=0.02
    )


def test_a_number_alone_is_studied_exported_and_validated(open_stones, tmp_path):
    table = stones(60).replace({"size": {"": "999"}})
    label = {"number": {"unit": "cm"}, "keywords": ["calcul*"], "values": {999: False}}
    study = open_stones(table, {"size": label})
    assert study.number_scores()["exact"][0] > 0.9
    assert "1 label: size" in study.findings.overview()
    model = tmp_path / study.export.classifiers()["size"]
    assert clinembed.load_model(model).predict(["There is a 4 mm calculus."]).tolist() == [0.4]
    assert not run("validate", model, tmp_path / "reports.csv", "--output", tmp_path / "v")

    table.loc[3, "size"] = "<5"
    with pytest.raises(clinembed.InputError, match="line 5, column 'size': the value is a limit"):
        open_stones(table, {"size": label}).check_data()


@pytest.mark.parametrize(
    ("labels", "tasks", "message"),
    [
        ({"size": {"number": {}, "only_if": "ston"}}, {}, "Did you mean 'stone'"),
        ({"size": {"number": {}, "classes": ["a", "b"]}}, {}, "does not go with"),
        ({"size": {"ordered": True}}, {}, "needs 'classes'"),
        ({"size": {"number": {}}}, {"both": {"labels": ["stone", "size"]}}, "a task to itself"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(own_study, labels, tasks, message):
    with pytest.raises(clinembed.InputError, match=message):
        own_study(stones(4), extends="findings", labels={"stone": {}} | labels, tasks=tasks)


def test_patients_with_many_reports_count_though_few_have_all_of_them_labelled():
    rng = np.random.default_rng(0)
    patients = pd.Series(np.repeat(np.arange(20_000), [1, 4] * 10_000))
    truth = rng.random(len(patients)) < 0.1
    reports = pd.DataFrame({"truth": truth, "predicted": truth | (rng.random(len(truth)) < 0.1)})
    everyone = reports.groupby(patients).any()
    reports["truth"] = reports["truth"].astype(object).where(rng.random(len(truth)) < 0.6)
    specificity = 1 - everyone.query("not truth")["predicted"].mean()
    found = sample_scores(by_patient(reports, patients))
    assert found["specificity"] == pytest.approx(specificity, abs=0.015)


def test_answers_from_a_table_and_the_desk_become_labels(open_stones, tmp_path):
    table = stones(80)
    study = open_stones(table[["id", "text"]])
    with pytest.raises(clinembed.InputError, match="Label that first"):
        open_queue(study, "size")
    answers = table[["id", "stone", "side", "size"]].copy()
    answers.loc[50:, ["side", "size"]] = ""
    answers.to_csv(file := tmp_path / "answers.csv", index=False, sep=";")
    assert f"size: {(answers['size'] != '').sum()} values" in import_answers(
        study, file, chosen="random"
    )
    assert "Added 0 answers" in import_answers(study, file, chosen="random")

    known = table.set_index("id")
    for label in ("side", "size"):
        desk, marked = study.annotation.desk(label, "Ana"), []
        while question := desk.question:
            assert known["stone"][question.report]
            assert not question.marked or question.chosen == "marked"
            marked += [question.text[slice(*question.marked)]] if question.marked else []
            message = {"action": "value", "token": desk.token, "annotator": "Ana"}
            desk.receive(message | {"value": "<5"})
            assert desk.view["problem"].startswith("Not saved")
            desk.receive(message | {"value": known[label][question.report].upper()})
        assert marked
        assert all(span in ("left", "right") or span[0].isdigit() for span in marked)
        assert "exactly right" in desk.score[1]

    study = open_stones(table[["id", "text"]])
    sizes = study.predictions("size", "rules").set_index("id")["truth"].dropna()
    assert (sizes.astype(int).astype(str) + " mm").to_dict() == known["size"][
        known["size"].str.endswith("mm")
    ].to_dict()
    assert study.confusion("side").sum(axis=1)["left"] == (table["side"] == "left").sum()

    export_answers(study, file := tmp_path / "answers.jsonl", None, None)
    before, study.answers = study.answers.standing(), Answers(tmp_path / "other.sqlite")
    import_answers(study, file)
    assert sorted(e[1:6] for e in study.answers.standing()) == sorted(e[1:6] for e in before)


def test_an_earlier_answer_on_one_class_names_that_class(open_stones):
    labels = {"side": {"classes": ["left", "right"]}}
    table = stones(20).assign(side="")
    queue = open_queue(open_stones(table, labels), "side.right")
    queue.answer(first := queue.next(), "accept")
    study = open_stones(table, labels)
    assert [(e.report, e.answer) for e in open_queue(study, "side").entries()] == [
        (first.report, "=right")
    ]
    counts = study.corpus.label_sources().set_index("label")
    assert counts.loc["side.left", ["annotated_by_choice", "positive"]].tolist() == [1, 0]
