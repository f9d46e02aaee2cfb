"""The trainers' parts, each against a plain version written from the formulas."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy import sparse

from clinembed.embeddings.static import cooccurrence, glove, jose, stream
from clinembed.embeddings.static.kernels import aligned
from clinembed.embeddings.static.ppmi import factorise, ppmi
from clinembed.embeddings.static.train import train_vectors
from clinembed.errors import InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def documents(rng):
    lengths = [0, 40, 1, 0, 0, 7, 130, 2, 14, 0]
    return [[f"w{n}" for n in rng.zipf(1.4, length)] for length in lengths]


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def padded(rows):
    table = aligned(*rows.shape)
    table[:, : rows.shape[1]] = rows
    return table


@pytest.mark.parametrize("block", [1, 8, 10_000])
def test_encoding_drops_rare_words_and_nothing_else(documents, block, monkeypatch):
    monkeypatch.setattr(stream, "_BLOCK", block)
    counts = Counter(word for document in documents for word in document)
    with stream.encoded(documents, 2) as corpus:
        decoded = [[corpus.words[i] for i in ids] for ids in corpus.documents()]
    assert decoded == [[word for word in document if counts[word] > 1] for document in documents]
    assert list(zip(corpus.words, corpus.counts, strict=True)) == [
        (word, count) for word, count in counts.most_common() if count > 1
    ]


def test_batches_cover_the_corpus_and_split_only_long_documents(documents):
    with stream.encoded(documents, 1) as corpus:
        assert corpus.batches(45) == [(0, 48), (48, 90), (90, 178), (178, 180), (180, 194)]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("window", "block"), [(1, 1000), (4, 9), (500, 50)])
def test_cooccurrences_equal_a_brute_force_count(documents, window, block, weighted, monkeypatch):
    monkeypatch.setattr(cooccurrence, "_BLOCK", block)
    with stream.encoded(documents, 2) as corpus:
        counted = cooccurrence.count_cooccurrences(corpus, window, weighted)
        expected = np.zeros(counted.shape)
        for ids in corpus.documents():
            for i, j in permutations(range(len(ids)), 2):
                if abs(i - j) <= window:
                    expected[ids[i], ids[j]] += 1 / abs(i - j) if weighted else 1
    assert np.allclose(counted.toarray(), expected)


@pytest.mark.parametrize("dimensions", [3, 16, 200])
def test_a_jose_step_follows_the_formulas(rng, dimensions):
    margin, rate, moved = 0.15, 0.3, 0
    for _ in range(100):
        u, n, a = expected = unit(rng.normal(size=(3, dimensions)))
        table = padded(expected)
        loss = jose.step(table, 0, 1, 2, np.float32(margin), np.float32(rate))
        f, h = u @ a, n @ a
        if margin - f + h > 0:
            moved += 1
            steps = [
                (1 - f) * (a - f * u),
                2 * h * (h * n - a),
                (1 - f + h) * (u - n - (f - h) * a),
            ]
            expected = unit(expected + rate * np.array(steps))
        assert loss == pytest.approx(max(0, margin - f + h), abs=1e-6)
        assert np.allclose(table, padded(expected), atol=1e-6)
    assert 0 < moved < 100


def test_a_word_drawn_as_its_own_negative_takes_both_steps(rng):
    u, a = rows = unit(rng.normal(1, 1, (2, 16)))
    table, f = padded(rows), u @ a
    jose.step(table, 0, 0, 1, np.float32(0.15), np.float32(0.3))
    moved = u + 0.3 * (1 - f) * (a - f * u) + 0.3 * 2 * f * (f * u - a)
    assert np.allclose(table, [unit(moved), a], atol=1e-6)


def test_jose_trains_on_every_word_whatever_the_spans(documents):
    with stream.encoded(documents, 1) as corpus:
        n_words = len(corpus.words)
        start = unit(np.random.default_rng(0).normal(size=(2 * n_words + len(documents), 16)))
        noise = jose.Noise(*jose.alias_table(np.ones(n_words)))
        settings = {"window": 1, "negatives": 5, "margin": 2.0, "rate": 0.1, "epochs": 1}
        keep = np.ones(n_words)
        plan = jose.Plan(padded(start), corpus.ids, corpus.offsets, keep, noise, **settings)
        for span in corpus.batches(20):
            jose._train_span(plan, 0, *span, np.array([1], dtype=np.uint64))
    moved = np.abs(plan.table - start).max(axis=1) > 1e-4
    assert moved[2 * n_words :].tolist() == [bool(document) for document in documents]
    with_neighbours = {word for document in documents if len(document) > 1 for word in document}
    assert all(moved[n_words + corpus.words.index(word)] for word in with_neighbours)


def test_negative_words_are_drawn_in_proportion_to_their_weights():
    weights = np.array([900, 300, 40, 40, 9, 5]) ** 0.75
    noise, state = jose.Noise(*jose.alias_table(weights)), np.array([1], dtype=np.uint64)
    drawn = np.bincount([jose.draw(noise, state) for _ in range(40_000)])
    assert np.allclose(drawn / drawn.sum(), weights / weights.sum(), atol=0.006)


def test_only_frequent_words_are_subsampled():
    counts = np.array([9_000, 990, 10])
    as_in_word2vec = (np.sqrt(counts / 10) + 1) * 10 / counts
    assert jose.keep_chances(counts, 1e-3) == pytest.approx([*as_in_word2vec[:2], 1])
    assert jose.keep_chances(counts, 0).tolist() == [1, 1, 1]


@pytest.mark.parametrize(("scale", "n_pairs"), [(0.2, 60), (6.0, 2)], ids=["usual", "clipped"])
def test_glove_steps_follow_the_formulas(rng, scale, n_pairs):
    vectors, bias = rng.normal(0, scale, (8, 21)), rng.normal(0, 0.1, 8)
    words, contexts = rng.integers(0, 4, n_pairs, np.int32), rng.integers(4, 8, n_pairs, np.int32)
    counts = rng.uniform(0.1, 200, n_pairs).astype(np.float32)
    table, squares = padded(vectors), aligned(8, 21)
    squares.fill(1)
    biases = np.column_stack([bias, np.ones(8)]).astype(np.float32)
    x_max, rate = np.float32([100, 0.05])
    loss = glove.fit_pairs(table, squares, biases, words, contexts, counts, x_max, rate)

    expected, vector_sums, bias_sums = 0, np.ones((8, 21)), np.ones(8)
    for w, c, x in zip(words, contexts, counts, strict=True):
        error = vectors[w] @ vectors[c] + bias[w] + bias[c] - np.log(x)
        slope = min(1, x / 100) ** 0.75 * error
        expected += slope * error / 2
        steps = 0.05 * np.clip(slope * vectors[[c, w]], -100, 100)
        vectors[[w, c]] -= steps / np.sqrt(vector_sums[[w, c]])
        vector_sums[[w, c]] += steps**2
        bias[[w, c]] -= slope / np.sqrt(bias_sums[[w, c]])
        bias_sums[[w, c]] += slope**2
    assert loss == pytest.approx(expected, rel=1e-4)
    assert np.allclose(table, padded(vectors), atol=1e-4)
    assert np.allclose(biases[:, 0], bias, atol=1e-4)


def test_ppmi_equals_its_definition(rng):
    counts = rng.poisson(1.0, (7, 9))
    counts[3] = 0
    p = counts / counts.sum()
    with np.errstate(all="ignore"):
        expected = np.fmax(np.log(p / np.outer(p.sum(axis=1), p.sum(axis=0))), 0)
    given = sparse.csr_array(counts.astype(float))
    assert np.allclose(ppmi(given).toarray(), expected)
    assert np.array_equal(given.toarray(), counts)


@pytest.mark.parametrize("dimensions", [5, 30], ids=["iterative", "dense"])
def test_factors_equal_those_of_a_dense_svd(rng, dimensions):
    counts = rng.poisson(0.3, (60, 60))
    matrix = ppmi(counts + counts.T)
    u, s, _ = np.linalg.svd(matrix.toarray())
    expected = (u * np.sqrt(s))[:, :dimensions]
    factors = factorise(matrix, dimensions)
    assert np.allclose(factors * np.sign((factors * expected).sum(axis=0)), expected, atol=1e-4)


def test_a_matrix_of_low_rank_is_factorised_repeatably():
    matrix = sparse.csr_array(np.kron(np.eye(3), np.ones((30, 30))))
    factors = factorise(matrix, 8)
    assert np.allclose(factors @ factors.T, matrix.toarray(), atol=1e-5)
    assert np.array_equal(factors, factorise(matrix, 8))


def test_ppmi_svd_keeps_the_requested_width_with_few_words():
    vectors = train_vectors("ppmi_svd", [["no", "pleural", "effusion"]], 50, min_count=1)
    assert vectors.matrix.shape == (3, 50)
    assert vectors.matrix[:, :3].any()
    assert not vectors.matrix[:, 3:].any()


def test_ppmi_svd_explains_a_corpus_without_associations():
    with pytest.raises(InputError, match="more often than chance"):
        train_vectors("ppmi_svd", [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]], min_count=1)
