import json
import re
import textwrap
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from clinembed import InputError, find_mentions
from clinembed.classification.models.classifier import Recipe, build_classifier
from clinembed.text.cleaning import normalise_lines
from clinembed.text.mentions import MentionFinder
from clinembed.text.structure import split_report

HERE = Path(__file__).parents[1]
CASES = [
    case
    for name in ("mentions.json", "cases/mentions.json")
    for case in json.loads((HERE / name).read_text("utf-8"))
]
EXAMPLES = yaml.safe_load((HERE / "mention_examples.yaml").read_text("utf-8"))


def affirmed(text, keyword="effusion", **options):
    return [mention.affirmed for mention in find_mentions(text, [keyword], **options)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_known_cases_raw_and_prepared(case):
    finder = MentionFinder(case["keywords"])
    assert finder.find(case["text"])
    assert finder.affirms(case["text"]) is case["present"]
    assert finder.affirms(normalise_lines(case["text"])) is case["present"]


@pytest.mark.parametrize("quality", EXAMPLES)
@pytest.mark.parametrize("prepare", [str, normalise_lines])
def test_invented_sentences(quality, prepare):
    def is_right(example):
        keyword = re.search("{(.*?)}", example)[1]
        mention = find_mentions(prepare(re.sub("[{}]", "", example)), [keyword])[0]
        if quality in ("affirmed", "uncertain"):
            return mention.affirmed and mention.uncertain == (quality == "uncertain")
        if quality == "out_of_scope":
            return not mention.affirmed and not mention.negated
        return getattr(mention, quality) and not mention.affirmed

    assert [example for example in EXAMPLES[quality] if not is_right(example)] == []


def test_a_mention_names_its_place_section_and_cue():
    text = "İ HISTORY: Effusion?\r\nFINDINGS: No evidence\r\nof pleural\r\n  EFFUSIONS."
    found = find_mentions(text, ["effusion", "pleural effusion*"])
    assert [(text[m.start : m.end], m.section, m.cue) for m in found] == [
        ("Effusion", "history", "?"),
        ("pleural\r\n  EFFUSIONS", "findings", "no evidence of"),
    ]


@pytest.mark.parametrize(
    ("keyword", "text", "count"),
    [
        ("ground-glass", "ground glass, Ground_glass, ground‑glass", 3),
        ("*pneumothora*", "Hydropneumothorax, pneumothoraces", 2),
        ("mass", "massive, biomass", 0),
        ("Sjögren", "Sjogren, SJÖGREN", 2),
        ("c++ (a)", "c++ (a)", 1),
        ("pleural thickening", "Pleural.\n\nThickening", 0),
    ],
)
def test_keywords_match_whole_words_however_written(keyword, text, count):
    assert len(find_mentions(text, [keyword])) == count


def test_no_keywords_find_nothing_and_a_keyword_is_not_its_own_cue():
    assert find_mentions("Effusion.", []) == []
    assert affirmed("There is no reflow in the vessel.", "no reflow") == [True]


def test_a_label_chooses_its_sections_and_whether_doubt_counts():
    text = "INDICATION: History of cough.\nFH: Mother had cough.\nIMPRESSION: Possible cough."
    assert affirmed(text, "cough") == [False, False, True]
    assert affirmed(text, "cough", uncertain=False) == [False, False, False]
    assert affirmed(text, "cough", sections=["History"]) == [True, False, False]
    assert affirmed(text, "cough", sections=["family_history"]) == [False, True, False]
    own = {"headings": {"nursing": ["RN NOTE"]}, "sections": ["nursing"]}
    assert affirmed("Cough.\nRN note: Cough.", "cough", **own) == [False, True]


@pytest.mark.parametrize(
    ("cues", "text"),
    [
        ({"negated": ["kein|keine"]}, "Keine effusion."),
        ({"negated_after": ["has dried up"]}, "The effusion has entirely dried up."),
        ({"ignored": ["no wonder"]}, "No wonder about the effusion."),
        ({"stops": ["plus"]}, "No mass plus effusion."),
        ({"ignored": ["history of"]}, "History of effusion."),
    ],
)
def test_given_cues_change_the_decision_for_that_call_alone(cues, text):
    (before,) = affirmed(text)
    assert affirmed(text, cues=cues) == [not before]
    assert affirmed(text) == [before]


def test_the_window_counts_words_on_both_sides():
    for text in ("No one two effusion.", "Effusion one two is absent."):
        assert (affirmed(text, window=2), affirmed(text, window=3)) == ([True], [False])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"text": None}, "NoneType"),
        ({"keywords": "mass"}, "as a list"),
        ({"keywords": ["*"]}, "not a word"),
        ({"cues": ["no"]}, "for each kind"),
        ({"cues": {"negate": ["nix"]}}, "Did you mean 'negated'"),
        ({"cues": {"negated": "nix"}}, "cues.negated: give a list"),
        ({"cues": yaml.safe_load("negated: [no]")}, "put quotes"),
        ({"cues": {"negated": ["den*"]}}, "List its forms"),
        ({"cues": {"negated": [" "]}}, "no words"),
        ({"headings": {"findings": "READ"}}, "headings.findings: give a list"),
        ({"headings": {"findings": [":"]}}, "no heading"),
        ({"sections": ["finding"]}, "Did you mean 'findings'"),
        ({"sections": "findings"}, "as a list"),
        ({"uncertain": "no"}, "true or false"),
        ({"window": 0}, "1 or more"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises(InputError, match=message):
        find_mentions(**{"text": "A mass.", "keywords": ["mass"]} | given)


PIECES = re.split(
    r"\|", "mass| |\n|\r\n|no|not|is|absent|,|.|:|-|(|)|?|and|HISTORY|FINDINGS|_|é|ß|1|*|/"
)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=40).map(" ".join))
def test_every_keyword_in_a_sentence_is_found_once(text):
    text += "\n\nMass."
    sentences = split_report(text)
    expected = [
        word.span()
        for word in re.finditer(r"(?i)(?<![^\W_])mass(?![^\W_])", text)
        if any(s.start <= word.start() < s.end for s in sentences)
    ]
    finder = MentionFinder(["mass"])
    assert [mention[:2] for mention in finder.find(text)] == expected
    assert finder.find(text, sentences) == finder.find(text)


STATEMENTS = {
    "There is no focal consolidation, pneumothorax or layering pleural effusion.": False,
    "A small effusion is seen at the left base.": True,
    "The effusion that was seen last month has resolved.": False,
    "The heart is not enlarged and there is an effusion.": True,
    "No significant interval change in the right effusion.": True,
}


@given(st.lists(st.sampled_from(list(STATEMENTS)), min_size=2), st.integers(60, 100), st.booleans())
def test_wrapping_and_capitals_change_nothing(statements, width, capitals):
    text = "\r\n".join(textwrap.wrap(" ".join(["Findings:", *statements]), width))
    assert affirmed(text.upper() if capitals else text) == [STATEMENTS[s] for s in statements]


def test_the_keyword_rule_takes_its_window_and_each_label_s_options():
    options = [{}, {"sections": ["history"]}, {"uncertain": False}]
    recipe = Recipe({"negation_window": 2}, [["cough"]] * 3, label_options=options)
    texts = ["HISTORY: Cough.", "Possible cough.", "No cough.", "No wet or dry cough."]
    assert build_classifier("rules", recipe).probabilities(texts).tolist() == [
        [0, 1, 0],
        [1, 0, 0],
        [0, 0, 0],
        [1, 0, 1],
    ]


def test_negation_on_the_context_kit(shared):
    lines = (shared / "samples/context/sentences.tsv").read_text("latin-1").splitlines()
    rows = [line.split("\t") for line in lines]
    found = [any(m.negated for m in find_mentions(row[3], [row[2]])) for row in rows]
    assert f1_score([row[4] == "Negated" for row in rows], found) >= 0.975


def test_openi_s_findings_survive_its_indications(openi):
    from mentions import current_rule, labelled_reports, scores

    reports = labelled_reports()
    plain, whole = (scores(reports, c, current_rule)["all"].mean() for c in ("text", "whole"))
    assert plain >= 0.825
    assert whole >= plain - 0.01
