"""paper.yaml against the settings that Khan (2021) and Si et al. (2019) state."""

import pytest

from clinembed.cli import main
from clinembed.params.loading import load_params

PAPER = load_params("paper")
THESIS = {"dimensions": 200, "learning_rate": 0.025, "window": 5, "min_count": 5, "sample": 0.001}
THESIS |= {"negatives": 5, "epochs": 10, "architecture": "skipgram", "text": "reports"}
SI = {"dimensions": 300, "window": 15, "epochs": 15, "min_count": 5, "text": "clinical"}
FURTHER = {"method": "further", "steps": 600_000, "checkpoint_every": 20_000, "mask_rate": 0.15}
EMBEDDINGS = {
    "word2vec": THESIS,
    "fasttext": THESIS,
    "jose": {key: value for key, value in THESIS.items() if key != "architecture"},
    "radbert": {"layers": 12, "hidden": 768, "heads": 12, "mask_rate": 0.15, "max_length": 512},
    "glove_clinical": SI,
    "fasttext_clinical": SI | {"learning_rate": 0.05},
    "elmo_clinical": {
        "character_dimensions": 16,
        "filters": [32, 32, 64, 128, 256, 512, 512],
        "hidden": 4096,
        "projection": 512,
        "epochs": 10,
    },
    "bert_base_clinical": FURTHER | {"base": "bert_base_cased"},
    "bert_large_clinical": FURTHER | {"base": "bert_large_cased"},
}
TUNING = {"learning_rate": 2e-5, "weight_decay": 0.01, "schedule": "linear", "epochs": 10}
TUNING |= {"gradient_checkpointing": True, "precision": "auto", "loss": "cross_entropy"}
MODELS = {
    ("logistic", "binary"): {"strengths": [10.0**n for n in range(-4, 5)], "unpenalised": True},
    ("bilstm", "binary"): {"max_length": 4096, "layers": 2, "hidden": 128, "dropout": 0.3}
    | {"schedule": "one_cycle", "learning_rate": 0.001, "epochs": 30, "batch_size": 256},
    ("bert", "binary"): TUNING | {"max_length": 512, "batch_size": 32},
    ("bert", "multilabel"): TUNING | {"batch_size": 16},
    ("longformer", "binary"): TUNING | {"max_length": 4096, "window": 512, "batch_size": 8},
    ("longformer", "multilabel"): TUNING | {"batch_size": 4, "accumulation": 2},
}


def holds(settings, expected):
    return {key: settings[key] for key in expected} == expected


@pytest.mark.parametrize("name", EMBEDDINGS)
def test_an_embedding_has_its_paper_s_settings(name):
    assert holds(PAPER.embeddings[name].model_dump(mode="json"), EMBEDDINGS[name])


@pytest.mark.parametrize(("model", "task"), MODELS)
def test_a_classifier_has_the_thesis_s_settings(model, task):
    assert holds(PAPER.models.declared()[model].settings_for(task, "word2vec"), MODELS[model, task])


def test_jose_learns_faster_where_the_thesis_says():
    rates = [
        PAPER.models.bilstm.settings_for(task, name)["learning_rate"]
        for task in ("binary", "multilabel")
        for name in ("word2vec", "jose", "jose_wikipedia")
    ]
    assert rates == [0.001, 0.001, 0.01, 0.001, 0.01, 0.01]


@pytest.mark.parametrize("kind", ["static", "elmo", "bert"])
def test_a_tagger_has_si_s_settings(kind):
    expected = {"hidden": 512, "dropout": 0.5, "learning_rate": 0.001, "decay": 0.9, "patience": 5}
    assert holds(getattr(PAPER.concepts.taggers, kind).model_dump(), expected)


def test_the_grid_is_the_thesis_s():
    static = ["word2vec", "fasttext", "jose", "biowordvec", "word2vec_wikipedia", "jose_wikipedia"]
    for task in ("binary", "multilabel"):
        assert PAPER.used_for(task, "bilstm") == static
        assert PAPER.used_for(task, "logistic") == [*static, "minilm"]
        encoders = [PAPER.used_for(task, model) for model in ("bert", "longformer")]
        assert encoders == [["bert_base", "bluebert", "radbert"]] * 2
    assert (PAPER.statistics.folds, PAPER.statistics.alpha, PAPER.seed) == (5, 0.05, 42)
    assert (PAPER.annotation.sample, PAPER.texts["clinical"].held_out) == (5000, 0.2)


def test_a_dry_run_lists_the_grid_and_where_to_get_what_is_missing(tmp_path, capsys):
    assert main(["run", "paper", "--dry-run", "--output", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    for line in (
        "multilabel: longformer on bluebert, fold 5",
        "ncbi_disease: bert tagger on bert_large_clinical",
        "BioWordVec_PubMed_MIMICIII_d200.bin",
        "see http://vectors.nlpl.eu/repository/",
        "i2b2 2010: needs a signed agreement",
    ):
        assert line in printed
    assert not list(tmp_path.iterdir())
