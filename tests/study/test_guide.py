"""The guide, step by step, on an export with planted identifiers."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib
import nbformat
import pandas as pd
import pytest

import hospital
from clinembed import load_model
from clinembed.annotation.annotating import open_queue
from clinembed.params.loading import load_params
from clinembed.study.chapters import applies, shipped_chapters, unmet_tags
from clinembed.study.publishing import Folders
from clinembed.study.study import open_study

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/guide.md").read_text("utf-8")
COMMANDS = "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)).splitlines()
SETTINGS = re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1]
TABLE = hospital.two_columns()


def call(line, folder):
    command = [sys.executable, "-m", *shlex.split(line)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Steps 1 to 3."""
    parent = tmp_path_factory.mktemp("guide")
    call(COMMANDS[0], parent)
    folder = parent / COMMANDS[1].removeprefix("cd ")
    (folder / "data").mkdir()
    TABLE.drop(columns="truth").to_csv(folder / "data/reports.csv", index=False)
    later = hospital.two_columns(seed=1).rename(columns={"truth": "embolism"})
    later.to_csv(folder / "data/later.csv", index=False)
    (folder / "study.yaml").write_text(SETTINGS)
    (folder / "log").write_text(call(COMMANDS[2], folder))
    return folder


@pytest.fixture(scope="module")
def finished(folder):
    """Steps 4 to 7. Two annotators give the answers, and differ on one."""
    study = open_study(load_params(folder / "study.yaml"), folder)
    for annotator, n in (("Oyelaran", 100), ("Brzezinski", 4)):
        queue = open_queue(study, annotator=annotator)
        for step in range(n):
            question = queue.next()
            positive = ("Acute embolus" in question.text) != (n == 4 and step == 0)
            queue.answer(question, "accept" if positive else "reject")
    study.close()
    with (folder / "log").open("a") as log:
        log.writelines(call(command, folder) for command in COMMANDS[3:])
    return folder


def test_the_guide_ends_in_a_first_page_a_validation_and_labels(finished):
    first_page = (finished / "reports/study/index.html").read_text()
    headings = [
        "Sensitivity",
        "Specificity",
        "PPV",
        "NPV",
        "Prevalence",
        "What to do next",
        "Methods",
    ]
    kept = TABLE[(TABLE["Exam"] == "CT chest") & (TABLE["Age"] >= 18)]
    counts = f"{len(kept)} reports of {kept['MRN'].nunique()} patients"
    assert [text for text in [counts, *headings] if text not in first_page] == []
    truth = TABLE.assign(embolism=TABLE["truth"], granuloma=TABLE["Codes"].ne("5150").astype(int))
    labels = ["embolism", "effusion", "granuloma", "cough"]
    scores = pd.read_csv(finished / "figures/study/tables/05_labels.csv", index_col="label")
    assert list(scores.index) == labels
    assert scores["prevalence"].tolist() == pytest.approx(
        truth.loc[kept.index, labels].mean(), abs=0.01
    )

    pages = [page.read_text() for page in finished.glob("reports/study/*.html")]
    assert len(pages) == 3
    assert not re.search('class="stderr"|Open-i|BERT|BiLSTM', "".join(pages))
    validated = pd.read_csv(finished / "validation/scores.csv", index_col="label")
    assert validated.loc[labels, "f1"].tolist() == [1, 1, 1, 1]

    labelled = pd.read_csv(finished / "data/labelled.csv")
    assert labelled["id"].tolist() == TABLE["Accession"].tolist()
    assert labelled["skipped"].isna().tolist() == TABLE.index.isin(kept.index).tolist()
    assert labelled.loc[kept.index, labels].astype(int).equals(truth.loc[kept.index, labels])
    assert labelled.drop(kept.index)[labels].isna().all(axis=None)
    assert labelled["embolism_evidence"].dropna().str.contains("Acute embolus").all()
    stored = open_study(finished / "study.yaml", finished).corpus.reports()  # as models read it
    own, _ = load_model(finished / "models/study/all").decide(stored["text"].tolist())
    written = labelled.set_index("id").loc[stored["id"], [f"{name}_probability" for name in labels]]
    assert written.to_numpy() == pytest.approx(own)


@pytest.fixture(scope="module")
def whole_study(finished, public_bert):
    """The same labels again, with tiny embeddings and neural models."""
    (finished / "small.yaml").write_text(
        f"extends: {ROOT}/tests/tiny.yaml\nembeddings: {{absent: null, both: null, glove: null}}\n"
        "similarity: {benchmarks: {umnsrs_similarity_modified: null}}\n"
        "few_labels: {models: [evidence], embeddings: []}\nlabels: {granuloma: {title: null}}"
    )
    settings = SETTINGS.replace("findings", "small.yaml").replace("name: study", "name: whole")
    (finished / "whole.yaml").write_text(
        settings + "tasks:\n  binary: {labels: [embolism]}\n"
        "  multilabel: {labels: [granuloma, cough], embeddings: []}"
    )
    return finished / "whole.yaml"


@pytest.fixture
def every_chapter(whole_study, own_study, monkeypatch, capsys):
    """Publish every chapter that applies from this process, which spares a kernel for each.

    `own_study` makes the jobs run here too. What the chapters show and print goes to the log.
    """
    folder, shown = whole_study.parent, []
    (folders := Folders(folder, "whole")).create()
    monkeypatch.setenv(*folders.environment().popitem())
    monkeypatch.setattr(
        "clinembed.page.page.display", lambda data, **_: shown.extend(data.values())
    )
    unmet = unmet_tags(load_params(whole_study))
    chapters = [path for path in shipped_chapters() if applies(path, unmet)]
    assert {path.name[:3] for path in shipped_chapters() if path not in chapters} == {"04d", "04e"}
    with matplotlib.rc_context():
        for path in chapters:
            names = {"params": whole_study, "output": folder, "data_dir": None, "offline": True}
            for cell in [c for c in nbformat.read(path, 4).cells if c.cell_type == "code"][1:]:
                exec(cell.source, names)
    with (folder / "log").open("a", encoding="utf-8") as log:
        log.writelines([*shown, *capsys.readouterr()])
    return folder


@pytest.mark.slow
def test_no_chapter_is_empty_or_speaks_of_other_reports(whole_study):
    call("clinembed run whole.yaml", folder := whole_study.parent)
    pages = {page.name[:3]: page.read_text() for page in folder.glob("reports/whole/*.html")}
    assert not {"04d", "04e"} & set(pages)
    assert "s kappa" in pages["04a"]
    assert not re.search(
        'class="stderr"|Open-i|has no result',
        re.sub("(?s)<details.*?</details>", "", "".join(pages.values())),
    )


def content(folder, *patterns):
    files = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    readable = (path for path in files if path.suffix not in (".png", ".npy", ".safetensors"))
    parts = (
        pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text("latin-1")
        for path in readable
    )
    return re.sub(r"base64,[\w+/=]+", "", "\n".join(parts)).lower()


@pytest.mark.parametrize("run", ["finished", "every_chapter"])
def test_no_identifier_reaches_the_report_figures_vocabularies_or_logs(run, request):
    finished = request.getfixturevalue(run)
    shown = content(finished, "reports/**/*", "figures/**/*", "validation/*", "log")
    stored = content(finished, "store/**/*", "models/**/*")
    for identifier in hospital.PLANTED:
        assert identifier.lower() not in shown + stored
    assert hospital.MISSED in stored
    for private in (hospital.MISSED, "r000", "fills a segmental", "<script"):
        assert private not in shown.replace("<script>window.ran = true</script> study", "")


def test_what_is_sensitive_is_the_owner_s_alone(finished):
    for name in ("store", "reports/study", "models", "annotations", ".answers"):
        files = [p for p in (finished / name).rglob("*") if p.is_file() and p.stat().st_size]
        assert [p for p in [finished / name, *files] if p.stat().st_mode & 0o077] == []


def test_examples_are_shown_when_asked_for_and_stay_text(finished):
    (finished / "shown.yaml").write_text("extends: study.yaml\nexamples: true")
    call("clinembed run shown.yaml --only 01", finished)
    page = (finished / "reports/shown/01_introduction.html").read_text()
    assert hospital.MISSED in page
    assert "<script" not in page
    assert hospital.MISSED not in content(finished, "figures/**/*")
