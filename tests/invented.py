"""Invented reports and results, and a way to run a job's function by itself."""

import re

import numpy as np
import pandas as pd

from clinembed.apply.export import refit
from clinembed.classification.models.classifier import Labelled
from clinembed.classification.results import Result
from clinembed.concepts.corpora import store_corpus
from clinembed.corpus.folds import text_groups
from clinembed.embeddings.contextual.wordpiece import train_wordpieces
from clinembed.embeddings.static.vectors import Vectors
from clinembed.files import write_json
from clinembed.jobs.job import Context, Work
from clinembed.text.tokens import tokenize

FILLER = tokenize("the heart lungs are is clear normal size stable chest wall mild left right base")
WORDS = [*FILLER, "granuloma", "pneumothorax", "no", "."]
_NEURAL = {"epochs": 4, "batch_size": 8, "learning_rate": 0.01, "min_steps": 1}
SETTINGS = {
    "rules": {},
    "tfidf": {},
    "logistic": {"standardise": True},
    "hybrid": {},
    "bilstm": _NEURAL | {"hidden": 12, "standardise": True},
    "bert": _NEURAL,
    "longformer": _NEURAL | {"window": 8},
    "windows": _NEURAL | {"window": 8, "pooling": "mean"},
}
ON_BERT = ("bert", "longformer", "windows")


def reports(n, seed=0, length=(4, 14)):
    """Random filler, with "granuloma" in the positives."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(n) < 0.4).astype(np.int8)
    texts = []
    for label in labels:
        words = list(rng.choice(FILLER, rng.integers(*length)))
        if label:
            words[rng.integers(len(words))] = "granuloma"
        texts.append(" ".join(words) + " .")
    return Labelled(texts, labels[:, None])


def vectors(folder):
    Vectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 24))).save(folder)
    return folder


def bert(folder):
    """An untrained BERT of one small layer, whose vocabulary holds the invented words."""
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    vocabulary = train_wordpieces([" ".join(WORDS)] * 2, 1000)
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 32}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=1, attention_probs_dropout_prob=0.0, **shape
    )
    BertForMaskedLM(config).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


def elmo(folder):
    import torch

    from clinembed.embeddings.contextual.elmo import Elmo
    from clinembed.embeddings.contextual.elmo_layers import ElmoConfig

    torch.manual_seed(0)
    Elmo(ElmoConfig(filters=((2, 16), (3, 16)), hidden=24, projection=16)).save(folder)
    return folder


def result(truth, predicted, model="logistic", embedding="word2vec", seconds=1.0, task="binary"):
    truth = np.asarray(truth, dtype=bool).reshape(len(truth), -1)
    predicted = np.asarray(predicted, dtype=bool).reshape(1, *truth.shape)
    rows = np.arange(len(truth))
    dataset = pd.DataFrame({"id": rows, "text": rows.astype(str), "group": rows, "fold": rows % 5})
    notes = {"repeat": 0, "converged": True, "seconds_per_1000": seconds, "parameters": 1}
    fits = [notes | {"fold": fold, "thresholds": [0.5] * truth.shape[1]} for fold in range(5)]
    labels = ["granuloma", "pneumothorax"][: truth.shape[1]]
    probabilities, unread = 0.1 + 0.8 * predicted, np.zeros_like(rows)
    return Result(
        task,
        model,
        embedding,
        False,
        labels,
        dataset,
        truth,
        probabilities,
        predicted,
        unread,
        fits,
    )


def run(function, folder, settings, inputs=None, locations=None):
    out, scratch = folder / "out", folder / "scratch"
    out.mkdir(parents=True, exist_ok=True)
    scratch.mkdir(exist_ok=True)
    function(Work(settings, inputs or {}, locations or {}, out, scratch, Context(device="cpu")))
    return out


def stored_text(folder, texts, held_out):
    folder.mkdir(parents=True)
    frame = pd.DataFrame({"id": map(str, range(len(texts))), "text": texts, "held_out": held_out})
    frame.to_parquet(folder / "documents.parquet")
    return folder


def stored_dataset(folder, labelled, folds):
    folder.mkdir(parents=True)
    columns = {"text": labelled.texts, "group": text_groups(labelled.texts), "fold": folds}
    frame = pd.DataFrame(
        {"id": map(str, range(len(folds))), "labels": list(labelled.labels)} | columns
    )
    frame.to_parquet(folder / "documents.parquet")
    write_json(
        folder / "summary.json",
        {"labels": ["granuloma", "pneumothorax"][: labelled.labels.shape[1]]},
    )
    return folder


def exported(folder, model, embedding=None, **changes):
    """A classifier fitted on sixty reports, and exported."""
    dataset = stored_dataset(folder / "dataset", reports(60), np.arange(60) % 5)
    settings = {"model": model, "settings": SETTINGS[model] | changes, "keywords": [["granulom*"]]}
    settings |= {"seed": 0, "thresholds": [0.4], "strengths": [10.0]}
    return run(refit, folder, settings, {"dataset": dataset, "embedding": embedding})


def concept_corpus(folder):
    """Eighty trials of two files each, with "granuloma" marked, and a type that is set aside."""
    (brat := folder / "brat").mkdir()
    for number, text in enumerate(reports(160).texts):
        lines = [
            f"T{m.start()}\tFinding {m.start()} {m.end()}\t{m[0]}"
            for m in re.finditer("granuloma", text)
        ]
        (brat / f"{number // 2}_{number}.txt").write_text(text)
        (brat / f"{number // 2}_{number}.ann").write_text(
            "\n".join([*lines, f"T99\tOther 0 1\t{text[0]}"])
        )
    settings = {"sources": {}, "types": {"Finding": "finding"}, "sample": None}
    settings |= {"by_trial": True, "seed": 0}
    return run(store_corpus, folder, settings, locations={"train": str(brat)})


def tagger_job(model):
    training = {"hidden": 12, "dropout": 0.0, "epochs": 12, "patience": 12}
    training |= {"batch_size": 8, "learning_rate": 0.02}
    training |= {"max_length": 16, "encoder_learning_rate": 0.005} if model == "bert" else {}
    return {"model": model, "settings": training, "scheme": "bio", "checkpoint": None, "seed": 0}
