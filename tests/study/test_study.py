"""Whole runs: every notebook through papermill, the report in a browser, and an installed copy."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from filelock import FileLock
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright
from scipy.stats import spearmanr
from sklearn.metrics import f1_score

from clinembed import load_model, open_study
from clinembed.catalogue import CLASSIFIERS
from clinembed.cli import main
from clinembed.study.kernels import Kernel
from clinembed.study.unchanged import code_checksum
from release_sample import RELEASED
from shipped_chapters import checksums

ROOT = Path(__file__).parents[2]
TINY = ROOT / "tests" / "tiny.yaml"
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
# Each chapter would start a worker to look for the absent encoder.
AT_HAND = f"extends: {TINY}\nembeddings: {{absent: null}}\n"
BARE = "labels: {}\ntasks: {}\nembeddings: {}\nmodels: {}\n"


def clinembed(*arguments, **options):
    command = [sys.executable, "-m", "clinembed", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def stored(output):
    return {path: path.stat().st_mtime_ns for path in output.glob("store/*/*/job.json")}


@pytest.fixture(scope="module")
def output(tmp_path_factory, openi, public_bert):
    return tmp_path_factory.mktemp("a {study}")


@pytest.fixture(scope="module")
def run(output):
    result = clinembed("run", TINY, "--offline", "--output", output)
    assert result.returncode == 0, result.stderr[-3000:]
    return result


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_committed_without_outputs_and_runs_without_warnings(run, output, path):
    source = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in source.cells)
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in source.cells) == 1
    executed = nbformat.read(output / "reports/tiny/notebooks" / path.name, 4)
    outputs = [item for cell in executed.cells for item in cell.get("outputs", [])]
    assert outputs
    assert [item for item in outputs if "clinembed" not in item.get("metadata", {})] == []


def test_the_terminal_shows_progress_and_what_was_not_run(run):
    # Which bars appear depends on what idle workers have trained ahead of each chapter.
    opened, finished = (set(re.findall(rf"  (\w.*?) +{at}%\|", run.stderr)) for at in (0, 100))
    assert opened == finished != set()
    assert " left" in run.stderr
    assert "Not run: The model nobody/nothing could not be had: the run is offline" in run.stdout


def test_the_fixed_tables_hold_every_model_and_fold(run, output):
    scores = pd.read_csv(output / "figures/tiny/tables/classification.csv")
    assert set(scores["model"]) == set(CLASSIFIERS) - {"windows"}  # which is for long reports
    curves = pd.read_csv(output / "figures/tiny/tables/representations.csv")
    assert " ".join(curves.columns[:7]) == "task labels model embedding f1 f1_low f1_high"
    exposures = pd.read_csv(output / "figures/tiny/tables/memorisation.csv")
    assert " ".join(exposures.columns[:4]) == "model deidentified repeats exposure"
    assert set(scores["task"]) == {"binary", "multilabel"}
    assert (scores.groupby(["task", "model", "embedding", "label", "metric"]).size() == 3).all()
    assert scores["value"].between(0, 1).all()
    concepts = pd.read_csv(output / "figures/tiny/tables/concepts.csv")
    assert set(concepts["model"]) == {"dictionary", "static", "elmo", "bert"}
    assert set(concepts["match"]) == {"strict", "overlap", "relaxed"}
    similarity = pd.read_csv(output / "figures/tiny/tables/similarity.csv")
    assert list(similarity.columns[:6]) == [
        "benchmark",
        "embedding",
        "pearson",
        "spearman",
        "n_scored",
        "n_pairs",
    ]


def test_a_table_s_file_holds_numbers_with_no_stray_apostrophe(run, output):
    for path in (output / "figures/tiny/tables").glob("*.csv"):
        text = path.read_text("utf-8")
        assert text.isascii() or text.startswith("\ufeff"), path.name
        assert not re.search(r"\d \(\W?\d\S*( to \S+)?\)|\d%|(^|,)'[^=]", text), path.name


def test_no_report_text_reaches_the_figures_or_the_terminal(run, output):
    corpus = next(output.glob("store/corpus/*/documents.parquet"))
    public = "".join(
        p.read_text()
        for p in (output / "figures").rglob("*")
        if p.suffix in (".csv", ".tex", ".json")
    )
    openings = {text[:60] for text in pd.read_parquet(corpus)["text"] if len(text) > 60}
    assert not [opening for opening in openings if opening in public + run.stdout + run.stderr]
    assert any(
        opening in (output / "reports/tiny/04b_binary_classification.html").read_text()
        for opening in openings
    )


def test_the_manifest_records_the_run(run, output):
    manifest = json.loads((output / "reports/tiny/manifest.json").read_text())
    assert manifest["settings"]["corpus"]["sample"] == 120
    assert manifest["data"]["openi"]["sha256"].startswith("8fb6de7e")
    assert {chapter["status"] for chapter in manifest["chapters"].values()} == {"finished"}
    assert manifest["jobs"]["embedding word2vec"]["seconds"] > 0


def test_the_report_has_no_broken_image_or_link_and_asks_nothing_of_the_outside(
    run, output, chromium
):
    report, requests, images, equations = output / "reports/tiny", [], 0, 0
    pages = sorted(report.glob("*.html"))
    assert len(pages) == len(NOTEBOOKS) + 1
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("requestfailed", lambda request: requests.append(f"failed: {request.url}"))
        for path in pages:
            page.goto(path.as_uri())
            widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert all(widths)
            images, equations = images + len(widths), equations + page.locator("math").count()
            assert page.evaluate("[window.ran, document.scripts.length]") == [None, 0]
            assert "\\" not in "".join(page.locator("math").all_text_contents())
            page.set_viewport_size({"width": 390, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            assert not page.locator("nav ol").is_visible()
            page.set_viewport_size({"width": 1280, "height": 720})
            assert page.locator("details[open]").count() == 0
            assert page.locator("figure").count() == page.locator("figcaption b").count()
            for link in page.evaluate("[...document.links].map(link => link.href)"):
                parts = urlsplit(link)
                assert parts.scheme == "file"
                assert Path(unquote(parts.path)).is_file(), link
                assert not parts.fragment or page.locator(f"#{parts.fragment}").count() == 1
        page.set_viewport_size({"width": 390, "height": 800})
        page.locator("nav label").click()
        assert page.locator("nav ol").is_visible()
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
    assert images > 20
    assert equations > 10


@pytest.mark.slow
def test_an_unchanged_rerun_trains_nothing(run, output):
    before, table = stored(output), output / "figures/tiny/tables/classification.csv"
    scores = table.read_text()
    assert clinembed("run", TINY, "--offline", "--output", output, "--only", "05").returncode == 0
    assert stored(output) == before
    assert table.read_text() == scores


def published(output):
    files = (p for name in ("figures", "reports", "models") for p in (output / name).rglob("*"))
    return {path: path.is_file() and path.read_bytes() for path in files}


def in_one_kernel(params, output, notebooks):
    """Return the outputs. One kernel for all chapters spares their imports."""
    settings = f"params, output, data_dir, offline = {str(params)!r}, {str(output)!r}, None, True"
    cells = [nbformat.v4.new_code_cell(settings)]
    for path in notebooks:
        code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        cells += [nbformat.v4.new_code_cell(cell.source) for cell in code[1:]]
    with closing(Kernel(output, {})) as kernel:
        NotebookClient(nbformat.v4.new_notebook(cells=cells), km=kernel).execute()
    outputs = [item for cell in cells for item in cell.outputs]
    assert [item.text for item in outputs if "Warning" in item.get("text", "")] == []
    return outputs


@pytest.mark.slow
def test_running_chapters_in_a_kernel_changes_nothing_published(run, output, tmp_path):
    (tmp_path / "tiny.yaml").write_text(AT_HAND)
    before = published(output)
    outputs = in_one_kernel(tmp_path / "tiny.yaml", output, NOTEBOOKS)
    assert published(output) == before
    shown = [item.get("metadata", {}).get("clinembed") for item in outputs]
    assert sum(bool(item and item["kind"] == "figure") for item in shown) > 20


def test_a_study_made_by_an_earlier_release_stops_at_once_and_runs_after_an_update(
    run, output, tmp_path, capsys
):
    shutil.unpack_archive(RELEASED / "0.2.0.zip", tmp_path / "release")
    notebooks = shutil.copytree(tmp_path / "release/notebooks", tmp_path / "old/notebooks")
    earlier = {path.name: path.read_bytes() for path in notebooks.iterdir()}
    mine = shutil.copy(ROOT / "notebooks/01_introduction.ipynb", notebooks / "06_mine.ipynb")
    (tmp_path / "old/old.yaml").write_text(f"{AT_HAND}notebooks: notebooks")
    command = ["run", str(tmp_path / "old/old.yaml"), "--offline", "--output", str(output)]
    assert main(command) == 2
    assert f"`clinembed init --update {tmp_path / 'old'}`" in capsys.readouterr().err
    assert not (output / "reports/old").exists()

    for _ in range(2):
        assert main(["init", "--update", str(tmp_path / "old")]) == 0
    (kept,) = notebooks.glob("earlier*")
    assert {path.name: path.read_bytes() for path in kept.glob("*.ipynb")} == earlier
    assert mine.read_bytes() == (ROOT / "notebooks/01_introduction.ipynb").read_bytes()
    assert {path.stem: code_checksum(notebooks / path.name) for path in NOTEBOOKS} == checksums()
    assert clinembed(*command, "--only", "01").returncode == 0


def test_the_other_frames_agree_with_their_own_rows(run, output):
    study = open_study(TINY, output, offline=True)
    cosines = study.pair_cosines().query("embedding == 'word2vec'").dropna()
    score = study.pair_scores().set_index("embedding").loc["word2vec"]
    assert score["spearman"] == pytest.approx(spearmanr(cosines["score"], cosines["cosine"])[0])

    hits = study.cloze_predictions().groupby(["set", "embedding"], sort=False)["top5"].mean()
    assert study.cloze_scores()["top5"].tolist() == pytest.approx((100 * hits).tolist())

    mentions = study.concept_predictions().query("model == 'dictionary'")
    f1 = study.tagger_ranking().set_index("model").loc["dictionary", "f1"]
    assert f1 == pytest.approx(f1_score(mentions["truth"], mentions["predicted"]))
    for result in (
        study.intrinsic.cloze(),
        *study.intrinsic.similarity,
        *study.concepts.taggers,
        study.classification.classify(["binary"]),
    ):
        assert len(repr(result)) < 2500


@pytest.mark.slow
def test_a_survey_takes_the_place_of_the_model_labelled_sets(run, output, tmp_path):
    terms = itertools.combinations(["lung", "heart", "left", "right", "mild"], 2)
    pairs = [f"{a},{b},,{1 + i % 7},{1 + i % 6},{1 + i % 5}" for i, (a, b) in enumerate(terms)]
    rows = ["term1,term2,prompt,r1,r2,r3", *pairs, ",,A shadow hides the [MASK].,Heart,heart,lung"]
    (tmp_path / "replies.csv").write_text("\n".join(rows))
    (tmp_path / "asked.yaml").write_text(
        f"extends: {TINY}\nsurvey: {{export: replies.csv}}\nsimilarity: {{min_pairs: 5}}"
    )
    result = clinembed(
        "run", tmp_path / "asked.yaml", "--offline", "--output", output, "--only", "03c", "03d"
    )
    assert result.returncode == 0, result.stderr
    assert set(pd.read_csv(output / "figures/asked/tables/similarity.csv")["benchmark"]) == {
        "survey"
    }
    assert not list((output / "figures/asked/tables").glob("*model_labelled*"))
    findings = (output / "reports/asked/index.html").read_text()
    assert "ceiling for an embedding" in findings
    assert "most frequent answer to 66.7% of the prompts" in findings


def test_a_study_with_nothing_declared_still_runs_every_chapter(run, output, tmp_path):
    (tmp_path / "bare.yaml").write_text(BARE)
    chapters = [path for path in NOTEBOOKS if "annotation" not in path.name]  # it asks for a label
    assert in_one_kernel(tmp_path / "bare.yaml", output, chapters)


def test_a_dry_run_lists_what_is_stored_and_what_is_missing(run, output, capsys):
    assert main(["run", str(TINY), "--dry-run", "--output", str(output)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert any(
        line.startswith("stored") and line.endswith("binary: bilstm on word2vec, fold 3")
        for line in lines
    )
    assert all("absent" in line or "UMNSRS" in line for line in lines if line.startswith("to run"))
    assert "  The model https://huggingface.co/nobody/nothing" in lines


def test_the_recommended_model_and_any_other_can_be_exported(run, output, tmp_path):
    assert load_model(output / "models/tiny/multilabel").predict(["Small pneumothorax."]).shape == (
        1,
        2,
    )
    options = ["--model", "logistic", "--embedding", "fasttext", "--to", str(tmp_path / "m")]
    for _ in range(2):
        assert main(["export", str(TINY), "--offline", "--output", str(output), *options]) == 0
        (tmp_path / "m/notes.txt").touch()
    assert (
        (tmp_path / "m/README.md")
        .read_text()
        .startswith("# Logistic on fastText (reports), for =1+1 &lt;script")
    )
    assert load_model(tmp_path / "m").labels == ["granuloma"]
    assert (
        main(
            [
                "export",
                str(TINY),
                "--offline",
                "--output",
                str(output),
                *options[:-1],
                str(tmp_path),
            ]
        )
        == 2
    )


def test_a_second_run_on_one_report_is_refused(run, output):
    with FileLock(output / "reports/tiny/.lock"):
        second = clinembed("run", TINY, "--offline", "--output", output)
    assert second.returncode == 2
    assert "another run is writing" in second.stderr


@pytest.mark.parametrize(
    ("code", "status", "cause"),
    [
        pytest.param("1 / 0", 1, "ZeroDivisionError: division by zero", marks=pytest.mark.slow),
        ("import clinembed; clinembed.read_pairs('absent.csv')", 2, "absent.csv: cannot be read"),
        ("import os; os.kill(os.getpid(), 9)", 1, "the kernel died"),
    ],
)
def test_a_failing_notebook_names_its_cell_and_leaves_the_rest_readable(
    tmp_path, code, status, cause
):
    cells = nbformat.v4.new_code_cell(
        "params = output = data_dir = offline = None", metadata={"tags": ["parameters"]}
    )
    for name, last in (
        ("01_good", "import sys; print(sys.executable, params['seed'])"),
        ("02_bad", code),
        ("03_later", "1"),
    ):
        notebook = nbformat.v4.new_notebook(
            cells=[
                cells,
                nbformat.v4.new_markdown_cell(f"# {name}"),
                nbformat.v4.new_code_cell(last),
            ]
        )
        notebook.metadata["kernelspec"] = {
            "name": "some-other-kernel",
            "display_name": "",
            "language": "python",
        }
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
    (tmp_path / "one.csv").write_text("text\nThe lungs are clear.")
    settings = BARE + "notebooks: .\ncorpus: {path: one.csv, deidentify: {enabled: false}}\n"
    (tmp_path / "study.yaml").write_text(settings + "seed: 7")
    result = clinembed("run", "--offline", cwd=tmp_path)
    assert result.returncode == status
    assert f"error: 02_bad.ipynb, cell 3 (`{code}`): {cause}" in result.stderr
    assert "Traceback" not in result.stderr
    assert f"{sys.executable} 7" in (tmp_path / "reports/study/01_good.html").read_text()
    index = (tmp_path / "reports/study/index.html").read_text()
    assert "Chapter 2 stopped." in index
    assert "Chapter 3 has not run yet." in index

    if status == 2:  # once is enough: a chapter that ran with other settings is withdrawn
        (tmp_path / "study.yaml").write_text(settings + "seed: 8")
        assert clinembed("run", "--offline", "--only", "03", cwd=tmp_path).returncode == 0
        assert (
            "last ran with other settings" in (tmp_path / "reports/study/01_good.html").read_text()
        )


def test_an_installed_wheel_can_init_and_run(run, output, tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        tmp_path / "site",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    where = [sys.executable, "-c", "from clinembed.params.loading import *; print(template_dir())"]
    assert subprocess.check_output(where, text=True, **options).startswith(str(tmp_path / "site"))

    assert clinembed("init", "new", **options).returncode == 0
    assert clinembed("init", "new", **options).returncode == 2
    assert "../study.yaml" in (tmp_path / "new/notebooks/05_conclusions.ipynb").read_text()
    shutil.copytree(output / "store", tmp_path / "store")  # which spares importing the reports
    result = clinembed("run", "new/study.yaml", "--only", "01", "--offline", **options)
    assert result.returncode == 0, result.stderr
    assert "3,955" in (tmp_path / "reports/study/01_introduction.html").read_text()


def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, clinembed; print({'torch', 'pandas'} & set(sys.modules)); "
    script += "clinembed.open_study(); print({'torch', 'numba'} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["set()"] * 2
    )
