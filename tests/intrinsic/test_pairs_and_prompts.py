from importlib.resources import files

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinembed.errors import InputError
from clinembed.readers.pairs import read_pairs
from clinembed.readers.prompts import read_prompts
from clinembed.readers.writing import write_sheet

RADIOLOGY = files("clinembed.intrinsic") / "radiology"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="input.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("umnsrs/UMNSRS_similarity.csv", 566, 279),
        ("umnsrs/UMNSRS_relatedness.csv", 587, 797.5),
        ("umnsrs/UMNSRS_similarity_mod449_word2vec.csv", 449, 1067),
        ("umnsrs/UMNSRS_relatedness_mod458_word2vec.csv", 458, 1109),
        ("mayosrs/MayoSRS.txt", 101, 6.69),
        ("mayosrs/MiniMayoSRS.txt", 29, 4),
        ("ehr_rel/EHR-RelB.tsv", 3630, 2),
    ],
)
def test_published_benchmarks(shared, name, count, first):
    pairs = read_pairs(shared / "data" / name)
    assert (len(pairs), pairs["score"][0]) == (count, first)
    assert not pairs[["term1", "term2"]].stack().str.fullmatch(r"C?\d+").any()


@pytest.mark.parametrize(
    "content",
    [
        "term1,term2,score\nALL,None,6.5\nrib,rib,1\n",
        "ALL,None,6.5\nrib,rib,1\n",
        "6.5\tALL\tNone\n1\trib\trib\n",
        "ALL;None;6,5\nrib;rib;1\n",
        "ALL None 6,5\nrib rib 1,0\n",
        "Word1 Word2 Score\nALL   None 6.5\nrib rib 1\n",
        "# From a survey\n# Word 1\tWord 2\tHuman (mean)\nALL\tNone\t6.5\nrib\trib\t1\n",
        "Pairs, 2024\nid,Term 2,Term 1,Mean,SD\n1,None,ALL,6.5,1\n2,rib,rib,1,0\n",
    ],
)
def test_users_layouts(saved, content):
    assert read_pairs(saved(content)).to_numpy().tolist() == [
        ["ALL", "None", 6.5],
        ["rib", "rib", 1],
    ]


@pytest.mark.parametrize("line", ['"lung mass" tumor 6', "lung mass   tumor   6"])
def test_terms_of_several_words_between_spaces(saved, line):
    assert read_pairs(saved(line)).to_numpy().tolist() == [["lung mass", "tumor", 6]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,1,2\nc,d,3,4\n", "column 3 or 4 could be the score"),
        ("term1,term2,similarity,relatedness\na,b,1,2\n", "'similarity' or 'relatedness'"),
        ("term1,term2,sd\na,b,1\n", "no column could be the score"),
        ("lung mass tumor 6\n", "column 1 or 2 or 3 could be a term"),
        ("a b 1\nlung mass tumor 6\nc d 2\n", "line 2: most lines have 3 cells, this has 4"),
        ("a,b,1\nc,d,high\n", "line 2, column 3: the score 'high' is not a number"),
        ("a,b,N/A\nc,d,1\n", "line 1, column 3: the score 'N/A'"),
        ("a,b,\nc,d,1\n", "line 1: most lines have 3 cells"),
        ("a,b,about 6\nc,d,1\n", "line 1: .* a pair whose score is no number"),
        ("term1,term2,score\na,,1\n", "line 2, column 'term2': the term is blank"),
        ("term1,term2,score\na,b,1\nc,d,inf\n", "line 3"),
        ("a;b;1,067\nc;d;300\n", "could be 1067 or 1.067"),
        ("term1,term2,score\n", "no pairs"),
        ("a,b\nc,d\n", "needs three columns"),
    ],
)
def test_ambiguous_or_broken_pairs_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_pairs(saved(content))


def test_options_settle_ambiguity(saved):
    assert read_pairs(saved("a,b,1,2\n"), columns=(2, 1, 4)).iloc[0].tolist() == ["b", "a", 2]
    assert read_pairs(saved("x,y,s,r\na,b,1,2\n"), columns=("x", "y", "r"))["score"][0] == 2
    assert read_pairs(saved("a;b;1,067\n"), decimal=",")["score"][0] == 1.067
    with pytest.raises(InputError, match="counted from 1"):
        read_pairs(saved("a,b,1\n"), columns=(0, 1, 2))


def test_accents_are_composed(saved):
    assert read_pairs(saved("Me\u0301nie\u0300re,ear,5\n"))["term1"][0] == "M\u00e9ni\u00e8re"


TERMS = st.text("ab1 ,;|\"'=-#µ", min_size=1).map(lambda t: " ".join(t.split())).filter(bool)


@given(st.lists(st.tuples(TERMS, TERMS, st.floats(-2000, 2000)), min_size=1, max_size=5))
def test_written_pairs_come_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "pairs.csv"
    write_sheet(pd.DataFrame(rows, columns=["term1", "term2", "score"]), path)
    assert list(read_pairs(path).itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('prompt,answer\n"Large, round [MASK].",mass | nodule\n', "a.csv"),
        ("Prompts\nAnswer;Sentence\nmass|nodule;Large,  round ____.\n", "a.csv"),
        ('"Large, round <mask>.",mass|nodule\n', "a.csv"),
        ("Large, round [mask].\tmass|nodule\n", "a.txt"),
    ],
)
def test_prompts_are_normalised(saved, content, name):
    prompts = read_prompts(saved(content, name))
    assert prompts.to_numpy().tolist() == [["Large, round [MASK].", "mass|nodule"]]


@pytest.mark.parametrize("header", ["", "prompt\n"])
def test_a_list_of_prompts_needs_no_answers(saved, header):
    path = saved(f"{header}No ____, effusion\nNo mass, ____ or fluid\n", "a.txt")
    prompts = read_prompts(path, need_answers=False)
    assert prompts["prompt"].tolist() == ["No [MASK], effusion", "No mass, [MASK] or fluid"]
    with pytest.raises(InputError, match="answer"):
        read_prompts(path)


@pytest.mark.parametrize(
    ("row", "message"),
    [("No mass.,a", "no blanks"), ("[MASK] and ___.,a", "2 blanks"), ("No ___.,", "no answer")],
)
def test_broken_prompts_are_refused(saved, row, message):
    with pytest.raises(InputError, match=f"line 3: the prompt has {message}"):
        read_prompts(saved(f"prompt,answer\nA ___.,mass\n{row}\n"))


def test_the_radiology_benchmark_is_as_its_readme_says():
    pairs = read_pairs(RADIOLOGY / "pairs.csv")
    assert pairs["score"].value_counts().to_dict() == dict.fromkeys(range(1, 8), 40)
    assert len(set(map(frozenset, pairs[["term1", "term2"]].to_numpy()))) == 280
    assert read_prompts(RADIOLOGY / "prompts.csv")["prompt"].nunique() == 50
