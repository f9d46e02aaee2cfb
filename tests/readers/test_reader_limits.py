"""The limits of the readers, each under a cap on memory and time."""

import gzip
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
from test_reports import write

from apply.test_applying import export
from capped import capped
from clinembed import InputError, load_vectors, read_concepts, read_reports
from clinembed.cli import main
from clinembed.readers.encoded import plain_text

MEGABYTE = 2**20


def swollen(start, filling, megabytes=2000):
    """Members of a gzip file may follow each other, so gigabytes are written in no time."""
    member = gzip.compress(filling * (MEGABYTE // len(filling)))
    return gzip.compress(start) + member * megabytes


def refused(path, problem, **options):
    with pytest.raises(InputError, match=problem):
        capped(lambda: read_reports(path, **options), megabytes=400)


@pytest.mark.parametrize(
    ("name", "start", "filling", "problem"),
    [
        ("a.csv.gz", b"id,text\n1,", b"a", "line 2: the line has more than 20,000,000"),
        ("a.csv.gz", b'id,text\n1,"', b"a" * 99 + b"\n", "line 2: a quoted cell.* 20,000,000"),
        ("a.csv.gz", b"id,text\n1,a\n", b"," * 30_000 + b"a\n", "line 3: .* 20,000 columns"),
        ("a.jsonl.gz", b'{"text": "', b"a", "line 1: one JSON value has more than 20,000,000"),
        ("a.csv.gz", b"id,text\n1,a", b"\n", "a blank stretch has more than 20,000,000"),
        ("a.json.gz", b'{"text": ', b"[", "nested too deeply"),
        ("a.json.gz", b"", b'{"a":', "nested too deeply"),
        ("a.hl7.gz", b"MSH|^~\\&|\r", b"OBX|1|TX|||a\r", "line 1: .* 100,000 segments"),
    ],
)
def test_a_small_file_that_swells_is_refused(tmp_path, name, start, filling, problem):
    refused(write(tmp_path / name, swollen(start, filling)), problem)


@pytest.mark.parametrize(
    ("name", "start", "filling", "problem"),
    [
        ("a.csv.gz", b"id,text\n1,{\\rtf1 ", b"a ", "line 2, .* the limit is 3,000,000"),
        ("a.hl7.gz", b"MSH|^~\\&|\rOBX|1|TX|||", b"a~", "line 1: .* 500,000 separators"),
    ],
)
def test_a_shorter_text_is_refused_before_a_slow_decoding(tmp_path, name, start, filling, problem):
    refused(write(tmp_path / name, swollen(start, filling, megabytes=5)), problem)


@pytest.mark.parametrize("name", ["rtf_fonts_100.csv", "rtf_links_800.csv"])
def test_rtf_with_many_fonts_or_links_is_read(name):
    (text,) = capped(read_reports, Path(__file__).parents[1] / "cases/feeds" / name)["text"]
    assert "clear" in text and "\\" not in text and "HYPERLINK" not in text


def test_a_picture_in_rtf_does_not_count():
    picture = "{\\pict\\pngblip\n" + ("89ab" * 32 + "\n") * 30_000 + "}"
    assert capped(plain_text, f"{{\\rtf1 No {picture}mass.}}") == "No mass."


def test_vectors_have_their_limits_too(tmp_path):
    path = write(tmp_path / "a.vec.gz", swollen(b"lung 0.5 0.5\n" * 3, b"a"))
    with pytest.raises(InputError, match="line 4 has more than 1,000,000 bytes"):
        capped(load_vectors, path, megabytes=100)
    write(tmp_path / "vectors.json", "[" * 100_000)
    with pytest.raises(InputError, match="nested too deeply"):
        capped(load_vectors, tmp_path, megabytes=100)


def test_a_report_is_not_joined_without_end(tmp_path):
    path = write(tmp_path / "a.csv.gz", swollen(b"id,text\n", b"1," + b"a" * 999 + b"\n", 30))
    refused(path, "line 2: the rows with this id are past the limit", repeated_ids="join")


def test_an_archive_s_text_or_a_workbook_s_does_not_swell_either(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", b"a" * 21 * MEGABYTE)
        archive.writestr("b.txt", "Clear.")
    refused(tmp_path / "a.zip", "file 1 in the order of names: the file has more than")
    refused((tmp_path / "a.zip").rename(tmp_path / "a.xlsx"), "limit of 200 times its size")
    with pytest.raises(InputError, match="more than 200,000,000 bytes"):
        capped(read_concepts, write(tmp_path / "a.txt.gz", swollen(b"", b"a")))


def test_a_list_or_a_bundle_on_one_line_may_be_longer_than_any_limit(tmp_path):
    entry = {"resource": {"resourceType": "DiagnosticReport", "conclusion": "Clear."}}
    entries = [entry | {"fullUrl": str(n), "unread": "a" * MEGABYTE} for n in range(21)]
    path = write(tmp_path / "a.json", json.dumps({"resourceType": "Bundle", "entry": entries}))
    with pytest.warns(UserWarning, match="only a conclusion, which was read: 21"):
        assert len(read_reports(path)) == 21


@pytest.mark.parametrize("far", ["Z100000", "XFD1048576"])
def test_a_formatted_cell_far_below_the_table_costs_nothing(tmp_path, far):
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append(["1", "Clear."])
    book.active[far].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "a.xlsx")
    reports = capped(read_reports, tmp_path / "a.xlsx", megabytes=200, seconds=3)
    assert reports.values.tolist() == [["1", "Clear."]]


def test_predict_refuses_an_oversized_report(tmp_path, capfd):
    model = export(tmp_path / "m", "rules", ["mass"], deidentify=False, text=None, id=None)
    path = write(tmp_path / "a.csv", "id,text\n1," + "No mass. " * 120_000)
    assert (
        capped(main, ["predict", str(model), str(path), "--output", str(tmp_path / "o.csv")]) == 2
    )
    assert "line 2: the report has 1,080,000 characters" in capfd.readouterr().err
    assert not (tmp_path / "o.csv").exists()
