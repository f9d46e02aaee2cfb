"""Plain text from RTF and escapes, and prose that only looks like them."""

import base64
import json
import quopri
import urllib.parse

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinembed.readers.encoded import plain_parts, plain_text
from clinembed.readers.values import Unreadable

WORDS = st.sampled_from(
    ["No", "effusion", "5 µm", "a|b^c~d&e", "{x}", "s\\p", "\n", "\t", " ", "≤😀"]
)
REPORTS = st.lists(WORDS, max_size=12).map(lambda words: f"Chest\nMRN {''.join(words)}.")
NOTE = "Patient: Renée Okafor. No pneumothorax. The heart is normal in size.".encode()


def as_copy(text):
    return text.translate(str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t"}))


def as_hl7(text):
    marks = dict(zip("|^~&\\\n", ["F", "S", "R", "T", "E", ".br"], strict=True))
    return "".join(f"\\{marks[c]}\\" if c in marks else c for c in text)


def as_rtf(text):
    special = {"\\": "\\\\", "{": "\\{", "}": "\\}", "\n": "\\par ", "\t": "\\tab "}
    units = memoryview(text.encode("utf-16-le")).cast("h")
    body = (special.get(chr(u), chr(u)) if 0 <= u < 128 else f"\\u{u}?" for u in units)
    return "{\\rtf1\\ansi{\\fonttbl{\\f0 Arial;}}\\pard " + "".join(body) + "}"


@given(REPORTS)
@pytest.mark.parametrize(
    "layers",
    [
        *[(as_copy,), (as_hl7,), (as_rtf,), (as_copy, as_copy)],
        *[(as_hl7, as_copy), (as_rtf, as_copy), (as_rtf, as_hl7)],
    ],
)
def test_a_report_comes_back_from_under_each_wrapping(layers, report):
    wrapped = report
    for wrap in layers:
        wrapped = wrap(wrapped)
    assert plain_text(wrapped) == report


@given(REPORTS, st.integers(6, 40))
def test_rtf_may_be_cut_into_rows_anywhere(report, size):
    rtf = as_rtf(report)
    assert plain_parts([rtf[at : at + size] for at in range(0, len(rtf), size)]) == [report]


@pytest.mark.parametrize(
    "prose",
    [
        r"s\p CABG, left\right and benign\normal",
        r"Effusion: yes\no",
        r"Saved to D:\scans\nov\report",
        r"Images are under E:\notes\temp and \\pacs\new\run1.",
        "Line one\nsee \\notes",
        "Pneumoperitoneum",
        "Normal\nchest\nfilm",
        "[**Hospital 1**] {sic} b'day",
        "<?xml version='1.0'?><html><p>Clear.</p></html>",
        "a" * 100,
        "-" * 70 + "\nNormal",
        "<b><i>Clear.</i></b>",
        "<report>Clear.</report>",
        "EF=55%, stenosis 40%-60%, HR=20\nPID 12",
    ],
)
def test_prose_is_left_as_it_is(prose):
    assert plain_text(prose) == prose


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (r"There is no\neffusion", "There is no\neffusion"),
        (r"s\p CABG\r\nNo mass", "s\\p CABG\nNo mass"),
        (r"\H\No\N\ mass\.sp 2\right\X0D0A\s\p\.in+4\op", "No mass\nright\ns\\p op"),
        (r"Pneumothorax:\tnone", "Pneumothorax:\tnone"),
        ("MRN:_x000D_\n48213", "MRN:\n48213"),
        (json.dumps("Dr.\xa0Renée 😀\nNo mass")[1:-1], "Dr.\xa0Renée 😀\nNo mass"),
        (r"{\rtf1 First.}{\rtf1 Addendum.} Signed.", "First.\nAddendum.\nSigned."),
        (r"{\rtf1 {\deleted No }mass}", "mass"),
        (r"{\rtf1 \strike No \u233?\'e9 \strike0 mass, \v old \plain new.}", "mass, new."),
        (r"{\rtf1{\fonttbl{\f1\fcharset161 Arial;}}5 \f1\'ec\f0 m}", "5 μm"),
        (r'{\rtf1 See {\field{\*\fldinst{HYPERLINK "x"}}{\fldrslt{image}}} 3}', "See image 3"),
        ("<p><s>No <s>a</s> </s>mass <s cut</p>", "<p>mass <s cut</p>"),
        (
            "<style>.x{display:none}</style><b class='y x'>No</b>a",
            "<style>.x{display:none}</style>a",
        ),
        ("<p hidden>No</p><p title='hidden'>a</p>", "<p title='hidden'>a</p>"),
        (r"{\rtf1 MRN:\cell 48213\cell\row}", "MRN:\t48213"),
    ],
)
def test_untidy_encodings(written, plain):
    assert plain_text(written) == plain


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (r"{\rtf1 No \b mass", "cut short"),
        (r"{\rtf1\ansicpg1252 \'81 a}", "damaged"),
        ('{"div": "Clear."}', "JSON"),
        ("[{'data': 'Tm8='}]", "JSON"),
        ("MSH|^~\\&|RIS", "HL7 message"),
        ("<?xml version='1.0'?>\n<ClinicalDocument>", "XML"),
        ("%PDF-1.4", "PDF"),
        ("b'No mass.\\n'", "bytes"),
        ("\\x" + b"No pneumothorax.".hex(), "hexadecimal"),
        (NOTE.hex(), "hexadecimal"),
        ('{"No mass.","Clear."}', "array"),
        ("OBX|1|TX|||No mass.", "HL7 message"),
        ("<Report><Name>Okafor</Name></Report>", "XML"),
        ("System.Byte[]", "name of an object"),
        (urllib.parse.quote(NOTE), "percent-encoded"),
        (quopri.encodestring(NOTE).decode(), "quoted-printable"),
        ("Content-Type: text/plain\n\nTm8gbWFzcy4=", "MIME"),
        (as_copy(base64.encodebytes(NOTE).decode()), "base64"),
        (base64.encodebytes(NOTE).decode().replace("\n", " "), "base64"),
        ("^TEXT^^Base64^Tm8gbWFzcy4=", "base64"),
        (base64.b64encode("No mass.".encode("utf-16")).decode(), "base64"),
        (base64.b64encode(b"No pneumothorax.").decode(), "base64"),
        (base64.encodebytes(bytes(range(256))).decode(), "base64"),
    ],
)
def test_any_other_encoding_is_refused(text, problem):
    with pytest.raises(Unreadable, match=problem):
        plain_text(text)
