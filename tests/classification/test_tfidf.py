"""The choice between an L2 penalty on TF-IDF and an L1 penalty on the presence of n-grams."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from clinembed.classification.models.classifier import Labelled, Recipe
from clinembed.classification.models.linear import TfidfClassifier

RECIPE = Recipe({"ngrams": 1}, [[], []])


def one_word_and_many(n, seed):
    """One word decides the first label. The second shifts the odds of hundreds a little."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=(n, 2), dtype=np.int8)
    texts = [
        " ".join(f"w{word}" for word in rng.integers(500, size=40) + 120 * second)
        + (" granuloma" if first else "")
        for first, second in labels
    ]
    return Labelled(texts, labels)


def test_each_label_gets_the_penalty_that_suits_it_and_keeps_it_through_export(tmp_path):
    train, validation = one_word_and_many(120, 0), one_word_and_many(120, 1)
    chosen, refitted, restored = (TfidfClassifier(RECIPE) for _ in range(3))
    notes = chosen.fit(train, validation)
    assert notes["penalties"] == ["l1", "l2"]
    refitted.refit(train, notes["strengths"], notes["penalties"])
    refitted.save(tmp_path)
    restored.restore(tmp_path)
    expected = chosen.probabilities(validation.texts)
    np.testing.assert_allclose(restored.probabilities(validation.texts), expected, atol=1e-9)


def test_l1_agrees_with_another_solver_on_binary_counts():
    train, test = one_word_and_many(120, 0), one_word_and_many(30, 1)
    classifier = TfidfClassifier(RECIPE)
    classifier.refit(train, [0.5, 1.0], ["l1", "l2"])
    counter = CountVectorizer(binary=True)
    peer = LogisticRegression(
        C=0.5, l1_ratio=1, solver="saga", max_iter=20000, tol=1e-6, random_state=0
    )
    peer.fit(counter.fit_transform(train.texts), train.labels[:, 0])
    expected = peer.predict_proba(counter.transform(test.texts))[:, 1]
    np.testing.assert_allclose(classifier.probabilities(test.texts)[:, 0], expected, atol=0.01)
