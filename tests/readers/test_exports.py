"""Exports as hospitals make them: the same reports come out of import, predict and validate."""

import base64
import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_reports import write, zipped

from apply.test_applying import export
from clinembed import InputError, find_mentions, load_model, read_reports
from clinembed.apply.reading import Options, open_reports
from clinembed.apply.validation import validate
from clinembed.cli import main
from clinembed.corpus.build import read_documents
from clinembed.corpus.frames import flow
from clinembed.corpus.sentences import import_notes, warnings_of
from clinembed.readers.column_names import may_name_patient
from clinembed.readers.report_files import mimic_study
from clinembed.readers.reports import text_digest

CASES = Path(__file__).parents[1] / "cases/exports"
IMPRESSION = "\nIMPRESSION: As stated in the above."
JOINED = {
    "9": "The lungs are clear and no\npneumothorax is seen on either side.",
    "10": "Small effusion on the left.",
}
RIGHT = {
    "postgres_copy_backslash_n.tsv": {
        "1": "CHEST 2 VIEWS\nPatient: Tamsin Okafor\nMRN: 48213\nDOB: 02/03/1951\nCompared with\n"
        "03/14/2019.\nDr. Brindle was told.\nNo pneumothorax.",
        "2": "FINDINGS:\nPneumothorax is present on the left.",
    },
    "rtf_in_text_column.csv": {
        "1": "Patient:\tTamsin Okafor\nMRN:\t48213\nFINDINGS:\nNo pneumothorax.\n"
        "Discussed with Dr.\xa0Brindle. Signed by Renée Vasseur, MD"
    },
    "hl7_br_escapes.csv": {
        "A1": "Patient:\nTamsin Okafor\nMRN:\n48213\nExam date:\n03/14/2019\nNo effusion\n"
        "Heart & lungs normal"
    },
    "oru_messages.hl7": {
        "A1": "FINDINGS: No pneumothorax is seen." + IMPRESSION,
        "A2": "FINDINGS: Small left pleural effusion." + IMPRESSION,
    },
    "oru_folder": {
        "A1": "FINDINGS: No pneumothorax is seen." + IMPRESSION,
        "A2": "FINDINGS: Small effusion." + IMPRESSION,
    },
    "fhir_diagnostic_report.ndjson": {"r0": "No pneumothorax.", "r1": "Large left effusion."},
    "fhir_document_reference.ndjson": {
        "r0": "Patient: Tamsin Okafor. No pneumothorax.",
        "r1": "Large left effusion.",
    },
    "clarity_lines_unsorted.csv": JOINED,
    "clarity_order_narrative.csv": JOINED,
    "spark_backslash_quotes.csv": {
        "1": 'Patient says "chest hurts", no effusion.',
        "2": 'A 2" nail lies in the hand.',
        "3": "Clear lungs, normal heart.",
    },
    "total_row.csv": {
        "00101": "No pneumothorax. Small left effusion, unchanged.",
        "00102": "Clear lungs and a normal heart size.",
        "00103": "A 6 mm nodule lies in the right upper lobe.",
    },
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def texts(path, **options):
    return dict(read_reports(path, **options)[["id", "text"]].values)


@pytest.fixture
def imported(own_study):
    def result(path, **corpus):
        study = own_study(corpus={"path": str(path), "deidentify": {"enabled": False}} | corpus)
        stored = study.jobs.result(study.corpus.plan.reports)
        return read_documents(stored.folder), stored.summary

    return result


@pytest.fixture(scope="module")
def rule(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rule") / "rule"
    return export(folder, "rules", ["pneumothorax"], deidentify=False, text=None, id=None)


@pytest.mark.parametrize("name", RIGHT)
def test_each_export_gives_its_plain_reports_to_a_study_and_to_a_model(name):
    rule = "join" if name.startswith("clarity") else "refuse"
    assert list(texts(CASES / name, repeated_ids=rule).items()) == list(RIGHT[name].items())
    table = open_reports(CASES / name, {"repeated_ids": rule}, Options())
    assert {r.id: table.document(r).text for r in table.reports()} == RIGHT[name]


@pytest.mark.parametrize(
    "name", [n for n in RIGHT if n.startswith(("postg", "rtf", "hl7", "fhir"))]
)
def test_no_identifier_or_escape_of_an_encoded_text_is_stored(imported, name):
    stored = " ".join(imported(CASES / name, deidentify={})[0]["text"])
    gone = ("Tamsin", "Okafor", "48213", "Brindle", "Vasseur", "2019", "\\", "Arial", "UGF0")
    assert [word for word in gone if word in stored] == []


def test_annotations_stay_tied_to_the_text_as_written(imported):
    written = pd.read_csv(CASES / "rtf_in_text_column.csv")["note_text"][0]
    assert imported(CASES / "rtf_in_text_column.csv")[0]["digest"][0] == text_digest(written)


def test_predict_and_validate_read_copy_s_line_ends(rule, tmp_path):
    table = pd.read_csv(CASES / "postgres_copy_backslash_n.tsv", sep="\t")
    table.assign(pneumothorax=[0, 1]).to_csv(path := tmp_path / "r.tsv", sep="\t", index=False)
    assert main(["predict", str(rule), str(path), "--output", str(tmp_path / "o.csv")]) == 0
    assert pd.read_csv(tmp_path / "o.csv")["pneumothorax"].tolist() == [0, 1]
    (judged,) = validate(rule, path, Options()).judged
    assert judged.predicted.tolist() == judged.truth.tolist() == [0, 1]
    assert load_model(rule).predict(table).tolist() == [0, 1]


def test_a_message_gives_its_patient_date_and_description(imported):
    first = read_reports(CASES / "oru_messages.hl7").iloc[0]
    assert first[["patient_id", "date", "description"]].tolist() == [
        *("48213", "2019-03-14", "CHEST 2 VIEWS")
    ]
    documents, _ = imported(CASES / "oru_folder", filters={"description": "chest*", "min_age": 68})
    assert (len(documents), documents["patient"].nunique(), *set(documents["year"])) == (
        2,
        1,
        "2019",
    )


def message(*segments, kind="ORU^R01"):
    return "\r".join([f"MSH|^~\\&|RIS||||20200102||{kind}|M1|P|2.5", *segments]) + "\r"


def obx(value, kind="TX", status="F"):
    return f"OBX|1|{kind}|||{value}||||||{status}"


def in_base64(text, encoding="utf-8"):
    return base64.b64encode(text.encode(encoding)).decode()


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
def test_a_feed_with_all_that_interfaces_add(tmp_path, end, caplog):
    feed = [
        "FHS|^~\\&\rBHS|^~\\&\r",
        message("PID|1||9", kind="ADT^A01"),
        message(
            *("PID|1||X^^^^PI~77^^^^MR", "OBR|1|P1|F1", obx("T2^bright & s\\p op~caf\\XC3A9\\")),
            *(obx(""), obx("Wrong.", status="W"), obx("3", "NM"), obx("No\nmass"), "NTE|1||Called"),
            *("PID|2||78", "OBR|1|P2", obx(f"^text^plain^Base64^{in_base64('Clear.')}", "ED")),
            *("OBR|2||F3", obx("{\\E\\rtf1 No\\E\\par"), obx("mass.}")),
        ).join(["\x0b", "\x1c\r"]),
        "BTS|2\rFTS|1\r",
    ]
    with pytest.warns(UserWarning) as notes:
        reports = read_reports(write(tmp_path / "feed.dat", "".join(feed).replace("\r", end)))
    assert reports[["id", "patient_id", "text"]].values.tolist() == [
        ["F1", "77", "T2^bright & s\\p op\ncafé\n\nNo\nmass\nCOMMENT:\nCalled"],
        ["P2", "78", "Clear."],
        ["F3", "78", "No\nmass."],
    ]
    counted = [str(note.message).split(": ", 1)[1] for note in notes]
    assert [note.split()[0] for note in counted] == [
        "Messages",
        "Observations",
        "Observations",
    ]
    assert all(note.endswith(": 1.") for note in counted)
    assert not caplog.text


def test_an_indication_that_only_its_code_names_is_no_finding(tmp_path):
    rows = [("^Clinical history", "Pneumothorax."), ("^Report", "Clear."), ("IMP", "Normal.")]
    feed = message("OBR|1||A", *(f"OBX|1|TX|{code}||{text}" for code, text in rows))
    (text,) = texts(write(tmp_path / "a.hl7", feed)).values()
    assert text == "HISTORY:\nPneumothorax.\nFINDINGS:\nClear.\nNormal."
    assert [mention.section for mention in find_mentions(text, ["pneumothorax", "clear"])] == [
        *("history", "findings")
    ]


def test_a_feed_s_last_version_is_kept(tmp_path, imported):
    versions = [("A", "Preliminary."), ("B", "Only."), ("A", "Final.")]
    feed = "".join(message("PID|1||7", f"OBR|1||{name}", obx(text)) for name, text in versions)
    documents, summary = imported(write(tmp_path / "a.hl7", feed))
    assert documents["text"].tolist() == ["Only.", "Final."]
    assert flow(summary, None)["remaining"].iloc[[0, -1]].tolist() == [3, 2]


def resource(name, *attachments, **fields):
    forms = [{"contentType": kind, "data": data} for kind, data in attachments]
    subject = {"reference": "https://host.invalid/fhir/Patient/7/_history/2"}
    given = {"id": name, "subject": subject, "presentedForm": forms, "issued": None}
    return {"resourceType": "DiagnosticReport"} | given | fields


PDF = ("application/pdf", in_base64("%PDF-1.4"))
RESOURCES = [
    {"resourceType": "Patient", "id": "7"},
    resource("a", PDF, ("text/plain; charset=ISO-8859-1", in_base64("5 µm", "latin-1"))),
    resource("b", ("text/rtf", in_base64("{\\rtf1 No\\par mass.}"))),
    resource("c", conclusion="Clear.", status="entered-in-error"),
]
BUNDLE = {"resourceType": "Bundle", "total": 4, "entry": [{"resource": r} for r in RESOURCES]}
LINES = [json.dumps(one) for one in RESOURCES]


def bulk_export(folder):
    folder.mkdir()
    write(folder / "Patient.ndjson", LINES[0])
    write(folder / "Reports.ndjson.gz", gzip.compress("\n".join(LINES[1:]).encode()))
    write(folder / "README.txt", "An export.")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.ndjson", lambda path: write(path, "\r\n".join(LINES))),
        ("a.txt", lambda path: write(path, "\n".join(LINES).replace('="', '"'))),
        ("a.json", lambda path: write(path, json.dumps(BUNDLE, indent=2))),
        ("b.json", lambda path: write(path, json.dumps({"id": "x"} | BUNDLE))),
        ("a.zip", lambda path: zipped(path, {f"{n}.json": x for n, x in enumerate(LINES)})),
        ("bulk", bulk_export),
    ],
)
def test_fhir_however_it_is_saved(tmp_path, name, save):
    save(tmp_path / name)
    assert read_reports(tmp_path / name)[
        ["id", "text", "patient_id", "error_flag"]
    ].values.tolist() == [
        ["a", "5 µm", "Patient/7", "0"],
        ["b", "No\nmass.", "Patient/7", "0"],
    ]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.ndjson", resource("SECRET", PDF), "line 1: the report is only a link, or an attach"),
        ("a.ndjson", resource("a", ("text/plain", "SECRET!")), "not text in base64"),
        ("a.ndjson", resource("a", subject="SECRET"), "'subject' is not as FHIR defines"),
        ("a.jsonl", {"text": {"div": "SECRET"}}, "line 1, column 'text': .* a list or an object"),
        ("a.jsonl", {"text": ["SECRET"]}, "column 'text': .* a list or an object"),
        ("a.jsonl", {"id": {"$oid": "SECRET"}, "text": "a"}, "column 'id': .* a list or an"),
        ("a.json", '[{"text": "SECRET"}, {"text": "b"}', "cut short"),
        ("a.csv", f"id,text\n1,{in_base64('SECRET has a mass.')}", "line 2, column 'text'.*base64"),
        ("a.hl7", message("OBR|1", obx("^AP^PDF^Base64^SECRET", "ED")), "line 2: .* only an att"),
        ("a.hl7", message("PID|1||SECRET"), "no OBR segment"),
        ("a.hl7", message("OBR|1", obx("a"), "?" + obx("SECRET")), "line 4: neither a segment"),
        ("a.hl7", message("OBR|1", obx("Clear | SECRET")), "line 2: a bar in the text"),
        ("a.hl7", message("OBR|1", obx("a")) + "OBX|2|TX|||SECRET", "line 4: the file ends inside"),
        ("a.hl7", message("PID|1||SECRET", kind="ADT"), "no report. .* not being ORU: 1"),
        ("a.ndjson", {"resourceType": "Patient"}, "no report. .* not being reports: 1"),
        ("a.txt", "{\\rtf1\nSECRET has no mass today\\par}", "Give the folder"),
        ("a.xml", "<a>\nSECRET has no mass today\n</a>", ".xml files cannot be read"),
        ("a.hl7", "PID|1||SECRET", "line 1: a message must start with MSH"),
        ("a.csv", "SECRET has no mass\nThe lungs are clear today\n", "first row may be a report"),
        ("a.csv", "A,Small SECRET\nB,The lungs are clear today\n", "first row may be a report"),
        ("a.csv", (CASES / "headerless_short_first_report.csv").read_text(), "no names of col"),
    ],
)
def test_what_is_not_text_is_refused_and_not_quoted(tmp_path, name, content, problem):
    path = write(tmp_path / name, content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InputError, match=problem) as caught:
        read_reports(path)
    assert "SECRET" not in str(caught.value)


def test_a_nested_column_matters_only_if_it_is_read(tmp_path, own_study):
    table = pd.DataFrame({"text": ["a", "b"], "meta": [{"k": 1}] * 2, "icd": [["486", "5"], []]})
    table.to_parquet(path := tmp_path / "a.parquet")
    with pytest.warns(UserWarning, match="nested or binary values: meta"):
        assert list(read_reports(path)) == ["id", "text", "icd"]
    labels = {"truth": {"column": "icd", "codes": ["486"]}}
    corpus = {"path": str(path), "deidentify": {"enabled": False}}
    study = own_study(corpus=corpus, labels=labels)
    assert read_documents(study.corpus.labels()["truth"].folder)["value"].tolist() == [True, False]
    study = own_study(corpus=corpus | {"subgroups": ["meta"]}, labels=labels)
    with pytest.raises(InputError, match="line 1, column 'meta'"):
        study.jobs.result(study.corpus.plan.reports)


@given(st.permutations([(name, line) for name in "ab" for line in (1, 2, 10, 10)]))
def test_numbered_rows_are_joined_in_any_order(tmp_path_factory, rows):
    lines = [f"{name},{line},{name}{line}\n" for name, line in rows]
    path = write(tmp_path_factory.getbasetemp() / "parts.csv", "id,Line No,text\n" + "".join(lines))
    assert texts(path, repeated_ids="join") == {"a": "a1\na2\na10", "b": "b1\nb2\nb10"}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("case,LINE,text\n1,1,a\n", "no column is known to say which rows.*corpus.columns.id"),
        ("id,LINE,text\n1,1,a\n1,1,b\n", "line 3, column 'LINE': line 2 has the same id and num"),
        ("id,LINE,text\n1,1,a\n1,,b\n", "line 3, column 'LINE': not a whole number"),
        ("id,mrn,text\n1,7,a\n1,8,b\n", "line 3, column 'mrn': .* another patient"),
    ],
)
def test_rows_that_cannot_be_one_report_are_not_joined(imported, tmp_path, content, problem):
    with pytest.raises(InputError, match=problem):
        imported(write(tmp_path / "a.csv", content), repeated_ids="join")


def test_parts_that_are_not_joined_are_pointed_out(imported, tmp_path):
    _, summary = imported(write(tmp_path / "a.csv", "case,LINE,text\n1,1,a\n1,2,b\n2,1,c\n"))
    assert "'LINE' seems to number the rows of a report" in import_notes(summary)


def test_a_row_of_totals_is_accounted_for(imported, tmp_path):
    documents, summary = imported(CASES / "total_row.csv")
    assert (len(documents), summary["read"], summary["set_aside"]["totals"]) == (3, 4, 1)
    path = write(tmp_path / "a.txt", "id|text\nTotal|Total collapse.\n2|Total\n(2 rows)\n")
    assert texts(path) == {"Total": "Total collapse.", "2": "Total"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "id|text\n--|----\n1|The lungs are clear.\n\n(1 rows affected)\n"),
        ("a.csv", "text,age,id\nThe lungs are clear.,67,1\n,67,Total\n"),
        ("a.csv", "Case,Rad Read\n1,The lungs are clear.\n"),
        ("a.jsonl", '{"text": "The lungs are clear.", "mood": "\\ud83d"}'),
    ],
)
def test_an_untidy_table_gives_its_one_report(tmp_path, name, content):
    assert texts(write(tmp_path / name, content)) == {"1": "The lungs are clear."}


def test_a_folder_s_readme_is_no_report(tmp_path):
    write(tmp_path / "1.txt", "Clear.")
    write(tmp_path / "README.txt", "Exported on Monday.")
    with pytest.warns(UserWarning, match=r"Files not read.*: 1\."):
        assert texts(tmp_path) == {"1": "Clear."}


def test_patient_mrn_is_the_patient(imported):
    documents, summary = imported(CASES / "patient_mrn.xlsx")
    assert summary["columns"]["patient"] == "Patient MRN"
    assert (
        documents["patient"].nunique()
        == pd.read_excel(CASES / "patient_mrn.xlsx")["Patient MRN"].nunique()
    )
    assert warnings_of(summary) == ""


@pytest.mark.parametrize("name", ["PT_MRN", "Medical Record No.", "deidPatientId", "MRN (hashed)"])
def test_its_like_is_too(tmp_path, name):
    path = write(tmp_path / "a.csv", f"Patient,Mother MRN,{name},text\nAnn,1,2,Clear.\n")
    assert open_reports(path, {}, Options(), ("id", "patient")).at["patient"] == 2


def test_without_a_patient_the_first_page_warns_and_names_a_likely_column(imported, tmp_path):
    _, summary = imported(write(tmp_path / "a.csv", "Case No,Patient Sex,text\n1,F,Clear.\n"))
    assert "may cross folds" in warnings_of(summary)
    assert "If “Case No” names the patient" in warnings_of(summary)
    assert all(map(may_name_patient, ["Patient Name", "subj", "PID", "study_id", "Chart #"]))
    assert not any(map(may_name_patient, ["Patient Status", "Study Date", "Ordered By", "site"]))


def test_mimic_cxr_s_folders_match_its_label_file(own_study, tmp_path):
    folder = shutil.copytree(CASES / "mimic_cxr", tmp_path / "mimic")
    write(folder / "LICENSE.txt", "No report.")
    corpus = {"path": str(folder), "labels_file": str(folder / "chexpert.csv.gz")}
    corpus |= {"deidentify": {"enabled": False}}
    study = own_study(corpus=corpus, labels={"pneumothorax": {}})
    documents = read_documents(study.jobs.result(study.corpus.plan.reports).folder)
    labels = read_documents(study.corpus.labels()["pneumothorax"].folder)
    published = pd.read_csv(folder / "chexpert.csv.gz")
    assert (len(documents), documents["patient"].nunique()) == (30, 10)
    assert documents["id"].tolist() == published["study_id"].astype(str).tolist()
    assert labels["value"].tolist() == (published["Pneumothorax"] == 1).tolist()
    assert mimic_study("files/p10/p10000000/s50000001") == "50000001"


@pytest.mark.parametrize("content", [b"a\0b", "5×3 µm é\n".encode() + b"\xb5", b"{\\rtf1 cut"])
def test_no_message_quotes_a_report_s_file_name(tmp_path, content):
    files = {"Abel.txt": b"Clear.", "SECRET.txt": content}
    (tmp_path / "in").mkdir()
    for name, data in files.items():
        write(tmp_path / "in" / name, data)
    zipped(tmp_path / "in.zip", files)
    zipped(tmp_path / "damaged.zip", files | {"SECRET.txt": "abcdef"})
    write(tmp_path / "damaged.zip", (tmp_path / "damaged.zip").read_bytes().replace(b"abc", b"cba"))
    for name in ("in", "in.zip", "damaged.zip"):
        with pytest.raises(InputError, match="file 2 in the order of names") as caught:
            read_reports(tmp_path / name)
        assert "SECRET" not in str(caught.value)


def test_joining_rows_that_have_neither_id_nor_number_is_noted(tmp_path):
    path = write(tmp_path / "plain.csv", "text\nClear lungs.\nSmall effusion.\n")
    with pytest.warns(UserWarning, match="no id column"):
        assert texts(path, repeated_ids="join") == {"1": "Clear lungs.", "2": "Small effusion."}
