"""The files that researchers are handed: split into columns, damaged, or from other programs."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import docx
import openpyxl
import pandas as pd
import pypdf
import pyreadstat
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from test_exports import texts
from test_reports import write, zipped

from clinembed import InputError, read_reports
from clinembed.apply.reading import Options, open_reports
from clinembed.corpus.build import read_documents

CASES = Path(__file__).parents[1] / "cases/exports"
SIX = pd.read_csv(CASES / "addendum_column.csv", dtype=str)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def pdf(*pages):
    """A PDF with a line of text on each page."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for n, line in enumerate(pages):
        stream = f"BT /F 9 Tf 9 700 Td ({line}) Tj ET"
        objects.append(f"<</Type/Page/Resources<</Font<</F 3 0 R>>>>/Contents {5 + 2 * n} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for n, one in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{n} 0 obj\n{one}\nendobj\n"
    return (
        f"{body}{table}trailer\n<</Root 1 0 R/Size 99>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
    )


def predicted(path, reading=None, **options):
    table = open_reports(path, reading or {}, Options(**options))
    return [table.document(report).text for report in table.reports()], table.notes


@pytest.mark.parametrize(
    "name",
    [
        *("header_repeated.csv", "two_row_header.xlsx", "merged_patient_cells.xlsx", "sas.xpt"),
        *("stata.dta", "spss.sav", "rows_affected.txt", "a_sheet_for_each_year.xlsx"),
    ],
)
def test_each_export_gives_the_same_six_reports(name):
    reports = read_reports(CASES / name)
    assert (
        reports.iloc[:, :3].values.tolist() == SIX[["Accession", "Report", "MRN"]].values.tolist()
    )
    assert predicted(CASES / name)[0] == SIX["Report"].tolist()


def test_a_database_s_nulls_are_blanks():
    assert (read_reports(CASES / "null_cells.csv")["text"] != "").tolist() == [1, 1, 0, 1, 0, 1]
    patients = read_reports(CASES / "nul_for_empty_cells.csv")["MRN"]
    assert patients.tolist() == ["55010", "55010", "", "55011", "55012", "55012"]


@pytest.mark.parametrize(
    ("name", "report", "end"),
    [
        ("findings_and_impression.csv", "CX4100", "beyond.\n\nLeft pneumothorax."),
        ("narrative_and_impression.csv", "CX4100", "beyond.\n\nLeft pneumothorax."),
        ("addendum_column.csv", "CX4101", "\n\nOn review there is a small right pneumothorax."),
    ],
)
def test_the_columns_of_a_report_s_sections_are_all_its_text(name, report, end):
    assert texts(CASES / name)[report].endswith(end)


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({"text": "A b c d.", "Findings": "Embolism", "Impression": "1"}, "A b c d."),
        (
            {"text": "Clear. Normal.", "impression": "Normal.", "Has Addendum": "Y"},
            "Clear. Normal.",
        ),
        ({"text": "Clear.", "Comments": "I think this is embolism"}, "Clear."),
        ({"History": "Is there any embolism?", "IMPRESSION_TEXT": "No."}, "No."),
        ({"Body": "A b c d.", "Conclusion": "E.", "Addendum 2": "F."}, "A b c d.\n\nE.\n\nF."),
        ({"Addended": "F.", "final_impression": "E.", "Report": "A b."}, "A b.\n\nE.\n\nF."),
        ({"Report": "A b.", "Radiologist's Impression": "E.", "Summary": "F."}, "A b.\n\nE."),
        ({"Findings": "A b c d.", "Assessment": "E.", "Addendum": "(null)"}, "A b c d.\n\nE."),
        ({"Gross": "A b c d.", "Final Diagnosis": "E.", "Comment": "F."}, "A b c d.\n\nE.\n\nF."),
    ],
)
def test_a_label_a_history_or_a_remark_is_no_section(tmp_path, columns, text):
    pd.DataFrame([{"id": "1"} | columns]).to_csv(path := tmp_path / "a.csv", index=False)
    assert texts(path) == {"1": text}


def test_a_model_reads_the_columns_that_its_study_named_or_would_find():
    path = CASES / "addendum_column.csv"
    named, notes = predicted(path, {"text": ["Report"]})  # as every model of 0.2.0 has them
    assert named == SIX["Report"].tolist() and "not read: 'Addendum'" in notes[0]
    assert "On review" in predicted(path, {"text": ["Report"], "text_found": True})[0][1]
    for stored in (["Report", "Addendum"], ["Findings", "Impression"]):
        found, _ = predicted(CASES / "header_repeated.csv", {"text": stored, "text_found": True})
        assert [text.split("\n")[-1] for text in found] == SIX["Report"].tolist()


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("cut_at_255_characters.csv", "cut the texts short at 255 characters: 5 end there"),
        ("patient_in_scientific_notation.csv", "column 'MRN': a spreadsheet has rounded"),
        ("id_in_scientific_notation.csv", "column 'Accession': a spreadsheet has rounded"),
        ("cda_folder", "XML files, such as CDA documents: 2"),
        ("dicom_sr_folder", "DICOM files: 2"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(own_study, name, problem):
    with pytest.raises(InputError, match=problem):
        read_reports(CASES / name, repeated_ids="last")
    with pytest.raises(InputError, match=problem):
        own_study(corpus={"path": str(CASES / name)}).check_data()


def test_cut_texts_can_be_kept_and_whole_ones_are_not_suspected(tmp_path):
    path = CASES / "cut_at_255_characters.csv"
    assert (
        len(read_reports(path, cut_texts="keep")) == len(predicted(path, cut_texts="keep")[0]) == 6
    )
    spread = [f"{n} of the lungs {'a ' * 200}"[: 240 + n % 16] for n in range(64)]
    ended = [f"{n} of the lungs {'a ' * 200}"[:254] + "." for n in range(5)]
    for whole in (spread, ended):
        pd.DataFrame({"text": whole}).to_csv(path := tmp_path / "a.csv", index=False)
        assert len(read_reports(path)) == len(whole)


def test_a_cut_that_three_dots_mark_is_noticed_too(tmp_path):
    cut = [f"{n} of the lungs {'a ' * 200}"[:252] + "..." for n in range(5)]
    pd.DataFrame({"text": cut}).to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="cut the texts short at 255"):
        read_reports(path)


@pytest.mark.parametrize("number", ["4.10023E15", '"4,1E+15"', "4.1e+15", "4E+15"])
def test_a_rounded_id_is_noticed_in_any_spelling(tmp_path, number):
    with pytest.raises(InputError, match="rounded"):
        read_reports(write(tmp_path / "a.csv", f"id,text\n{number},Clear.\n"))


def test_digits_that_a_spreadsheet_dropped_are_noticed_in_any_format(tmp_path):
    table = pd.DataFrame({"id": [4.10023123412345e17, 4.10023123412346e17], "text": ["a", "b"]})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(InputError, match="rounded"):
        read_reports(tmp_path / "a.xlsx")
    assert list(texts(write(tmp_path / "a.csv", "id,text\n1e+05,a\n12E4,b\n"))) == ["1e+05", "12E4"]


def test_sheets_are_read_together_if_they_agree_or_are_named(tmp_path, own_study):
    path = CASES / "a_sheet_for_each_year.xlsx"
    for sheet, size in (("*", 6), ("all", 6), (["2022", "2021"], 6), ("2022", 3)):
        assert len(read_reports(path, sheet=sheet)) == size
    study = own_study(corpus={"path": str(path), "sheet": [2021], "deidentify": {"enabled": False}})
    assert len(read_documents(study.jobs.result(study.corpus.plan.reports).folder)) == 3
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"id": ["a"], "text": "One."}).to_excel(book, sheet_name="x", index=False)
        later = pd.DataFrame({"Text": "Two.", "site": "B", "ID": ["b", None]})
        later.to_excel(book, sheet_name="y", index=False)
    with pytest.raises(InputError, match=r"several sheets hold a table \(x, y\)"):
        read_reports(path)
    with pytest.raises(InputError, match="sheet 'y', line 3, column 'id': the identifier is blank"):
        read_reports(path, sheet="all")


def test_words_that_are_struck_in_a_cell_are_not_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append(["1", CellRichText(TextBlock(InlineFont(strike=True), "No "), "Clot.")])
    book.save(tmp_path / "a.xlsx")
    assert texts(tmp_path / "a.xlsx") == {"1": "Clot."}


@pytest.mark.parametrize("name", ["docx_folder", "pdf_folder"])
def test_a_folder_or_an_archive_of_documents(tmp_path, name):
    right = dict(SIX[["Accession", "Report"]].values[:2])
    files = {file.name: file.read_bytes() for file in sorted((CASES / name).iterdir())}
    zipped(tmp_path / "a.zip", files | {"~$lock.docx": "Someone"})
    assert texts(CASES / name) == texts(tmp_path / "a.zip") == right
    assert list(texts(CASES / name / next(iter(files)))) == ["CX4100"]


def test_a_word_file_reads_as_it_is_shown(tmp_path):
    document = docx.Document()
    row = document.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "MRN:", "48213"
    line = document.add_paragraph("IMPRESSION: ")
    line.add_run("No ").font.strike = True
    line.add_run("Template. ").font.hidden = True
    for change, words in (("del", "<w:delText>Old</w:delText>"), ("ins", "<w:t>Acute</w:t>")):
        line._p.append(parse_xml(f"<w:{change} {nsdecls('w')}><w:r>{words}</w:r></w:{change}>"))
    line.add_run(" clot.").font.strike = False
    document.save(content := io.BytesIO())
    write(tmp_path / "a.docx", content.getvalue())
    assert texts(tmp_path) == {"a": "MRN:\t48213\nIMPRESSION: Acute clot."}
    write(tmp_path / "SECRET.docx", content.getvalue()[:900])
    with pytest.raises(InputError, match="file 1 in the order of names: not a readable Word"):
        read_reports(tmp_path)


def test_a_pdf_that_is_locked_only_against_editing_is_read(tmp_path):
    def locked(password):
        writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("No clot.")))
        writer.encrypt(password, "owner", algorithm="AES-128")
        writer.write(tmp_path / "a.pdf")
        return tmp_path / "a.pdf"

    assert texts(locked("")) == {"a": "No clot."}
    with pytest.raises(InputError, match="has a password"):
        texts(locked("reader"))


def test_a_scan_is_named_or_counted(tmp_path):
    write(tmp_path / "a.pdf", pdf(""))
    with pytest.raises(InputError, match=r"file 1 .* seems to be a scan"):
        read_reports(tmp_path)
    write(tmp_path / "b.pdf", pdf("No clot.", "", "Clear."))
    table = open_reports(tmp_path, {}, Options())
    found = [table.document(report)[::2] for report in table.reports()]
    assert found == [("", "only a scan or an attachment"), ("No clot.\nClear.", "")]
    assert "no text layer: 1." in table.notes[0]


@pytest.mark.parametrize("ending", ["xpt", "dta", "sav"])
def test_a_statistics_package_s_numbers_dates_and_labels(tmp_path, ending):
    table = pd.DataFrame({"id": [1.0, 20.0], "text": ["5 µm. " * 90 + "End.", ""], "pe": [0, None]})
    table["date"] = pd.to_datetime(["2020-02-01", None]).date
    save = getattr(pyreadstat, {"xpt": "write_xport"}.get(ending, f"write_{ending}"))
    save(table, path := tmp_path / f"a.{ending}")
    right = [["1", table["text"][0], "0", "2020-02-01"], ["20", "", "", ""]]
    assert read_reports(path).values.tolist() == right
    with pytest.raises(InputError, match="not a readable"):
        read_reports(write(path, path.read_bytes()[:-333]))


def test_a_sas_transport_file_may_be_in_windows_1252(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"text": ["A 5 ?m clot."]}), path := tmp_path / "a.xpt")
    assert texts(write(path, path.read_bytes().replace(b"?m", b"\xb5m"))) == {"1": "A 5 µm clot."}


def test_a_coded_value_is_read_as_its_label(tmp_path):
    table = pd.DataFrame({"text": ["a", "b"], "exam": [1.0, 2.0], "pe": [0.0, 1.0]})
    labels = {"exam": {1: "CT", 2: "XR"}, "pe": {0: "No clot", 1: "Clot"}}
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels=labels)
    assert read_reports(tmp_path / "a.sav").values[:, 2:].tolist() == [["CT", "0"], ["XR", "1"]]


@pytest.mark.parametrize(
    "content", ["id,text\n", "id,text\nTotal,0\n", "id,status,text\n1,X,\n1,F,a"]
)
def test_a_file_that_yields_no_report_is_an_error(tmp_path, content):
    for read in (read_reports, predicted):
        with pytest.raises(InputError, match="it holds no report"):
            read(write(tmp_path / "a.csv", content))


def test_a_changed_database_is_noticed_unless_a_snapshot_pins_it(own_study, tmp_path, monkeypatch):
    monkeypatch.setenv("CLINEMBED_DATABASE", f"sqlite:///{tmp_path / 'a.db'}")

    def keys(change):
        with closing(sqlite3.connect(tmp_path / "a.db")) as database:
            database.executescript(change)
        given = ({"query": "SELECT * FROM note", "snapshot": pin} for pin in (None, 1))
        return [own_study(corpus={"sql": sql}).corpus.plan.reports.key for sql in given]

    first = keys("CREATE TABLE note (id, text); INSERT INTO note VALUES (1, 'a'), (2, 'b')")
    assert keys("DELETE FROM note; INSERT INTO note VALUES (2, 'b'), (1, 'a')") == first
    free, pinned = keys("UPDATE note SET text = 'c' WHERE id = 1")
    assert free != first[0] and pinned == first[1]


@pytest.mark.parametrize(
    "stub",
    [
        "Images uploaded for reference only. No interpretation will be provided.",
        "Please see the report of the CT abdomen performed on the same day.",
        "This order has been auto-finalized and does not contain a result.",
    ],
)
def test_a_stub_has_no_text_and_a_short_report_has(tmp_path, stub):
    path = write(tmp_path / "a.csv", f"id,text\n1,{stub}\n2,No PE. See the CT of the same day.\n")
    assert [bool(text) for text in texts(path).values()] == [False, True]
