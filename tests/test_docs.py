import re
from pathlib import Path

import pytest
import yaml

import clinembed
from clinembed.params.loading import load_params
from release_sample import params_keys

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_every_params_key_is_documented():
    pages = ("params", "reports", "deidentification", "annotation")
    documented = re.findall(r"\w+", " ".join(read(f"docs/{page}.md") for page in pages))
    keys = {path.rsplit(".", 1)[1] for path in params_keys()}
    assert keys - set(documented) == set()


@pytest.mark.parametrize("name", clinembed.__all__)
def test_every_public_name_exists_and_is_documented(name):
    assert callable(getattr(clinembed, name))
    assert name in read("docs/usage.md")


def test_the_examples_run():
    exec(re.search(r"```python\n(.*?)```", read("docs/usage.md"), re.DOTALL)[1], {})
    example = re.search(r"```yaml\n(.*?)```", read("docs/params.md"), re.DOTALL)[1]
    assert "cbow" in load_params(yaml.safe_load(example)).static


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))])
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", read(page))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


@pytest.mark.parametrize("page", ["deidentification", "annotation", "scale"])
def test_a_page_s_params_are_valid(page, tmp_path):
    example = yaml.safe_load(re.search(r"```yaml\n(.*?)```", read(f"docs/{page}.md"), re.DOTALL)[1])
    corpus = example.get("corpus", {}) | {"path": str(tmp_path)}
    assert load_params(example | {"extends": "quick", "name": "a", "corpus": corpus}).corpus.own


def test_every_file_in_the_map_of_the_papers_is_published():
    published = {path.stem for path in (ROOT / "figures/full").rglob("*.*")}
    assert set(re.findall(r"`(0\d[a-z0-9_]+)`", read("docs/papers.md"))) - published == set()


def test_imports_point_only_upstream_as_the_guide_says():
    rows = re.findall(r"(?m)^\| (`.*?`) \|", read("docs/development.md"))
    layers = [re.findall(r"\w+", row) for row in rows]
    folders = {path.parent.name for path in ROOT.glob("lib/clinembed/*/__init__.py")}
    assert folders == {folder for layer in layers for folder in layer}
    for place, layer in enumerate(layers):
        later = {folder for lower in layers[place + 1 :] for folder in lower}
        for path in (
            p for folder in layer for p in (ROOT / "lib/clinembed" / folder).rglob("*.py")
        ):
            imported = set(re.findall(r"(?m)^from clinembed\.(\w+)", read(path)))
            assert not imported & later - ({"compat"} if path.name == "__init__.py" else set()), (
                path
            )
