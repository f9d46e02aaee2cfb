"""One set of tests that every embedding must pass, and then pre-training."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

import invented
from clinembed import InputError, load_vectors, to_longformer, train_vectors
from clinembed.corpus.build import read_summary
from clinembed.embeddings.contextual import masked_lm, pretraining
from clinembed.embeddings.contextual.elmo import Elmo
from clinembed.embeddings.contextual.elmo_pretraining import pretrain_elmo
from clinembed.embeddings.contextual.transformer import (
    TransformerEncoder,
    import_encoder,
    load_network,
)
from clinembed.embeddings.contextual.wordpiece import mask_tokens, train_wordpieces
from clinembed.embeddings.static.jobs import wordpiece_vectors
from clinembed.embeddings.static.train import METHODS
from clinembed.embeddings.static.vectors import Vectors, join
from clinembed.text.tokens import tokenize

TEXTS = [
    "the heart is normal .",
    "no pneumothorax .",
    "the lungs are clear .",
    "left base granuloma is stable .",
] * 40
TRAINING = {"steps": 150, "batch_size": 16, "learning_rate": 0.01, "checkpoint_every": 50}
RADBERT = TRAINING | {"method": "radbert", "layers": 1, "hidden": 32, "heads": 2, "dropout": 0.0}
ELMO = TRAINING | {"method": "elmo", "filters": [8, 8], "hidden": 16, "projection": 8, "steps": 120}
ODD = ["ünïcödé", "肺", "🫁", "\u200b", "\ud800", "", " ", "[SEP]", "x" * 300]
ENCODERS = ["radbert", "further", "public", "longformer", "elmo"]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return invented.stored_text(
        tmp_path_factory.mktemp("text") / "text", TEXTS, np.arange(160) < 40
    )


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory, text, toy_bert):
    jobs = {
        "radbert": (masked_lm.pretrain_radbert, RADBERT),
        "further": (masked_lm.pretrain_further, TRAINING | {"method": "further"}),
        "elmo": (pretrain_elmo, ELMO),
    }
    inputs = {"text": text, "base": toy_bert}
    return {
        name: invented.run(
            function, tmp_path_factory.mktemp(name), {"model": model, "seed": 0}, inputs
        )
        for name, (function, model) in jobs.items()
    }


@pytest.fixture(scope="module", params=[*METHODS, "joined", "file", "wordpiece_table", *ENCODERS])
def embedding(request, tmp_path_factory, pretrained, toy_bert, toy_vectors):
    name, folder = request.param, tmp_path_factory.mktemp("embedding")
    if name in METHODS:
        return train_vectors(name, map(tokenize, TEXTS), dimensions=8, epochs=2, buckets=100)
    if name == "joined":
        return join([Vectors.load(toy_vectors), wordpiece_vectors(toy_bert, [])])
    if name == "file":
        (folder / "v.txt").write_text("heart 1 2\nlungs 3 4\nclear 5 7\n")
        return load_vectors(folder / "v.txt")
    if name == "wordpiece_table":
        return wordpiece_vectors(toy_bert, ["unheard"])
    if name == "elmo":
        return Elmo.load(pretrained[name])
    if name == "public":
        source = {"path": str(request.getfixturevalue("public_bert"))}
        return TransformerEncoder.load(invented.run(import_encoder, folder, {}, locations=source))
    encoder = TransformerEncoder.load(pretrained.get(name, toy_bert))
    return (
        TransformerEncoder(to_longformer(encoder.network, window=8), encoder.tokenizer)
        if name == "longformer"
        else encoder
    )


def embed(embedding, sentences):
    if isinstance(embedding, Vectors):
        return [embedding.table(sentence) for sentence in sentences]
    return embedding.embed(sentences)


@pytest.mark.parametrize(
    "sentence",
    [["heart", "unheard"], ODD, [], ["lungs", "clear"] * 300],
    ids=["unknown", "odd", "empty", "long"],
)
def test_every_word_gets_one_finite_vector(embedding, sentence):
    (vectors,) = embed(embedding, [sentence])
    assert vectors.shape == (len(sentence), embedding.dimensions)
    assert vectors.dtype == np.float32
    assert np.isfinite(vectors).all()
    assert all(
        row.any() for word, row in zip(sentence, vectors, strict=True) if word in invented.WORDS
    )


def test_the_batch_and_its_order_do_not_matter(embedding):
    sentences = [["heart"], ["lungs", "clear", "unheard"] * 5, [], ["clear", "heart"]]
    for sentence, vectors in zip(sentences[::-1], embed(embedding, sentences[::-1]), strict=True):
        np.testing.assert_allclose(vectors, embed(embedding, [sentence])[0], atol=1e-4)
    assert embed(embedding, []) == []


def test_saving_and_loading_changes_nothing(embedding, tmp_path):
    if isinstance(embedding, TransformerEncoder):
        embedding.network.save_pretrained(tmp_path)
        embedding.tokenizer.save_pretrained(tmp_path)
    else:
        embedding.save(tmp_path)
    sentence = [["heart", "unheard", "clear", *ODD]]
    np.testing.assert_allclose(
        embed(type(embedding).load(tmp_path), sentence)[0], embed(embedding, sentence)[0], atol=1e-6
    )
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".pkl", ".bin", ".pt")]


def test_only_a_contextual_embedding_depends_on_context(embedding):
    first, second = embed(embedding, [["heart", "clear"], ["lungs", "clear"]])
    assert np.array_equal(first[1], second[1]) == isinstance(embedding, Vectors)


def test_a_word_piece_table_keeps_seen_and_composed_words_apart(public_bert):
    vectors = wordpiece_vectors(public_bert, ["Bullae"])
    pieces = (public_bert / "vocab.txt").read_text(encoding="utf-8").split("\n")
    table = load_network(public_bert).embeddings.word_embeddings.weight.detach().numpy()
    assert ("apical" in vectors, "bullae" in vectors, "##ae" in vectors) == (True, False, False)
    np.testing.assert_array_equal(vectors["apical"], table[pieces.index("apical")])
    np.testing.assert_allclose(
        vectors["bullae"], table[[pieces.index("bull"), pieces.index("##ae")]].mean(axis=0)
    )


def test_masking_chooses_15_percent_and_splits_them_80_10_10():
    ids = np.full((400, 500), 7)
    eligible = np.broadcast_to(np.arange(500) < 400, ids.shape)
    corrupted, chosen = mask_tokens(
        ids, eligible, np.random.default_rng(0), mask_id=4, replacements=np.arange(100, 200)
    )
    assert not chosen[~eligible].any()
    assert (corrupted[~chosen] == 7).all()
    assert chosen[eligible].mean() == pytest.approx(0.15, abs=0.005)
    fates = corrupted[chosen]
    assert [(fates == 4).mean(), (fates >= 100).mean(), (fates == 7).mean()] == pytest.approx(
        [0.8, 0.1, 0.1], abs=0.01
    )


def test_the_masked_loss_equals_transformers_own(toy_bert):
    network = load_network(toy_bert, AutoModelForMaskedLM).eval()
    ids = torch.randint(5, 60, (3, 9), generator=torch.Generator().manual_seed(0))
    chosen, mask = ids % 3 == 0, torch.ones_like(ids)
    ours = masked_lm.MaskedLoss(network)(ids, mask, chosen, ids[chosen]) / chosen.sum()
    torch.testing.assert_close(ours, network(ids, mask, labels=ids.masked_fill(~chosen, -100)).loss)


def test_a_vocabulary_is_the_same_at_every_run():
    texts = invented.reports(50).texts
    assert len({tuple(sorted(train_wordpieces(texts, 140).items())) for _ in range(5)}) == 1


@pytest.mark.parametrize("name", ["radbert", "further", "elmo"])
def test_pre_training_beats_a_unigram_model_and_leaves_checkpoints(pretrained, name):
    summary = read_summary(pretrained[name])
    assert summary["history"]["validation_loss"][-1] < 0.7 * summary["unigram_loss"]
    load = Elmo.load if name == "elmo" else TransformerEncoder.load
    assert load(pretrained[name] / "checkpoints" / "step-50").embed([["heart"]])[0].any()


def test_the_unigram_loss_matches_a_hand_calculation():
    loss = pretraining.unigram_loss(np.array([0, 0, 1]), np.array([0, 1]), size=2)
    assert loss == pytest.approx(-(np.log(2.5 / 4) + np.log(1.5 / 4)) / 2)


def test_long_texts_are_split_and_not_cut():
    sequences = pretraining.Sequences([range(10), [], [10]], max_length=4)
    assert [sequences[row] for row in range(4)] == [[0, 1, 2], [3, 4, 5], [6, 7, 8, 9], [10]]


def test_killed_pre_training_resumes_to_the_same_weights(pretrained, text, tmp_path, monkeypatch):
    shares = []

    def die_once(share):
        shares.append(share)
        if len(shares) == 120:
            raise KeyboardInterrupt

    monkeypatch.setattr("clinembed.training.loop.advance", die_once)
    arguments = (
        masked_lm.pretrain_radbert,
        tmp_path,
        {"model": RADBERT, "seed": 0},
        {"text": text},
    )
    with pytest.raises(KeyboardInterrupt):
        invented.run(*arguments)
    resumed = invented.run(*arguments)
    assert len(shares) == 120 + 50
    assert (resumed / "model.safetensors").read_bytes() == (
        pretrained["radbert"] / "model.safetensors"
    ).read_bytes()
    assert sorted(path.name for path in (resumed / "checkpoints").iterdir()) == [
        "step-100",
        "step-50",
    ]


@pytest.mark.parametrize(
    ("function", "model"), [(masked_lm.pretrain_radbert, RADBERT), (pretrain_elmo, ELMO)]
)
def test_too_little_text_is_refused(tmp_path, function, model):
    text = invented.stored_text(tmp_path / "text", ["clear lungs", "clear"], [False, True])
    with pytest.raises(InputError, match=r"more text|min_count"):
        invented.run(function, tmp_path, {"model": model, "seed": 0}, {"text": text})


def test_a_folder_that_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no readable config\.json"):
        invented.run(import_encoder, tmp_path, {}, locations={"path": str(tmp_path)})
