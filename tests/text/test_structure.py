import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import invented
from clinembed import InputError, load_model
from clinembed.corpus.build import read_documents
from clinembed.corpus.preparation import prepare_block
from clinembed.datasets.corpora import SECTIONS, read_openi
from clinembed.readers.reports import text_digest
from clinembed.text.alignment import Alignment, raw_span
from clinembed.text.cleaning import normalise, normalise_lines
from clinembed.text.structure import in_scope, split_report
from clinembed.text.structure.headings import without_column_headings
from clinembed.text.tokens import split_sentences


def parts(text, headings=None):
    return [(text[start:end], section) for start, end, section in split_report(text, headings)]


def test_a_report_is_split_into_sentences_under_their_headings():
    text = (
        "CT CHEST WITHOUT CONTRAST\r\nINDICATION: Cough. Fever. COMPARISON: None.\r\n\r\n"
        "Findings\r\nLungs: A 1.5 cm mass in the\r\nrt. apex.\r\nPneumothorax: None\r\n"
        "IMPRESSION:\r\n1. Mass\r\n2. No effusion"
    )
    assert parts(text) == [
        ("CT CHEST WITHOUT CONTRAST", None),
        ("Cough.", "indication"),
        ("Fever.", "indication"),
        ("None.", "comparison"),
        ("Lungs: A 1.5 cm mass in the\r\nrt. apex.", "findings"),
        ("Pneumothorax: None", "findings"),
        ("1. Mass", "impression"),
        ("2. No effusion", "impression"),
    ]


def test_users_add_headings_and_move_built_in_ones():
    text = "Bottom line: Mass.\nComment: Cough."
    headings = {"impression": ["BOTTOM LINE"], "history": ["comment"]}
    assert parts(text, headings) == [("Mass.", "impression"), ("Cough.", "history")]
    assert parts(text) == [("Bottom line: Mass.", None), ("Cough.", "impression")]


def test_sections_in_scope():
    names = [None, "findings", "impression", "indication", "history", "comparison", "own"]
    assert [n for n in names if in_scope(n)] == [None, "findings", "impression", "own"]
    assert [n for n in names if in_scope(n, ["history"])] == ["indication", "history"]
    assert [n for n in names if in_scope(n, ["findings"])] == [None, "findings"]


PIECES = re.split(
    r"\|", "mass|No|A| |\n|\r\n|\r|.|:|-|?|1.|HISTORY|Findings|IMPRESSION|== x ==|_|é|,"
)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=40).map(" ".join))
def test_sentences_are_in_order_and_only_headings_are_left_out(text):
    sentences = split_report(text)
    edges = [0, *(edge for s in sentences for edge in s[:2]), len(text)]
    assert edges == sorted(edges)
    assert all(text[s.start : s.end] == text[s.start : s.end].strip() != "" for s in sentences)
    if "HISTORY" not in text:  # it takes the words before it, as in "Smoking history:"
        assert sum(text[s.start : s.end].count("mass") for s in sentences) == text.count("mass")


def test_preparation_keeps_lines_and_paragraphs():
    raw = " A  b-c \r\nd\re\r\n \r\n\r\n<p>f</p><br>g\n"
    assert prepare_block([raw], None)[0] == ["A b_c\nd\ne\n\nf\n\ng"]
    assert split_sentences("No pleural\neffusion.\nClear") == ["No pleural effusion.", "Clear"]


@given(st.text())
def test_kept_lines_differ_from_flat_text_in_spacing_alone(text):
    assert " ".join(normalise_lines(text).split()) == normalise(text)


def test_each_text_column_is_a_section_and_the_digest_is_of_the_bare_text(own_study):
    columns = {
        "ClinicalHistory": ["Cough.\r\n\r\nFever", "", "<p></p>"],
        "free_words": ["Mass", "Clear", ""],
        "impression": ["No effusion", "", ""],
    }
    table = pd.DataFrame(columns | {"id": list("abc"), "truth": [1, 0, 0]})
    study = own_study(table, {"columns": {"text": list(columns)}})
    stored = read_documents(study.jobs.result(study.corpus.plan.reports).folder)
    assert [parts(text) for text in stored["text"]] == [
        [
            ("Cough.", "history"),
            ("Fever", "history"),
            ("Mass", None),
            ("No effusion", "impression"),
        ],
        [("Clear", None)],
    ]
    digests = [text_digest("Cough. Fever Mass No effusion"), text_digest("Clear")]
    assert list(stored["digest"]) == digests
    assert [text_digest(without_column_headings(text)) for text in stored["text"]] == digests


def test_openi_s_sections_can_be_left_in(openi):
    whole = read_openi(openi, SECTIONS)["text"]
    assert [section for _, section in parts(whole[0])][:3] == [
        "comparison",
        "indication",
        "findings",
    ]
    assert parts(whole[0])[-1][1] == "impression"
    with pytest.raises(InputError, match="Did you mean 'FINDINGS'"):
        read_openi(openi, ["findings"])


def test_a_rule_exported_by_the_first_release_decides_as_it_did(tmp_path):
    folder = invented.exported(tmp_path, "rules")
    texts = ["Granuloma: None.", "No effusion\nLarge granuloma"]
    assert load_model(folder).predict(texts).tolist() == [0, 1]
    header = json.loads((folder / "model.json").read_text())
    del header["label_options"], header["checksum"]
    (folder / "model.json").write_text(json.dumps(header | {"format": 1, "preparation": "plain-1"}))
    assert load_model(folder).predict(texts).tolist() == [1, 0]


RAW_SENTENCES = [
    "No effusion.",
    "Seen on 3/14/2019 by Dr. Example.",
    "A 5×3 µm <b>well-defined</b> caf&eacute; spot.",
    "Size &lt;1½ cm.",
    "Record 123456789 was read.",
    "Call 555-010-0199.",
    "No <!-- No effusion. --> change.",
]


@given(
    st.lists(st.sampled_from(RAW_SENTENCES), min_size=1, max_size=12),
    st.sampled_from([" ", "\r\n", "</p><p>", " <style>p {color: red}</style> "]),
)
def test_each_prepared_sentence_maps_to_its_own_raw_sentence(sentences, gap):
    raw = gap.join(sentences)
    (prepared,), _ = prepare_block([raw], {})
    alignment, found = Alignment(raw, prepared), split_report(prepared)
    starts = [len(gap.join([*sentences[:n], ""])) for n in range(len(sentences))]
    assert [alignment.raw_span(s.start, s.end) for s in found] == [
        (start, start + len(sentence)) for start, sentence in zip(starts, sentences, strict=True)
    ]


def test_a_token_maps_to_what_it_replaced():
    raw, prepared = "Seen 3/14/2019, a mass.", "Seen DATE_TIME, a mass."
    assert raw[slice(*raw_span(raw, prepared, 5, 14))] == "3/14/2019"


@given(st.text(), st.data())
def test_any_span_maps_inside_the_raw_text(raw, data):
    (prepared,), _ = prepare_block([raw], None)
    start = data.draw(st.integers(0, len(prepared)))
    first, end = raw_span(raw, prepared, start, data.draw(st.integers(start, len(prepared))))
    assert 0 <= first <= end <= len(raw)
