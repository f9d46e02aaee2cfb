import shutil
import warnings
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinembed import InputError, read_concepts
from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.download import fetch
from clinembed.jobs.job import Context

NOTE = "Has chest pain .\nLeft and right atrium dilated .\n"


def write(folder, files, encoding="utf-8"):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode(encoding))
    return folder


def quoted(documents):
    return [[(m.label, m.quote(d.text, "…")) for m in d.mentions] for d in documents]


@pytest.mark.parametrize(
    ("path", "documents", "mentions", "mismatches"),
    [
        ("data/ncbi_disease/NCBItrainset_corpus.txt", 593, 5145, 1),
        ("data/ncbi_disease/NCBIdevelopset_corpus.txt", 100, 787, 0),
        ("data/ncbi_disease/NCBItestset_corpus.txt", 100, 960, 0),
        ("data/bc5cdr/CDR_TrainingSet.PubTator.txt.gz", 500, 9385, 0),
        ("data/bc5cdr/CDR_DevelopmentSet.PubTator.txt.gz", 500, 9591, 0),
        ("data/bc5cdr/CDR_TestSet.PubTator.txt.gz", 500, 9809, 0),
        ("data/maccrobat", 200, 25189, 0),
        ("data/chia/chia_without_scope.zip", 2000, 44616, 3),
        ("samples/i2b2_2010", 1, 58, 0),
        ("samples/i2b2_2010/ex_doc.con", 1, 58, 0),
    ],
)
def test_the_open_corpora_have_their_published_counts(
    shared, path, documents, mentions, mismatches
):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        read = read_concepts(shared / path)
    assert (len(read), sum(len(d.mentions) for d in read)) == (documents, mentions)
    assert sum(str(w.message).count(", line ") for w in caught) <= mismatches


def test_no_test_abstract_is_among_those_that_embeddings_train_on(shared):
    def ids(*names):
        paths = (fetch(SOURCES[name], Context(shared / "data", offline=True)) for name in names)
        with warnings.catch_warnings(action="ignore"):
            return {document.id for path in paths for document in read_concepts(path)}

    assert not ids("ncbi_disease_train", "bc5cdr_train") & ids(
        "ncbi_disease_test", "bc5cdr_test", "maccrobat"
    )


FORMATS = {
    "brat": {
        "a.txt": NOTE,
        "a.ann": "T1\tproblem 4 14\tchest pain\nR1\tRel Arg1:T1 Arg2:T1\n#1\tNotes T1\tx\n",
    },
    "i2b2 2010": {"txt/a.txt": NOTE, "concept/a.con": 'c="chest pain" 1:1 1:2||t="problem"\n' * 2},
    "i2b2 2012": {
        "1.xml": f"<R>\n<TEXT><![CDATA[\n{NOTE}]]></TEXT>\n<TAGS>\n"
        '<EVENT id="H&P" start="5" end="15" '
        'text="chest pain" type="problem" />\n<TIMEX3 start="1" end="2" />\n</TAGS></R>',
        "1.xml.txt": NOTE,
    },
    "SemEval 2014": {"a.txt": NOTE, "a.pipe.txt": "a.txt||problem||C0000000||4||14\n"},
    "PubTator": {
        "c.txt": "7|t|Has\n7|a|chest pain.\n7\t4\t14\tchest pain\tproblem\tD1\n7\tCID\tD1\tD2\n\n"
    },
    "IOB2": {"c.conll": "-DOCSTART- O\n\nHas O\nchest B-problem\npain I-problem\n\nLeft O\n"},
    "IOB1": {"c.txt": "Has VB O\nchest NN I-problem\npain NN I-problem\n"},
    "IOBES": {"c.tsv": "Has\tO\nchest\tB-problem\npain\tE-problem\n"},
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("packing", ["folder", "zip", "gztar", "utf-16", "windows"])
def test_every_format_is_read_however_it_is_packed(tmp_path, name, packing):
    files = {
        n: c.replace("\n", "\r\n") if packing == "windows" else c for n, c in FORMATS[name].items()
    }
    path = write(
        tmp_path / "corpus",
        files,
        {"utf-16": "utf-16", "windows": "utf-8-sig"}.get(packing, "utf-8"),
    )
    if packing in ("zip", "gztar"):
        path = shutil.make_archive(tmp_path / "packed", packing, path)
    assert quoted(read_concepts(path)) == [[("problem", "chest pain")]]


@pytest.mark.parametrize(
    "files",
    [
        {"a.ann": "T1\tDisease_Disorder 17 21;32 46\tLeft atrium dilated"},
        {"a.ann": "T1\tDisease_Disorder 32 46;17 21\tatrium dilated Left"},
        {"a.pipe": "a.txt||Disease_Disorder||CUI-less||17||21||32||46"},
        {"a.pipe": "a.text|17-21,32-46|C0000000|no|null"},
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_mention_can_come_in_pieces(tmp_path, files):
    write(tmp_path, files | {"a.txt": NOTE})
    assert quoted(read_concepts(tmp_path / next(iter(files)))) == [
        [("Disease_Disorder", "Left…atrium dilated")]
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("start", [17, 18])
def test_brat_offsets_may_or_may_not_count_carriage_returns(tmp_path, start):
    write(
        tmp_path,
        {"a.txt": NOTE.replace("\n", "\r\n"), "a.ann": f"T1\tside {start} {start + 4}\tLeft"},
    )
    assert quoted(read_concepts(tmp_path)) == [[("side", "Left")]]


def test_touching_conll_mentions_stay_apart(tmp_path):
    write(tmp_path, {"c.conll": "a I-X\nb B-X\nc I-Y\nd S-Y\ne I-Y\n\nf I-Y\n"})
    assert quoted(read_concepts(tmp_path)) == [
        list(zip("XXYYY", "abcde", strict=True)),
        [("Y", "f")],
    ]


def test_a_mismatch_is_reported_with_file_and_line_but_without_its_text(tmp_path):
    write(
        tmp_path,
        {"a.txt": NOTE, "a.ann": "T1\tx 0 3\tHas\nT2\tx 4 9\tsecret", "b.txt": "Unannotated."},
    )
    with pytest.warns(UserWarning) as caught:
        assert quoted(read_concepts(tmp_path)) == [[("x", "Has"), ("x", "chest")]]
    mismatch, unused = (str(warning.message) for warning in caught)
    assert "a.ann, line 2" in mismatch
    assert "secret" not in mismatch
    assert str(tmp_path.parent) not in mismatch + unused
    assert "b.txt" in unused


def test_an_event_without_a_type_is_kept(tmp_path):
    write(
        tmp_path,
        {
            "1.xml": "<TEXT><![CDATA[A&E visit]]></TEXT>\n"
            '<EVENT start="0" end="3" text="A&E" type="" />'
        },
    )
    with pytest.warns(UserWarning, match=r"no type.*1\.xml, line 2"):
        assert quoted(read_concepts(tmp_path)) == [[("EVENT", "A&E")]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.ann": "T1\tx 0 3\tHas"}, r"a\.ann: its text, a\.txt, is not there"),
        ({"a.txt": NOTE, "a.ann": "\nT1\tx 0 300\tHas"}, r"a\.ann, line 2: the offsets 0 to 300"),
        ({"a.txt": NOTE, "a.ann": "T1 x 0 3 Has"}, r"a\.ann, line 1: expected"),
        ({"a.txt": NOTE, "a.ann": "T1\tx 1 4\tHas\n" * 11}, "not edited"),
        (
            {"a.txt": NOTE, "a.con": 'c="x" 9:0 9:0||t="problem"'},
            "line 1: the text has no such line",
        ),
        ({"c.txt": "7|t|Has\n8\t0\t3\tHas\tx"}, "line 2: this line does not follow"),
        ({"c.conll": "Has O\nchest problem"}, "line 2: expected a token"),
        ({"a.txt": NOTE}, "holds no annotations"),
    ],
)
def test_a_bad_corpus_is_refused_with_its_place(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_concepts(write(tmp_path, files))


def test_a_cut_archive_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("a.txt", NOTE)
    (tmp_path / "c.zip").write_bytes((tmp_path / "c.zip").read_bytes()[:40])
    with pytest.raises(InputError, match=r"c\.zip: cannot be read"):
        read_concepts(tmp_path / "c.zip")


@given(st.lists(st.text('aé肺|"&', min_size=1, max_size=4), min_size=1, max_size=8), st.data())
def test_brat_and_i2b2_agree_on_any_mention(tmp_path_factory, words, data):
    first = data.draw(st.integers(0, len(words) - 1))
    last = data.draw(st.integers(first, len(words) - 1))
    text, phrase = "title\n" + " ".join(words), " ".join(words[first : last + 1])
    start = 6 + sum(len(word) + 1 for word in words[:first])
    files = {
        "a.txt": text,
        "a.ann": f"T1\tx {start} {start + len(phrase)}\t{phrase}",
        "a.con": f'c="{phrase}" 2:{first} 2:{last}||t="x"',
    }
    brat, i2b2 = read_concepts(write(tmp_path_factory.getbasetemp() / "any", files))
    assert brat == i2b2
    assert quoted([brat]) == [[("x", phrase)]]
