"""Each report once, as it finally stood: from HL7, FHIR and tables."""

import itertools
import json
from pathlib import Path

import pandas as pd
import pytest
from test_exports import in_base64, texts
from test_handed_files import SIX, pdf
from test_reports import write

from clinembed import InputError, find_mentions, read_reports
from clinembed.apply.reading import Options, open_reports
from clinembed.corpus.answers import Entry
from clinembed.corpus.build import read_documents
from clinembed.corpus.earlier_texts import CurrentDigests
from clinembed.corpus.frames import flow
from clinembed.readers.reports import text_digest

CASES = Path(__file__).parents[1] / "cases"
EMBOLISM = "IMPRESSION: Acute pulmonary embolism in the right lower lobe."
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def affirmed(text):
    return any(mention.affirmed for mention in find_mentions(text, ["embol*"]))


@pytest.fixture
def imported(own_study):
    def result(path, **corpus):
        study = own_study(corpus={"path": str(path), "deidentify": {"enabled": False}} | corpus)
        stored = study.jobs.result(study.corpus.plan.reports)
        return read_documents(stored.folder), stored.summary

    return result


@pytest.mark.parametrize(
    ("name", "right"),
    {
        "hl7_cancelled_after_final.hl7": {"A2": False},
        "hl7_prelim_after_final.hl7": {"A1": True},
        "hl7_status_U.hl7": {"A1": True},
        "hl7_addendum_only.hl7": {"A1": True},
        "hl7_nte_addendum.hl7": {"A1": True},
        "hl7_coded_impression.hl7": {"A1": True},
        "hl7_indication_code_only.hl7": {"A1": False, "A2": False},
        "fhir_superseded.ndjson": {"d2": False},
        "fhir_both_resources.ndjson": {"r1": True},
        "fhir_contained_subject.ndjson": {"r0": True, "r1": False},
        "fhir_binary_in_bundle.ndjson": {"r1": True},
        "struck.csv": {"1": True, "2": False, "3": True, "4": False},
        "windows_path.csv": {"1": False},
    }.items(),
)
def test_each_feed_gives_its_findings(name, right):
    path = CASES / "feeds" / name
    for rule in ("refuse", "last", "join"):
        assert {k: affirmed(text) for k, text in texts(path, repeated_ids=rule).items()} == right
    table = open_reports(path, {}, Options())
    assert [(r.id, affirmed(table.document(r).text)) for r in table.reports()] == [*right.items()]


def test_what_else_the_feeds_say(imported):
    def read(name):
        return read_reports(CASES / "feeds" / name)

    assert read("hl7_status_U.hl7")[["text", "status"]].values.tolist() == [[EMBOLISM, "F"]]
    assert read("fhir_both_resources.ndjson")["date"].tolist() == ["2015-03-01"]
    assert read("fhir_contained_subject.ndjson")["patient_id"].tolist() == ["X0", "X1"]
    assert read("windows_path.csv")["text"][0] == r"Images are under E:\notes\temp for review."
    _, summary = imported(CASES / "feeds/hl7_cancelled_after_final.hl7")
    assert summary["set_aside"]["cancelled"] == 1
    assert flow(summary, None)["remaining"].iloc[[0, -1]].tolist() == [3, 1]
    table = open_reports(CASES / "feeds/hl7_pdf_stub.hl7", {}, Options())
    assert [table.document(report).skipped for report in table.reports()] == ["a stub"]


def sent(day, status, *segments, patient="7", number="A"):
    start = f"MSH|^~\\&|||||202401{day:02}||ORU^R01|M{day}|P|2.5\rPID|1||{patient}\r"
    return f"{start}OBR|1||{number}{'|' * 22}{status}\r" + "".join(f"{s}\r" for s in segments)


def obx(code, text, status="F", kind="TX"):
    return f"OBX|1|{kind}|{code}||{text}||||||{status}"


BOTH = sent(1, "F", obx("&GDT", "Clot."), obx("&IMP", "Left."))


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        (
            [
                sent(1, "P", obx("R", "Wet read.", "P")),
                sent(2, "F", obx("R", "Final.")),
                sent(3, "C", obx("R", "Corrected.", "C")),
                sent(4, "C", obx("R", "ADDENDUM: One.", "C")),
                sent(5, "F", obx("R", "Two.", "B")),
            ],
            "Corrected.\nADDENDUM: One.\nTwo.",
        ),
        ([BOTH, sent(2, "C", obx("&IMP", "Right.", "C"))], "Clot.\nRight."),
        ([BOTH, sent(2, "C", obx("&GDT", "", "D"))], "\nLeft."),
        ([BOTH, sent(2, "C", obx("&GDT", "", "U"), obx("&IMP", "Right.", "C"))], "Clot.\nRight."),
        ([BOTH, sent(2, "F", "NTE|1||Called.")], "Clot.\nLeft.\nCalled."),
        (
            [BOTH, sent(2, "F", "NTE|1||Called."), sent(3, "F", "NTE|1||Faxed.")],
            "Clot.\nLeft.\nCalled.\nFaxed.",
        ),
        (
            [BOTH, sent(2, "C", obx("&IMP", "Right.", "C"), "NTE|1||Called.")],
            "Clot.\nRight.\nCOMMENT:\nCalled.",
        ),
        (
            [BOTH, sent(2, "C", obx("R", "CT CHEST~~*** Addendum 1 ***~Called.", "F"))],
            "Clot.\nLeft.\nCT CHEST\n\n*** Addendum 1 ***\nCalled.",
        ),
        ([sent(1, "M", obx("R", "Wet read.", "C")), sent(2, "F", obx("R", "Final."))], "Final."),
        ([BOTH, sent(2, "F", obx("R", "Again."), patient="")], "Again."),
        ([BOTH, sent(2, "x")], None),
        ([BOTH, sent(2, "A", obx("R", "Also a nodule."))], "Clot.\nLeft.\nAlso a nodule."),
        ([BOTH, sent(2, "F"), sent(3, "P", obx("R", "Late.", "P"))], "Clot.\nLeft."),
        ([BOTH, sent(2, "X"), sent(3, "F", obx("R", "Anew."), patient="8")], "Anew."),
        ([BOTH, sent(2, "C", obx("&GDT", "Clot.", "W"), obx("&IMP", "Left.", "W"))], None),
        ([BOTH, sent(2, "F").replace("OBR", "ORC|CA\rOBR")], None),
        (
            [
                BOTH,
                sent(2, "F", obx("R", "ADDENDUM: More.~Clot.~Left.")),
                BOTH.replace("01|", "03|", 1),
            ],
            "ADDENDUM: More.\nClot.\nLeft.",
        ),
    ],
)
def test_messages_give_the_same_report_in_any_order(tmp_path, messages, text):
    other = sent(1, "F", obx("R", "Other."), number="B")
    for order in itertools.islice(
        itertools.permutations(messages), 0, None, len(messages) ** 2 // 5 + 1
    ):
        assert texts(write(tmp_path / "a.hl7", other + "".join(order))).get("A") == text


def test_a_correction_outranks_a_final_report_that_is_sent_again(tmp_path):
    feed = sent(1, "C", obx("R", "Right.", "C")) + sent(2, "F", obx("R", "Left."))
    assert texts(write(tmp_path / "a.hl7", feed)) == {"A": "Right."}


def test_one_number_for_two_patients_is_refused(tmp_path):
    with pytest.raises(InputError, match="the identifier is that of line 3"):
        read_reports(write(tmp_path / "a.hl7", BOTH + sent(2, "F", obx("R", "No."), patient="8")))


def test_a_coded_answer_keeps_its_question_and_a_coded_reason_is_no_finding(tmp_path):
    coded = [
        obx("^Reason for study", "I26^Pulmonary embolism^I10", kind="CWE"),
        obx("^Pulmonary embolism", "2667000^Absent^SCT", kind="CE"),
    ]
    (text,) = texts(write(tmp_path / "a.hl7", sent(1, "F", *coded))).values()
    assert text.endswith("FINDINGS:\nPulmonary embolism: Absent") and not affirmed(text)


def test_an_attachment_takes_a_stub_s_place_and_a_scan_gets_no_label(tmp_path, imported):
    def attached(*pages):
        return obx("PDF", f"^AP^PDF^Base64^{in_base64(pdf(*pages).decode())}", kind="ED")

    feed = sent(1, "F", obx("R", "See attached report."), attached(EMBOLISM))
    path = write(tmp_path / "a.hl7", feed + sent(1, "F", attached(""), number="B"))
    documents, summary = imported(path)
    assert (documents["text"].tolist(), summary["set_aside"]["unread"]) == ([EMBOLISM], 1)


def test_an_attachment_is_read_if_only_the_indication_is_written_out(tmp_path):
    attached = obx("PDF", f"^AP^PDF^Base64^{in_base64(pdf(EMBOLISM).decode())}", kind="ED")
    feed = sent(1, "F", obx("^Reason for exam", "Chest pain."), attached)
    assert texts(write(tmp_path / "a.hl7", feed)) == {"A": EMBOLISM}


def observation(name, title, words):
    return {
        "resourceType": "Observation",
        "id": name,
        "code": {"text": title},
        "valueString": words,
    }


def document(name, text, **fields):
    content = [{"attachment": {"contentType": "text/plain", "data": in_base64(text)}}]
    return {"resourceType": "DocumentReference", "id": name, "content": content} | fields


def related(code, target):
    return {"relatesTo": [{"code": code, "target": {"reference": f"DocumentReference/{target}"}}]}


def diagnostic(name, **fields):
    return {"resourceType": "DiagnosticReport", "id": name} | fields


REPLACES = "http://hl7.org/fhir/StructureDefinition/diagnosticReport-replaces"
SAME_DAY = {"subject": {"reference": "Patient/1"}, "date": "2024-01-01"}


@pytest.mark.parametrize(
    ("resources", "right"),
    [
        (
            [
                document("a", "Old.", status="current"),
                document("b", "New.", **related("replaces", "a")),
                document("c", "More.", **related("appends", "a")),
                document("d", "<p>New.</p>", **related("transforms", "b")),
            ],
            {"b": "New.\nMore."},
        ),
        (
            [
                diagnostic("r", status="modified", conclusion="Wet read."),
                diagnostic("r", status="final", conclusion="Final."),
                document("a", "Gone.", status="current", docStatus="deprecated"),
            ],
            {"r": "Final."},
        ),
        (
            [
                diagnostic("r", conclusion="Old."),
                diagnostic(
                    "s",
                    conclusion="New.",
                    extension=[
                        {"url": REPLACES, "valueReference": {"reference": "DiagnosticReport/r"}}
                    ],
                ),
            ],
            {"s": "New."},
        ),
        (
            [diagnostic("1", conclusion="Clear."), document("1", "Clot.")],
            {"1": "Clear.", "DocumentReference/1": "Clot."},
        ),
        (
            [
                observation("h", "History", "Pain."),
                diagnostic(
                    "r",
                    result=[{"reference": name} for name in ("Observation/h", "#i")],
                    contained=[observation("i", "Impression", "Clot.")],
                ),
            ],
            {"r": "Impression: Clot.\nHistory: Pain."},
        ),
        (
            [
                diagnostic("r", status="final", conclusion="One.", meta={"versionId": "9"}),
                diagnostic("r", status="final", conclusion="Two.", meta={"versionId": "10"}),
                diagnostic("s", status="final", conclusion="Clot."),
                diagnostic("s", status="entered-in-error"),
            ],
            {"r": "Two."},
        ),
        (
            [
                diagnostic("r", identifier=[{"value": "A1"}], conclusion="Clot."),
                document("a", "Whole. Clot.", masterIdentifier={"value": "A1"}),
            ],
            {"r": "Whole. Clot."},
        ),
        (
            [
                diagnostic("r", presentedForm=[{"data": in_base64("Clear.")}], **SAME_DAY),
                document("a", "Clear.", **SAME_DAY),
                document("b", "Clear.", **SAME_DAY | {"date": "2024-02-02"}),
            ],
            {"r": "Clear.", "b": "Clear."},
        ),
        (
            [
                {"resourceType": "Binary", "id": "x", "data": in_base64("Contrast given.")},
                diagnostic(
                    "r",
                    presentedForm=[{"url": "https://host.invalid/fhir/Binary/x"}],
                    conclusionCode=[{"coding": [{"display": "Embolism"}]}],
                ),
            ],
            {"r": "Contrast given.\nCONCLUSION:\nEmbolism"},
        ),
    ],
)
def test_resources_give_the_same_reports_in_any_order_and_any_files(tmp_path, resources, right):
    for order in (resources, resources[::-1]):
        assert texts(write(tmp_path / "a.ndjson", "\n".join(map(json.dumps, order)))) == right
    (tmp_path / "bulk").mkdir()
    for number, resource in enumerate(resources):
        write(tmp_path / f"bulk/{number}.json", json.dumps(resource))
    assert texts(tmp_path / "bulk") == right


@pytest.mark.parametrize("rule", ["refuse", "last", "join"])
def test_an_addendum_s_row_or_message_joins_its_report(rule):
    for name, size in (("addendum_rows.csv", 3), ("hl7_addendum_message.hl7", 2)):
        found = texts(CASES / "exports" / name, repeated_ids=rule)
        assert len(found) == size and "left apex" in found["CX4100"].split("\nADDENDUM: ")[0]
        assert "On review" in found["CX4100"]


@pytest.mark.parametrize("rule", ["refuse", "last", "join"])
def test_a_table_s_status_ranks_its_rows_in_any_order(tmp_path, rule):
    rows = ["a,Prelim,Wet.", "a,Signed,Final.", "a,Addendum,More.", "b,Final,Gone.", "b,Canceled,"]
    for order in list(itertools.permutations(rows))[::11]:
        path = write(tmp_path / "a.csv", "\n".join(["id,Report Status,text", *order]))
        assert texts(path, repeated_ids=rule) == {"a": "Final.\nMore."}


@pytest.mark.parametrize("rule", ["refuse", "last", "join"])
@pytest.mark.parametrize(
    ("header", "rows", "text"),
    [
        ("status", ["Superseded,Old.", "Final,New."], "New."),
        ("status", ["Not yet signed,Old.", "Signed,New."], "New."),
        ("status,date", ["Cancelled,2024-01-01,Old.", "Final,2024-01-02,New."], "New."),
        ("status,date", ["Final,2024-01-01 10:00,Old.", "Cancelled,2024-01-01,"], None),
        ("report_status", [",Old.", "Cancelled,"], None),
        ("status,Note Type", ["Final,Report,One.", "Final,Addendum,Two."], "One.\nTwo."),
        ("status,type", ["Final,Report,One.", "Draft,Addendum,Two."], "One."),
        ("Is Addendum", ["N,One.", "Y,Two."], "One.\nTwo."),
        ("addendum_no,mrn", ["0,7,One.", "1,NA,Two."], "One.\nTwo."),
        ("report_type", ["Cancellous bone,One."], "One."),
        ("LINE", ["1,No", "2,clot."], "No\nclot."),
    ],
)
def test_other_ways_to_say_what_a_row_is(tmp_path, rule, header, rows, text):
    other = "b" + "," * header.count(",") + ",,Other."
    for order in (rows, rows[::-1]):
        lines = [f"id,{header},text", *(f"a,{row}" for row in order)]
        lines.insert(2, other.replace(",,", ",1,") if header == "LINE" else other)
        path = write(tmp_path / "a.csv", "\n".join(lines))
        assert texts(path, repeated_ids=rule).get("a") == text


def test_rows_that_nothing_ranks_are_left_to_the_rule(tmp_path):
    filler = "".join(f"{n},Clear.\n" for n in range(1200))
    path = write(tmp_path / "a.csv", f"id,text\na,One.\na,Two.\n{filler}a,Addendum: more.\n")
    with pytest.raises(InputError, match="the identifier is that of line 2"):
        read_reports(path)
    assert texts(path, repeated_ids="last")["a"] == "Two.\nAddendum: more."
    assert texts(path, repeated_ids="first")["a"] == "One."


def test_the_status_of_something_else_cancels_nothing(tmp_path):
    path = write(tmp_path / "a.csv", "id,Status,text\na,Active,Clear.\nb,Cancelled,Clot.\n")
    assert len(read_reports(path)) == 2


def test_an_addendum_with_another_label_is_refused(own_study):
    table = pd.DataFrame({"id": "a", "text": ["Clear.", "ADDENDUM: Clot."], "truth": [0, 1]})
    with pytest.raises(InputError, match=r"line 3, column 'truth': .* another label"):
        own_study(table).check_data()


@pytest.mark.parametrize(
    ("name", "report", "read_by_0_2_0"),
    [
        ("exports/addendum_column.csv", "CX4101", SIX["Report"][1]),
        ("exports/narrative_and_impression.csv", "CX4102", SIX["Report"][2]),
        ("exports/addendum_rows.csv", "CX4100", SIX["Report"][0]),
        ("feeds/hl7_addendum_only.hl7", "A1", "ADDENDUM: Discussed with the ward."),
        ("feeds/hl7_nte_addendum.hl7", "A1", "IMPRESSION: No pulmonary embolism."),
        ("feeds/hl7_coded_impression.hl7", "A1", "Contrast was given."),
        ("feeds/hl7_indication_code_only.hl7", "A2", "Pulmonary embolism. Lungs are clear."),
        ("feeds/struck.csv", "3", "<p>IMPRESSION: <del>No</del> Acute pulmonary embolism.</p>"),
    ],
)
def test_an_answer_of_0_2_0_finds_its_report(imported, name, report, read_by_0_2_0):
    corpus, _ = imported(CASES / name)
    entry = Entry("ann", "pe", report, text_digest(read_by_0_2_0), "accept", "random")
    (current,) = CurrentDigests(corpus)([entry])
    assert current.digest == corpus.set_index("id")["digest"][report]


def test_an_answer_follows_no_replaced_text_and_no_other_report(imported, tmp_path):
    def moved(corpus, report, text):
        entry = Entry("ann", "pe", report, text_digest(text), "reject", "random")
        return CurrentDigests(corpus)([entry]) != [entry]

    corpus, _ = imported(CASES / "feeds/hl7_prelim_after_final.hl7")
    assert not moved(corpus, "A1", "IMPRESSION: No pulmonary embolism.")
    table = "id,text,addendum\na,Clear.,\nb,Clear.,A clot after all.\n"
    corpus, _ = imported(write(tmp_path / "a.csv", table))
    assert corpus["digest"].is_unique
    assert [moved(corpus, report, "Clear.") for report in ("a", "b", "c")] == [False, True, False]
