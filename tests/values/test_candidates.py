"""The estimators of classes and numbers, and what they read. The sentences are model-labelled."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import cohen_kappa_score

from clinembed import EvidenceClassifier, InputError, ValueExtractor, find_mentions
from clinembed.corpus.typed_labels import answer_value, read_number
from clinembed.params.loading import load_params
from clinembed.params.schema import Statistics
from clinembed.readers.values import Unreadable
from clinembed.stats import values as scores
from clinembed.text.cleaning import normalise
from clinembed.text.mentions.keywords import fold
from clinembed.text.quantities import quantities, written
from registry import stones

STAGES = {f"T{n}": [rf"/\bp?T{n}/"] for n in (3, 1, 2)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3.2 x 1.8 cm", [(3.2, "cm", "largest"), (1.8, "cm", "smaller")]),
        ("8mm×1,2cm", [(8, "mm", "smaller"), (1.2, "cm", "largest")]),
        ("a 4-mm, a .5 cm", [(4, "mm", "alone"), (0.5, "cm", "alone")]),
        ("3-4 mm", [(3, "mm", "low"), (4, "mm", "high")]),
        ("nodes (2/14)", [(2, "", "part"), (14, "", "whole")]),
        ("Two (2) of twenty-one nodes", [(2, "", "part"), (21, "", "whole")]),
        ("1½ cm or 3/4 inch", [(1.5, "cm", "alone"), (0.75, "inch", "alone")]),
        ("one and a half centimetres", [(1.5, "centimetres", "alone")]),
        ("1,200 g", [(1200, "g", "alone")]),
        ("Size (cm): 6.9", [(6.9, "cm", "alone")]),
        ("score of -2.5", [(-2.5, "", "alone")]),
        ("pT2 on 3/4/2019 at 10:30, someone often", []),
    ],
)
def test_numbers_are_read_as_written(text, expected):
    found = quantities(fold(normalise(text)))
    assert [(number.value, number.unit, number.role) for number in found] == expected


@given(st.text("0123456789.,/-x cmtwof()", max_size=30))
def test_any_text_gives_finite_numbers_in_order(text):
    found = list(quantities(text))
    assert all(np.isfinite(number.value) and number.start < number.end for number in found)
    assert [number.start for number in found] == sorted(number.start for number in found)


@pytest.mark.parametrize(
    ("typed", "value"),
    [("12 mm", 12), ("1,2", 1.2), ("1.2CM", 12), (" 7.0 ", 7), ("five", 5), ("Not stated", np.nan)],
)
def test_typed_numbers(typed, value):
    np.testing.assert_equal(read_number(typed, "mm"), value)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("<5", "limit"),
        ("≥ 10", "limit"),
        ("3-4", "several"),
        ("3 x 2 cm", "several"),
        ("1,200", "comma"),
        ("12 g", "another unit"),
        ("big", "not a number"),
    ],
)
def test_a_doubtful_number_is_refused_with_the_cause(typed, cause):
    with pytest.raises(Unreadable, match=cause):
        read_number(typed, "mm")


@given(st.integers(-(10**7), 10**7))
def test_a_stored_number_follows_a_change_of_unit(thousandths):
    stored = "=" + written(thousandths / 1000, "cm")
    assert answer_value(stored, {"unit": "mm"}) == pytest.approx(thousandths / 100)


@pytest.mark.parametrize(
    ("keyword", "text", "found"),
    [
        (r"/\bp?T1/", "Stage pT1a. Not T2. No T1.", [("pT1", True), ("T1", False)]),
        ("/non-small/", normalise("Non-small cell."), [("Non_small", True)]),
        ("/grade [2-3]/", "Grade 1. Grade 3.", [("Grade 3", True)]),
        ("/œdème|lésion/", "Une lésion.", [("lésion", True)]),
    ],
)
def test_a_keyword_between_slashes_is_a_regular_expression(keyword, text, found):
    assert [(text[m.start : m.end], m.affirmed) for m in find_mentions(text, [keyword])] == found


@pytest.mark.parametrize(
    "keyword", ["p?T1", "T[1-4]", "a|b", r"\bT1", "nodul.*", "/T1/i", "/(/", "/\bT1/"]
)
def test_other_pattern_syntax_is_refused(keyword):
    with pytest.raises(InputError, match="stage"):
        load_params({"name": "x", "labels": {"stage": {"keywords": [keyword]}}})
    with pytest.raises(InputError):
        EvidenceClassifier({"a": [keyword], "b": []}).fit(["a", "b"], ["a", "b"])


@pytest.mark.parametrize("labels", [["T1"], ["T1", "T1", "T2", "T1"]])
def test_with_few_labels_the_classes_follow_their_keywords(labels):
    texts = [f"Specimen {at}. Stage p{label}." for at, label in enumerate(labels)]
    model = EvidenceClassifier(STAGES).fit(texts, labels)
    new = ["Margins clear. Stage pT3.", "Stage p T 2, N0.", "Stage pTI."]
    assert model.classes_.tolist() == ["T1", "T2", "T3"]
    assert model.predict(new).tolist() == ["T3", "T2", "T1"]
    row = model.explain(new).iloc[0]
    assert (row.label, new[0][row.start : row.end]) == ("T3", "Stage pT3.")
    assert model.predict_proba([]).shape == (0, 3)


def test_classes_share_what_they_learn_and_fall_back_on_the_whole_report():
    depth = {"T1": "mucosa", "T2": "muscle"}
    rows = [
        (text, own)
        for at in range(12)
        for own, other in (("T1", "T2"), ("T2", "T1"))
        for text in (
            f"Case {at}. Cassette {other} was cut. Final stage {own}."
            if at % 2  # in both orders, so that only the wording tells
            else f"Case {at}. Final stage {own}. Cassette {other} was cut.",
            f"Case {at}. The tumour reaches the {depth[own]}.",
        )
    ]
    model = clone(EvidenceClassifier(STAGES)).fit(*zip(*rows, strict=True))
    new = [
        "Cassette T1 was cut. Final stage T3.",
        "Final stage T1. Cassette T3 was cut.",
        "Into muscle. The tumour reaches the muscle.",
    ]
    assert model.predict(new).tolist() == ["T3", "T1", "T2"]
    assert model.predict_proba(new).max(axis=1).min() > 0.6
    np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)
    with pytest.raises(InputError, match="'T9', which is none of the classes"):
        model.fit(["a"], ["T9"])


def test_an_encoder_tells_classes_apart_by_words_that_training_lacked():
    class Initials:
        def encode(self, texts):
            return [[text.startswith("B"), text.startswith("L")] for text in texts]

    texts = [f"{'BL'[at % 2]}{'abcdefghijklmnopqrst'[at]}x." for at in range(20)]
    model = EvidenceClassifier({}, Initials()).fit(texts, ["brain", "lung"] * 10)
    assert model.predict(["Lobe.", "Bleed.", ""]).tolist()[:2] == ["lung", "brain"]


def test_a_size_is_converted_placed_and_may_be_unstated():
    train = stones(60).query("stone == 1")
    model = ValueExtractor(["calcul*"], "mm").fit(train["text"], train["size"])
    new = {
        "<b>Left</b> calculus of 1.8 × 3.2 cm.": (32, "3.2 cm"),
        "The calculus has grown from 4 to 6 mm.": (6, "6 mm"),
        "Calculus (was 2 x 9 mm) is five millimetres.": (5, "five millimetres"),
        "On the prior CT the calculus measured 3 mm. It now measures 7 mm.": (7, "7 mm"),
        "A calculus, 9 x 4 mm previously, is 11 mm.": (11, "11 mm"),
    }
    texts = [*new, "A small calculus is seen. The spleen measures 12 cm.", "Normal.", ""]
    found = model.explain(texts)
    assert [(r.value, texts[r.text_index][r.start : r.end]) for r in found.itertuples()] == [
        *new.values()
    ]
    assert np.isnan(model.predict(texts)[-3:]).all()


def test_a_count_can_be_a_sum_or_a_denial():
    rng, rows = np.random.default_rng(0), [("All nodes are negative for tumour.", 0)] * 3
    for a, b, c in rng.integers(1, 5, (30, 3)).tolist():
        rows.append((f"Left nodes: {a}/{a + c + 9}. Right nodes: {b}/{b + 6}. Size 2 cm.", a + b))
    model = ValueExtractor(["node*"]).fit(*zip(*rows, strict=True))
    new = ["Left nodes: 7/20. Right nodes: 6/11.", "The nodes are negative for tumour."]
    assert model.predict(new).tolist() == [13, 0]


def test_a_weight_counts_as_that_many_reports():
    nan, settings = np.nan, Statistics(resamples=100)
    reports = pd.DataFrame(
        {
            "truth": [1, 2, 5, nan, nan, 4],
            "predicted": [1, 3, 9, nan, 2, nan],
            "weight": [1, 1, 3, 2, 1, 2],
        }
    ).assign(group=range(6))
    found = scores.number_scores(reports, 1, settings)
    expected = {"exact": 0.3, "exact_if_stated": 1 / 7, "within": 0.4, "median_error": 4}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    ranks = reports.assign(truth=[0, 1, 2, 2, 1, 0], predicted=[0, 2, 2, 1, 1, 2])
    kappa = cohen_kappa_score(
        ranks["truth"], ranks["predicted"], weights="quadratic", sample_weight=ranks["weight"]
    )
    assert scores.weighted_kappa(ranks, settings).value == pytest.approx(kappa)


def test_the_cut_comes_from_other_folds_and_gives_its_accuracy():
    rng, n = np.random.default_rng(0), 20_000
    confidence = rng.uniform(0.5, 1, n)  # calibrated, so those above 0.9 are 95% right
    reports = pd.DataFrame({"confidence": confidence, "right": rng.random(n) < confidence})
    reports = reports.assign(group=range(n), fold=np.arange(n) % 2)
    found = scores.unread_scores(scores.with_unread(reports, 0, 0.95), 0.05)
    assert found["unread"] == pytest.approx(0.2, abs=0.03)
    assert found["unread_accuracy"] == pytest.approx(0.95, abs=0.012)
    reports["right"] = reports["fold"] == 0
    assert not scores.with_unread(reports, 0, 0.95)["unread"].any()
    assert scores.unread_cut(reports.query("right").head(19), 0.95) is None
