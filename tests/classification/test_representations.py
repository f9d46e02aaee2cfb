"""The map of representations, on invented texts for which the right verdict is known."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import f1_score

from clinembed.corpus.build import read_documents
from clinembed.datasets.corpora import read_medical_abstracts, read_mts_dialog
from clinembed.embeddings.contextual.frozen import FrozenEncoder
from clinembed.params.loading import load_params

RAW = {"deidentify": {"enabled": False}}
RNG = np.random.default_rng(0)
KINDS = RNG.integers(3, size=240)
# Each report has a word of its own, which only the vectors know to be of its kind.
TABLE = pd.DataFrame({"kind": np.array(["a", "b", "c"])[KINDS], "named": RNG.random(240) < 0.2})
TABLE["text"] = [
    f"Shows w{n // 2}x{kind} and {'a nodule' if named else 'nothing'} {n}."
    for n, (kind, named) in enumerate(TABLE.itertuples(index=False))
]


@pytest.fixture
def study(own_study, tmp_path):
    words = {f"w{n}x{kind}": np.eye(3)[j] for n in range(120) for j, kind in enumerate("abc")}
    lines = (f"{word} {' '.join(map(str, vector))}\n" for word, vector in words.items())
    (tmp_path / "known.vec").write_text(f"{len(words)} 3\n{''.join(lines)}")
    return own_study(
        pd.concat([TABLE, TABLE.assign(text="Again. " + TABLE["text"]).iloc[::8]]),
        RAW,
        extends="findings",
        labels={"named": {}, "kind": {"classes": ["a", "b", "c"]}},
        embeddings={"known": {"method": "vectors", "path": str(tmp_path / "known.vec")}},
        models={"rules": None, "evidence": None, "tfidf": {"l1_strengths": [], "strengths": [10]}},
        few_labels={"sizes": [40], "draws": 2},
        statistics={"folds": 3, "resamples": 200},
    )


def test_an_embedding_pays_where_only_it_knows_the_words(study):
    verdicts = study.representations.verdicts().query("all_labels").set_index("task")
    assert verdicts["verdict"].to_dict() == {"named": "does not pay", "kind": "pays"}
    assert verdicts["embedding"].to_dict() == {"named": "none", "kind": "known"}
    answer = study.representations.answer()
    assert "for named, use “TF-IDF”" in answer
    assert re.search(
        r"for kind, use “TF-IDF with known”.*baseline \(TF-IDF\) is \+0\.\d+ \(", answer
    )
    assert (
        "start with words, and add an embedding if they score low" in study.representations.advice()
    )

    scores = study.representations.scores().set_index(["task", "labels", "model"])
    assert not scores["constant"].any()
    gap = scores.loc[("kind", 40, "hybrid"), "f1"] - scores.loc[("kind", 40, "tfidf"), "f1"]
    assert scores.loc[("kind", 40, "hybrid"), "difference"] == pytest.approx(gap)
    held = study.predictions("kind", "tfidf").pivot(index="id", columns="label")
    expected = f1_score(held["truth"].astype(int), held["predicted"].astype(int), average="macro")
    assert scores.query("all_labels").loc["kind", :, "tfidf"]["f1"].item() == pytest.approx(
        expected
    )


def test_a_weak_study_suggests_a_line_that_adds_an_encoder(own_study):
    settings = {"extends": "findings", "models": {"evidence": None}, "statistics": {"folds": 3}}
    labels = {"named": {}, "kind": {"classes": ["a", "b", "c"]}}
    steps = own_study(TABLE, RAW, labels=labels, **settings).findings.next_steps()
    (step,) = (step for step in steps if "encoder" in step)
    assert step.startswith("No model reaches an F1 of 0.8 for kind.")
    params = load_params({"extends": "findings", "name": "a"} | yaml.safe_load(step.split("`")[1]))
    assert params.used_for("openi_effusion", "hybrid") == ["minilm"]


def test_an_encoder_takes_its_prompt_and_pooling_from_the_params(own_study, toy_bert):
    keys = {"method": "encoder", "path": str(toy_bert), "prompt": "left ", "pooling": "cls"}
    study = own_study(TABLE, RAW, extends="findings", labels={"named": {}}, embeddings={"e": keys})
    stored = study.jobs.result(study.embeddings.plan.embedding("e", frozen=True)).folder
    expected = FrozenEncoder.load(toy_bert, "cpu", "cls").encode(["left heart clear"])
    np.testing.assert_allclose(
        FrozenEncoder.load(stored, "cpu").encode(["heart clear"]), expected, atol=1e-6
    )


def test_the_open_tasks_go_when_a_study_has_reports_of_its_own(own_study):
    study = own_study(TABLE, RAW, labels={"named": {}})
    assert list(study.few_labels.tasks()) == ["named"]
    assert len(read_documents(study.jobs.result(study.corpus.plan.reports).folder)) == len(TABLE)


def test_the_open_corpora_have_their_published_sizes(shared):
    sections = read_mts_dialog(shared / "data/mts_dialog/MTS-Dialog-TrainingSet.csv")
    assert (len(sections), sections["codes"].explode().nunique()) == (1201, 20)
    abstracts = read_medical_abstracts(shared / "data/medical_abstracts/medical_tc_test.csv")
    assert (len(abstracts), abstracts["codes"].explode().nunique()) == (2888 - 231, 5)


def test_the_published_map_uses_no_embedding_that_read_the_headings_of_mts_dialog():
    params = load_params("full")
    assert params.was_trained_on("word2vec_clinical", "mts_dialog")
    assert not params.was_trained_on("word2vec", "mts_dialog")
    assert not params.was_trained_on("word2vec_clinical", "medical_abstracts")
    used = params.few_labels.tasks["mts_section"].embeddings
    assert used
    assert not any(params.was_trained_on(name, "mts_dialog") for name in used)
