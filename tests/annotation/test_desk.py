"""The annotation chapter in JupyterLab and Chromium. No answer may land on an unseen report."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import psutil
import pytest
import requests
import yaml
from playwright.sync_api import expect, sync_playwright

import hospital
from clinembed import open_study
from clinembed.annotation.annotating import open_queue

ROOT = Path(__file__).parents[2]
NOTEBOOK = "jupyterapp.shell.currentWidget"
IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"


@contextmanager
def jupyter_lab(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    options += ["--IdentityProvider.token=test", "--LabApp.expose_app_in_browser=True"]
    options += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    homes = {f"JUPYTER_{name}_DIR": str(folder / name) for name in ("CONFIG", "DATA")}
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=folder,
        env=os.environ | homes | {"IPYTHONDIR": str(folder / "ipython")},
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(600):
            try:
                requests.get(f"http://127.0.0.1:{port}/api", timeout=5)
                break
            except requests.RequestException:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/lab/tree/04a_annotation.ipynb?token=test"
    finally:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
        server.wait()


@pytest.fixture
def study(own_study, tmp_path):
    """Its jobs are run here, so that the kernel starts no workers."""
    table = hospital.export(40)
    # Each report has its own wording, and its number for the test to read off the screen.
    table["Report"] = [
        text.replace("embolus", f"embolus {n}").replace("embolism", f"embolism {n}") + f"\n#{n}"
        for n, text in zip(table["Accession"], table["Report"], strict=True)
    ]
    table.to_csv(tmp_path / "reports.csv", index=False)
    settings = {
        "extends": "findings",
        "name": "desk",
        "corpus": {"path": "reports.csv", "deidentify": {"enabled": False}},
        "labels": {
            "embolism": {"keywords": ["embol*"]},
            "nodule": {"keywords": ["nodule"]},
            "grade": {"classes": {"G2": ["embolus"], "G3": ["embolism"]}},
            "size": {"number": {"unit": "mm"}, "keywords": ["embol*"]},
        },
        "annotation": {"annotator": "Ana", "overlap": 1},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(settings))
    notebook = nbformat.read(ROOT / "notebooks/04a_annotation.ipynb", 4)
    notebook.cells[1].source += "\nparams, output, offline = 'study.yaml', '.', True"
    nbformat.write(notebook, tmp_path / "04a_annotation.ipynb")
    opened = open_study(tmp_path / "study.yaml", tmp_path, offline=True)
    open_queue(opened), opened.annotation.replayed()
    return opened


class Desk:
    """It notes what each answer was meant for, by the report that the page shows."""

    def __init__(self, page, answers):
        self.page, self.answers, self.meant = page, answers, []
        self.name, self.label = "Ana", "embolism"
        self.report = page.get_by_role("document", name="Report")

    def run_all(self):
        self.page.wait_for_function(IDLE)
        self.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")

    def seen(self):
        """Wait until the report can be answered, and return its id."""
        expect(self.page.get_by_role("button", name="Ignore")).to_be_enabled()
        expect(self.report).to_be_in_viewport()
        return re.search(r"#(\w+)$", self.report.inner_text())[1]

    @contextmanager
    def answering(self, answer):
        self.meant.append((self.name, self.label, report := self.seen(), answer))
        yield
        expect(self.page.get_by_role("status").last).to_contain_text(f"for report {report}")
        self.seen()
        self.check()

    def key(self, key, answer):
        with self.answering(answer):
            self.page.keyboard.press(key)

    def hold(self, key):
        """A second `down` is the keyboard's repeat. It goes on until the next report is ready."""
        before = self.report.inner_text()
        self.page.keyboard.down(key)
        expect(self.report).not_to_have_text(before)
        self.page.keyboard.down(key)
        self.seen()
        self.page.keyboard.down(key)
        self.page.keyboard.up(key)

    def tab_to(self, target):
        for _ in range(10):
            if target.evaluate("field => field === document.activeElement"):
                return
            self.page.keyboard.press("Shift+Tab")
        raise AssertionError("the keyboard cannot reach it")

    def check(self):
        saved = (entry for entry in self.answers.standing() if entry.answer != "same")
        assert [(e.annotator, e.label, e.report, e.answer) for e in saved] == self.meant


def by_keyboard_alone(desk):
    keyboard, cells = desk.page.keyboard, desk.page.evaluate(f"{NOTEBOOK}.model.cells.length")
    expect(desk.report).to_be_focused()
    assert "<script>" in desk.report.inner_text()
    assert desk.report.locator("mark").count() == 0  # the first is a draw, which tests
    desk.key("a", "accept")
    assert "embol" in desk.report.locator("mark").inner_text()
    desk.key("x", "reject")
    desk.key("i", "ignore")
    keyboard.press("u")
    expect(desk.report).to_contain_text(f"#{desk.meant.pop()[2]}")
    keyboard.type("ddb")  # JupyterLab would delete the cell, and add one
    desk.check()
    desk.tab_to(desk.page.get_by_label("Label", exact=True))
    keyboard.press("ArrowDown")
    expect(desk.page.get_by_role("heading", name="positive for nodule")).to_be_visible()
    desk.label = "nodule"
    desk.key("a", "accept")
    assert desk.page.evaluate(f"{NOTEBOOK}.model.cells.length") == cells
    assert desk.page.evaluate("window.ran") is None


def with_a_double_click_and_held_keys(desk):
    reject = desk.page.get_by_role("button", name="Reject")
    with desk.answering("reject"):
        reject.dblclick(delay=100)
    reject.hover()
    desk.page.mouse.down(click_count=2)  # the second half of a slow double click
    desk.page.mouse.up(click_count=2)
    with desk.answering("reject"):
        reject.focus()
        desk.hold("Enter")
    with desk.answering("accept"):
        desk.hold("a")
    with desk.answering("ignore"):
        desk.page.evaluate(
            "for (const key of 'ia') document.activeElement.dispatchEvent("
            "new KeyboardEvent('keydown', {key}))"
        )


def with_the_report_scrolled_away(desk):
    desk.report.hover()
    desk.page.mouse.wheel(0, -3000)
    expect(desk.report).not_to_be_in_viewport()
    desk.page.keyboard.press("a")  # it only brings the report back
    desk.key("x", "reject")


def with_only_the_edge_of_the_report_in_view(desk):
    desk.report.evaluate(
        """report => {
            const scroller = report.closest(".jp-WindowedPanel-outer");
            const edge = scroller.getBoundingClientRect().bottom;
            scroller.scrollTop -= edge - report.getBoundingClientRect().top - 8;
        }"""
    )
    expect(desk.report).not_to_be_in_viewport(ratio=0.2)
    expect(desk.report).to_be_in_viewport()
    desk.page.keyboard.press("a")
    expect(desk.report).to_be_in_viewport(ratio=0.2)
    desk.key("x", "reject")


def with_a_change_of_name(desk):
    """Every annotator is asked the draws, so the new one starts at the first."""
    theirs = desk.seen()
    desk.name = "Xavi Aui"  # none of its letters may answer
    desk.page.get_by_label("Annotator").clear()
    desk.page.keyboard.type(desk.name)
    desk.page.keyboard.press("Enter")
    expect(desk.report).to_contain_text(f"#{desk.meant[2][2]}")
    assert desk.seen() != theirs
    desk.key("x", "reject")


def over_a_restart_of_the_kernel(desk):
    waiting = desk.seen()
    desk.page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
    desk.page.keyboard.press("a")
    expect(desk.page.get_by_role("alert").filter(has_text="may not be saved")).to_be_visible()
    desk.run_all()
    assert desk.seen() == waiting
    expect(desk.page.get_by_label("Annotator")).to_have_value(desk.name)
    desk.key("x", "reject")


def with_a_class_and_a_number(desk):
    keyboard, labels = desk.page.keyboard, desk.page.get_by_label("Label", exact=True)
    desk.label = "grade"
    labels.select_option("grade")
    expect(desk.page.get_by_role("button", name="G3")).to_be_visible()
    keyboard.type("ax1")  # none of these is an answer here
    desk.key("3", "=G3")
    with desk.answering("=G2"):
        desk.page.get_by_role("button", name="G2").click()
    desk.label = "size"
    labels.select_option("size")
    expect(desk.page.get_by_label("Value in mm")).to_be_visible()
    desk.seen()
    keyboard.type("<5\n")
    expect(desk.page.get_by_role("alert").filter(has_text="is a limit")).to_be_visible()
    desk.page.get_by_label("Value in mm").clear()
    with desk.answering("=12 mm"):
        keyboard.type("1,2 cm\n")
    desk.key("n", "=not stated")
    with desk.answering("=5 mm"):
        keyboard.type("five\n")  # whose second letter would ignore the report


def test_every_answer_lands_on_the_report_that_was_seen(study, tmp_path, chromium):
    with jupyter_lab(tmp_path) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.goto(address)
        desk = Desk(page, study.answers)
        desk.run_all()
        by_keyboard_alone(desk)
        with_a_double_click_and_held_keys(desk)
        with_the_report_scrolled_away(desk)
        with_only_the_edge_of_the_report_in_view(desk)
        with_a_change_of_name(desk)
        over_a_restart_of_the_kernel(desk)
        with_a_class_and_a_number(desk)
