"""TF-IDF's choices: of its terms, of its penalty, and of one regression for all classes."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from clinembed.classification.models.classifier import Labelled, Recipe
from clinembed.classification.models.tfidf import TfidfClassifier

RECIPE = Recipe({"ngrams": 1, "characters": False}, [[], []])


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


@pytest.mark.parametrize("present", [(0, 1, 2), (0, 2)])
def test_classes_share_one_multinomial_regression_even_if_one_is_unseen(tmp_path, present):
    rng = np.random.default_rng(0)
    answers = rng.choice(present, 90)
    texts = [" ".join(f"w{n}" for n in rng.integers(30, size=12) + 5 * j) for j in answers]
    recipe = Recipe({"class_weights": True}, [[]] * 3, classes=True)
    classifier, restored = TfidfClassifier(recipe), TfidfClassifier(Recipe({}, [[]] * 3))
    classifier.refit(Labelled(texts, np.eye(3, dtype=np.int8)[answers]), [3.0] * 3, ["words"] * 3)
    classifier.save(tmp_path)
    restored.restore(tmp_path)

    x = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(texts)
    expected = np.zeros((90, 3))
    peer = LogisticRegression(C=3, class_weight="balanced").fit(x, answers)
    expected[:, present] = peer.predict_proba(x)
    np.testing.assert_allclose(restored.probabilities(texts), expected, atol=2e-3)


def test_without_a_validation_fold_it_chooses_on_reports_that_it_held_out():
    """Each word is new, so only its ending tells. On the training reports, words would do too."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=(120, 1), dtype=np.int8)
    stems = ["".join(rng.choice(list("bcdfgh"), 7)) for _ in labels]
    texts = [stem + ("itis" if y else "osis") for stem, (y,) in zip(stems, labels, strict=True)]
    classifier = TfidfClassifier(Recipe({}, [[]]))
    assert classifier.fit(Labelled(texts[:60], labels[:60]), None)["penalties"] == ["characters"]
    assert ((classifier.probabilities(texts[60:]) > 0.5) == labels[60:]).all()
