import csv
import html
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError
from clinembed.intrinsic import pair_generator, review_sheet
from clinembed.intrinsic.survey import (
    read_dictionary,
    read_survey,
    write_benchmark,
    write_dictionary,
)
from clinembed.readers.pairs import read_pairs
from clinembed.readers.prompts import read_prompts

PROMPTS = pd.DataFrame({"prompt": ["A ____ of <5 mm."], "answer": ["secret"]})
# record, role, background, years, region, two pairs, a prompt, status
RESPONSES = [
    ["1", "4", "6", "3", "2", "7", "1", " Nodule ", "2"],
    ["2", "4", "4", "10", "2", "6", "", "nodule.", "2"],
    ["3", "5", "", "", "3", "2", "4", "mass", "2"],
    ["4", "1", "", "", "", "1", "", "MASS", "0"],
    ["5", "2", "", "", "", "", "", "", "0"],
]
SHEET = (
    "term1,term2,prompt,A,B,C,mean\nnodule,mass,,7,6,,6.5\nrib,bone,,1,,,1\n"
    ",,A ___ of <5 mm.,Mass,mass ,,\n"
)


def fields_of(dictionary):
    with dictionary.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def export(dictionary, responses=RESPONSES, labelled=False):
    """Export as REDCap does, working from the dictionary's file alone."""
    fields = [field for field in fields_of(dictionary)[1:] if field[3] != "descriptive"]
    header = [html.unescape(field[4]) if labelled else field[0] for field in fields]
    header.append("Complete?" if labelled else f"{fields[0][1]}_complete")
    choices = [field[5] for field in fields] + ["0, Incomplete | 2, Complete"]
    labels = [dict(c.split(", ") for c in text.split(" | ") if c) for text in choices]
    rows = [[header[0], "Survey Timestamp" if labelled else "term_survey_timestamp", *header[1:]]]
    for row in responses:
        shown = [m.get(c, c) if labelled else c for c, m in zip(row, labels, strict=True)]
        rows.append(
            [row[0], "2024-05-01 09:30" if row[-1] == "2" else "[not completed]", *shown[1:]]
        )
    path = dictionary.with_name("export.csv")
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.fixture
def dictionary(tmp_path):
    model = Vectors(["nodule", "mass", "rib", "bone"], [[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
    proposals = pair_generator.propose_pairs(["nodule", "rib"], {"a": model, "b": model}, {}, 0)
    review_sheet.write_review_sheet(proposals, tmp_path / "review.csv")
    pairs = review_sheet.read_review_sheet(tmp_path / "review.csv")
    write_dictionary(pairs, PROMPTS, tmp_path / "dictionary.csv")
    return tmp_path / "dictionary.csv"


def test_the_dictionary_follows_redcaps_rules(dictionary):
    header, *fields = fields_of(dictionary)
    assert {len(row) for row in (header, *fields)} == {18}
    assert (header[0], fields[0][0]) == ("Variable / Field Name", "record_id")
    assert all(re.fullmatch(r"[a-z][0-9a-z_]{0,25}", field[0]) for field in fields)
    assert fields[-1][4] == "Sentence 1: A ______ of &lt;5 mm."
    assert "secret" not in dictionary.read_text(encoding="utf-8")


@pytest.mark.parametrize("labelled", [False, True])
def test_generated_pairs_go_to_a_survey_and_back(dictionary, labelled):
    survey = read_survey(export(dictionary, labelled=labelled), dictionary)
    assert survey.pairs.to_dict("list") == {
        "term1": ["nodule", "rib"],
        "term2": ["mass", "bone"],
        "score": [5, 2.5],
        "sd": pytest.approx([7**0.5, 4.5**0.5]),
        "n": [3, 2],
    }
    assert survey.prompts.iloc[0].tolist() == ["A [MASK] of <5 mm.", "nodule", 2 / 3, 3]
    counts = survey.responses
    assert (counts.finished, counts.unfinished, counts.blank, counts.used) == (3, 1, 1, 3)
    np.testing.assert_equal(survey.ratings.to_numpy(), [[7, 6, 2], [1, np.nan, 4]])
    participants = survey.participants.set_index("value")["n"]
    assert participants["Attending physician"] == participants["median 6.5 (range 3 to 10)"] == 2


def test_unfinished_responses_can_count_and_ties_are_kept(dictionary, tmp_path):
    survey = read_survey(export(dictionary), dictionary, unfinished="keep")
    assert "unfinished: 1 (counted" in str(survey.responses)
    pairs, prompts = write_benchmark(survey, tmp_path / "benchmark")
    assert read_pairs(pairs)["score"].tolist() == [4, 2.5]
    assert read_prompts(prompts)["answer"].tolist() == ["mass|nodule"]


def test_an_unanswered_question_is_left_out_with_a_warning(dictionary, tmp_path):
    survey = read_survey(export(dictionary, RESPONSES[1:2]), dictionary)
    assert survey.pairs["n"].tolist() == [1, 0]
    with pytest.warns(UserWarning, match="left out 1 of 2 pairs"):
        assert len(read_pairs(write_benchmark(survey, tmp_path)[0])) == 1


@pytest.mark.parametrize("rating", ["8", "0", "-3", "3.5", "high"])
def test_a_rating_off_the_scale_is_refused(dictionary, rating):
    responses = [RESPONSES[0], [*RESPONSES[1][:6], rating, *RESPONSES[1][7:]]]
    with pytest.raises(InputError, match=r"export\.csv, line 3, column 'pair_002_\w+': the rating"):
        read_survey(export(dictionary, responses), dictionary)


@pytest.mark.parametrize("labelled", [False, True])
def test_another_survey_of_the_same_length_is_refused(dictionary, tmp_path, labelled):
    pairs = pd.DataFrame({"term1": ["nodule", "rib"], "term2": ["mass", "spine"]})
    write_dictionary(pairs, PROMPTS, tmp_path / "other.csv")
    with pytest.raises(InputError, match=r"line 1, column '(pair_002|Pair 2).*another survey"):
        read_survey(export(tmp_path / "other.csv", labelled=labelled), dictionary)


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        (RESPONSES[:1] * 2, "line 3: record 1 is also on line 2"),
        (RESPONSES[3:], "are unfinished"),
        ([], "nobody has replied"),
    ],
)
def test_unusable_exports_are_refused(dictionary, responses, message):
    with pytest.raises(InputError, match=message):
        read_survey(export(dictionary, responses), dictionary)


def test_an_export_needs_its_dictionary_unaltered(dictionary):
    path = export(dictionary)
    with pytest.raises(InputError, match="give the data dictionary"):
        read_survey(path)
    dictionary.write_bytes(dictionary.read_bytes().replace(b"rib / bone", b"rib / spine"))
    with pytest.raises(InputError, match="no longer shows"):
        read_survey(path, dictionary)


def test_a_plain_spreadsheet(dictionary, tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text(SHEET)
    for survey in (read_survey(path), read_survey(path, dictionary)):
        assert survey.pairs["score"].tolist() == [6.5, 1]
        assert survey.prompts["share"].tolist() == [1]
        assert (list(survey.ratings), survey.responses.blank) == (["A", "B"], 1)
    path.write_text(SHEET.replace("bone", "spine"))
    with pytest.raises(InputError, match=r"line 3: .*another survey"):
        read_survey(path, dictionary)


@pytest.mark.parametrize("content", ["term1,term2,A\nrib,bone,5\n", "prompt,A\nA ___.,mass\n"])
def test_a_survey_may_have_one_kind_of_question(tmp_path, content):
    (tmp_path / "sheet.csv").write_text(content)
    assert len(write_benchmark(read_survey(tmp_path / "sheet.csv"), tmp_path)) == 1


TEXT = st.text("ab <>&\"'/|,@[]{}%=µ", min_size=1).map(lambda t: " ".join(t.split())).filter(bool)


@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=3), TEXT)
def test_the_dictionary_alone_recovers_any_question(tmp_path_factory, pairs, text):
    path = tmp_path_factory.getbasetemp() / "dictionary.csv"
    prompts = pd.DataFrame({"prompt": [f"{text} [MASK]"]})
    write_dictionary(pd.DataFrame(pairs, columns=["term1", "term2"]), prompts, path)
    read = read_dictionary(path)
    assert [field.content for field in read.pairs] == pairs
    assert read.prompts[0].content == (f"{text} [MASK]",)
    assert not any(re.search(r"[<>\[{]", field.label) for field in read.pairs + read.prompts)
