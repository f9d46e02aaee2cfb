"""Kinds of wording, each in many forms, with guards against reading too much into them."""

import csv
import itertools
import random
import re
import sys
from difflib import SequenceMatcher
from pathlib import Path

import pandas as pd
import pytest
import yaml

from clinembed import deidentify, find_mentions
from clinembed.corpus.frames import passed_over
from clinembed.corpus.preparation import prepare_block
from clinembed.corpus.sentences import passed_over_matches
from clinembed.identifiers.engine import TOKENS, deidentifier
from clinembed.page.names import Names
from clinembed.text.alignment import Alignment, raw_span
from clinembed.text.cleaning import (
    normalise,
    normalise_0_1,
    normalise_0_2,
    normalise_lines,
    strip_html,
)
from clinembed.text.mentions import MentionFinder
from clinembed.text.structure import split_report
from clinembed.text.structure.flattened import with_line_ends
from growth import STEPS, Shape, shapes

HERE = Path(__file__).parents[1]
EXAMPLES = yaml.safe_load((HERE / "wording_examples.yaml").read_text("utf-8"))
IDENTIFIERS = yaml.safe_load((HERE / "identifier_examples.yaml").read_text("utf-8"))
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


@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_each_kind_of_identifier_goes_and_the_rest_stays(kind):
    tokens = f"(?:(?:{'|'.join(TOKENS)})\\W*?)+"
    for example in IDENTIFIERS[kind]:
        expected = tokens.join(map(re.escape, re.split("{.*?}", example, flags=re.DOTALL)))
        assert re.fullmatch(expected, deidentify(re.sub("[{}]", "", example))), example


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


def test_matches_in_sections_that_do_not_count_are_counted(own_study, monkeypatch):
    texts = [
        "HISTORY: Mass. Cough. Old mass.\nFINDINGS: Clear.",
        "HISTORY: Mass.\nCOMPARISON: CT of a mass.\nFINDINGS: No mass. No cough.",
        "A mass.",
    ]
    labels = {
        "mass": {"keywords": ["mass"]},
        "cough": {"keywords": ["cough"], "sections": ["history"]},
        "truth": {},
    }
    study = own_study(pd.DataFrame({"text": texts, "truth": [0, 0, 1]}), labels=labels)
    corpus, names = study.jobs.result(study.corpus.plan.reports).folder, Names(study.params)
    frame = passed_over(study.params, corpus)
    assert frame.to_numpy().tolist() == [
        ["mass", "history", 3, 2, 1],
        ["mass", "comparison", 1, 1, 0],
        ["cough", "findings", 1, 1, 1],
    ]
    assert "In 3 reports, " in (said := passed_over_matches(names, frame))
    assert "4 for mass and 1 for cough" in said
    assert "no keyword stands" in passed_over_matches(names, frame[:0])
    monkeypatch.setattr("clinembed.corpus.frames.MOST_REPORTS", 2)
    sampled = passed_over_matches(names, passed_over(study.params, corpus))
    assert "2 reports drawn at random from the 3" in sampled


def test_mixtures_of_the_examples_are_read_without_a_crash_and_in_order():
    examples = [MARK.sub(r"\2", e) for kind in (EXAMPLES | IDENTIFIERS).values() for e in kind]
    pieces = [piece for example in examples for piece in re.findall(r"\w+\W?|\W", example)]
    pieces += ["mass", "<p a=b", "<!--", "&#", "İ", "\xa0", "\r", "\t", "|", "  "] * 60
    draw, finder = random.Random(0), MentionFinder(["mass", "*effusion*"])
    for _ in range(800):
        text = "".join(draw.choices(pieces, k=draw.randint(1, 30)))
        (prepared,), _ = prepare_block([text], {})
        assert len(with_line_ends(text)) == len(text)
        for spans in (split_report(text), finder.find(text), deidentifier().spans(text)):
            edges = [0, *(edge for span in spans for edge in span[:2]), len(text)]
            assert edges == sorted(edges), text
        first, end = raw_span(text, prepared, 0, len(prepared))
        assert 0 <= first <= end <= len(text)


def calls(step, text):
    """Count the calls of functions: a measure of work that, unlike time, never varies."""
    events = itertools.count()
    sys.setprofile(lambda *_: next(events))
    try:
        step(text)
    finally:
        sys.setprofile(None)
    return next(events)


@pytest.mark.parametrize("name", STEPS)
def test_work_grows_in_step_with_the_length_of_repeated_text(name):
    for shape in [Shape("", "mass.\n", ""), Shape("[x] ", "no mass, ", ""), *shapes(12, seed=0)]:
        STEPS[name](shape.text(200))  # loads the word lists
        short, long = (calls(STEPS[name], shape.text(length)) for length in (800, 3200))
        assert long < 7 * short, shape


def test_an_endless_entity_is_left_as_text():
    text = f"&#{'1' * 5000};"
    assert strip_html(text) == text


def test_a_long_stretch_that_never_agrees_is_aligned_a_window_at_a_time(monkeypatch):
    sizes = []

    def matcher(junk, ours, raw):
        sizes.append(max(len(ours), len(raw)))
        return SequenceMatcher(junk, ours, raw)

    monkeypatch.setattr("clinembed.text.alignment.SequenceMatcher", matcher)
    raw = " ".join(f"w{n} {1234567 + n}" for n in range(1000))
    prepared = normalise_lines(raw)
    alignment = Alignment(raw, prepared)
    found = [alignment.raw_span(*word.span()) for word in re.finditer(r"\w+", prepared)]
    assert found == [word.span() for word in re.finditer(r"\w+", raw)]
    assert max(sizes) <= 100
