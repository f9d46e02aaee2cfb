"""Kinds of wording, each in many forms, with guards against reading too much into them."""

import csv
import re
from pathlib import Path

import pytest
import yaml

from clinembed import find_mentions
from clinembed.corpus.cleaning import normalise, normalise_0_1, normalise_0_2, normalise_lines
from clinembed.corpus.preparation import prepare_block

HERE = Path(__file__).parent
EXAMPLES = yaml.safe_load((HERE / "wording_examples.yaml").read_text("utf-8"))
MARK = re.compile(r"(\{\{?)(.*?)\}\}?")


def is_right(example, prepare):
    text, expected = prepare(MARK.sub(r"\2", example)), {}
    for braces, word in MARK.findall(example):
        expected.setdefault(word.lower(), []).append(braces == "{")
    return expected == {w: [m.affirmed for m in find_mentions(text, [w])] for w in expected}


@pytest.mark.parametrize("kind", EXAMPLES)
@pytest.mark.parametrize("prepare", [str, normalise_lines])
def test_each_kind_raw_and_prepared(kind, prepare):
    assert [example for example in EXAMPLES[kind] if not is_right(example, prepare)] == []


@pytest.mark.parametrize("name", ["line_ends_as_pipe.csv", "line_ends_as_spaces.csv"])
def test_an_export_that_replaced_its_line_ends(name):
    with (HERE / "cases" / "wording" / name).open(encoding="utf-8-sig") as file:
        prepared, _ = prepare_block([row["Report"] for row in csv.DictReader(file)], {})
    found = find_mentions(prepared[0], ["pain", "pneumothorax", "effusion"])
    assert [(m.section, m.affirmed) for m in found] == [
        ("history", False),
        ("findings", False),
        ("findings", True),
    ]
    assert "Anwen" not in prepared[0] and "Prydderch" not in prepared[0]


def test_older_models_see_gaps_and_boxes_as_they_did():
    text = "☐ No mass  Small cyst\n\nClear"
    assert normalise_lines(text) == "[ ] No mass\nSmall cyst\n\nClear"
    assert normalise(text) == "[ ] No mass Small cyst Clear"
    assert normalise_0_2(text) == "# No mass Small cyst\n\nClear"
    assert normalise_0_1(text) == "# No mass Small cyst Clear"
