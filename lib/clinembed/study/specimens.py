"""A small untrained model of each architecture, with made-up examples. Nothing is downloaded."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, BertConfig, BertForMaskedLM, BertTokenizer

from clinembed.classification.models.classifier import Labelled, Recipe, build_classifier
from clinembed.concepts.tagger import NeuralTagger, tag_set
from clinembed.embeddings.contextual.elmo import Elmo
from clinembed.embeddings.contextual.elmo_layers import ElmoConfig
from clinembed.embeddings.contextual.elmo_pretraining import ElmoLanguageModel
from clinembed.embeddings.contextual.masked_lm import MaskedLoss, masked_examples
from clinembed.embeddings.contextual.pretraining import Sequences
from clinembed.embeddings.contextual.transformer import load_network, load_tokenizer, pieces_of
from clinembed.embeddings.contextual.wordpiece import SPECIAL
from clinembed.embeddings.static.vectors import Vectors
from clinembed.readers.concepts.documents import Document, Mention
from clinembed.training.loop import Examples

Specimen = tuple[torch.nn.Module, Examples]
_WORDS = [a + b + c for a in "bcdfg" for b in "aeiou" for c in "lmnp"]
_TEXTS = [" ".join(np.random.default_rng(n).choice(_WORDS, n)) for n in range(5, 165, 10)]
_ELMO = partial(ElmoConfig, filters=((2, 16), (3, 16)), hidden=64, projection=32)


def write_embeddings(folder: Path) -> None:
    torch.manual_seed(0)
    Vectors(_WORDS, torch.randn(len(_WORDS), 32).numpy()).save(folder / "static")
    Elmo(_ELMO()).save(folder / "elmo")
    vocabulary = {word: at for at, word in enumerate([*SPECIAL, *_WORDS])}
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=128,
        attention_probs_dropout_prob=0.0,
    )
    BertForMaskedLM(config).save_pretrained(folder / "bert")
    BertTokenizer(vocab=vocabulary, do_lower_case=True).save_pretrained(folder / "bert")


def _classifier(model: str, embedding: str, folder: Path, **settings: Any) -> Specimen:
    classifier: Any = build_classifier(model, Recipe(settings, [[]], folder / embedding, 0, "cpu"))
    labelled = Labelled(_TEXTS, (np.arange(len(_TEXTS)) % 4 == 0).astype(np.int8)[:, None])
    return classifier.objective(labelled), classifier.examples(labelled)


def _masked_words(folder: Path) -> Specimen:
    tokenizer = load_tokenizer(folder / "bert")
    examples = masked_examples(Sequences(pieces_of(tokenizer, _TEXTS), 128), tokenizer, 0.15)
    return MaskedLoss(load_network(folder / "bert", AutoModelForMaskedLM)), examples


def _next_word(folder: Path, clip: float | None) -> Specimen:
    model = ElmoLanguageModel(Elmo(_ELMO(cell_clip=clip, projection_clip=clip)), _WORDS)
    sentences = [text.split()[:30] for text in _TEXTS]
    lengths = [len(words) for words in sentences]
    return model, Examples(lengths, lambda rows, _: model.batch([sentences[row] for row in rows]))


def _tagger(kind: str, folder: Path) -> Specimen:
    documents = [Document(text[:120], [Mention("x", ((0, 7),))]) for text in _TEXTS]
    tagger = NeuralTagger(kind, {"hidden": 32}, tag_set(documents, "bio"), folder / kind, 0, "cpu")
    return tagger.network, tagger.examples(documents, "bio")


SPECIMENS: dict[str, Callable[[Path], Specimen]] = {
    "BiLSTM classifier": partial(_classifier, "bilstm", "static", hidden=32),
    "BERT classifier": partial(_classifier, "bert", "bert"),
    "Longformer classifier": partial(_classifier, "longformer", "bert", window=16),
    "BERT pre-training": _masked_words,
    "ELMo pre-training": partial(_next_word, clip=None),
    "ELMo pre-training, clipped": partial(_next_word, clip=3.0),
    "Tagger on static vectors": partial(_tagger, "static"),
    "Tagger on ELMo": partial(_tagger, "elmo"),
    "Tagger on BERT": partial(_tagger, "bert"),
}
