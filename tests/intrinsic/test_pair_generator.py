import numpy as np
import pytest

from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError
from clinembed.intrinsic.pair_generator import (
    glossary_overlap,
    glossary_words,
    propose_pairs,
    read_glossary,
)
from clinembed.intrinsic.review_sheet import read_review_sheet, write_review_sheet


def in_order(text):
    """Vectors along an arc, so that the first word's neighbours are the others, in order."""
    words = text.split()
    angles = np.linspace(0, 1, len(words))
    return Vectors(words, np.column_stack([np.cos(angles), np.sin(angles)]))


MASS = in_order("nodule . 1.5 xxxx mass opacity rib")
OPACITY = in_order("nodule opacity mass rib")
RIB = in_order("nodule rib mass opacity")


def propose(*models, words=("nodule",), others=None, ranks=(1,)):
    own = {f"m{n}": model for n, model in enumerate(models)}
    return propose_pairs(words, own, others or {}, seed=0, ranks=ranks)


def test_glossary_words(tmp_path):
    text = "The Ground-glass nodule: a thin, 3.5 mm NODULE (T1)."
    assert glossary_words(text) == ["ground_glass", "mm", "nodule", "t1", "thin"]
    (tmp_path / "g.txt").write_text(text, encoding="utf-16")
    assert read_glossary(tmp_path / "g.txt") == glossary_words(text)
    (tmp_path / "g.txt").write_text("the of 12")
    with pytest.raises(InputError, match="no words"):
        read_glossary(tmp_path / "g.txt")


def test_overlap_ends_with_the_words_that_all_models_have():
    table = glossary_overlap(
        ["rib", "mass", "lung", "hilum"], {"a": RIB, "b": in_order("rib lung")}
    )
    assert table["share"].tolist() == [0.5, 0.5, 0.25]


@pytest.mark.parametrize(
    ("models", "choice"),
    [
        ((MASS, MASS, RIB), "mass"),
        ((MASS, OPACITY, RIB), ""),
        ((MASS, MASS, RIB, RIB), ""),
        ((MASS, RIB), ""),
        ((MASS,), "mass"),
    ],
)
def test_two_votes_win(models, choice):
    assert propose(*models)["choice"].tolist() == [choice]


def test_ranks_count_words_and_fit_the_vocabulary():
    row = propose(MASS, RIB, ranks=(3, 4, 50)).iloc[0]
    assert (row["k"], row["m0"], row["m1"]) == (3, "rib", "opacity")
    with pytest.raises(InputError, match="too few"):
        propose(RIB, ranks=(50,))


def test_a_words_rank_does_not_depend_on_the_rest_of_the_glossary():
    words = [f"word{n}" for n in range(60)]
    model = in_order(" ".join(words))
    every, some = (propose(model, words=w, ranks=(1, 5, 50)) for w in (words, words[30:]))
    assert set(every["k"]) == {1, 5, 50}
    assert every["k"][30:].tolist() == some["k"].tolist()


def test_lacking_and_repeated_pairs_are_marked():
    table = propose(RIB, RIB, words=["nodule", "hilum"], others={"wiki": in_order("nodule hilum")})
    assert table["note"].tolist() == ["'rib' is not in wiki", "'hilum' is not in m0, m1"]
    assert not table["keep"].any()
    mirrored = propose(in_order("nodule mass"), words=["nodule", "mass"])
    assert mirrored["keep"].tolist() == [True, False]


@pytest.mark.parametrize("name", ["review.csv", "review.xlsx"])
def test_an_unedited_sheet_gives_the_agreed_pairs(tmp_path, name):
    write_review_sheet(propose(MASS, MASS, words=["nodule", "hilum"]), tmp_path / name)
    assert read_review_sheet(tmp_path / name).to_numpy().tolist() == [["nodule", "mass"]]


def edited(folder, rows):
    (folder / "review.csv").write_text(f"query;k;glove;jose;choice;keep\n{rows}\n")
    return read_review_sheet(folder / "review.csv").to_numpy().tolist()


def test_a_person_picks_types_and_drops(tmp_path):
    rows = (
        "rib;1;bone;arch;JoSE;Y\nlung;5;a;b; left  lobe;yes\nx;1;a;b;;no\nfinger;1;a;glove;glove;1"
    )
    assert edited(tmp_path, rows) == [["rib", "arch"], ["lung", "left lobe"], ["finger", "glove"]]
    with pytest.warns(UserWarning, match="line 3: repeats"):
        assert len(edited(tmp_path, "rib;1;a;b;bone;yes\nbone;1;a;b;rib;yes")) == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("rib;1;a;b;;yes", "line 2, column 'choice': 'rib' is kept but has no partner"),
        ("rib;1;a;b;a;maybe", "line 2, column 'keep'"),
        ("rib;1;a;b;rib;yes", "two different terms"),
        ("rib;1;a;b;a;no", "no row is kept"),
    ],
)
def test_an_unsettled_sheet_is_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        edited(tmp_path, row)
