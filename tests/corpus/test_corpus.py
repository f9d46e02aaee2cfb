import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

import invented
from clinembed import InputError, make_folds
from clinembed.corpus import build, datasets
from clinembed.corpus.folds import nested_roles
from clinembed.datasets.corpora import read_abstracts, read_openi
from clinembed.text.cleaning import prepare_text
from clinembed.text.tokens import fingerprint, split_sentences, tokenize, word_counts


@pytest.mark.parametrize(
    ("raw", "prepared"),
    [
        ("<p>Status-post CABG.</p><br/>Clear", "Status_post CABG. Clear"),
        ("Nodule <5 mm, node >1 cm", "Nodule <5 mm, node >1 cm"),
        ("size <a few mm and >2", "size <a few mm and >2"),
        ('<span style="x">lung</span>&nbsp;&lt;3 R&D', "lung <3 R&D"),
        ("a<script>alert(1)</script>b<!-- c -->", "a b"),
        ("5×3 µm, 5×3 μm", "5x3 um, 5x3 um"),
        ("≤1½ cm², 10³", "<=1 1/2 cm2, 10^3"),
        ("T11-T12, 3-4 mm, x-ray", "T11-T12, 3-4 mm, x_ray"),
        ("record 1234567, image 123456, 0.1234567", "record MRN, image 123456, 0.1234567"),
    ],
)
def test_preparation(raw, prepared):
    assert prepare_text(raw) == prepared


@given(st.text())
def test_prepared_text_is_ascii_and_its_tokens_lose_nothing(text):
    prepared = prepare_text(text)
    assert prepared.isascii()
    assert "".join(tokenize(prepared, lower=False)) == "".join(prepared.split())


def test_tokens_and_sentences_keep_measurements_whole():
    assert tokenize("No 1.5 cm mass.") == ["no", "1.5", "cm", "mass", "."]
    assert split_sentences("A 1.5 cm mass. Clear.") == ["A 1.5 cm mass.", "Clear."]


def test_counts_match_a_hand_count():
    documents = [["a", "b", ".", "a", "b"], ["b", "c"]]
    assert word_counts(documents) == {"a": 2, "b": 3, "c": 1}


@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans())
def test_no_text_or_group_crosses_folds(seed, n_labels, with_groups):
    rng = np.random.default_rng(seed)
    texts = [
        f"Report {n}." if rng.random() < 0.5 else f"report  {n}" for n in rng.integers(60, size=150)
    ]
    groups = rng.integers(40, size=150) if with_groups else None
    folds = make_folds(texts, rng.random((150, n_labels)) < 0.2, groups, seed=seed)
    units = groups if with_groups else [fingerprint(text) for text in texts]
    assert pd.Series(folds).groupby(np.array(units)).nunique().max() == 1
    assert set(folds) == set(range(5))
    for fold in range(5):
        roles = nested_roles(texts, folds, fold)
        tested = {fingerprint(texts[row]) for row in roles.test}
        assert tested.isdisjoint(
            fingerprint(texts[row]) for row in [*roles.train, *roles.validation]
        )
        assert len({*roles.train, *roles.validation, *roles.test}) + roles.n_removed == 150
        assert with_groups or roles.n_removed == 0


def test_a_rare_label_is_spread_evenly_and_a_seed_fixes_the_folds():
    rng = np.random.default_rng(0)
    labels = np.column_stack([rng.random(1000) < 0.4, np.arange(1000) < 12])
    texts = list(map(str, range(1000)))
    folds = make_folds(texts, labels)
    assert [np.ptp(np.bincount(folds, weights=column)) <= 1 for column in labels.T] == [True, True]
    assert np.ptp(np.bincount(folds)) <= 1
    assert (make_folds(texts, labels) == folds).all()
    assert (make_folds(texts, labels, seed=1) != folds).any()


@pytest.mark.parametrize(
    "shares", [(0.3, 0.02), (0.4, 0.2, 0.05, 0.02), np.geomspace(0.3, 0.01, 12)]
)
def test_without_groups_folds_are_as_balanced_as_iterative_stratification_s(shares):
    def spreads(labels, folds):
        """The gap between the fullest and the emptiest fold: in positives, and in size."""
        counts = pd.DataFrame(labels).groupby(folds).sum()
        return np.ptp(counts, axis=0).mean(), np.ptp(np.bincount(folds))

    ours, theirs = [], []
    for seed in range(20):
        labels = np.random.default_rng(seed).random((503, len(shares))) < shares
        folds, splitter = (
            np.zeros(503, int),
            MultilabelStratifiedKFold(5, shuffle=True, random_state=seed),
        )
        for fold, (_, test) in enumerate(splitter.split(labels, labels)):
            folds[test] = fold
        theirs.append(spreads(labels, folds))
        ours.append(spreads(labels, make_folds(map(str, range(503)), labels, seed=seed)))
    assert (np.mean(ours, axis=0) <= np.mean(theirs, axis=0)).all(), (ours, theirs)


@pytest.mark.parametrize(
    ("labels", "groups", "message"),
    [
        ([0, 1], None, "3 texts, 2 labels"),
        ([0, 1, None], None, "blank"),
        ([0, 1, 1], [1, 1, 2], "from 2 groups"),
        ([0, 1, 1], ["a", None, "b"], "no group"),
    ],
)
def test_folds_refuse_bad_input(labels, groups, message):
    with pytest.raises(InputError, match=message):
        make_folds(["a", "b", "c"], labels, groups, n_folds=3)


def test_openi_has_its_published_counts(openi):
    reports = read_openi(openi)
    labelled = reports[(reports["text"] != "") & reports["labelled"]]
    assert (len(reports), (reports["text"] == "").sum(), len(labelled)) == (3955, 28, 3832)
    granuloma = {"Calcified Granuloma", "Granuloma", "Granulomatous Disease"}
    pneumothorax = {"Pneumothorax", "Hydropneumothorax", "Hemopneumothorax"}
    counts = [
        sum(bool(wanted & set(codes)) for codes in labelled["codes"])
        for wanted in (granuloma, pneumothorax)
    ]
    assert counts == [421, 27]


def test_pubtator_abstracts_count_a_repeated_record_once(shared):
    assert len(read_abstracts(shared / "data/ncbi_disease/NCBItrainset_corpus.txt")) == 592
    assert len(read_abstracts(shared / "data/bc5cdr/CDR_TrainingSet.PubTator.txt.gz")) == 500


@pytest.fixture
def corpus(tmp_path):
    codes = [["Rare"] if i < 3 else ["Common"] if i % 2 else [] for i in range(200)]
    texts = [f"text {i % 150}" for i in range(200)]
    frame = pd.DataFrame(
        {"id": map(str, range(200)), "text": texts, "codes": codes, "labelled": True}
    )
    frame.to_parquet(tmp_path / build.DOCUMENTS)
    return tmp_path


def test_a_sample_keeps_every_positive_of_a_rare_label_and_says_so(corpus):
    settings = {
        "size": 20,
        "labels": {"rare": ["Rare"], "common": ["Common"]},
        "rare_below": 0.02,
        "seed": 0,
    }
    out = invented.run(datasets.choose_labelled, corpus / "job", settings, {"corpus": corpus})
    assert len(ids := set(build.read_documents(out)["id"])) == 20
    assert {"0", "1", "2"} <= ids
    summary = build.read_summary(out)
    assert (summary["kept_every_positive"], summary["set_aside"]["unsampled"]) == (["rare"], 180)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("Rare", "3 positive reports, in 3 groups, among 200.*5 folds"),
        ("Comon", "Did you mean 'common'"),
    ],
)
def test_a_label_that_cannot_fill_the_folds_is_refused_with_its_counts(corpus, code, message):
    settings = {"labels": [("x", [code])], "folds": 5, "seed": 0}
    (corpus / build.SUMMARY).write_text("{}")
    with pytest.raises(InputError, match=message):
        invented.run(
            datasets.make_dataset, corpus / "job", settings, {"corpus": corpus, "labelled": corpus}
        )


def test_held_out_and_excluded_texts_take_their_repeats_with_them(corpus):
    labelled = invented.stored_text(corpus / "labelled", ["TEXT 1.", "text 2"], False)
    settings = {"sources": ["reports"], "held_out": 0.2, "seed": 0}
    out = invented.run(
        build.gather_text, corpus / "job", settings, {"reports": corpus, "exclude": labelled}
    )
    train, held_out = (set(build.stream_texts(out, side)) for side in (False, True))
    assert train.isdisjoint(held_out)
    assert train | held_out == {f"text {i}" for i in range(150)} - {"text 1", "text 2"}
    assert len(held_out) == 30
