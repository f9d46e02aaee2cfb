"""Reading a user's export, and turning it into a corpus."""

import bz2
import datetime
import gzip
import json
import lzma
import tracemalloc
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hospital
from clinembed import InputError, read_reports
from clinembed.corpus.build import read_documents, read_rows
from clinembed.corpus.frames import flow
from clinembed.corpus.preparation import prepare_block, prepare_blocks
from clinembed.readers.values import DateReader, Unreadable, read_age, read_flag

CLEAN = pd.DataFrame(
    {
        "id": ["00123", "7", "8"],
        "text": ['Nodule <5 mm, "stable";\n5×3 µm | café', "None", "N/A"],
        "pe": ["1", "", "0"],
    },
    dtype=str,
)


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


CSV = CLEAN.to_csv(index=False)
WRITERS = {
    "a.csv": lambda p: write(p, CSV),
    "a.tsv": lambda p: write(p, CLEAN.to_csv(index=False, sep="\t")),
    "pipes.txt": lambda p: write(p, CLEAN.to_csv(index=False, sep="|")),
    "windows.csv": lambda p: write(
        p, CLEAN.to_csv(index=False, sep=";").replace("\n", "\r\n").encode("cp1252")
    ),
    "wide.csv": lambda p: write(p, CSV.encode("utf-16")),
    "titled.CSV": lambda p: write(
        p, "\ufeffExport of May\n\n" + CSV.replace("id,text", "ID,Text") + ",,\n"
    ),
    "a.csv.gz": lambda p: write(p, gzip.compress(CSV.encode())),
    "a.csv.bz2": lambda p: write(p, bz2.compress(CSV.encode())),
    "a.jsonl.xz": lambda p: write(
        p, lzma.compress(CLEAN.to_json(orient="records", lines=True).encode())
    ),
    "a.json": lambda p: write(p, CLEAN.to_json(orient="records", indent=1)),
    "a.zip": lambda p: zipped(p, {"in/a.csv": CSV, "__MACOSX/._a.csv": ""}),
    "a.xlsx": lambda p: CLEAN.to_excel(p, index=False),
    "a.parquet": lambda p: CLEAN.assign(pe=[1.0, float("nan"), 0.0]).to_parquet(p),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_of_saving_gives_the_same_reports(tmp_path, name):
    WRITERS[name](tmp_path / name)
    pd.testing.assert_frame_equal(read_reports(tmp_path / name), CLEAN)


def test_a_folder_or_an_archive_of_text_files(tmp_path):
    files = {"a/001.txt": "First.\r\nLine.", "b.TXT": "Second.", "scan.pdf": ""}
    (tmp_path / "in/a").mkdir(parents=True)
    for name, text in files.items():
        write(tmp_path / "in" / name, text)
    zipped(tmp_path / "in.zip", files)
    for name in ("in", "in.zip"):
        with pytest.warns(UserWarning, match="not being .txt or .rtf reports: 1"):
            reports = read_reports(tmp_path / name)
        assert reports.values.tolist() == [["a/001", "First.\nLine."], ["b", "Second."]]


def test_a_key_that_only_a_later_line_has_is_kept(tmp_path):
    lines = [{"text": "a"}, {"text": "b", "pe": True}]
    path = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, lines)))
    assert read_reports(path).values.tolist() == [["1", "a", ""], ["2", "b", "True"]]


def test_a_database_dump_has_no_quoting(tmp_path):
    path = write(tmp_path / "a.tsv", 'id\ttext\n1\t"Tree in bud" opacities.\n2\tClear.\n')
    assert read_reports(path)["text"][0] == '"Tree in bud" opacities.'


def test_the_only_column_of_prose_is_the_text_and_two_can_be_joined(tmp_path):
    path = write(tmp_path / "a.csv", "site,body\nA,The lungs are clear today.\n")
    assert read_reports(path)["text"][0] == "The lungs are clear today."
    write(path, "first,second\nThe lungs are clear.,There is no disease.\n")
    with pytest.raises(InputError, match=r"'first' and 'second' could both.*text_column"):
        read_reports(path)
    joined = read_reports(path, ["first", "second"])["text"][0]
    assert joined == "The lungs are clear.\n\nThere is no disease."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\nSECRET,a\nSECRET,b\n", "line 3: the identifier is that of line 2.*repeated_ids"),
        ("id,text\n,SECRET\n", "line 2, column 'id': the identifier is blank"),
        (
            "17,SECRET has a nodule in the left lung\n18,The lungs are clear\n",
            "no names of columns",
        ),
        ("id,text\n1,SECRET,b\n", "line 2: 3 cells"),
        ("", "empty"),
    ],
)
def test_a_refusal_names_the_cause_and_quotes_no_cell(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read_reports(write(tmp_path / "a.csv", content))
    assert "SECRET" not in str(caught.value)


def test_repeated_identifiers_are_resolved_as_asked(tmp_path):
    path = write(tmp_path / "a.csv", "id,text,pe\n1,a,\n1,b,1\n2,c,0\n")
    assert read_reports(path, repeated_ids="join").values.tolist()[0] == ["1", "a\nb", "1"]
    with pytest.warns(UserWarning, match="repeats of an id: 1"):
        assert read_reports(path, repeated_ids="first")["text"].tolist() == ["a", "c"]


SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y%m%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%y"]
SPELLINGS += ["%d%b%Y:%H:%M:%S", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y"]


@given(st.dates(datetime.date(1990, 1, 1), datetime.date(2024, 1, 1)), st.sampled_from(SPELLINGS))
def test_a_date_is_read_in_any_spelling(day, spelling):
    telling = datetime.date(2020, 1, 25).strftime(spelling)
    assert DateReader(None, lambda: [telling]).read(day.strftime(spelling)) == day


def test_a_date_is_never_guessed():
    assert DateReader("day_first", list).read("01/02/2020") == datetime.date(2020, 2, 1)
    assert DateReader(None, list).read("43862") == datetime.date(2020, 2, 1)
    for column, message in (
        (["01/02/2020"], "corpus.date_order"),
        (["01/02/2020", "13/01/2020", "01/13/2020"], "some dates"),
        (["March 2020"], "not a date"),
        (["2020-02-30"], "not a date"),
    ):
        with pytest.raises(Unreadable, match=message):
            DateReader(None, column.copy).read(column[0])


def test_ages_and_labels_as_they_are_typed():
    ages = ["45", "045Y", "45 years", "17,5", "006M", "90+", ">89", "", "NA"]
    assert list(map(read_age, ages)) == [45, 45, 45, 17.5, 0.5, 90, 89, None, None]
    flags = ["1", "1.0", "YES", "Present", "0,0", "false", "absent", " ", "-1.0"]
    assert [read_flag(f, {"-1": True}, "") for f in flags] == [1, 1, 1, 1, 0, 0, 0, None, 1]


MIMIC = """ROW_ID,SUBJECT_ID,CHARTDATE,CATEGORY,DESCRIPTION,ISERROR,AGE,TEXT
1,10,2150-03-01,Radiology,CT,,40,Seen on [**2150-3-1**] by [**First Name8 (NamePattern2) 12**].
1,10,2150-03-01,Radiology,CT,,40,Seen on [**2150-3-1**] by [**First Name8 (NamePattern2) 12**].
2,10,2150-03-01,Radiology,CT,1,40,Wrong patient.
3,11,2150-03-01,Nursing,CT,,40,Slept well.
4,12,2150-03-01,Radiology,CT,,17,A child.
5,12,2150-03-01,Radiology,CT,,,No age.
6,13,2150-03-02,Radiology,CT,,40,Too late.
7,13,,Radiology,CT,,40,No date.
8,13,2150-03-01,radiology,CT,,18,<p> </p>
9,010,2150-03-01,RADIOLOGY,CT,0,18,Clear.
"""


def test_the_flow_accounts_for_every_row(own_study, tmp_path):
    write(tmp_path / "reports.csv", MIMIC)
    filters = {"description": "radiolog*", "min_age": 18, "last_date": "2150-03-01"}
    study = own_study(corpus={"filters": filters})
    stored = study.jobs.result(study.corpus.plan.reports)
    assert stored.summary["layout"] == "MIMIC NOTEEVENTS"
    assert flow(stored.summary, None)["remaining"].tolist() == [10, 9, 8, 7, 6, 5, 4, 3, 2]
    documents = read_documents(stored.folder)
    assert documents["text"].tolist() == ["Seen on DATE_TIME by PERSON.", "Clear."]
    assert documents["patient"].nunique() == 1
    assert read_rows(stored.folder, [1, 0, 1])["id"].tolist() == ["9", "1", "9"]


def test_omop_is_recognised_and_age_follows_from_a_birth_date(own_study):
    table = pd.DataFrame(
        {"note_id": [1, 2], "person_id": [1, 2], "note_date": "2020-06-01", "note_text": "Clear."}
    ).assign(birth_datetime=["2002-06-01 00:00:00", "2002-06-02 00:00:00"])
    study = own_study(table, {"filters": {"min_age": 18}})
    summary = study.jobs.result(study.corpus.plan.reports).summary
    assert (summary["layout"], summary["set_aside"]["age"]) == ("OMOP NOTE", 1)


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ({"filters": {"first_date": "2020-01-01"}}, "corpus.columns.date"),
        ({"filters": {"description": "MRI*"}}, r"no report is left \(description: 150"),
        ({"columns": {"patient": "MRNs"}}, "Did you mean 'MRN'"),
        ({"max_characters": 100}, "line 2: the report has .* raise corpus.max_characters"),
        ({"deidentify": {"name_model": "en_absent"}}, "name model 'en_absent'"),
    ],
)
def test_a_setting_that_does_not_fit_the_export_is_named(own_study, corpus, message):
    with pytest.raises(InputError, match=message):
        own_study(hospital.export(), corpus).check_data()


def test_several_processes_prepare_what_one_does():
    blocks = [([f"Dr. Oyelaran saw {n} nodules."], n) for n in range(16)]
    expected = [(prepare_block(texts, {}), n) for texts, n in blocks]
    assert list(prepare_blocks(iter(blocks), {}, processes=2)) == expected


def test_memory_does_not_grow_with_the_corpus(own_study):
    peaks = []
    for size in (100, 4000, 12_000):
        table = pd.DataFrame({"id": range(size), "text": "The lungs are clear. " * 5})
        study = own_study(table, {"deidentify": {"enabled": False}})
        job = study.corpus.plan.reports
        tracemalloc.start()
        study.jobs.result(job)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]
