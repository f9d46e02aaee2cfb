import re
from pathlib import Path

import pytest
import yaml

import clinembed
from clinembed.catalogue import FEATURES
from clinembed.params.loading import load_params
from clinembed.study.chapters import names_used, shipped_chapters
from release_sample import params_keys

MODULES = ("plots", "stats", "words")
ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_every_params_key_is_documented():
    pages = ("params", "labellers", "reports", "deidentification", "annotation")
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
def test_links_lead_to_files_and_headings(page):
    def exists(file, heading):
        path = (ROOT / page).parent / file if file else ROOT / page
        headings = re.findall(r"(?m)^#+ (.*)", read(path)) if heading else []
        anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
        return path.exists() and (not heading or heading in anchors)

    targets = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page))
    assert [target for target in targets if not exists(*target)] == []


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
    upward = []
    for place, layer in enumerate(layers):
        later = {folder for lower in layers[place + 1 :] for folder in lower}
        for folder in layer:
            for path in (ROOT / "lib/clinembed" / folder).rglob("*.py"):
                imported = set(re.findall(r"(?m)^from clinembed\.(\w+)", read(path)))
                upward += [(folder, path.name, name) for name in imported & later]
    assert upward == []


@pytest.mark.parametrize("path", shipped_chapters(), ids=lambda path: path.stem)
def test_a_chapter_uses_only_documented_names(path):
    documented = set(re.findall(r"`([\w.]+)[(`]", read("docs/chapters.md")))
    documented |= {f"study.{name}" for name in re.findall(r"`(\w+)\(", read("docs/exploring.md"))}
    documented |= set(re.findall(r"(?:study|page)\.\w+", read("docs/exploring.md")))
    documented |= {f"clinembed.{name}" for name in [*clinembed.__all__, *MODULES]}
    documented |= {"clinembed", "page.names", *(f"study.{name}" for name in FEATURES)}
    owners = {"clinembed", "study", "page", *MODULES}
    used = {
        name
        for name in names_used(path)
        if name.split(".")[0] in owners and re.fullmatch(r"[\w.]+", name)
        if not name.startswith(("study.params.", "page.palette.", "page.markers."))
    }
    assert used - documented == set()


@pytest.mark.parametrize("module", MODULES)
def test_a_public_module_offers_what_the_docs_list(module):
    listed = set(re.findall(rf"`{module}\.(\w+)", read("docs/chapters.md")))
    assert listed == set(getattr(clinembed, module).__all__)
