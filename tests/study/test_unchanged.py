"""A run that would change nothing is not made again, and any other is."""

import shutil
from pathlib import Path

import nbformat
import pytest
from test_runs import flip_labels, folder, run

import shipped_chapters
import toy_jobs
from clinembed.errors import Unavailable
from clinembed.files import read_json
from clinembed.study import runner
from clinembed.study.unchanged import SHIPPED

ROOT = Path(__file__).parents[2]
__all__ = ["folder"]


def test_the_checksums_of_the_shipped_chapters_are_current():
    assert read_json(SHIPPED) == shipped_chapters.checksums(), shipped_chapters.__doc__


def chapters_run(*options):
    ran = []
    assert run(lambda study, chapter: ran.append(chapter), *options) == 0
    return ran


def add_cell(cell):
    notebook = nbformat.read("01_first.ipynb", 4)
    notebook.cells.append(cell)
    nbformat.write(notebook, "01_first.ipynb")


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


@pytest.fixture
def finished(folder):
    for name in ("01_first", "02_second"):
        shutil.copy(ROOT / "notebooks/01_introduction.ipynb", f"{name}.ipynb")
    assert chapters_run() == ["01", "02"]


def test_any_change_makes_the_next_run_a_whole_one(finished):
    for change in (
        flip_labels,
        lambda: append("study.yaml", "title: Another\n"),
        lambda: add_cell(nbformat.v4.new_markdown_cell("A remark.")),
        Path("reports/study/index.html").unlink,
        lambda: append("figures/study/manifest.json", " "),
        lambda: shutil.rmtree("store"),
        lambda: chapters_run("--only", "02"),
    ):
        assert chapters_run() == []
        change()
        assert chapters_run() == ["01", "02"]
    assert chapters_run("--only", "01", "02") == ["01", "02"]


def test_a_notebook_with_the_user_s_own_code_always_runs(finished):
    add_cell(nbformat.v4.new_code_cell("open('notes.txt').read()"))
    assert chapters_run() == chapters_run() == ["01", "02"]


def test_data_that_was_missing_is_sought_again(finished, monkeypatch, tmp_path, capsys):
    def absent(work):
        raise Unavailable("no network")

    monkeypatch.setattr(runner, "_foreseen", lambda *_: [toy_jobs.job(tmp_path, 1)])
    with monkeypatch.context() as offline:
        offline.setattr(toy_jobs, "add", absent)
        assert chapters_run() == []
        assert "Not run: no network" in capsys.readouterr().out
    assert chapters_run() == ["01", "02"]
