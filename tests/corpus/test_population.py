"""Whose reports they are, and which of them a model answers for."""

from pathlib import Path

import pandas as pd
import pytest

from clinembed import InputError, read_reports
from clinembed.apply.reading import (
    Options,
    frame_documents,
    open_reports,
    study_reading,
    text_documents,
)
from clinembed.corpus.build import read_documents
from clinembed.corpus.sentences import warnings_of
from clinembed.readers.screening import is_stub, language_of

CASES = Path(__file__).parents[1] / "cases/studies"
SPANISH = ["Sin embolia.", "CT CHEST WITH CONTRAST\nHallazgos: no se observan defectos de llenado."]


@pytest.fixture
def imported(own_study):
    def result(table, **corpus):
        study = own_study(table, {"deidentify": {"enabled": False}} | corpus)
        stored = study.jobs.result(study.corpus.plan.reports)
        reading = study_reading(study.params.corpus, stored.summary)
        return read_documents(stored.folder), stored.summary, reading

    return result


def skipped(table, reading, folder):
    table.to_csv(path := folder / "new.csv", index=False)
    reports = open_reports(path, reading, Options())
    return [reports.document(report).skipped for report in reports.reports()], reports.notes


def test_a_likely_patient_column_is_used_unless_it_is_turned_off(imported):
    table = pd.read_csv(path := CASES / "member_id.csv")
    documents, summary, reading = imported(table)
    assert documents.groupby(table["Member ID"])["patient"].nunique().max() == 1
    assert documents["patient"].nunique() == table["Member ID"].nunique()
    assert "“Member ID” was taken for the patient" in warnings_of(summary)
    for stored in (reading, {}):
        assert open_reports(path, stored, Options(), ("id", "patient")).at["patient"] == 1
    documents, summary, reading = imported(table, columns={"patient": False})
    assert documents["patient"].isna().all() and "may cross folds" in warnings_of(summary)
    assert open_reports(path, reading, Options(), ("id", "patient")).at["patient"] is None


@pytest.mark.parametrize(
    ("name", "values", "used"),
    [
        ("Participant", [f"S{n // 3}" for n in range(120)], True),
        ("anon_id", [f"{n // 2}" for n in range(120)], True),
        ("Case No", [f"{n // 4}" for n in range(120)], True),
        ("study_id", [f"{n}" for n in range(120)], False),  # an examination's
        ("study_id", [f"NCT{n % 3}" for n in range(120)], False),  # a trial's
        ("Client ID", [f"{n % 11}" for n in range(120)], False),  # a laboratory's clinics
        ("Subject", ["Chest", "Head", "Knee"] * 40, False),
        ("Name", [f"Reader {n % 40}" for n in range(120)], False),
        ("Radiologist ID", [f"{n % 40}" for n in range(120)], False),
        ("Mother MRN", [f"{n // 2}" for n in range(120)], False),
        ("Member ID", [""] * 110 + [f"{n}" for n in range(10)], False),
    ],
)
def test_a_patient_is_known_by_the_column_s_name_and_values(tmp_path, name, values, used):
    pd.DataFrame({"text": "Clear.", name: values}).to_csv(path := tmp_path / "a.csv", index=False)
    assert open_reports(path, {}, Options(), ("id", "patient")).patient_is_inferred == used


def test_a_report_without_the_inferred_patient_is_a_patient_of_its_own(imported):
    members = ["M1", "M1", "", "", "UNKNOWN", "UNKNOWN", "M2", "M3"]
    documents, _, _ = imported(pd.DataFrame({"Member ID": members, "text": "Clear."}))
    assert pd.factorize(documents["patient"])[0].tolist() == [0, 0, 1, 2, 3, 4, 5, 6]


def test_new_reports_are_filtered_as_the_study_s_were(imported, tmp_path):
    table = pd.read_csv(CASES / "filtered.csv")
    documents, _, reading = imported(table, filters={"description": ["CT *"]})
    reasons, notes = skipped(table, reading, tmp_path)
    assert table["id"][[not reason for reason in reasons]].tolist() == documents["id"].tolist()
    assert (len(documents), notes) == (280, [])
    assert reasons[:3] == ["outside the study's descriptions", "flagged as an error", ""]
    assert [document.skipped for document in frame_documents(table, reading)] == reasons
    reasons, notes = skipped(table[["id", "text"]], reading, tmp_path)
    assert not any(reasons) and "add a column named 'exam'" in notes[0]


def test_ages_filter_new_reports_and_dates_do_not(imported, tmp_path):
    table = pd.DataFrame({"dob": ["25/12/1950"], "Seen": ["13/02/2020"], "text": "Clear."})
    filters = {"min_age": 18, "last_date": "2020-12-31"}
    _, _, reading = imported(table, filters=filters, columns={"date": "Seen"})
    later = {"dob": ["01/06/2006", "01/08/2006", ""], "Seen": "01/07/2024", "text": "Clear."}
    reasons, _ = skipped(pd.DataFrame(later), reading, tmp_path)
    assert reasons == ["", "outside the study's ages", "no age"]


def test_another_language_gets_no_label_unless_the_study_declares_it(imported, tmp_path):
    english = ["No embolism.", "Vena cava inferior normal. Aorta normal.", "5 µm granuloma"]
    table = pd.DataFrame({"text": [*english, *SPANISH, "Kein Nachweis eines Pneumothorax."]})
    documents, summary, reading = imported(table)
    assert (len(documents), summary["set_aside"]["language"]) == (3, 3)
    assert "no label: 3, of which most seem to be in Spanish" in warnings_of(summary)
    assert skipped(table, reading, tmp_path)[0] == [""] * 3 + ["not in English"] * 3
    documents, summary, reading = imported(table, language="Spanish")
    assert len(documents) == 5 and "declared language, mostly Spanish: 2" in warnings_of(summary)
    assert [bool(d.skipped) for d in text_documents(table["text"], reading)] == [0] * 5 + [1]
    with pytest.raises(InputError, match=r"corpus\.language.*'any'"):
        imported(table, language="Klingon")


def test_short_reports_in_other_languages():
    texts = {"fr": "Pas d'embolie pulmonaire.", "nl": "Geen longembolie.", "zh": "未见肺栓塞"}
    assert {language_of(text): text for text in texts.values()} == texts


@pytest.mark.parametrize(
    ("text", "stub"),
    [
        ("See attached report.", True),
        ("<p>Please refer to the scanned document in PACS.</p>", True),
        ("CT CHEST: report to follow", True),
        ("INDICATION: Chest pain. IMPRESSION: See separate report dated 3/4/2019.", True),
        ("This study was imported for comparison only and will not be interpreted.", True),
        ("See attached. Large embolism.", False),
        ("Normal. See report.", False),
        ("No findings to report", False),
        ("EXAM: CT, no embolism, see attached", False),
        ("None", False),
    ],
)
def test_a_stub_points_elsewhere_and_says_nothing_else(text, stub):
    assert is_stub(text) == stub


def test_a_stub_is_no_negative_report(imported, tmp_path):
    table = pd.DataFrame({"text": ["Clear.", "See attached."]})
    documents, summary, reading = imported(table)
    assert (len(documents), summary["set_aside"]["stub"]) == (1, 1)
    assert skipped(table, reading, tmp_path)[0] == ["", "a stub"]
    with pytest.warns(UserWarning, match="left blank as stubs.*: 1"):
        assert read_reports(tmp_path / "new.csv")["text"].tolist() == ["Clear.", ""]
