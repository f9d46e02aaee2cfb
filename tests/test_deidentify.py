import re
import socket
from pathlib import Path

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from clinembed import InputError, deidentify
from clinembed.corpus.identifiers.engine import TOKENS, deidentifier
from clinembed.sources.openi import read_openi
from deidentification import NO_CUE, TERM, outcomes, sentences

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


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


def test_a_name_model_adds_names_and_a_missing_one_is_never_downloaded(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it opened a connection"))
    model = spacy.blank("en")
    patterns = [{"label": "PERSON", "pattern": word} for word in ("zorblatt", "Foley")]
    model.add_pipe("entity_ruler").add_patterns(patterns)
    model.to_disk(tmp_path)
    text = "The Foley is out, per zorblatt (z@example.org)."
    assert (
        deidentify(text, name_model=str(tmp_path))
        == "The Foley is out, per PERSON (EMAIL_ADDRESS)."
    )
    with pytest.raises(InputError, match="'en_absent' is neither"):
        deidentify(text, name_model="en_absent")


def test_the_rules_hold_their_level_on_the_model_labelled_development_sentences():
    results = list(outcomes(sentences(BENCHMARKS / "sentences" / "development.txt")))
    terms = [right for kind, right, _ in results if kind == TERM]
    identifiers = [right for kind, right, _ in results if kind not in (TERM, NO_CUE)]
    assert sum(terms) >= 0.99 * len(terms)
    assert sum(identifiers) >= 0.96 * len(identifiers)


def test_open_i_is_left_nearly_as_it_is(openi):
    found = [deidentifier().spans(text) for text in read_openi(openi)["text"]]
    altered = sum(any(s.kind not in ("AGE", "DATE_TIME") for s in spans) for spans in found)
    assert altered < 0.01 * len(found)
