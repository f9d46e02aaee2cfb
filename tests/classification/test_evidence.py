"""The evidence model: its arithmetic, the scikit-learn classifier, and the study's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array
from scipy.special import expit, logit
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline

import invented
from clinembed import EvidenceClassifier, InputError, find_mentions
from clinembed.classification.models.classifier import Labelled, Recipe
from clinembed.classification.models.evidence.odds import Design, fit_weights
from clinembed.classification.models.evidence.study import StudyEvidence
from clinembed.embeddings.contextual.frozen import FrozenEncoder
from clinembed.embeddings.static.vectors import Vectors

# The rule is right on two kinds of sentence and wrong on the other two.
KINDS = {
    "A small effusion lies at the {} base.": 1,
    "No effusion on the {}.": 0,
    "Fluid layers along the {} pleura.": 1,
    "A pericardial effusion lies to the {}.": 0,
    "No fluid layers along the {} pleura.": 0,
}


def reports(n, seed=0):
    """Return texts, their labels, and the sentence that decides each."""
    rng = np.random.default_rng(seed)
    texts, labels, deciding = [], [], []
    for kind in rng.choice(list(KINDS), n):
        sentences = [" ".join(rng.choice(invented.FILLER, 5)).capitalize() + "." for _ in range(3)]
        deciding.append(kind.format(rng.choice(["left", "right"])))
        sentences.insert(rng.integers(4), deciding[-1])
        texts.append(" ".join(sentences))
        labels.append(KINDS[kind])
    return texts, np.array(labels), deciding


@pytest.fixture(scope="module")
def fitted():
    return EvidenceClassifier(["effusion*"]).fit(*reports(150)[:2])


def test_odds_add_up_and_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    owner, wording = np.array([0, 0, 0, 1, 2, 2]), np.array([0, 1, 1, 2, 3, 0])
    prior, context, words, vectors = (rng.normal(size=s) for s in (6, (6, 2), (4, 3), (4, 2)))
    design = Design(owner, wording, prior, csr_array(context), csr_array(words), vectors)
    weights, labels = rng.normal(size=7), np.array([1, 0, 1])
    odds = np.exp(prior + np.hstack([context, words[wording], vectors[wording]]) @ weights)
    expected = np.log([odds[owner == report].sum() for report in range(3)])
    np.testing.assert_allclose(design.logits(weights)[1], expected)
    np.testing.assert_allclose(design.only(labels == 1).logits(weights)[1], expected[[0, 2]])
    slopes = approx_fprime(weights, lambda w: design.loss(w, labels)[0])
    np.testing.assert_allclose(design.loss(weights, labels)[1], slopes, atol=1e-5)


def test_with_one_sentence_a_report_and_no_knee_it_is_logistic_regression():
    rng, rows = np.random.default_rng(0), np.arange(80)
    x = rng.normal(size=(80, 4))
    labels = rng.random(80) < expit(x[:, 0])
    design = Design(rows, rows, np.zeros(80), x[:, :1], x[:, 1:3], x[:, 3:])
    weights, converged = fit_weights(design, labels, np.full(4, 0.5), np.full(4, 1e3))
    peer = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-8).fit(x, labels)
    assert converged
    np.testing.assert_allclose(weights, peer.coef_[0], atol=5e-3)


@pytest.mark.parametrize("keywords", [["effusion*"], ()])
def test_it_corrects_the_rule_and_names_the_sentence(keywords):
    classifier = EvidenceClassifier(keywords).fit(*reports(150)[:2])
    texts, labels, deciding = reports(60, seed=1)
    assert classifier.predict(texts).tolist() == labels.tolist()
    found = classifier.explain(texts)
    assert found["text_index"].tolist() == list(range(60))
    np.testing.assert_allclose(found["report_probability"], classifier.predict_proba(texts)[:, 1])
    for row in found[labels == 1].itertuples():
        assert texts[row.text_index][row.start : row.end] == deciding[row.text_index]


def test_offsets_point_into_the_raw_text(fitted):
    sentence = "A small <b>effusion</b> of 5×3&nbsp;cm lies at the\r\nleft base."
    raw = f"<p>Größe   normal.</p>\r\n<p>{sentence}</p><!-- no effusion --><p>Lungs clear.</p>"
    found = fitted.explain(["", raw], top=5)
    assert found["text_index"].tolist() == [1, 1, 1]
    assert found["probability"].is_monotonic_decreasing
    quoted = [raw[row.start : row.end] for row in found.itertuples()]
    assert (quoted[0], set(quoted[1:])) == (sentence, {"Größe   normal.", "Lungs clear."})


@pytest.mark.parametrize("only", [0, 1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"uncertain": False},
        {"sections": ["history"]},
        {"cues": {"negated": ["devoid of"]}},
        {"headings": {"history": ["STORY SO FAR"]}},
    ],
)
def test_with_one_class_it_follows_the_rule_and_its_options(only, options):
    texts = [
        "Small effusion.",
        "No effusion.",
        "Possible effusion.",
        "Chest devoid of effusion.",
        "HISTORY: Effusion.\nFINDINGS: Clear.",
        "STORY SO FAR: Effusion.\nFINDINGS: Clear.",
        "",
        "The lungs are clear. " * 3000,
        "The lungs are clear. " * 3000 + "Small effusion.",
    ]
    classifier = EvidenceClassifier(["effusion"], **options).fit(reports(20)[0], [only] * 20)
    rule = [any(m.affirmed for m in find_mentions(t, ["effusion"], **options)) for t in texts]
    assert classifier.predict(texts).tolist() == rule


def test_with_nothing_to_go_on_it_gives_the_share_of_positives():
    for label, share in ((0, 0.1), (1, 0.9)):
        classifier = EvidenceClassifier().fit(["Clear."] * 8, [label] * 8)
        np.testing.assert_allclose(classifier.predict_proba(["", "Two. Parts."])[:, 1], share)
    blank = EvidenceClassifier().fit([""] * 40, [0, 1] * 20)
    assert blank.predict_proba(["Clear."])[0, 1] == pytest.approx(0.5, abs=0.1)


def test_a_score_depends_on_neither_its_batch_nor_a_long_normal_remainder(fitted):
    texts = [*reports(5, seed=1)[0], "", "\u200b", "?!"]
    alone = np.vstack([fitted.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(fitted.predict_proba(texts), alone)
    normal = "The heart is normal. " * 2000
    assert fitted.predict([normal])[0] == 0
    assert fitted.predict([normal + "A small effusion lies at the left base."])[0] == 1
    assert (fitted.predict_proba([]).shape, len(fitted.explain([]))) == ((0, 2), 0)


def test_evidence_spread_over_a_report_is_found_as_by_tfidf():
    def spread(n, seed):
        rng = np.random.default_rng(seed)
        labels = rng.integers(2, size=n)
        words = (rng.integers(300, size=(10, 5)) + 25 * label for label in labels)
        return [" ".join(f"W{' w'.join(map(str, s))}." for s in w) for w in words], labels

    train, (texts, labels) = spread(300, 0), spread(300, 1)
    ours = EvidenceClassifier().fit(*train).predict(texts)
    peer = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(*train).predict(texts)
    assert f1_score(labels, ours) > f1_score(labels, peer) - 0.03 > 0.85


def test_probabilities_match_the_rates_behind_noisy_labels():
    rng, (texts, _, deciding) = np.random.default_rng(0), reports(1600)
    rate_of = {"A s": 0.9, "No ": 0.02, "Flu": 0.6, "A p": 0.25}
    rates = np.array([rate_of[sentence[:3]] for sentence in deciding])
    classifier = EvidenceClassifier(["effusion"]).fit(texts[:1200], rng.random(1200) < rates[:1200])
    pairs = pd.DataFrame({"stated": classifier.predict_proba(texts)[:, 1], "rate": rates})[1200:]
    quarters = pairs.groupby(pd.qcut(pairs["stated"], 4)).mean()
    np.testing.assert_allclose(quarters["stated"], quarters["rate"], atol=0.08)
    assert np.ptp(quarters["stated"]) > 0.6


def test_shuffled_labels_score_at_chance():
    texts, labels, _ = reports(300)
    shuffled = np.random.default_rng(0).permutation(labels)
    held_out = cross_val_predict(
        EvidenceClassifier(), texts, shuffled, cv=3, method="predict_proba"
    )
    assert 0.38 < roc_auc_score(shuffled, held_out[:, 1]) < 0.62


def test_the_strength_follows_the_labels_unless_validation_or_the_user_says_otherwise(fitted):
    texts, labels, _ = reports(25)
    few = EvidenceClassifier(["effusion*"]).fit(texts, labels)
    validated = clone(few).fit(texts, labels, validation=reports(100, seed=1)[:2])
    assert few.strength_ < fitted.strength_ < validated.strength_
    assert EvidenceClassifier(strength=0.7).fit(texts, labels, (texts, labels)).strength_ == 0.7


def test_it_is_a_scikit_learn_classifier(fitted):
    texts, labels, _ = reports(90, seed=1)
    assert is_classifier(fitted)
    assert clone(fitted).get_params() == fitted.get_params()
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(restored.predict_proba(texts), fitted.predict_proba(texts))
    column = pd.Series(texts, index=range(500, 590))
    flags = cross_val_predict(make_pipeline(clone(fitted)), column, labels == 1, cv=2)
    assert (flags.dtype, f1_score(labels, flags) > 0.9) == (bool, True)
    search = GridSearchCV(clone(fitted), {"strength": [1e-3, 2.0]}, scoring="neg_log_loss", cv=2)
    assert search.fit(np.array(texts), labels).best_params_ == {"strength": 2.0}
    with pytest.raises(NotFittedError):
        clone(fitted).predict(texts)


class Synonyms:
    def __init__(self, scale):
        self.scale = scale

    def encode(self, texts):
        return [[self.scale * ("Fluid" in t or "Liquid" in t), self.scale] for t in texts]


def test_an_encoder_of_any_scale_carries_a_lesson_to_unseen_words():
    texts, labels, _ = reports(150)
    logits = [
        logit(EvidenceClassifier(encoder=e).fit(texts, labels).predict_proba(["Liquid."])[0, 1])
        for e in (None, Synonyms(1.0), Synonyms(1000.0))
    ]
    assert logits[1] > logits[0] + 2
    assert logits[1] == pytest.approx(logits[2], abs=0.1)


def test_an_embedding_is_the_same_as_an_object_and_as_a_folder(toy_vectors, toy_bert):
    texts, labels, _ = reports(40)
    pairs = (Vectors.load(toy_vectors), toy_vectors), (FrozenEncoder.load(toy_bert), str(toy_bert))
    for pair in pairs:
        first, second = (clone(EvidenceClassifier(encoder=e)).fit(texts, labels) for e in pair)
        second = pickle.loads(pickle.dumps(second))
        np.testing.assert_allclose(first.predict_proba(texts), second.predict_proba(texts))
        assert first.predict_proba([""]).shape == (1, 2)


@pytest.mark.parametrize(
    ("options", "texts", "labels", "message"),
    [
        ({}, "one text", [1], "list of texts"),
        ({}, pd.DataFrame({"text": ["a"]}), [1], "one column"),
        ({}, ["a", None], [0, 1], "text 1 is a NoneType"),
        ({}, ["a", "b"], [1], "one label for each text"),
        ({}, ["a", "b"], [0, 2], "label 1 is 2"),
        ({}, ["a", "b"], ["yes", "no"], "label 0 is 'yes'"),
        ({}, ["a", "b"], pd.array([True, None]), "label 1 is"),
        ({}, [], [], "no texts"),
        ({"keywords": "effusion"}, ["a"], [1], "as a list"),
        ({"strength": 0}, ["a"], [1], "above zero"),
        ({"encoder": 0.5}, ["a"], [1], "encoder is a float"),
        ({"encoder": "./absent"}, ["a"], [1], "not a folder"),
        ({"encoder": Synonyms(np.nan)}, ["a"], [1], "finite numbers"),
    ],
)
def test_bad_input_is_named(options, texts, labels, message):
    with pytest.raises(InputError, match=message):
        EvidenceClassifier(**options).fit(texts, labels)


@pytest.mark.parametrize("embedding", [None, "toy_vectors", "toy_bert"])
def test_the_study_s_model_equals_one_classifier_a_label_and_is_saved(request, tmp_path, embedding):
    def labelled(n, seed):
        texts, labels, _ = reports(n, seed)
        return Labelled(texts, np.column_stack([labels, ["pericardial" in t for t in texts]]))

    folder, keywords = embedding and request.getfixturevalue(embedding), [["effusion*"], []]
    train, test = labelled(80, 0), labelled(30, 1)
    chosen, refitted = (StudyEvidence(Recipe({}, keywords, folder)) for _ in range(2))
    notes = chosen.fit(train, labelled(40, 2))
    assert notes["converged"]
    expected = chosen.probabilities(test.texts)
    for j, strength in enumerate(notes["strengths"]):
        single = EvidenceClassifier(keywords[j], folder, strength=strength)
        single.fit(train.texts, train.labels[:, j])
        np.testing.assert_allclose(single.predict_proba(test.texts)[:, 1], expected[:, j])

    refitted.refit(train, notes["strengths"])
    refitted.save(tmp_path)
    restored = StudyEvidence(Recipe({}, keywords, tmp_path / "embedding"))
    restored.restore(tmp_path)
    np.testing.assert_allclose(restored.probabilities(test.texts), expected, atol=1e-6)
    assert restored.size() == chosen.size()
    assert restored.explain(test.texts[:2])["label"].tolist() == [0, 1, 0, 1]
    assert {f.suffix for f in tmp_path.rglob("*.*")} <= {".json", ".npy", ".safetensors"}
