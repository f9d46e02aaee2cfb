"""Exported models on new files: columns, classes, evidence, combinations and validation."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import confusion_matrix

import invented
from clinembed import InputError, load_model
from clinembed.apply import predictor
from clinembed.apply.export import combine, refit
from clinembed.apply.model_folder import write_header
from clinembed.apply.validation_tables import Judged, subgroup_scores
from clinembed.classification.models.classifier import Labelled
from clinembed.cli import main
from clinembed.corpus.preparation import prepare_block
from clinembed.files import read_json, write_json
from clinembed.text.structure.headings import under_column_headings

READING = {"text": ["history", "impression"], "id": "case", "patient": None, "sheet": None}
READING |= {"repeated_ids": "refuse", "labels": {}, "classes": None}
SIDES = {"name": "side", "values": ["left", "right"]}
REPORTS = pd.DataFrame(
    {
        "case": ["a", "b", "c", "d"],
        "history": ["Granuloma.", "Seen by Dr. Smith on 3/4/2019.", "", "Cough."],
        "impression": [
            "Heart normal.",
            "<b>Clear</b> base.\r\nOn 3/4/2019 a 5 µm granuloma. Heart normal.",
            " ",
            "=Right pneumothorax.",
        ],
    }
)


def export(folder, model, labels, /, deidentify=True, **reading):
    """Each label is its own keyword."""
    texts = invented.reports(60).texts
    truth = np.array([[label in text for label in labels] for text in texts], dtype=np.int8)
    dataset = invented.stored_dataset(folder / "data", Labelled(texts, truth), np.arange(60) % 5)
    write_json(dataset / "summary.json", {"labels": labels})
    settings = {"model": model, "settings": {}, "keywords": [[label] for label in labels]}
    settings |= {"seed": 0, "thresholds": [0.5] * len(labels), "strengths": [10.0] * len(labels)}
    settings |= {"deidentify": {} if deidentify else None, "reading": READING | reading}
    return invented.run(refit, folder, settings, {"dataset": dataset})


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    coded = {"pneumothorax": {"column": "icd", "values": {}, "codes": ["J93*"], "classes": False}}
    made = {
        "evidence": export(folder / "evidence", "evidence", ["granuloma"]),
        "rule": export(folder / "rule", "rules", ["granuloma", "pneumothorax"], labels=coded),
        "side": export(folder / "side", "tfidf", ["left", "right"], classes=SIDES),
    }
    labels = [["pneumothorax", 1], ["granuloma", 0], ["left", 2], ["right", 2]]
    parts = {str(number): part for number, part in enumerate(made.values())}
    return made | {"all": invented.run(combine, folder / "all", {"labels": labels}, parts)}


def run(command, model, table, folder, *options):
    table.to_csv(folder / "r.csv", index=False)
    output = folder / ("out.csv" if command == "predict" else "out")
    return main([command, str(model), str(folder / "r.csv"), "--output", str(output), *options])


def test_two_columns_are_read_as_the_study_reads_them(models):
    model = load_model(models["side"])
    rows = REPORTS.iloc[[0, 1, 3], 1:]
    joined = [under_column_headings(list(row.items())) for row in rows.to_dict("records")]
    np.testing.assert_array_equal(model.predict_proba(rows), model.predict_proba(joined))
    assert load_model(models["rule"]).predict(REPORTS)[:, 0].tolist() == [0, 1, 0, 0]
    with pytest.raises(InputError, match="no column is named 'history'"):
        model.predict(REPORTS[["impression"]])


def test_following_the_message_about_a_missing_column_gives_the_same_results(
    models, tmp_path, capsys
):
    assert run("predict", models["all"], REPORTS, tmp_path) == 0
    expected = (tmp_path / "out.csv").read_bytes()
    renamed = REPORTS.rename(columns={"history": "box1", "impression": "box2"})
    assert run("predict", models["all"], renamed, tmp_path) == 2
    assert "named 'history' or 'impression'" in capsys.readouterr().err
    assert run("predict", models["all"], renamed, tmp_path, "--text-column", "box1", "box2") == 0
    assert "read 'box1' as 'history' and 'box2' as 'impression'" in capsys.readouterr().out
    assert (tmp_path / "out.csv").read_bytes() == expected

    REPORTS.to_csv(tmp_path / "r.csv", index=False)
    options_first = ["--text-column", "impression", "--text-column", "history"]
    paths = [models["all"], tmp_path / "r.csv", "--output", tmp_path / "again.csv"]
    assert main(["predict", *options_first, *map(str, paths)]) == 0
    assert (tmp_path / "again.csv").read_bytes() == expected


def test_a_combination_answers_as_its_parts_do_and_prepares_each_text_once(models, monkeypatch):
    parts = {name: load_model(folder).predict_proba(REPORTS) for name, folder in models.items()}
    expected = np.column_stack([parts["rule"][:, 1], parts["evidence"], parts["side"]])
    np.testing.assert_array_equal(parts["all"], expected)
    model, calls = load_model(models["all"]), []
    monkeypatch.setattr(model, "_prepare", lambda *a: calls.append(a) or prepare_block(*a))
    model.table(REPORTS, evidence=True)
    assert len(calls) == 1
    assert model.explained == ["pneumothorax", "granuloma"]
    assert "2/model.json" in read_json(models["all"] / "model.json")["files"]


def test_each_report_gets_exactly_one_class(models, tmp_path):
    model = load_model(models["side"])
    assert model.predict(["left base .", "right base ."]).tolist() == ["left", "right"]
    np.testing.assert_allclose(model.predict_proba(REPORTS).sum(axis=1), 1)
    rule = load_model(export(tmp_path, "rules", ["left", "right"], classes=SIDES))
    assert rule.predict(["Clear.", "Right, left.", "Right."]).tolist() == ["left", "left", "right"]
    assert rule.predict_proba(["Clear."]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("name", ["evidence", "rule"])
def test_an_explanation_points_into_the_raw_text(models, name):
    text = "Seen by Dr. Smith on 3/4/2019. " + REPORTS["impression"][1]
    found = load_model(models[name]).explain(["", text])
    assert list(found) == ["text_index", "label", "start", "end", "probability"]
    assert [(r.text_index, r.label, text[r.start : r.end]) for r in found.itertuples()] == [
        (1, "granuloma", "On 3/4/2019 a 5 µm granuloma.")
    ]
    assert load_model(models[name]).explain([]).empty
    assert load_model(models["side"]).explain([text]).empty


def test_evidence_is_safe_text_with_offsets_into_its_column(models, tmp_path, capsys):
    assert run("predict", models["all"], REPORTS, tmp_path, "--evidence") == 0
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    table = pd.read_csv(tmp_path / "out.csv", index_col="id")
    sentence, column, start, end = table.loc["b"].filter(like="granuloma_evidence")
    assert REPORTS[column][1][int(start) : int(end)] == "On 3/4/2019 a 5 µm granuloma."
    assert sentence == "On DATE_TIME a 5 µm granuloma."
    assert table["pneumothorax_evidence"].dropna().to_dict() == {"d": "'=Right pneumothorax."}
    assert table.loc["c"].dropna().to_dict() == {"unread_tokens": 0, "skipped": "no text"}
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("No evidence for side")
    assert lines[2:] == [
        *("pneumothorax: 1 positive", "granuloma: 1 positive"),
        *(f"side = {side}: {(table['side'] == side).sum()}" for side in SIDES["values"]),
    ]


def test_rows_are_joined_and_the_sheet_is_found_as_in_the_study(tmp_path):
    reading = {"text": ["line"], "repeated_ids": "join", "sheet": "Reports"}
    model = export(tmp_path, "rules", ["granuloma"], **reading)
    lines = pd.DataFrame({"case": list("aabb"), "line": ["No", "granuloma.", "Ok.", "Granuloma."]})
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        REPORTS.drop(index=3).iloc[[0, 0]].to_excel(book, sheet_name="Other")
        lines.to_excel(book, sheet_name="Reports", index=False)
    paths = [model, tmp_path / "r.xlsx", "--output", tmp_path / "o.csv"]
    assert main(["predict", *map(str, paths), "--evidence"]) == 0
    assert (tmp_path / "o.csv").read_text().splitlines()[1:] == [
        "a,0,0.0,0,,,,,",
        "b,1,1.0,0,Granuloma.,line,4,14,",
    ]


def test_two_workers_write_what_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(predictor, "_BLOCK_REPORTS", 7)
    model = export(tmp_path, "evidence", ["granuloma"], deidentify=False)
    table, outputs = pd.concat([REPORTS] * 8).assign(case=range(32)), []
    for workers in "12":
        options = ("--evidence", "--workers", workers)
        assert run("predict", model, table, tmp_path, *options) == 0
        outputs.append((tmp_path / "out.csv").read_bytes())
    assert outputs[0] == outputs[1]


def labelled():
    """At the large site the rule is right on 40 of 50 positives, and on 45 of 50 negatives."""
    text = np.repeat(["Granuloma here.", "Lungs fine."] * 3, [40, 10, 5, 45, 15, 15])
    truth = np.repeat(["yes", "no", "yes", "no"], [50, 50, 15, 15])
    site = np.repeat(["large", "<i>mid</i>", "lone"], [100, 29, 1])
    table = pd.DataFrame({"impression": text, "granuloma": truth, "site": site})
    table.loc[130], table.loc[131] = ["Clear.", "", "large"], ["", "yes", "large"]
    return table.assign(history="", case=[f"case{n}" for n in range(132)])


def test_validation_scores_counts_suppresses_and_quotes_nothing(models, tmp_path, capsys):
    assert run("validate", models["rule"], labelled(), tmp_path, "--by", "site") == 0
    scores = pd.read_csv(tmp_path / "out/scores.csv").iloc[0]
    expected = [55 / 65, *stats.binomtest(55, 65).proportion_ci()]
    assert scores.filter(like="sensitivity").tolist() == pytest.approx(expected)
    assert scores[["reports", "unlabelled", "without_text"]].tolist() == [130, 1, 1]
    assert pd.read_csv(tmp_path / "out/confusion.csv")["reports"].tolist() == [60, 5, 10, 55]
    observed = pd.read_csv(tmp_path / "out/calibration.csv")["observed"]
    assert observed.tolist() == pytest.approx([10 / 70, 55 / 60])
    subgroups = pd.read_csv(tmp_path / "out/subgroups.csv", index_col="subgroup")
    assert subgroups["sensitivity"].dropna().to_dict() == {"large": 0.8}

    printed, page = capsys.readouterr().out, (tmp_path / "out/validation.html").read_text("utf-8")
    assert "pneumothorax: not scored, since no column is named 'icd'" in printed
    assert "&lt;i&gt;mid" in page
    assert "<i>" not in page
    everything = printed + "".join(path.read_text("utf-8") for path in (tmp_path / "out").iterdir())
    assert not [
        secret for secret in ("case12", "Lungs fine", "lone,", ">lone") if secret in everything
    ]


def test_two_labels_do_not_give_away_a_small_subgroup_between_them():
    """Alone, the first label would cover the three reports with site a, and the second with b."""
    sizes = [3, 40, 50, 90]
    sites = pd.DataFrame({"site": np.repeat(["tiny", "a", "b", "c"], sizes)})
    labels = []
    for name, positives in {"first": [1, 20, 25, 45], "second": [1, 0, 25, 45]}.items():
        truth = np.concatenate([np.arange(n) < k for n, k in zip(sizes, positives, strict=True)])
        labels.append(Judged(name, [], truth, truth, truth[:, None], np.arange(183), sites, 0, 0))
    shown = subgroup_scores(labels, "site").dropna().drop_duplicates("subgroup")
    assert shown.set_index("subgroup")["reports"].to_dict() == {"b": 50, "c": 90}


def test_validation_reads_codes_classes_and_patients(models, tmp_path):
    table = pd.concat([REPORTS.drop(index=2)] * 4).assign(case=range(12), mrn=[1, 2, 3] * 4)
    table = table.assign(icd=["R05", "R05;J93.9", "j93"] * 4, which=["LEFT", "left", "right"] * 4)
    assert run("validate", models["all"], table, tmp_path, "--label-column", "side=which") == 0
    scores = pd.read_csv(tmp_path / "out/scores.csv", index_col="label")
    two_patients = [0.5, *stats.binomtest(1, 2).proportion_ci()]
    assert scores.loc["pneumothorax"].filter(like="sens").tolist() == pytest.approx(two_patients)
    predicted = load_model(models["side"]).predict(table)
    cells = pd.read_csv(tmp_path / "out/confusion.csv").query("label == 'side'")["reports"]
    np.testing.assert_array_equal(
        cells, confusion_matrix(table["which"].str.lower(), predicted).flat
    )

    flags = table.drop(columns="icd").assign(pneumothorax=[0, 0, 1] * 4)
    assert run("validate", models["rule"], flags, tmp_path) == 0
    assert pd.read_csv(tmp_path / "out/scores.csv")["true_positives"].tolist() == [4]


def test_a_model_without_a_record_of_its_reading_is_validated(tmp_path):
    model = invented.exported(tmp_path, "rules")
    header = read_json(model / "model.json")
    del header["reading"], header["checksum"]
    write_json(model / "model.json", header | {"format": 1, "preparation": "plain-1"})
    table = labelled().rename(columns={"impression": "text"})
    assert run("validate", model, table, tmp_path) == 0
    assert pd.read_csv(tmp_path / "out/scores.csv")["true_positives"].tolist() == [55]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"granuloma": "Lungs fine"}, (), "line 2, column 'granuloma': the value is neither"),
        ({"granuloma": ""}, (), "no report has both a label and text"),
        ({"case": "same"}, (), "Set --repeated-ids"),
        ({}, ("--by", "case"), "which are never shown"),
        ({}, ("--by", "sites"), "Did you mean 'site'"),
        ({}, ("--label-column", "granulomas=site"), "Did you mean 'granuloma'"),
        ({}, ("--workers", "0"), "give 1 or more"),
    ],
)
def test_a_bad_validation_is_refused(models, tmp_path, capsys, change, options, message):
    assert run("validate", models["rule"], labelled().assign(**change), tmp_path, *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_no_label_overwrites_a_column(tmp_path, capsys):
    names = ["id", "unread_tokens", "a", "a_probability", "a_evidence"]
    keywords = [["granuloma"], ["pneumothorax"], ["heart"], ["absent"], ["base"]]
    model = export(tmp_path / "model", "rules", names, deidentify=False)
    header = read_json(model / "model.json")
    (model / "model.json").unlink()
    write_header(model, "classifier", header | {"keywords": keywords})

    assert run("predict", model, REPORTS.drop(2), tmp_path, "--evidence") == 0
    assert "The label 'id' is under 'label_id'" in capsys.readouterr().out
    expected = {"id": list("abd"), "unread_tokens": [0, 0, 0], "a_probability": [1, 1, 0]}
    labels = {"id": [0, 1, 0], "unread_tokens": [0, 0, 1], "a_probability": [0, 0, 0]}
    expected |= {f"label_{name}": values for name, values in labels.items()}
    assert pd.read_csv(tmp_path / "out.csv")[list(expected)].to_dict("list") == expected

    assert run("validate", model, REPORTS.drop(2).assign(**labels), tmp_path) == 0
    assert pd.read_csv(tmp_path / "out/scores.csv")["accuracy"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("command", ["predict", "validate"])
@pytest.mark.parametrize("fault", ["cut", "replaced", "model"])
def test_a_change_while_reading_is_no_success(tmp_path, monkeypatch, capsys, command, fault):
    model = export(tmp_path / "model", "rules", ["granuloma"], deidentify=False)
    file, table = tmp_path / "r.csv", predictor.Predictor.table

    def change_then_predict(self, documents):
        if fault == "cut":
            file.write_text("".join(file.read_text().splitlines(keepends=True)[:10]))
        else:
            changed = file if fault == "replaced" else model / "model.json"
            (tmp_path / "new").write_text(changed.read_text() + "\n")
            (tmp_path / "new").replace(changed)
        return table(self, documents)

    monkeypatch.setattr(predictor.Predictor, "table", change_then_predict)
    assert run(command, model, labelled(), tmp_path) == 2
    assert "changed while it was being read" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "r.csv"]


@pytest.mark.parametrize(
    "change",
    [("0.5", "0.9"), ("granuloma", "granulomb"), ('"checksum', '"checksun'), (": 3,", ": 1,")],
)
def test_a_changed_header_is_refused_and_a_reformatted_one_is_not(models, tmp_path, change):
    header = shutil.copytree(models["all"], tmp_path / "model") / "model.json"
    header.write_text(header.read_text().replace("\n ", "\r\n\t"))
    assert len(load_model(header.parent).labels) == 4
    header.write_text(header.read_text().replace(*change, 1))
    with pytest.raises(InputError, match=r"model\.json is damaged"):
        load_model(header.parent)
