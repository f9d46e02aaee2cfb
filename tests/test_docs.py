import re
import typing
from pathlib import Path

import pytest
import yaml
from pydantic import BaseModel

import clinembed
from clinembed.params.loading import load_params
from clinembed.params.schema import Params

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return set(fields).union(*(keys_of(field.annotation) for field in fields.values()))
    return set().union(*map(keys_of, typing.get_args(annotation)))


def test_every_params_key_is_documented():
    assert keys_of(Params) - set(re.findall(r"\w+", read("docs/params.md"))) == set()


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


def test_imports_point_only_upstream_as_the_guide_says():
    rows = re.findall(r"(?m)^\| (`.*?`) \|", read("docs/development.md"))
    order = re.findall(r"\w+", " ".join(rows))
    assert {path.parent.name for path in ROOT.glob("lib/clinembed/*/__init__.py")} == set(order)
    for place, folder in enumerate(order):
        for path in (ROOT / "lib/clinembed" / folder).rglob("*.py"):
            imported = re.findall(r"from clinembed\.(\w+)", read(path))
            assert not set(imported) & set(order[place + 1 :]), path
