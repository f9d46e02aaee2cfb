import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinembed import read_reports
from clinembed.errors import InputError
from clinembed.readers.decoding import decode
from clinembed.readers.tables import as_text, read_table
from clinembed.readers.workbooks import read_sheets
from clinembed.readers.writing import write_sheet


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def cells(table):
    return [list(row.cells) for row in table.rows]


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_every_dialect_gives_the_same_cells_and_lines(tmp_path, separator, newline, encoding):
    text = 'Reports\n\nid~text\n00123~"5×3 µm, ""new"";\nleft"\n~\n7~None\n8~N/A\n'
    content = text.replace("~", separator).replace("\n", newline).encode(encoding)
    table = read_table(saved(tmp_path, content))
    assert list(table.header.cells) == ["id", "text"]
    assert cells(table) == [["00123", f'5×3 µm, "new";{newline}left'], ["7", "None"], ["8", "N/A"]]
    assert [row.line for row in table.rows] == [4, 7, 8]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id;text\n1;clear, no mass, no fluid\n", [["1", "clear, no mass, no fluid"]]),
        ("sep=;\nid;text\n1;a,b\n", [["1", "a,b"]]),
        ('id, text, n\n1, "a, b\nc,d", 2\n', [["1", "a, b\nc,d", "2"]]),
        ('id\ttext\n1\t"ground glass" opacity\n', [["1", '"ground glass" opacity']]),
        ("Exported, May\n\nid,text,label\n1,a,b\n2,c\n", [["1", "a", "b"], ["2", "c", ""]]),
        ("id,text,,\n1,a,,\n", [["1", "a"]]),
    ],
)
def test_untidy_tables(tmp_path, content, expected):
    assert cells(read_table(saved(tmp_path, content))) == expected


@given(
    st.text("abc ,\r\n\fµ×°é–’€", max_size=40),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
)
def test_text_comes_back_from_every_encoding(middle, encoding):
    text = f"id,text\n1,An opacity of {' '.join(middle)} in the left base.\n"
    assert decode(text.encode(encoding), "a file") == text


def test_a_streamed_file_s_encoding_may_show_only_late(tmp_path):
    start = b"id,text\n" + b"".join(b"%d,%s\n" % (n, b"clear " * 2000) for n in range(100))
    assert read_reports(saved(tmp_path, start + b"x,5 \xb5m\n"))["text"].iloc[-1] == "5 µm"
    with pytest.raises(InputError, match="line 103: the file is UTF-8, but this line is not"):
        read_reports(saved(tmp_path, start + "x,5×3 µm\n".encode() + b"y,\xb5m\n"))


def test_an_expected_name_keeps_one_column_of_prose_whole(tmp_path):
    path = saved(tmp_path, "Text\nClear, no mass\nStable, no fluid\n")
    assert cells(read_table(path, ["text"])) == [["Clear, no mass"], ["Stable, no fluid"]]


def test_a_long_note_is_read(tmp_path):
    assert len(cells(read_table(saved(tmp_path, "id,text\n1," + "a" * 200_000)))[0][1]) == 200_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "is empty"),
        ('id,text\n1,fine\n2,"open\n3,lost\n', "line 3: a quoted cell is not closed"),
        ("id,text\n1,clear, no mass\n2,stable, no fluid\n", "line 2: 3 cells"),
        ("id,text\n1,5×3 µm\n".encode() + b"2,\xb5m\n", "line 3: the file is UTF-8"),
        (b"PK\x03\x04\x00\x00\x08\x00", "not a text file"),
        ("id,id\n1,2\n", "several columns are named 'id'"),
    ],
)
def test_broken_tables_are_refused_with_the_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, content)).require("id")


def test_a_missing_file_or_column_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Did you mean 'txet'"):
        read_table(saved(tmp_path, "id,txet\n1,a\n")).require("text")


def test_workbook_cells_are_strings(tmp_path):
    rows = [["Title"], [], ["id", "text", "label"], ["00123", "None", 1.0], [4, None, True]]
    table = read_table(workbook(tmp_path, notes=[["Read me"]], data=rows))
    assert cells(table) == [["00123", "None", "1"], ["4", "", "TRUE"]]
    assert [row.line for row in table.rows] == [4, 5]


def test_a_workbook_is_never_read_in_part_without_saying_so(tmp_path):
    path = workbook(tmp_path, one=[["a", "b"], [1, 2]], two=[["a", "b"], [3, "=A2"]])
    with pytest.raises(InputError, match="several sheets"):
        read_table(path)
    assert read_sheets(path, "one")["one"][1].cells == ("1", "2")
    with pytest.raises(InputError, match="cell B2: the formula has no stored result"):
        read_sheets(path, "two")


def test_formulas_are_written_as_text(tmp_path):
    assert [as_text(c) for c in ("=1+1", "@a", "-1", "lung")] == ["'=1+1", "'@a", "-1", "lung"]
    frame = pd.DataFrame({"text": ["=1+1"], "score": [-0.5], "blank": [None]})
    write_sheet(frame, tmp_path / "a.csv")
    write_sheet(frame, tmp_path / "a.xlsx")
    assert '"\'=1+1",-0.5,""' in (tmp_path / "a.csv").read_text(encoding="utf-8")
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


PIECES = st.sampled_from([*"'=+-@\",;|\t\r\n 1aµ\x0b", "_x000D_", "None", "#N/A"])
CELLS = st.lists(PIECES, max_size=6).map("".join)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.tsv", "sheet.xlsx"])
@given(rows=st.lists(st.tuples(CELLS.filter(str.strip), CELLS), max_size=4), one=st.booleans())
def test_any_text_comes_back_unchanged(tmp_path_factory, name, rows, one):
    frame = pd.DataFrame(rows, columns=["text", "note"]).iloc[:, : 1 if one else 2]
    path = tmp_path_factory.getbasetemp() / name
    write_sheet(frame, path)
    table = read_table(path)
    assert [list(table.header.cells), *cells(table)] == [list(frame), *frame.to_numpy().tolist()]
