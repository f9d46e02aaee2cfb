"""Public checkpoints as they are really published."""

import json
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers

import invented
from clinembed import InputError
from clinembed.classification.models.classifier import Recipe, build_classifier
from clinembed.embeddings.contextual.masked_lm import pretrain_further
from clinembed.embeddings.contextual.transformer import import_encoder, load_network, load_tokenizer
from clinembed.embeddings.contextual.wordpiece import SPECIAL

SHAPE = {
    "vocab_size": 200,
    "hidden_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 8,
}


def published(folder, network, words=("the", "lung", "heart")):
    """With a bare vocab.txt, as the first BERTs were."""
    network.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join([*SPECIAL, *words]))
    return folder


def imported(folder):
    return invented.run(import_encoder, folder.parent / "stored", {}, {}, {"path": str(folder)})


@pytest.mark.parametrize(
    ("words", "pieces"),
    [(["the", "The", "lung"], ["The", "lung"]), (["the", "lung"], ["the", "lung"])],
)
def test_a_checkpoint_that_names_neither_type_nor_case(tmp_path, monkeypatch, words, pieces):
    network = transformers.BertModel(transformers.BertConfig(**SHAPE))
    folder = published(tmp_path / "early", network, words)
    (folder / "config.json").write_text(json.dumps(SHAPE))
    monkeypatch.setattr(Path, "symlink_to", None)  # which Windows allows only administrators
    assert load_tokenizer(imported(folder)).tokenize("The lung") == pieces


def test_a_stated_case_is_kept(tmp_path):
    network = transformers.BertModel(transformers.BertConfig(**SHAPE))
    folder = published(tmp_path / "stated", network, ["the", "The"])
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    assert load_tokenizer(folder).tokenize("The") == ["the"]


def test_a_decoder_is_refused_by_name(tmp_path, toy_bert):
    config = transformers.GPT2Config(vocab_size=200, n_embd=8, n_layer=1, n_head=2)
    transformers.GPT2Model(config).save_pretrained(tmp_path / "gpt")
    load_tokenizer(toy_bert).save_pretrained(tmp_path / "gpt")
    with pytest.raises(InputError, match="gpt2 model, which is no encoder"):
        imported(tmp_path / "gpt")


def fine_tuned(folder):
    settings = {"steps": 1, "gradient_checkpointing": True}
    classifier = build_classifier("bert", Recipe(settings, [[]], folder))
    return classifier.fit(invented.reports(8), None)["history"]


def test_deberta_v3_with_only_its_sentencepiece_file_trains(tmp_path):
    folder = tmp_path / "deberta"
    transformers.DebertaV2Model(transformers.DebertaV2Config(**SHAPE)).save_pretrained(folder)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(invented.reports(50).texts),
        model_prefix=folder / "spm",
        vocab_size=60,
        hard_vocab_limit=False,
        minloglevel=2,
        **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3},
        **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
    )
    stored = imported(folder)
    assert "[UNK]" not in load_tokenizer(stored).tokenize(invented.reports(1).texts[0])
    assert fine_tuned(stored)["steps"] == [1]


def test_an_architecture_without_gradient_checkpointing_trains_and_says_so(tmp_path, toy_bert):
    tokenizer = load_tokenizer(toy_bert)
    config = transformers.MPNetConfig(**SHAPE | {"vocab_size": len(tokenizer)})
    transformers.MPNetModel(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.warns(UserWarning, match="no gradient checkpointing"):
        assert fine_tuned(tmp_path)["steps"] == [1]


def test_further_pre_training_keeps_the_pooler_and_tells_of_a_new_head(tmp_path):
    network = transformers.BertModel(transformers.BertConfig(**SHAPE))
    base = imported(published(tmp_path / "headless", network))
    text = invented.stored_text(tmp_path / "text", ["the lung the heart"] * 80, [True, False] * 40)
    settings = {"model": {"method": "further", "steps": 2}, "seed": 0}
    with pytest.warns(UserWarning, match="started from random weights"):
        out = invented.run(
            pretrain_further, tmp_path / "out", settings, {"text": text, "base": base}
        )
    assert torch.equal(load_network(out).pooler.dense.weight, network.pooler.dense.weight)
