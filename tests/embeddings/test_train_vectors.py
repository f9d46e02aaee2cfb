"""What every training method must do."""

import os
import subprocess
import sys

import numpy as np
import pytest
from gensim.models import FastText, Word2Vec

from clinembed.embeddings.static import gensim_models, kernels
from clinembed.embeddings.static.train import METHODS, train_vectors
from clinembed.embeddings.static.vectors import Subwords, Vectors, join, unit_rows
from clinembed.errors import InputError

TOPICS = [[f"{topic}{i}" for i in range(12)] for topic in ("lung", "bone", "head")]
WORDS = [word for topic in TOPICS for word in topic]
SMALL = {"dimensions": 10, "epochs": 8, "min_count": 1, "sample": 0, "buckets": 500}


def reports(n=90, length=30):
    """Each report is about one topic. Stray words give GloVe, which ignores zeros, a contrast."""
    rng = np.random.default_rng(0)
    return [rng.choice(TOPICS[i % 3] * 20 + WORDS, length).tolist() for i in range(n)]


def separation(rows, groups):
    """The mean cosine within a group, less that between groups.

    The rows are centred first: JoSE, like its authors' program, packs few words into a narrow cone.
    """
    rows = unit_rows(rows - rows.mean(axis=0))
    cosines, same = rows @ rows.T, np.equal.outer(groups, groups)
    return cosines[same & ~np.eye(len(rows), dtype=bool)].mean() - cosines[~same].mean()


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("method", METHODS)
def test_words_of_one_topic_end_up_together(method, workers):
    epochs = 20 if method == "glove" else 3
    vectors = train_vectors(method, reports(700), workers=workers, **SMALL | {"epochs": epochs})
    assert vectors.matrix.shape == (36, 10)
    assert separation(vectors.unit, [word[:4] for word in vectors.words]) > 0.3


@pytest.mark.parametrize("method", METHODS)
def test_a_generator_gives_the_same_vectors_as_a_list(method):
    once = train_vectors(method, (iter(report) for report in reports(12)), **SMALL)
    assert np.array_equal(once.matrix, train_vectors(method, reports(12), **SMALL).matrix)


@pytest.mark.parametrize("method", ["word2vec", "fasttext", "jose", "glove"])
def test_the_seed_matters(method):
    first, second = (train_vectors(method, reports(6), seed=seed, **SMALL) for seed in (1, 2))
    assert not np.allclose(first.matrix, second.matrix)


def python(code, **environment):
    command, env = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def test_one_worker_gives_identical_vectors_in_another_process(capsys):
    code = """
import hashlib, random, sys
from clinembed.embeddings.static.train import METHODS, train_vectors
assert __name__ != "__main__" or not {"numba", "gensim"} & set(sys.modules)
rng = random.Random(0)
documents = [[f"w{rng.randrange(80)}" for _ in range(250)] for _ in range(100)]
for method in METHODS:
    vectors = train_vectors(method, documents, 8, epochs=2, buckets=100)
    print(vectors.words, vectors.losses, hashlib.sha256(vectors.matrix.tobytes()).hexdigest())
"""
    exec(code, {"__name__": "here"})
    other_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    assert python(code, PYTHONHASHSEED=other_seed).split() == capsys.readouterr().out.split()


@pytest.mark.parametrize("method", METHODS)
def test_words_come_by_falling_count_whatever_their_characters(method):
    documents = [["rare", "µm", "\ud800", "", "a b"], [], ["a b", "", "\ud800", "µm", "a b"]] * 2
    vectors = train_vectors(method, documents, **SMALL | {"min_count": 3})
    assert vectors.words == ["a b", "µm", "\ud800", ""]
    assert vectors.matrix.shape == (4, 10)


@pytest.mark.parametrize("method", ["jose", "glove"])
def test_each_epoch_has_a_loss_and_reports_progress(method, monkeypatch):
    shares = []
    monkeypatch.setattr(kernels, "advance", shares.append)
    losses = train_vectors(method, reports(), **SMALL).losses
    assert len(losses) == 8
    assert losses[-1] < losses[0]
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_jose_gives_each_document_a_unit_vector():
    vectors = train_vectors("jose", [[], *reports()], **SMALL)
    assert vectors.documents.shape == (91, 10)
    assert np.allclose(np.linalg.norm(vectors.documents, axis=1), 1, atol=1e-6)
    assert np.allclose(np.linalg.norm(vectors.matrix, axis=1), 1, atol=1e-6)
    assert separation(vectors.documents[1:], np.arange(90) % 3) > 0.3


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize(("method", "model"), [("word2vec", Word2Vec), ("fasttext", FastText)])
def test_vectors_equal_those_of_gensim_used_directly(method, model, architecture):
    # Counts differ, since gensim orders ties in its own way.
    words = [word for count, word in enumerate(TOPICS[0], start=1) for _ in range(count)]
    documents = [np.random.default_rng(0).permutation(words).tolist()]
    ours = train_vectors(method, documents, architecture=architecture, **SMALL)
    options = {"vector_size": 10, "epochs": 8, "min_count": 1, "sample": 0, "workers": 1}
    options |= {"bucket": 500} if model is FastText else {}
    theirs = model(documents, sg=architecture == "skipgram", seed=42, **options).wv
    for word in ours.words + (["lungs", "x", "µm"] if model is FastText else []):
        assert np.allclose(ours[word], theirs[word], atol=1e-7)


def test_gensim_learns_the_end_of_a_very_long_document():
    start = [word for report in reports(150, 100) for word in report]
    late = {topic[0]: topic[0] + "_late" for topic in TOPICS}
    document = start + [late.get(word, word) for word in start]
    vectors = train_vectors("word2vec", [document], **SMALL | {"epochs": 3})
    for word in late.values():
        assert {name[:4] for name, _ in vectors.neighbours(word, 5)} == {word[:4]}


def test_gensim_reports_progress(monkeypatch):
    shares = []
    monkeypatch.setattr(gensim_models, "advance", shares.append)
    train_vectors("word2vec", reports(3), **SMALL)
    assert shares == pytest.approx(np.arange(1, 25) / 24)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([], "no words"),
        ([[], []], "no words"),
        ([["no", "effusion"]], "no word reaches min_count=5.*lower min_count"),
        ([["normal"] * 9], "only one word"),
        ([["clear"], ["normal"]] * 5, "no co-occurrences"),
        ([["fine"], "no effusion"], "Document 2 is a plain string"),
        ("no effusion", "is a str"),
        ([None], "Document 1 is not a list"),
        ([[1, 2]], "not a string"),
    ],
)
def test_an_unusable_corpus_is_explained(method, documents, message):
    with pytest.raises(InputError, match=message):
        train_vectors(method, documents)


@pytest.mark.parametrize("method", ["word2vec", "jose"])
def test_subsampling_that_leaves_nothing_is_explained(method):
    with pytest.raises(InputError, match="set sample=0"):
        train_vectors(method, [["a", "b", "c"]], min_count=1, sample=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "glov"}, "Did you mean 'glove'"),
        ({"method": "word2vec", "architecture": "skip-gram"}, "Did you mean 'skipgram'"),
        ({"dimensions": 0}, "dimensions: should be greater than 0"),
        ({"window": 2.5}, "window: should be a valid integer.*2.5"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"margn": 1}, "Did you mean 'margin'"),
        ({"seed": -1}, "seed"),
        ({"sample": 1}, "sample"),
        ({"method": "glove", "learning_rate": 1e30}, "diverged"),
    ],
)
def test_a_bad_setting_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        train_vectors(**{"method": "jose", "documents": reports()} | arguments)


def test_joined_vectors_have_zeros_or_composed_vectors_where_a_word_is_missing():
    plain = Vectors(["lung", "rib"], np.array([[1, 2], [3, 4]]))
    pieces = Subwords(np.full((7, 1), 9, dtype=np.float32), 3, 6)
    joined = join([plain, Vectors(["rib", "hilum"], np.array([[5], [6]]), subwords=pieces)])
    assert joined.words == ["lung", "rib", "hilum"]
    assert joined.matrix.tolist() == [[1, 2, 9], [3, 4, 5], [0, 0, 6]]
    with pytest.raises(InputError, match="no vectors"):
        join([])
