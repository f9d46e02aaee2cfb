"""The guide, step by step, on an export with planted identifiers. A browser does the annotating."""

import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

import hospital
from clinembed.params.loading import load_params
from clinembed.sources.answers import Answers
from clinembed.study.annotating import open_queue
from clinembed.study.study import open_study

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs/guide.md").read_text("utf-8")
COMMANDS = "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)).splitlines()
TABLE = hospital.export()


def call(line, folder):
    command = [sys.executable, "-m", *shlex.split(line)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory, public_bert):
    """Steps 1 to 3, with tiny models in place of the profile's."""
    parent = tmp_path_factory.mktemp("guide")
    call(COMMANDS[0], parent)
    folder = parent / COMMANDS[1].removeprefix("cd ")
    (folder / "data").mkdir()
    TABLE.drop(columns="truth").to_csv(folder / "data/reports.csv", index=False)
    (folder / "small.yaml").write_text(
        f"extends: {ROOT}/tests/tiny.yaml\nembeddings: {{absent: null}}\n"
        "similarity: {benchmarks: {umnsrs_similarity_modified: null}}"
    )
    settings = re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1]
    (folder / "study.yaml").write_text(settings.replace("extends: quick", "extends: small.yaml"))
    (folder / "log").write_text(call(COMMANDS[2], folder))
    return folder


@contextmanager
def jupyter_lab(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    options += ["--IdentityProvider.token=test", "--LabApp.expose_app_in_browser=True"]
    options += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    homes = {f"JUPYTER_{name}_DIR": str(folder.parent / name) for name in ("CONFIG", "DATA")}
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=folder,
        env=os.environ | homes | {"IPYTHONDIR": str(folder.parent / "ipython")},
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(600):
            try:
                requests.get(f"http://127.0.0.1:{port}/api", timeout=5)
                break
            except requests.RequestException:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/lab/tree/notebooks/04a_annotation.ipynb?token=test", server
    finally:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
        server.wait()


def test_the_widget_works_in_a_browser_and_a_killed_kernel_loses_no_answer(folder, chromium):
    answers = Answers(folder / "annotations/answers.sqlite")
    with jupyter_lab(folder) as (address, server), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1300, "height": 2600})
        page.set_default_timeout(180_000)
        expect.set_options(timeout=60_000)
        page.goto(address)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == "
            "'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        report, texts = page.locator("div.report"), []
        for step, button in enumerate(["Ignore", "Undo", None, None, None]):
            texts.append(text := report.inner_text())
            assert "Dr. PERSON" in text
            assert "<script>" in text
            assert "embol" in " ".join(report.locator("mark").all_inner_texts())
            button = button or ("Accept" if "Acute embolus" in text else "Reject")
            page.get_by_role("button", name=button, exact=True).last.click()
            expect(report).not_to_have_text(text)
            assert len([entry for entry in answers.log() if entry.answer != "same"]) == step + 1
        assert texts[0] == texts[2] != texts[1]
        assert page.evaluate("window.ran") is None
        if picture := os.environ.get("CLINEMBED_SCREENSHOT"):
            page.screenshot(path=picture)
        kernels = [
            p for p in psutil.Process(server.pid).children() if "ipykernel" in str(p.cmdline())
        ]
        assert kernels
        for kernel in kernels:
            kernel.kill()
    truth = dict(zip(TABLE["Accession"], TABLE["truth"], strict=True))
    saved = [entry for entry in answers.standing() if entry.answer != "same"]
    assert [entry.answer == "accept" for entry in saved] == [truth[e.report] for e in saved]
    assert len(saved) == 3


@pytest.fixture(scope="module")
def finished(folder):
    """Steps 4 to 6. Two annotators give the answers, and differ on one."""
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


def test_the_guide_ends_in_a_recommendation_and_labels(finished):
    assert "ecommend" in (finished / "reports/study/index.html").read_text()
    chapter = (finished / "reports/study/04a_annotation.html").read_text()
    assert "Cohen&#x27;s kappa" in chapter or "Cohen's kappa</th>" in chapter
    labelled = pd.read_csv(finished / "data/labelled.csv")
    assert labelled["id"].tolist() == TABLE["Accession"].tolist()
    assert labelled["embolism"].tolist() == TABLE["truth"].tolist()
    pages = "".join(page.read_text() for page in finished.glob("reports/study/*.html"))
    assert 'class="stderr"' not in pages


def content(folder, *patterns):
    files = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    readable = (path for path in files if path.suffix not in (".png", ".npy", ".safetensors"))
    parts = (
        pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text("latin-1")
        for path in readable
    )
    return re.sub(r"base64,[\w+/=]+", "", "\n".join(parts)).lower()


def test_no_identifier_reaches_the_report_figures_vocabularies_or_logs(finished):
    shown = content(finished, "reports/**/*", "figures/**/*", "log")
    stored = content(finished, "store/**/*", "models/**/*")
    for identifier in hospital.PLANTED:
        assert identifier.lower() not in shown + stored
    assert hospital.MISSED in stored
    for private in (hospital.MISSED, "r000", "fills a segmental", "<script"):
        assert private not in shown.replace("<script>window.ran = true</script> study", "")


def test_what_is_sensitive_is_the_owner_s_alone(finished):
    for name in ("store", "reports", "models", "annotations"):
        files = [p for p in (finished / name).rglob("*") if p.is_file() and p.stat().st_size]
        assert [p for p in [finished / name, *files] if p.stat().st_mode & 0o077] == []


def test_examples_are_shown_when_asked_for_and_stay_text(finished):
    (finished / "shown.yaml").write_text("extends: study.yaml\nexamples: true")
    call("clinembed run shown.yaml --only 01", finished)
    page = (finished / "reports/shown/01_introduction.html").read_text()
    assert hospital.MISSED in page
    assert "<script" not in page
    assert hospital.MISSED not in content(finished, "figures/**/*")
