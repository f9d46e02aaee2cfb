"""Damaged and repetitive input is read or refused: no reader crashes, and none stalls."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from capped import capped
from clinembed import InputError, read_concepts, read_pairs, read_reports
from clinembed.readers.prompts import read_prompts

CASES = Path(__file__).parents[1] / "cases"
FILES = [
    *("feeds/struck.csv", "feeds/windows_path.csv", "feeds/hl7_coded_impression.hl7"),
    *("feeds/hl7_pdf_stub.hl7", "feeds/hl7_nte_addendum.hl7", "feeds/hl7_status_U.hl7"),
    *("feeds/fhir_both_resources.ndjson", "feeds/fhir_binary_in_bundle.ndjson"),
    *("feeds/fhir_contained_subject.ndjson", "feeds/fhir_superseded.ndjson"),
    *("exports/addendum_rows.csv", "exports/rtf_in_text_column.csv", "exports/rows_affected.txt"),
    *("exports/clarity_lines_unsorted.csv", "exports/postgres_copy_backslash_n.tsv"),
    *("exports/spark_backslash_quotes.csv", "exports/hl7_br_escapes.csv"),
]
SAMPLES = {Path(name).name: (read_reports, (CASES / name).read_text("utf-8-sig")) for name in FILES}
SAMPLES |= {
    "pairs.csv": (read_pairs, "term1,term2,score\nlung,heart,1.5\nrib,bone,3\n"),
    "prompts.csv": (read_prompts, "prompt,answer\nThe [MASK] is clear.,lung|chest\n"),
    "a.ann": (read_concepts, "T1\tSign 0 2;3 7\tNo mass\n"),
    "a.con": (read_concepts, 'c="mass" 1:1 1:1||t="problem"\n'),
    "a.pipe": (read_concepts, "a.txt|0-2,3-7|C1\na.txt||Sign||C1||3||7\n"),
    "a.pubtator": (read_concepts, "1|t|No mass\n1|a|Clear.\n1\t3\t7\tmass\tSign\tD1\n"),
    "a.conll": (read_concepts, "-DOCSTART- O\n\nNo O\nmass B-Sign\n"),
    "a.xml": (
        read_concepts,
        '<TEXT><![CDATA[No mass]]></TEXT><EVENT start="3" end="7" text="mass" type="Sign" />',
    ),
}
TOKEN = re.compile(r"(?s)\\?[A-Za-z]+|\d+|.")
MARKS = [*"\\{}[]<>\"'|^~&,;:\t\r\n -.0²é\0", "null", "{}", "[]", "true", "1e999", "9" * 5000]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def damaged(text, rng):
    """Return the text with a few of its tokens dropped, replaced or copied."""
    tokens = TOKEN.findall(text)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(tokens)), rng.randrange(len(tokens))
        new = rng.choice([[], [rng.choice(MARKS)], tokens[other : other + rng.randint(1, 12)]])
        tokens[at : at + rng.choice([0, 1, 1, 3])] = new
    return "".join(tokens)


def repetitive(text, rng, size):
    """Return the text with a run of its tokens repeated until it has `size` characters."""
    tokens = TOKEN.findall(text)
    at = rng.randrange(len(tokens))
    run = "".join(tokens[at : at + rng.choice([1, 1, 2, 3, 5, 8, 20, 60])])
    return "".join([*tokens[:at], run * (size // len(run)), *tokens[at:]])


def read_or_refuse(folder, name, text):
    (folder / "a.txt").write_text("No mass")
    (folder / name).write_bytes(text.encode())
    with suppress(InputError):
        SAMPLES[name][0](folder / name)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    rng = random.Random(name)
    for _ in range(15):
        read_or_refuse(tmp_path, name, damaged(SAMPLES[name][1], rng))


@pytest.mark.parametrize("name", SAMPLES)
def test_so_is_a_repetitive_one(tmp_path, name):
    text = repetitive(SAMPLES[name][1], random.Random(name), 30_000)
    capped(read_or_refuse, tmp_path, name, text, seconds=20)


@pytest.mark.parametrize("name", ["a.ann", "a.con", "a.pipe", "a.pubtator", "a.xml"])
def test_an_offset_of_thousands_of_digits_is_refused(tmp_path, name):
    (tmp_path / "a.txt").write_text("No mass")
    (tmp_path / name).write_text(re.sub("7|1:1", "9" * 5000 + r"\g<0>", SAMPLES[name][1]))
    with pytest.raises(InputError):
        read_concepts(tmp_path / name)
