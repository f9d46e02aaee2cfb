import gzip
import json
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import invented
from clinembed import InputError, load_model
from clinembed.apply.predict import predict_file
from clinembed.apply.reading import Options, open_reports
from clinembed.cli import main

DATA = invented.reports(60)


@pytest.fixture(scope="module")
def keywords(tmp_path_factory):
    return invented.exported(tmp_path_factory.mktemp("rules"), "rules")


def test_an_exported_model_repeats_its_predictions_in_a_new_process_and_folder(
    tmp_path, toy_vectors, toy_bert
):
    texts, expected = [*DATA.texts[:20], "<b>Granuloma</b>, 5×3 mm"], {}
    for model in invented.SETTINGS:
        original = toy_bert if model in invented.ON_BERT else toy_vectors
        embedding = shutil.copytree(original, tmp_path / "study" / model / "source")
        folder = invented.exported(tmp_path / "study" / model, model, embedding)
        expected[model] = load_model(folder).predict_proba(texts)
        shutil.copytree(folder, tmp_path / "moved" / model)
    shutil.rmtree(tmp_path / "study")

    script = (
        "import clinembed, json, os, sys; texts = json.load(sys.stdin); "
        "print(json.dumps({m: clinembed.load_model(m).predict_proba(texts).tolist() "
        "for m in os.listdir()}))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=json.dumps(texts), cwd=tmp_path / "moved", text=True
    )
    for model, scores in expected.items():
        np.testing.assert_allclose(json.loads(output)[model], scores, atol=1e-5)
        assert np.ptp(scores) > 0


def test_predict_prepares_raw_text_and_refuses_what_is_not_text(keywords):
    model = load_model(keywords)
    assert model.predict(["<i>granul</i>oma", "No granuloma."]).tolist() == [1, 0]
    assert model.predict([]).shape == (0,)
    for bad in ("granuloma", ["granuloma", None]):
        with pytest.raises(InputError):
            model.predict(bad)


def test_a_damaged_or_absent_model_is_named(tmp_path):
    folder = invented.exported(tmp_path, "tfidf")
    (folder / "weights.npy").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"weights\.npy is missing or damaged"):
        load_model(folder)
    with pytest.raises(InputError, match="not an exported model"):
        load_model(tmp_path)


ROWS = pd.DataFrame(
    {
        "Note ID": ["00123", "=1+1", "c", "d"],
        "Report Text": ['A "granuloma",\n5 µm', "None", "", "No granuloma; clear"],
    }
)
WRITERS = {
    "r.csv": lambda path: ROWS.to_csv(path, index=False),
    "semicolons.csv": lambda path: ROWS.to_csv(
        path, index=False, sep=";", encoding="cp1252", lineterminator="\r\n"
    ),
    "r.tsv": lambda path: ROWS.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "r.csv.gz": lambda path: path.write_bytes(
        gzip.compress(("Export\n\n" + ROWS.to_csv(index=False)).encode("utf-8-sig"))
    ),
    "r.jsonl": lambda path: ROWS.to_json(path, orient="records", lines=True),
    "r.parquet": lambda path: ROWS.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_command_gives_a_row_for_each_report_in_any_format(keywords, tmp_path, capsys, name):
    WRITERS[name](tmp_path / name)
    assert (
        main(
            ["predict", str(keywords), str(tmp_path / name), "--output", str(tmp_path / "out.csv")]
        )
        == 0
    )
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,granuloma,granuloma_probability,unread_tokens,skipped",
        *("00123,1,1.0,0,", "'=1+1,0,0.0,0,", "c,,,0,no text", "d,0,0.0,0,"),
    ]
    assert "4 reports. Left blank for having no text: 1." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,body\n1,a", "Name it with --text-column"),
        ("text,report\na,b", "'text' and 'report' could both be meant"),
        ("id,text\n1,a\n2,b,c\n3,d", "line 3: 3 cells"),
        ('id,text\n1,a\n2,"b\n3,c', "line 3: a quoted cell is not closed"),
        ("id,text\n1,a\nb\n", "line 3: the row ends before its text"),
        ("", "empty"),
        ("id,text\n", "no report"),
    ],
)
def test_a_bad_file_is_refused_and_an_earlier_output_is_kept(keywords, tmp_path, content, message):
    (tmp_path / "r.csv").write_text(content)
    (tmp_path / "out.csv").write_text(earlier := "id,a,a_probability,unread_tokens\n1,0,0.1,0\n")
    with pytest.raises(InputError, match=message):
        predict_file(keywords, tmp_path / "r.csv", tmp_path / "out.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "r.csv": content,
        "out.csv": earlier,
    }


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0\x1a"), max_size=30),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t|"),
)
def test_any_text_comes_back_from_a_delimited_file(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_csv(
        path, index=False, sep=separator, lineterminator="\r\n"
    )
    assert [report.text for report in open_reports(path, {}, Options()).reports()] == texts


def test_memory_does_not_grow_with_the_file(keywords, tmp_path):
    def peak(rows):
        (tmp_path / "r.csv").write_text("id,text\n" + f"1,{'clear' * 400}\n" * rows)
        tracemalloc.start()
        predict_file(keywords, tmp_path / "r.csv", tmp_path / "out.csv")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(600)  # the first use loads modules and tables
    assert peak(9000) < 1.2 * peak(3000)
