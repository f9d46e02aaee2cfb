"""No command destroys what was there, and a write that fails names its file."""

import errno
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import invented
from clinembed import InputError, load_model
from clinembed.apply.earlier_output import is_prediction
from clinembed.apply.model_writing import check_target, write_model
from clinembed.cli import main
from clinembed.files import files_under
from clinembed.readers.writing import check_replaceable

TEXTS = ["Granuloma .", "the heart is clear .", "No granuloma .", "left granuloma ."]
FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture(scope="module")
def models(tmp_path_factory, toy_vectors):
    """Each model's files. The two share some names, and each has others."""
    folders = {
        name: invented.exported(tmp_path_factory.mktemp(name), name, toy_vectors)
        for name in ("logistic", "tfidf")
    }
    return {
        name: {file: folder / file for file in files_under(folder)} | {"README.md": name}
        for name, folder in folders.items()
    }


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("stop", [FULL, KeyboardInterrupt()])
def test_an_export_that_stops_at_any_step_leaves_the_earlier_model(
    models, tmp_path, monkeypatch, stop
):
    """A copy of the folder, taken before each step, is what a kill would leave."""
    target, killed = tmp_path / "model", tmp_path / "killed"
    write_model(target, models["logistic"])
    (target / "embedding/notes.txt").write_text("mine")
    before, expected = contents(target), load_model(target).predict_proba(TEXTS).tolist()
    left = 0

    def stopping(function):
        def step(*arguments, **options):
            nonlocal left
            left -= 1
            if left == 0:
                shutil.copytree(target, killed)
                raise stop
            return function(*arguments, **options)

        return step

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(Path, name, stopping(getattr(Path, name)))
    monkeypatch.setattr(os, "fsync", stopping(lambda file: None))
    for steps in range(1, 100):
        left = steps
        try:
            write_model(target, models["tfidf"])
            break
        except (InputError, KeyboardInterrupt) as error:
            assert stop is not FULL or f"cannot write {target}" in str(error)
        assert load_model(killed).predict_proba(TEXTS).tolist() == expected
        assert contents(target) == before
        check_target(killed)
        write_model(killed, models["tfidf"])
        assert set(contents(killed)) == {*models["tfidf"], "embedding/notes.txt"}
        shutil.rmtree(killed)
    assert steps > 10
    assert set(contents(target)) == {*models["tfidf"], "embedding/notes.txt"}
    assert load_model(target).predict_proba(TEXTS).tolist() != expected


def test_an_export_takes_no_name_that_a_user_s_file_has(models, tmp_path):
    write_model(tmp_path, models["logistic"])
    (tmp_path / "idf.npy").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"idf\.npy is not part of the model"):
        write_model(tmp_path, models["tfidf"])
    assert contents(tmp_path) == before


@pytest.fixture
def command(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model(Path("model"), models["tfidf"])
    table = pd.DataFrame({"id": list("abcd"), "text": TEXTS, "granuloma": [1, 0, 0, 1]})
    table.to_csv("r.csv", index=False)
    return lambda name, output: main([name, "model", "r.csv", "--output", output])


EDITS = {
    "labels of the user's": lambda table: table[["id", "granuloma"]],
    "scores of the user's": lambda table: table[["id", "granuloma", "granuloma_probability"]],
    "a last column": lambda table: table.assign(checked="yes"),
    "a column among ours": lambda table: table.set_index(["id", table["id"].rename("ward")]),
    "a corrected label": lambda table: table.assign(granuloma=[0, 0, 1, 1]),
    "a remark in a cell": lambda table: table.assign(granuloma="unsure"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_predict_replaces_its_own_output_and_no_other(command, capsys, edit):
    assert command("predict", "out.csv") == command("predict", "out.csv") == 0
    table = EDITS[edit](pd.read_csv("out.csv"))
    table.to_csv("out.csv", index="id" not in table)
    before = Path("out.csv").read_bytes()
    assert command("predict", "out.csv") == 2
    assert "out.csv is not an output of this command" in capsys.readouterr().err
    assert Path("out.csv").read_bytes() == before


@pytest.mark.parametrize(
    "content",
    [
        "",
        "id,label,start,end,spans,mention\n1,finding,0,3,0 3,abc\n",
        "id,a,a_probability,unread_tokens,a_evidence,a_evidence_column\n1,1,0.9,0,x,text\n2,,,0,,\n",
        "id,side,side_left_probability,side_right_probability,unread_tokens\n1,right,0.2,0.8,0\n",
    ],
)
def test_the_output_of_another_model_or_an_earlier_version_is_replaceable(tmp_path, content):
    (path := tmp_path / "out.csv").write_text(content)
    check_replaceable(path, is_prediction)
    path.write_text(content + "1,left,0.2,0.8,0\n")
    with pytest.raises(InputError, match="left as it is"):
        check_replaceable(path, is_prediction)


@pytest.mark.parametrize("name", ["scores.csv", "subgroups.csv", "validation.html"])
def test_validate_replaces_its_own_files_and_no_other(command, capsys, name):
    assert command("validate", "out") == command("validate", "out") == 0
    Path("out", name).write_text("label,mine\na,1\n")
    before = contents(Path("out"))
    assert command("validate", "out") == 2
    assert f"{name} is not an output of this command" in capsys.readouterr().err
    assert contents(Path("out")) == before


def test_a_survey_does_not_replace_its_own_questions(tmp_path):
    (prompts := tmp_path / "prompts.csv").write_text(content := "prompt\nThe [MASK] is clear.\n")
    write = ["survey", "write", "--prompts", str(prompts), "--output"]
    assert [main([*write, str(tmp_path / "survey.csv")]) for _ in range(2)] == [0, 0]
    assert main([*write, str(prompts)]) == 2
    assert prompts.read_text() == content


@pytest.mark.parametrize(("name", "output"), [("predict", "out.csv"), ("validate", "out")])
def test_a_failed_write_names_its_file_and_keeps_the_earlier_one(
    command, monkeypatch, capsys, name, output
):
    Path("folder.csv").mkdir()
    Path("folder.csv/scores.csv").mkdir()
    for place in ("r.csv/out.csv", "folder.csv"):
        assert command(name, place) == 2
        assert place in capsys.readouterr().err
    assert command(name, output) == 0
    before = contents(Path())

    def fill(*_):
        raise FULL

    monkeypatch.setattr(shutil, "copyfileobj", fill)
    assert command(name, output) == 2
    message = capsys.readouterr().err
    assert f"cannot write {output}" in message and "the disk is full" in message
    assert contents(Path()) == before
