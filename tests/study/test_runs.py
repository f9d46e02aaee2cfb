"""Faults during a run, and what a run leaves behind."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock, patch

import nbformat
import pytest
import yaml

import hospital
from clinembed import cli, load_model, open_study, read_reports
from clinembed.corpus import importing
from clinembed.corpus.answers import Answers, Entry
from clinembed.corpus.build import read_documents
from clinembed.errors import InputError
from clinembed.files import read_json
from clinembed.jobs.job import with_needs
from clinembed.study import runner
from clinembed.study.exporting import export_choices
from clinembed.study.manifest import study_identity

PLAIN = {"deidentify": {"enabled": False}}
TABLE = hospital.export(60)
STUDY = {
    "corpus": {"path": "reports.csv", "labels_file": "labels.csv"} | PLAIN,
    "labels": {"truth": {"keywords": ["embolus"]}},
    "task_for_each_label": True,
    "models": {"rules": {}},
    "similarity": {"glossary": "glossary.txt"},
    "statistics": {"folds": 3, "resamples": 100},
    "notebooks": ".",
}


@pytest.fixture
def folder(own_study, tmp_path, monkeypatch):
    """A study's folder with two chapters, in which the test then works."""
    (folder := tmp_path / "study").mkdir()
    monkeypatch.chdir(folder)
    TABLE.drop(columns="truth").to_csv("reports.csv", index=False)
    TABLE[["Accession", "truth"]].to_csv("labels.csv", index=False)
    Path("glossary.txt").write_text("embolus\n")
    Path("study.yaml").write_text(yaml.dump(STUDY))
    for name in ("01_first", "02_second"):
        nbformat.write(nbformat.v4.new_notebook(), f"{name}.ipynb")
    return folder


def run(chapter, *options):
    """Run the study, with a function of the study and the chapter's number for each kernel."""

    def execute(source, executed, kernels, parameters, settings):
        with patch.dict(os.environ, kernels.environment):
            chapter(open_study(**parameters), source.name[:2])
        record = {"settings": settings, "seconds": 0, "failure": None}
        nbformat.write(nbformat.v4.new_notebook(metadata={"clinembed": record}), executed)

    def kernels(folder, count, environment):
        return Mock(environment=environment)

    with patch.multiple(runner, execute=execute, Kernels=kernels):
        return cli.main(["run", *options])


def statuses():
    chapters = read_json(Path("reports/study/manifest.json"))["chapters"]
    return [chapter["status"] for chapter in chapters.values()]


def flip_labels():
    TABLE[["Accession"]].assign(truth=1 - TABLE["truth"]).to_csv("labels.csv", index=False)


@pytest.mark.parametrize(
    "command", ["run", "fetch x", "pretrain x", "export", "annotations import x"]
)
def test_offline_reaches_the_hub_s_client_before_a_study_is_opened(command, monkeypatch, capsys):
    def refuse(args):
        raise InputError(os.environ["HF_HUB_OFFLINE"])

    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    monkeypatch.setattr(cli, "_study", refuse)
    assert cli.main([*command.split(), "--offline"]) == 2
    assert capsys.readouterr().err == "error: 1\n"


@pytest.mark.parametrize("while_reading", [False, True])
def test_a_replaced_file_is_never_stored_under_the_old_key(folder, monkeypatch, while_reading):
    file, study, import_corpus = (
        Path("reports.csv"),
        open_study("study.yaml"),
        importing.import_corpus,
    )
    job, original, status = study.corpus.plan.reports, file.read_bytes(), file.stat()

    def replace(content):  # with the same size and date
        file.write_bytes(content)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    def import_another(work):
        replace(original.replace(b"heart", b"liver"))
        import_corpus(work)
        replace(original)

    with monkeypatch.context() as patched:
        if while_reading:
            patched.setattr(importing, "import_corpus", import_another)
        else:
            replace(original.replace(b"heart", b"liver"))
        with pytest.raises(InputError, match=r"reports\.csv (has )?changed"):
            study.corpus.reports()
    assert not study.jobs.store.has(job)
    replace(original)
    assert "liver" not in " ".join(study.corpus.reports()["text"])


def test_labels_params_and_answers_changed_between_chapters_wait_for_the_next_run(folder):
    seen = []

    def chapter(study, number):
        labels = read_documents(study.corpus.labels()["truth"].folder)["value"].tolist()
        seen.append((labels, study_identity(study)))
        flip_labels()
        Path("study.yaml").write_text(yaml.dump(STUDY | {"seed": 1}))
        study.answers.add([Entry("a", "truth", "R00001", "digest", "accept", "random")])

    first = TABLE["truth"].astype(bool).tolist(), study_identity(open_study("study.yaml"))
    assert run(chapter) == 0
    assert seen == [first, first]
    assert run(chapter, "--only", "01") == 0
    assert seen[2][0] == [not value for value in first[0]]
    assert statuses() == ["finished", "outdated"]


@pytest.mark.parametrize("name", ["glossary.txt", "annotations/answers.sqlite"])
def test_a_chapter_is_withdrawn_if_a_file_that_it_reads_itself_changes(folder, capsys, name):
    for path, answer in (("annotations/answers.sqlite", "accept"), ("another", "reject")):
        Answers(folder / path).add([Entry("a", "truth", "R00001", "digest", answer, "random")])

    def chapter(study, number):
        Path(f"figures/study/{number}_figure.png").touch()
        if number == "02":
            shutil.copy("another", name)

    assert run(chapter) == 2
    assert f"{name} has " in capsys.readouterr().err
    assert statuses() == ["finished", "pending"]
    assert [path.name for path in Path("figures/study").glob("0*")] == ["01_figure.png"]


def test_moving_a_study_withdraws_no_chapter_and_no_model(folder, tmp_path, monkeypatch):
    assert run(lambda study, number: number == "02" and export_choices(study)) == 0
    monkeypatch.chdir(folder.rename(tmp_path / "moved"))
    assert run(lambda study, number: None, "--only", "01") == 0
    assert statuses() == ["finished", "finished"]
    assert "outdated" not in Path("models/study/all/README.md").read_text()


def test_every_kind_of_file_counts_by_its_content_and_not_its_place(folder, tmp_path):
    files = {"pairs.csv": "", "prompts.csv": "prompt,answer\nThe [MASK] is clear.,lung\n"}
    files |= dict.fromkeys(["v.vec", "o.json", "w.h5", "own.py", "a.ann", "a.txt"], "")
    files |= {"names/config.json": "", "bert/config.json": ""}
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    settings = {
        "corpus": {"path": "reports.csv", "deidentify": {"name_model": "names"}},
        "annotation": {"database": "answers.sqlite"},
        "similarity": {"benchmarks": {"own": {"path": "pairs.csv"}}},
        "cloze": {"prompts": "prompts.csv"},
        "models": {"own": {"estimator": "own.make"}},
        "embeddings": {
            "v": {"method": "vectors", "path": "v.vec"},
            "elmo": {"method": "elmo_files", "options": "o.json", "weights": "w.h5"},
            "bert": {"method": "encoder", "path": "bert"},
        },
        "concepts": {"corpora": {"own": {"train": "a.ann"}}},
    }
    Path("study.yaml").write_text(yaml.dump(STUDY | settings))
    study = open_study("study.yaml")
    identities = {study_identity(study)}
    read = {Path(path).name for job in with_needs(study.everything()) for path in job.reads}
    unread = {name.split("/")[0] for name in [*files, "reports.csv", "glossary.txt"]} - read
    assert unread == {"pairs.csv", "prompts.csv"}  # which no job opens

    moved = shutil.copytree(folder, tmp_path / "moved")
    assert study_identity(open_study(moved / "study.yaml")) in identities
    for name, content in files.items():
        (moved / name).write_text(content + "\n")
        identities.add(study_identity(open_study(moved / "study.yaml")))
    assert len(identities) == 1 + len(files)


def test_a_model_that_is_no_longer_current_says_so_and_nothing_is_lost(folder, capsys):
    model, labels = Path("models/study/truth"), Path("labels.csv").read_bytes()
    assert cli.main(["export", "--model", "rules"]) == 0
    (model / "notes.txt").write_text("mine")
    card = (model / "README.md").read_text()
    assert "**There were too few labels to decide on a model for truth.**" in card

    flip_labels()
    assert run(lambda study, number: None, "--only", "01") == 0
    assert f"changed after its export: {folder / model}" in capsys.readouterr().out
    marked = (model / "README.md").read_text()
    assert marked.startswith("**This model is outdated") and marked.endswith(card)
    with pytest.warns(UserWarning, match="outdated"):
        assert load_model(model).predict(["An embolus."]).tolist() == [1]
    assert cli.main(["predict", str(model), "reports.csv", "--output", "out.csv"]) == 0
    assert "This model is outdated" in capsys.readouterr().out

    Path("labels.csv").write_bytes(labels)
    assert run(lambda study, number: None, "--only", "01") == 0
    assert (model / "README.md").read_text() == card

    (model / "model.json").write_text("{")
    assert cli.main(["export"]) == 0
    assert load_model(model).labels == ["truth"]
    assert (model / "notes.txt").read_text() == "mine"
    assert not (model / "OUTDATED.txt").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_sigterm_stops_the_workers_and_leaves_no_partial_file(tmp_path):
    script = """if True:
        import os, signal, sys, time
        from pathlib import Path
        from clinembed import cli, files
        from clinembed.jobs.workers import start_pool

        def command(args):
            pool = start_pool(1, threads=1)
            pool.submit(os.getpid).result()
            pool.submit(time.sleep, 600)
            Path.replace = lambda *_: (os.kill(os.getpid(), signal.SIGTERM), time.sleep(600))
            files.write_atomically(Path("result"), "half")

        cli._run = command
        sys.exit(cli.main(["run"]))
    """
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 143
    assert result.stderr == "Interrupted. Finished jobs are kept; run again to go on.\n"
    assert list(tmp_path.iterdir()) == []


@contextmanager
def without_root():
    """Root may write anywhere."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes and links")
def test_no_folder_of_reports_is_passed_over_for_being_linked_or_closed():
    with tempfile.TemporaryDirectory() as name:
        (root := Path(name)).chmod(0o755)
        for report in ("in/SECRET/a.txt", "elsewhere/b.txt"):
            (root / report).parent.mkdir(parents=True)
            (root / report).write_text("Clear.")
        (root / "in/linked").symlink_to(root / "elsewhere")
        (root / "in/loop").symlink_to(root / "in")
        assert read_reports(root / "in")["id"].tolist() == ["SECRET/a", "linked/b"]
        (root / "in/SECRET").chmod(0)
        with without_root(), pytest.raises(InputError, match="Permission denied") as caught:
            read_reports(root / "in")
        assert "SECRET" not in str(caught.value)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize("closed", [".", "figures/a", "reports/a", "models/a", "store"])
def test_a_read_only_folder_is_refused_with_a_remedy(folder, monkeypatch, capsys, closed):
    with tempfile.TemporaryDirectory() as name:
        output = Path(shutil.copytree(folder, name, dirs_exist_ok=True))
        Path(output, "study.yaml").write_text(yaml.dump(STUDY | {"name": "a"}))
        (output / closed).mkdir(parents=True, exist_ok=True)
        for path in (output, *output.rglob("*")):
            path.chmod(0o777)
        (output / closed).chmod(0o555)
        with without_root():
            status = cli.main(["run", str(output / "study.yaml"), "--output", name])
    assert status == 2
    message = capsys.readouterr().err
    assert name in message and "Permission denied" in message and "another" in message
