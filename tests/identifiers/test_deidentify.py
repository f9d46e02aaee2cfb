import json
import re
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import asq_phi
import retyped
from clinembed import InputError, deidentify
from clinembed.corpus.preparation import prepare_block
from clinembed.datasets.corpora import read_openi
from clinembed.identifiers.engine import TOKENS, deidentifier
from deidentification import NO_CUE, TERM, handled, outcomes, sentences

ROOT = Path(__file__).parents[2]
DEVELOPMENT = ROOT / "benchmarks" / "sentences" / "development.txt"
CASES = [
    case
    for name in ("identifiers.json", "cases/identifiers.json")
    for case in json.loads((ROOT / "tests" / name).read_text("utf-8"))
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr. Oyelaran was told at 14:32 on 3/4/19.",
            "Dr. PERSON was told at DATE_TIME on DATE_TIME.",
        ),
        ("Patient: MÜLLER, JOSÉ  DOB: 2 May 1950", "Patient: PERSON  DOB: DATE_TIME"),
        ("A 67-year-old man; 45F with pain", "A AGE-year-old man; AGEF with pain"),
        ("MRN 0012-44, Acc# CT19-004512, 48151623", "MRN MRN, Acc# ACCESSION, MRN"),
        ("(615) 555-0142, a.b@example.org", "PHONE_NUMBER, EMAIL_ADDRESS"),
        ("SSN 078-05-1120, www.example.org/a?b=1.", "SSN US_SSN, URL."),
        ("Lives at 12 Elm Street, Dayton, OH 45402.", "Lives at LOCATION."),
        ("Sent from Eastbrook Medical Center.", "Sent from LOCATION."),
        ("Ms. Vantongeren fell.\r\nVantongeren  is sore.", "Ms. PERSON fell.\r\nPERSON  is sore."),
        ("[**Hospital1 18**] on [**3-1**]", "LOCATION on DATE_TIME"),
    ],
)
def test_identifiers_become_tokens(text, expected):
    assert deidentify(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Disc bulges at T11-12, L4/5 and C5-6-7; 1.2 x 3.4 x 10.5 cm.",
        "Repeat in 6 months or 3/12. Stable since 2019. A 2-week-old fracture.",
        "Series 3, image 12/45 may show it (4:37); images 100-1200.",
        "Jones fracture, Baker's cyst, Foley and Swan-Ganz catheters; circle of Willis.",
        "Switched from Coumadin to Eliquis. Omnipaque 350, 500-1000 mL; 14F pigtail drain.",
        "Left breast mass at 2:00, 5 cm from the nipple. BI-RADS 4. Gleason 3+4.",
        "MR ANGIOGRAM OF THE HEAD. CHEST, PA AND LATERAL. Gestational age 20 weeks.",
        "Takes Allegra 180 mg. Hoffman is negative. Followed in Pediatric Urology.\nCC: Fall",
        "Nodule <5 mm, 5×3 µm\t\n",
        "",
    ],
)
def test_what_radiologists_mean_stays(text):
    assert deidentify(text) == text


_PIECES = ["Dr", "Dr.", "Smith", "J", "and", "of", "at", "St", "Hospital", "MD", "3/4/19", "by"]
_PIECES += ["May", "12", "Patient:", "TX", "Dayton", "s", "d/w", "The", "İ", "de", "A", "NHS"]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(_PIECES) | st.text(max_size=4),
            st.sampled_from([" ", ", ", "\n", ". ", ""]),
        ),
        max_size=12,
    )
)
def test_nothing_but_whole_spans_changes(pieces):
    text = "".join(word + gap for word, gap in pieces)
    kept = re.split("|".join(TOKENS), deidentify(text))
    assert re.fullmatch(".+".join(map(re.escape, kept)), text, re.DOTALL)


def test_a_long_report_loses_nothing_at_the_seams_and_one_too_long_is_refused():
    line = "Seen by Dr. Oyelaran on 3/4/2019, with a 5 mm nodule. "
    assert deidentify(line * 400) == deidentify(line) * 400
    with pytest.raises(InputError, match="limit is 1,000,000"):
        deidentify("a" * 1_000_001)


def test_users_add_patterns_and_words_to_keep():
    text = "Bed W7-12, near Dayton."
    assert (
        deidentify(text, patterns={"BED": r"W\d-\d+"}, keep=["dayton"]) == "Bed BED, near Dayton."
    )
    with pytest.raises(InputError, match="no regular expression"):
        deidentify(text, patterns={"BED": "("})


def test_patterns_and_phrases_to_keep_see_through_spaces_and_wraps_too():
    options = {"patterns": {"BED": r"W\d-\d+|Z\xa0\d"}, "keep": ["Jane\xa0Okafor  Scale"]}
    assert deidentify("W7\u201112, W7-\n12, Z\xa03", **options) == "BED, BED, BED"
    text = "Worse on the Jane\r\n Okafor&nbsp;Scale."
    assert deidentify(text, **options) == text


@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(case["text"][:30]))
def test_each_known_case(case):
    for result in (deidentify(case["text"]), prepare_block([case["text"]], {})[0][0]):
        assert [string for string in case["remove"] if string in result] == []
        assert [string for string in case["keep"] if string not in result] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\xa0b 14\xa0March\xa02019\xa0c", "a\xa0b DATE_TIME\xa0c"),
        ("SSN 512 - 44 - 7093, 615 - 555 - 0142", "SSN US_SSN, PHONE_NUMBER"),
        ("Study of March\n\n14, 2019.\n\nClear.", "Study of DATE_TIME.\n\nClear."),
        ("Dr. Oka\xadfor, ＭＲＮ：１２３４５６", "Dr. PERSON, ＭＲＮ：MRN"),
        ("Write to jane.doe\n@example.org", "Write to EMAIL_ADDRESS"),
        ("Seen by Dr. Ada Okafor\nFINDINGS:\nClear.", "Seen by Dr. PERSON\nFINDINGS:\nClear."),
        ("Dr. Bones read it.\nBones: Normal.", "Dr. PERSON read it.\nBones: Normal."),
        ("Dr. Foster met the foster parents.", "Dr. PERSON met the foster parents."),
        ("Discussed with Epstein.", "Discussed with PERSON."),
    ],
)
def test_only_the_identifier_goes_however_it_is_typed(text, expected):
    assert deidentify(text) == expected


@pytest.mark.parametrize("form", ["{}: Normal.", "{}\nNormal.", "{} are intact.", "{} - normal"])
def test_anatomy_that_opens_a_line_is_no_name(form):
    parts = "Bones|Colon|Hands|Iris|Lens|Pelvic Organs|Vena Cava|Corona Radiata|Lips|Canals|Back"
    for part in [*parts.split("|"), *parts.upper().split("|")]:
        text = f"FINDINGS:\nHeart: Normal size\n{form.format(part)}\nIMPRESSION: None."
        assert deidentify(text) == text


def test_the_vocabularies_are_pinned_so_that_every_machine_has_the_same():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    for package in ("simple-icd-10-cm", "lemminflect", "drug-named-entity-recognition"):
        assert f"{package}=={version(package)}" in wanted


@pytest.mark.parametrize("rounds", [2, pytest.param(30, marks=pytest.mark.slow)])
def test_no_identifier_comes_back_with_other_spaces_hyphens_and_line_breaks(rounds):
    marked = [*sentences(DEVELOPMENT), *sentences(DEVELOPMENT.with_name("fresh.txt"))]
    found = list(retyped.outcomes(marked, rounds, seed=rounds))
    wrong = [(mark.kind, text[mark.start : mark.end]) for mark, right, text in found if not right]
    assert len(found) > 5000 * rounds
    assert [(kind, string) for kind, string in wrong if kind != TERM] == []
    assert len(wrong) < 0.002 * len(found)


def test_the_rules_remove_96_percent_of_asq_phi(shared):
    queries = asq_phi.queries(shared / "samples" / "asq_phi" / "queries.txt")
    gone = [each for query in queries for each in handled(query, deidentifier().spans(query.text))]
    assert sum(gone) >= 0.96 * len(gone) > 1000


def test_the_rules_hold_their_level_on_the_model_labelled_development_sentences():
    results = list(outcomes(sentences(DEVELOPMENT)))
    terms = [right for kind, right, _ in results if kind == TERM]
    identifiers = [right for kind, right, _ in results if kind not in (TERM, NO_CUE)]
    assert sum(terms) >= 0.99 * len(terms)
    assert sum(identifiers) >= 0.96 * len(identifiers)


def test_open_i_is_left_nearly_as_it_is(openi):
    found = [deidentifier().spans(text) for text in read_openi(openi)["text"]]
    altered = sum(any(s.kind not in ("AGE", "DATE_TIME") for s in spans) for spans in found)
    assert altered < 0.01 * len(found)
