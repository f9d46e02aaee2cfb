"""Frozen encoders, the store of sentence vectors, and logistic regression on them."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules as st

import invented
from clinembed.classification.models.classifier import Recipe
from clinembed.classification.models.pooled import SentenceMeanClassifier
from clinembed.datasets.hub import fetch_model
from clinembed.embeddings.contextual.frozen import FrozenEncoder
from clinembed.embeddings.contextual.transformer import import_encoder, load_network, load_tokenizer
from clinembed.embeddings.sentences import encode_sentences, open_encoder
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, Unavailable
from clinembed.files import read_json, write_json
from clinembed.jobs.job import Context

TEXTS = ["the heart is normal .", "no granuloma", "", "left lungs clear " * 9, "no granuloma"]


def with_pooling(source, folder, config, *further, limit=512):
    shutil.copytree(source, folder)
    names = ["Transformer", "Pooling", *further]
    modules = [
        {"path": f"{at}_{name}" if at else "", "type": f"sentence_transformers.models.{name}"}
        for at, name in enumerate(names)
    ]
    write_json(folder / "modules.json", modules)
    write_json(folder / "1_Pooling/config.json", {"word_embedding_dimension": 16} | config)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": limit})
    return folder


def unbatched_states(folder, texts):
    network, tokenizer = load_network(folder), load_tokenizer(folder)
    with torch.no_grad():
        return [network(**tokenizer(t, return_tensors="pt"))[0][0].numpy() for t in texts]


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        (None, lambda s: s.mean(axis=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode": "max"}, lambda s: s.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda s: s.sum(axis=0) / len(s) ** 0.5),
        ({"pooling_mode": "weightedmean"}, lambda s: np.average(s, 0, np.arange(len(s)) + 1)),
        ({"pooling_mode": ["mean", "cls"]}, lambda s: np.concatenate([s.mean(axis=0), s[0]])),
    ],
)
def test_a_folder_s_pooling_is_honoured_whatever_the_batch(toy_bert, tmp_path, config, pool):
    folder = with_pooling(toy_bert, tmp_path / "model", config) if config else toy_bert
    encoder = FrozenEncoder.load(folder, "cpu")
    vectors = encoder.encode(TEXTS)
    assert (vectors.dtype, vectors.shape) == (np.float32, (len(TEXTS), encoder.dimensions))
    expected = [pool(states) for states in unbatched_states(toy_bert, TEXTS)]
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    assert encoder.encode([]).shape == (0, encoder.dimensions)


def test_a_long_text_is_read_to_its_end_and_a_repeat_is_read_once(toy_bert, tmp_path):
    folder = with_pooling(toy_bert, tmp_path / "model", {"pooling_mode": "mean"}, limit=6)
    encoder, rows = FrozenEncoder.load(folder, "cpu"), []
    first, last = encoder.encode(["the heart is normal", "no granuloma"])
    encoder.network.register_forward_hook(lambda _, __, output: rows.append(len(output[0])))
    whole = encoder.encode(["the heart is normal no granuloma"] * 3)
    np.testing.assert_allclose(whole, [(4 * first + 2 * last) / 6] * 3, atol=1e-5)
    assert sum(rows) == 2


def test_pooling_survives_the_store_and_saving(toy_bert, tmp_path):
    folder = with_pooling(toy_bert, tmp_path / "model", {"pooling_mode": "cls"}, "Normalize")
    stored = invented.run(import_encoder, tmp_path, {}, locations={"path": str(folder)})
    FrozenEncoder.load(stored, "cpu").save(tmp_path / "saved")
    expected = [s[0] / np.linalg.norm(s[0]) for s in unbatched_states(toy_bert, TEXTS)]
    np.testing.assert_allclose(open_encoder(tmp_path / "saved").encode(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize(("include_prompt", "safetensors"), [(True, True), (False, False)])
def test_a_prompt_and_dense_layers_give_their_authors_vectors(
    toy_bert, tmp_path, include_prompt, safetensors
):
    torch.manual_seed(0)
    pooling = st.Pooling(16, "mean", include_prompt)
    parts = [
        st.Transformer(str(toy_bert)),
        pooling,
        st.Dense(16, 6),
        st.LayerNorm(6),
        st.Normalize(),
    ]
    prompts = {"prompts": {"query": "the heart : "}, "default_prompt_name": "query"}
    published = SentenceTransformer(modules=parts, device="cpu", **prompts)
    published.save(str(tmp_path / "model"), create_model_card=False, safe_serialization=safetensors)
    stored = invented.run(import_encoder, tmp_path, {}, locations={"path": str(tmp_path / "model")})
    assert not list(stored.rglob("*.bin"))
    FrozenEncoder.load(stored, "cpu").save(tmp_path / "saved")
    ours = FrozenEncoder.load(tmp_path / "saved", "cpu")
    theirs = SentenceTransformer(str(tmp_path / "saved"), device="cpu", local_files_only=True)
    assert ours.dimensions == 6
    for encoder in (ours, theirs):
        np.testing.assert_allclose(encoder.encode(TEXTS), published.encode(TEXTS), atol=1e-5)


def test_an_early_checkpoint_that_names_no_type_opens(toy_bert, tmp_path):
    folder, vocabulary = tmp_path / "early", load_tokenizer(toy_bert).get_vocab()
    shutil.copytree(toy_bert, folder, ignore=shutil.ignore_patterns("tokenizer*"))
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    config = read_json(folder / "config.json")
    del config["model_type"]
    write_json(folder / "config.json", config)
    early, usual = (FrozenEncoder.load(f, "cpu").encode(TEXTS) for f in (folder, toy_bert))
    np.testing.assert_array_equal(early, usual)


def test_what_cannot_be_honoured_is_refused(toy_bert, tmp_path):
    folder = with_pooling(toy_bert, tmp_path / "model", {"pooling_mode": "cls"}, "Dense")
    with pytest.raises(InputError, match="cannot read the modules"):
        FrozenEncoder.load(folder)
    folder = with_pooling(toy_bert, tmp_path / "other", {"pooling_mode": "cls"}, "Router")
    with pytest.raises(InputError, match="consists of Transformer, Pooling, Router"):
        FrozenEncoder.load(folder)
    folder = with_pooling(toy_bert, tmp_path / "part", {"pooling_mode": "cls"})
    shutil.rmtree(folder / "1_Pooling")
    with pytest.raises(InputError, match="1_Pooling"):
        FrozenEncoder.load(folder)
    with pytest.raises(InputError, match="Did you mean 'mean'"):
        FrozenEncoder.load(toy_bert, pooling="meen")
    with pytest.raises(InputError, match="not a transformers encoder"):
        FrozenEncoder.load(tmp_path)


def test_the_hub_s_copy_comes_with_its_pooling():
    try:
        folder = fetch_model("sentence-transformers/all-MiniLM-L6-v2", "main", Context())
    except Unavailable as error:
        pytest.skip(str(error))
    encoder = FrozenEncoder.load(folder, "cpu")
    assert encoder.limit == 256
    kidney, renal, ankle = encoder.encode(["kidney failure", "renal failure", "ankle sprain"])
    assert kidney @ kidney == pytest.approx(1)
    assert kidney @ renal > 0.7 > 0.4 > kidney @ ankle


def test_static_vectors_give_the_mean_of_the_words(toy_vectors):
    words, (known, empty) = Vectors.load(toy_vectors), ["No granuloma", ""]
    expected = [(words["no"] + words["granuloma"]) / 2, np.zeros(24)]
    np.testing.assert_allclose(open_encoder(toy_vectors).encode([known, empty]), expected, 1e-6)


@pytest.fixture
def store(toy_bert, tmp_path):
    texts = ["The heart is normal. No granuloma.", "No granuloma. Lungs are\nclear.", ""]
    inputs = {"labelled": invented.stored_text(tmp_path / "text", texts, False)}
    return invented.run(encode_sentences, tmp_path, {}, inputs | {"embedding": toy_bert})


def test_the_store_holds_each_sentence_once_and_encodes_what_it_lacks(store, toy_bert):
    summary = read_json(store / "summary.json")
    assert [summary[key] for key in ("reports", "sentences", "distinct_sentences")] == [3, 4, 3]
    texts = ["Lungs are clear.", "left base", "No granuloma.", "The heart is normal.", "mild"]
    stored, direct = open_encoder(toy_bert, "cpu", store), open_encoder(toy_bert, "cpu")
    np.testing.assert_allclose(stored.encode(texts), direct.encode(texts), atol=1e-5)
    assert (stored.size, stored.dimensions) == (direct.size, direct.dimensions)


def test_stored_sentences_are_read_without_torch(store, toy_bert):
    script = (
        "import sys, pathlib; from clinembed.embeddings.sentences import open_encoder;"
        "import clinembed.classification.models.tfidf;"
        "model, store = map(pathlib.Path, sys.argv[1:]);"
        "open_encoder(model, store=store).encode(['Lungs are clear.']);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, toy_bert, store]).returncode == 0


def test_logistic_regression_reads_the_mean_of_a_report_s_sentences(store, toy_bert, tmp_path):
    recipe = Recipe({"standardise": True}, [[]], toy_bert, device="cpu")
    classifier = SentenceMeanClassifier(SimpleNamespace(**vars(recipe) | {"sentences": store}))
    parts = open_encoder(toy_bert, "cpu").encode(["No granuloma.", "No granuloma.", "Left base."])
    pooled = classifier.pooled(["No granuloma. No granuloma. Left base.", ""])
    np.testing.assert_allclose(pooled, [parts.mean(axis=0), np.zeros(16)], atol=1e-5)

    test = invented.reports(60, seed=2)
    classifier.fit(invented.reports(200), invented.reports(40, seed=1))
    assert ((classifier.probabilities(test.texts) > 0.5) == test.labels).mean() > 0.85
    (folder := tmp_path / "saved").mkdir()
    classifier.save(folder)
    restored = SentenceMeanClassifier(Recipe(recipe.settings, [[]], folder / "embedding"))
    restored.restore(folder)
    expected = classifier.probabilities(test.texts)
    np.testing.assert_allclose(restored.probabilities(test.texts), expected, atol=1e-4)
