"""The recipes of docs/development.md, followed in a copy of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import invented

ROOT = Path(__file__).parents[2]
STUDY = """
corpus: {path: reports.csv, deidentify: {enabled: false}}
labels: {truth: {}}
tasks: {binary: {labels: [truth]}}
embeddings: {indexed: {method: random_indexing, dimensions: 30, power: 0.25}}
models: {peaks: {strengths: [10]}}
statistics: {folds: 3, resamples: 100}
"""


@pytest.mark.slow
def test_a_module_and_an_entry_add_a_classifier_an_embedding_method_or_a_task(tmp_path):
    for folder in ("lib", "notebooks", "params"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    package = tmp_path / "lib/clinembed"
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/development.md").read_text(), re.S)
    catalogue = (package / "catalogue.py").read_text()
    for module, entry, where in (
        (*blocks[:2], "_CLASSIFIERS = ["),
        (*blocks[2:4], "_EMBEDDINGS = ["),
        (blocks[4], f"**{blocks[5]}", "FEATURES = {"),
    ):
        (package / module.split()[1]).parent.mkdir(exist_ok=True)
        (package / module.split()[1]).write_text(module)
        catalogue = catalogue.replace(where, f"{where}{entry},")
    (package / "catalogue.py").write_text(catalogue)
    reports = invented.reports(120)
    table = pd.DataFrame({"text": reports.texts, "truth": reports.labels[:, 0]})
    table.to_csv(tmp_path / "reports.csv", index_label="id")
    (tmp_path / "study.yaml").write_text(STUDY)

    def clinembed(arguments, code=None):
        start = ["-c", code] if code else ["-m", "clinembed"]
        command = [sys.executable, *start, *arguments.split()]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "lib")}
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert result.returncode == 0, result.stderr[-3000:]

    clinembed("run --offline --only 03a 04b 05")
    figures, name = tmp_path / "figures/study", "Peaks on Random indexing (reports)"
    scores = pd.read_csv(figures / "tables/classification.csv")
    assert set(zip(scores["model"], scores["embedding"], strict=True)) == {("peaks", "indexed")}
    assert "Random indexing (reports)" in (figures / "tables/03a_embeddings.tex").read_text()
    assert "Random indexing (reports)" in (figures / "tables/04b_binary_peaks.tex").read_text()
    assert name in (figures / "tables/05_binary_ranking.tex").read_text()
    assert {"04b_binary_peaks.png", "05_binary_cost.png"} <= {p.name for p in figures.iterdir()}
    assert (tmp_path / "models/study/binary/README.md").read_text().startswith(f"# {name}")
    counts = "open_study('study.yaml').lengths.counts()"
    clinembed("", f"from clinembed import open_study; assert len({counts}) == 120")
    clinembed("predict models/study/binary reports.csv --output out.csv")
    assert (pd.read_csv(tmp_path / "out.csv")["truth"] == table["truth"]).mean() > 0.9
