import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

import invented
from clinembed import classification_scores, make_folds
from clinembed.apply.rules_0_1 import affirms, keyword_pattern
from clinembed.classification.folds import run_fold
from clinembed.classification.models.classifier import Labelled, Recipe, build_classifier
from clinembed.classification.models.neural import label_losses, oversampled
from clinembed.classification.results import read_result
from clinembed.files import read_json

LEARNED = [model for model in invented.SETTINGS if model != "rules"]


@pytest.fixture
def build(toy_vectors, toy_bert):
    def build(model, n_labels=1, **changes):
        embedding = toy_bert if model in invented.ON_BERT else toy_vectors
        settings = invented.SETTINGS[model] | changes
        return build_classifier(
            model, Recipe(settings, [["granulom*"]] * n_labels, embedding, device="cpu")
        )

    return build


@pytest.mark.parametrize("model", invented.SETTINGS)
def test_a_model_learns_and_a_report_s_score_does_not_depend_on_its_batch(build, model):
    classifier, test = build(model), invented.reports(60, seed=2)
    assert classifier.fit(invented.reports(200), invented.reports(40, seed=1))["converged"]
    assert (
        classification_scores(test.labels, classifier.probabilities(test.texts) > 0.5)["f1"] > 0.95
    )

    texts = [*test.texts[:6], "", "ünknown \u200b [SEP] [PAD]", "left lungs " * 60]
    alone = np.concatenate([classifier.probabilities([text]) for text in texts])
    np.testing.assert_allclose(classifier.probabilities(texts), alone, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("model", LEARNED)
def test_shuffled_labels_score_at_chance(tmp_path, toy_vectors, toy_bert, model):
    """Each text occurs three times, so a model that met a test text in training would score."""
    data = invented.reports(150)
    shuffled = np.random.default_rng(0).permutation(data.labels)
    repeated = Labelled(data.texts * 3, np.tile(shuffled, (3, 1)))
    dataset = invented.stored_dataset(
        tmp_path / "dataset", repeated, make_folds(repeated.texts, repeated.labels, n_folds=3)
    )
    inputs = {
        "dataset": dataset,
        "embedding": toy_bert if model in invented.ON_BERT else toy_vectors,
    }
    settings = {"model": model, "settings": invented.SETTINGS[model], "keywords": [[]], "seed": 0}
    folders = {
        (f, 0): invented.run(run_fold, tmp_path / str(f), settings | {"fold": f}, inputs)
        for f in range(3)
    }
    result = read_result(("binary", model, "toy"), dataset, folders, 0.5, False)
    assert 0.35 < roc_auc_score(result.truth[:, 0], result.probabilities[0, :, 0]) < 0.65
    assert read_json(folders[0, 0] / "summary.json")["n_train"] < 160


def test_evidence_after_token_600_is_learned_by_the_longformer_and_not_by_bert(build):
    def late(n, seed):
        rng = np.random.default_rng(seed)
        labels = rng.permutation(n) % 2
        opening = " ".join(np.random.default_rng(0).choice(invented.FILLER, 610))
        endings = [rng.choice(invented.FILLER[:3] + ["granuloma"] * 6 * y, 30) for y in labels]
        return Labelled([" ".join([opening, *end]) for end in endings], labels[:, None])

    train, test = late(48, 0), late(40, 1)
    longformer, bert = build("longformer", epochs=25, learning_rate=0.005), build("bert", epochs=2)
    assert longformer.fit(train, None)["converged"]
    assert not bert.fit(train, None)["converged"]
    assert (
        classification_scores(test.labels, longformer.probabilities(test.texts) > 0.5)["f1"] > 0.9
    )
    assert np.ptp(bert.probabilities(test.texts)) < 1e-6
    assert bert.unread(test.texts).min() > 100
    assert not longformer.unread(test.texts).any()


@pytest.mark.parametrize("model", ["bilstm", "bert", "longformer"])
def test_a_seed_fixes_the_fit_and_gradient_checkpointing_does_not_change_it(build, model):
    train, scores, calls = invented.reports(32), [], []
    for checkpointing in (False, True):
        classifier = build(model, epochs=1, gradient_checkpointing=checkpointing)
        inner = next(
            m
            for name, m in classifier.network.named_modules()
            if name.endswith(("rightward", "intermediate"))
        )
        calls.append([])
        inner.register_forward_pre_hook(lambda *_: calls[-1].append(1))
        classifier.fit(train, None)
        scores.append(classifier.probabilities(train.texts))
    np.testing.assert_allclose(*scores, atol=1e-5)
    assert len(calls[1]) > len(calls[0])


@pytest.mark.parametrize(
    "changes",
    [{"loss": "weighted"}, {"loss": "dice"}, {"oversample": 0.3, "select": "average_precision"}],
)
def test_each_remedy_for_a_rare_label_learns_several_labels(build, changes):
    def with_rare(n, seed):
        data = invented.reports(n, seed)
        rare = np.arange(n) % 15 == 0
        texts = [
            f"{text} pneumothorax" if flag else text
            for text, flag in zip(data.texts, rare, strict=True)
        ]
        return Labelled(texts, np.column_stack([data.labels, rare]).astype(np.int8))

    classifier, test = build("bilstm", n_labels=2, epochs=10, **changes), with_rare(90, 2)
    classifier.fit(with_rare(240, 0), with_rare(60, 1))
    assert (
        classification_scores(test.labels, classifier.probabilities(test.texts) > 0.5)["macro_f1"]
        > 0.9
    )


def test_the_losses_match_a_hand_calculation():
    logits, labels, prevalence = (
        torch.zeros(2, 1),
        torch.tensor([[1.0], [0.0]]),
        torch.tensor([0.2]),
    )
    weighted, dice = (
        label_losses(logits, labels, kind, prevalence)[:, 0].tolist()
        for kind in ("weighted", "dice")
    )
    assert weighted == pytest.approx([4 * np.log(2), np.log(2)])
    assert dice == pytest.approx([1 - 2 / 2.25, 1 - 1 / 1.25])


def test_oversampling_repeats_only_the_rare_label_s_positives():
    labels = np.array([[i < 50, i >= 98] for i in range(100)], dtype=np.int8)
    assert oversampled(Labelled(["x"] * 100, labels), 0.11).labels.sum(axis=0).tolist() == [50, 10]


@pytest.mark.parametrize(
    ("text", "positive"),
    [
        ("Small left pneumothorax.", True),
        ("Right hydropneumothorax", True),
        ("No effusion or pneumothorax.", False),
        ("No effusion. Small pneumothorax.", True),
        ("No effusion, but a small pneumothorax.", True),
        ("No mass over 1.5 cm or pneumothorax.", False),
        ("The pneumothorax has resolved.", False),
        ("Pneumothorax is not seen.", False),
        ("No significant change in the pneumothorax.", True),
        ("Nodular pneumothorax", True),
        ("Clear lungs.", False),
    ],
)
def test_the_first_release_s_rule_respects_negation(text, positive):
    assert affirms(text, keyword_pattern(["*pneumothora*"]), window=30) is positive


def test_a_network_with_few_labels_still_takes_its_least_number_of_steps(build):
    notes = build("bert", epochs=1, min_steps=9).fit(invented.reports(16), None)
    assert notes["history"]["steps"] == [2, 4, 6, 8, 10]


def test_windows_find_a_word_wherever_it_stands_and_equal_bert_within_one(build):
    windows, filler = build("windows"), "left lungs " * 90
    windows.fit(invented.reports(200), None)
    late, absent = windows.probabilities([f"{filler} granuloma .", f"{filler} clear ."])[:, 0]
    assert late > absent + 0.3

    short = invented.reports(5).texts
    whole = build("windows", window=64, pooling="first").probabilities(short)
    np.testing.assert_allclose(whole, build("bert").probabilities(short), atol=1e-6)
