"""An exported model holds nothing private, and answers the same wherever it is taken."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_applying import export

import invented
from clinembed import load_model
from clinembed.cli import main
from clinembed.concepts.corpora import store_corpus
from clinembed.concepts.export import pack
from clinembed.concepts.jobs import run_tagger
from clinembed.embeddings.contextual import masked_lm
from clinembed.embeddings.static import jobs
from clinembed.embeddings.static.vectors import Subwords, Vectors
from clinembed.files import read_json
from clinembed.study.exporting import export_by_name
from clinembed.text import lists

# One report has the first word, one patient the second, and two patients the third.
ONCE, ONE_PATIENT, SHARED = "qwixotl", "zorbulent", "vexmark"
STAFF, KEPT = "yarrowby", "Plimsworth sign"


def planted():
    reports = invented.reports(60)
    table = pd.DataFrame({"text": reports.texts, "truth": reports.labels[:, 0]})
    for word, rows in {ONCE: [0], ONE_PATIENT: [2, 3], SHARED: [4, 6], STAFF: range(20)}.items():
        table.loc[rows, "text"] += f" {word} granuloma{word} {word} ." * 5
    return table.assign(patient=[f"p{row // 2}" for row in range(60)])


def found_in(folder, *words):
    """A stem of six letters counts as its word."""
    content = b" ".join(path.read_bytes().lower() for path in folder.rglob("*") if path.is_file())
    return [w for w in words if (w if "/" in w else w[:6]).lower().encode() in content]


@pytest.fixture
def study(own_study, tmp_path):
    words = [*invented.WORDS, ONCE, ONE_PATIENT, SHARED]
    (tmp_path / "public.vec").write_text("".join(f"{w} {len(w)} {ord(w[0])}\n" for w in words))
    (tmp_path / "bayes.py").write_text(
        "from sklearn.feature_extraction.text import CountVectorizer\n"
        "from sklearn.naive_bayes import BernoulliNB\n"
        "from sklearn.pipeline import make_pipeline\n"
        "def make(): return make_pipeline(CountVectorizer(), BernoulliNB())\n"
    )
    embeddings = {
        "fasttext": {"method": "fasttext", "dimensions": 4, "buckets": 50, "epochs": 1},
        "public": {"method": "vectors", "path": str(tmp_path / "public.vec")},
        "joined": {"method": "joined", "parts": ["fasttext", "public"]},
    }
    models = {"rules": {}, "evidence": {}, "logistic": {"strengths": [1]}}
    models |= {"tfidf": {"strengths": [1], "l1_strengths": []}}
    models |= {"mine": {"estimator": "bayes.make", "folder": str(tmp_path)}}
    return own_study(
        planted(),
        {"deidentify": {"patterns": {"STAFF": STAFF}, "keep": [KEPT]}},
        extends="findings",
        labels={"truth": {"keywords": ["granulom*"]}},
        embeddings=embeddings,
        models=models,
        statistics={"folds": 3, "resamples": 100},
    )


def test_no_kind_of_classifier_holds_one_patient_s_word_a_pattern_or_a_path(study, tmp_path):
    kinds = [("tfidf", None), ("evidence", "none"), ("mine", None)]
    for model, embedding in [*kinds, *(("logistic", name) for name in study.params.embeddings)]:
        folder = export_by_name(study, "truth", model, embedding, tmp_path / "model")
        words = (ONCE, ONE_PATIENT, SHARED, STAFF, KEPT, str(tmp_path))
        assert found_in(folder, *words) == [SHARED], (model, embedding)


def test_patterns_serve_in_their_study_and_a_copy_says_that_it_lacks_them(
    study, tmp_path, monkeypatch, capsys
):
    in_place = export_by_name(study, "truth", "rules", None, tmp_path / "models/findings/truth")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    copy = shutil.copytree(in_place, elsewhere / "copy")
    (reports := elsewhere / "new.csv").write_text(f"id,text\n1,A granuloma says {STAFF}.\n")

    def evidence(model, folder):
        monkeypatch.chdir(folder)
        assert main(["predict", str(model), str(reports), "--output", "o.csv", "--evidence"]) == 0
        is_without = "without its study's own" in capsys.readouterr().out
        return pd.read_csv("o.csv")["truth_evidence"].item(), is_without

    assert evidence(in_place, elsewhere) == ("A granuloma says STAFF.", False)
    assert evidence(copy, tmp_path) == ("A granuloma says STAFF.", False)
    assert evidence(copy, elsewhere) == (f"A granuloma says {STAFF}.", True)
    with pytest.warns(UserWarning, match=r"without its study's own .* \(patterns, keep\)"):
        load_model(copy)
    assert found_in(tmp_path / "models", STAFF, KEPT) == []


@pytest.fixture
def text(tmp_path):
    folder = invented.stored_text(tmp_path / "text", planted()["text"], False)
    stored = pd.read_parquet(folder / "documents.parquet").assign(patient=planted()["patient"])
    stored.to_parquet(folder / "documents.parquet")
    return folder


def test_word_pieces_and_their_table_spell_no_word_of_one_patient(
    text, tmp_path, monkeypatch, toy_bert
):
    def save(work, network, tokenizer, settings):
        tokenizer.save_pretrained(work.out)

    monkeypatch.setattr(masked_lm, "_pretrain", save)
    settings = {"model": {"method": "radbert", "layers": 1, "hidden": 4, "heads": 1}, "seed": 0}
    pieces = invented.run(masked_lm.pretrain_radbert, tmp_path / "a", settings, {"text": text})
    assert found_in(pieces, ONCE, ONE_PATIENT, SHARED) == [SHARED]

    inputs = {"base": toy_bert, "corpus": text}
    table = invented.run(jobs.read_table, tmp_path / "b", {"words": []}, inputs)
    assert ONCE in Vectors.load(table).composed
    Vectors.for_model(table).save(tmp_path / "held")
    assert found_in(tmp_path / "held", ONCE, ONE_PATIENT, SHARED) == [SHARED]


def test_a_model_keeps_no_subword_of_one_patient_and_no_document_s_vector(text, tmp_path):
    buckets = np.ones((50_000, 2), dtype=np.float32)
    public = Vectors(["heart"], [[1, 2]], subwords=Subwords(buckets, 5, 6), documents=buckets[:9])
    public.save(tmp_path / "public")
    assert Vectors.for_model(tmp_path / "public").documents is None
    settings, place = {"words": [], "member": None, "strip_tags": False}, tmp_path / "public"
    with pytest.warns(UserWarning):  # of how few words it has
        read = invented.run(jobs.read_file, tmp_path, settings, {"corpus": text}, {"path": place})
    held = Vectors.for_model(read)
    assert [w for w in (ONCE, ONE_PATIENT, SHARED) if held.compose(w) is not None] == [SHARED]


def test_a_dictionary_keeps_only_the_phrases_of_two_documents(tmp_path):
    for split, words in {"train": [ONCE, SHARED, SHARED], "development": "a", "test": "b"}.items():
        (tmp_path / split).mkdir()
        for number, word in enumerate(words):
            (tmp_path / split / f"{number}.txt").write_text(f"{word} or {word} in note {number}")
            (tmp_path / split / f"{number}.ann").write_text(f"T1\tFinding 0 {len(word)}\t{word}")
    settings = {"sources": {}, "types": None, "sample": None, "by_trial": False, "seed": 0}
    places = {split: str(tmp_path / split) for split in ("train", "development", "test")}
    corpus = invented.run(store_corpus, tmp_path / "corpus", settings, locations=places)
    job = invented.tagger_job("dictionary")
    tagger = invented.run(run_tagger, tmp_path / "tagger", job, {"corpus": corpus})
    model = invented.run(pack, tmp_path / "model", job, {"tagger": tagger})
    assert found_in(model, ONCE, SHARED) == [SHARED]


@pytest.mark.parametrize(
    ("raw", "quote"),
    [
        ("Ground-glass  granuloma of 5 µm.", "Ground-glass  granuloma of 5 µm."),
        ("Granuloma, MRN 12345678, on 3/4/2019.", "Granuloma, MRN MRN, on DATE_TIME."),
        ('A <a href="x?id=Smith">small</a> granuloma.', "A small granuloma."),
        ("A <!-- ask Smith --> granuloma.", "A   granuloma."),
    ],
)
def test_evidence_has_no_identifier_even_if_the_study_needed_no_de_identification(
    tmp_path, raw, quote
):
    text = f"Seen by Dr. Jones.\r\n{raw} Heart normal."
    row = load_model(invented.exported(tmp_path, "rules")).table([text], evidence=True).iloc[0]
    assert row["granuloma_evidence"] == quote
    assert text[row["granuloma_evidence_start"] : row["granuloma_evidence_end"]] == raw


@pytest.mark.parametrize("model", ["rules", "evidence"])
def test_a_model_follows_its_own_cues_and_headings(tmp_path, monkeypatch, model):
    folder = export(tmp_path, model, ["granuloma"], deidentify=False)
    texts = ["No granuloma.", "HISTORY: Granuloma.\nFINDINGS: Clear.", "Stable granuloma."]
    expected = load_model(folder).table(texts, evidence=True)
    assert read_json(folder / "model.json")["lists"] == lists.installed_lists()
    upgraded = {"cues": {"negated": ["stable"]}, "headings": {"findings": ["history"]}}
    monkeypatch.setattr(lists, "_installed", lambda: json.dumps(upgraded))
    pd.testing.assert_frame_equal(load_model(folder).table(texts, evidence=True), expected)
    assert expected["granuloma_probability"].idxmax() == 2


def test_an_earlier_model_keeps_its_patterns_and_asks_to_be_validated(tmp_path, capsys):
    header = read_json(path := invented.exported(tmp_path, "rules") / "model.json")
    del header["checksum"], header["lists"]
    old = {"format": 1, "deidentify": {"patterns": {"STAFF": STAFF}, "keep": []}}
    path.write_text(json.dumps(header | old))
    (reports := tmp_path / "r.csv").write_text(f"text,granuloma\nGranuloma says {STAFF}.,1\n")
    for command, output in (("predict", "--evidence"), ("validate", "--workers=1")):
        place = tmp_path / ("o.csv" if command == "predict" else "o")
        assert main([command, str(path.parent), str(reports), "--output", str(place), output]) == 0
        assert "needs validating again" in capsys.readouterr().out
    assert "Granuloma says STAFF." in Path(tmp_path / "o.csv").read_text()
