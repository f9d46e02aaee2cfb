"""Labels of a user's reports, and the folds that follow from them."""

import numpy as np
import pandas as pd
import pytest

import hospital
from clinembed import InputError, load_model
from clinembed.corpus.build import read_documents, stream_texts
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import nested_roles
from clinembed.params.loading import load_params
from clinembed.study.exporting import export_by_name

PLAIN = {"deidentify": {"enabled": False}}


def dataset(study, task="binary"):
    return study.jobs.result(study.corpus.plan.dataset(task))


def test_a_profile_s_tasks_take_the_study_s_own_labels(tmp_path):
    def tasks(profile, **settings):
        params = load_params({"extends": profile, "corpus": {"path": str(tmp_path)}} | settings)
        assert params.corpus.sample is None
        assert "openi" not in params.concepts.corpora
        return {
            name: task.labels for name, task in params.tasks.items() if task.source == "reports"
        }

    assert tasks("quick") == {}
    assert tasks("paper", labels={"pe": None}) == {"binary": ["pe"]}
    both = {"pneumothorax": {"column": "ptx"}, "pe": {}}
    assert tasks("full", labels=both) == {"binary": ["pneumothorax"], "multilabel": list(both)}
    assert tasks("quick", labels=both, tasks={"mine": {"labels": ["pe"]}}) == {"mine": ["pe"]}


def test_a_blank_is_unlabelled_and_minus_one_needs_a_meaning(own_study):
    table = hospital.export().astype({"truth": object})
    table.loc[:9, "truth"], table.loc[10, "truth"] = "", -1
    with pytest.raises(
        InputError, match=r"line \d+, column 'truth'.*labels.truth.values: \{-1: true"
    ):
        own_study(table, PLAIN).check_data()
    study = own_study(table, PLAIN, labels={"truth": {"values": {-1: None}}})
    documents = read_documents(dataset(study).folder)
    assert documents["id"].tolist() == table["Accession"][11:].tolist()
    assert np.stack(documents["labels"])[:, 0].tolist() == table["truth"][11:].tolist()


def test_labels_in_a_second_file_retrain_no_embedding(own_study, tmp_path):
    table, path = hospital.export(), tmp_path / "labels.xlsx"
    labels = pd.DataFrame(
        {"accession": table["Accession"], "PE": table["truth"].map({0: "no", 1: "Yes"})}
    )
    corpus, keys = PLAIN | {"labels_file": str(path), "filters": {"description": "CT*"}}, set()
    for size in (100, 150):
        labels[:size].to_excel(path, index=False)
        study = own_study(table.drop(columns="truth"), corpus, labels={"pe": {}})
        assert len(read_documents(dataset(study).folder)) == size * 0.9
        assert study.corpus.labels()["pe"].summary == {"filtered": size * 0.1}
        keys.add(study.embeddings.plan.embedding("word2vec").key)
    assert len(keys) == 1
    for extra, message in ((["12", "no"], "unknown_ids"), (["R00000", "VALUE"], "neither yes")):
        pd.concat([labels, pd.DataFrame([extra], columns=labels.columns)]).to_excel(
            path, index=False
        )
        with pytest.raises(InputError, match=f"line 152.*{message}"):
            own_study(None, corpus, labels={"pe": {}}).check_data()


def test_a_patient_stays_in_one_fold_and_a_test_text_out_of_training(own_study):
    table = hospital.export()
    table.loc[table.index[table["truth"] == 0][:40], "Report"] = "Normal study."
    stored = dataset(own_study(table, PLAIN))
    documents = read_all_labelled(stored.folder)
    assert documents.groupby(table["MRN"])["fold"].nunique().max() == 1
    assert documents["group"].nunique() == 75
    for fold, removed in enumerate(stored.summary["repeats_removed"]):
        roles = nested_roles(documents["text"], documents["fold"], fold)
        tested = documents["text"][roles.test]
        assert not set(tested) & set(documents["text"][roles.train])
        assert removed == documents["text"].isin(tested).sum() - len(tested)
    assert sum(stored.summary["repeats_removed"]) > 0


def test_pre_training_can_leave_the_labelled_reports_out(own_study):
    table = hospital.export().astype({"truth": object})
    table.loc[100:, "truth"] = ""
    for wish, size in (("all", 150), ("unlabelled", 50)):
        study = own_study(table, PLAIN | {"pretrain_on": wish})
        assert (
            len(list(stream_texts(study.jobs.result(study.embeddings.plan.text("reports")).folder)))
            == size
        )


def test_a_task_takes_the_reports_that_have_all_its_labels(own_study):
    table = hospital.export().assign(odd=[""] * 30 + [0, 1] * 60)
    study = own_study(table, PLAIN, labels={"truth": {}, "odd": {}})
    assert dataset(study, "multilabel").summary["partly_labelled"] == 30
    assert len(read_documents(dataset(study).folder)) == 150


def test_the_report_type_filter_keeps_what_scores_above_the_cut(own_study):
    table = hospital.export()
    is_ct = table.index % 3 > 0
    table["Report"] = (
        np.where(is_ct, "Axial helical images. ", "Frontal radiograph. ") + table["Report"]
    )
    table["ct"] = pd.Series(is_ct.astype(int), dtype=object).where(table.index < 60, "")
    labels, corpus = {"ct": {}, "truth": {}}, PLAIN | {"report_type": {"label": "ct"}}
    study = own_study(table, corpus, labels=labels, annotation={"sample": 40})
    assert (
        read_documents(dataset(study).folder)["id"].tolist() == table["Accession"][is_ct].tolist()
    )
    pool = read_documents(study.jobs.result(study.annotation.pool()).folder)
    assert len(pool) == 40
    assert is_ct[pool["row"]].all()
    assert pool["id"].tolist() == table["Accession"][pool["row"]].tolist()


def test_an_exported_model_de_identifies_as_its_study_did(own_study, tmp_path):
    study = own_study(hospital.export(), {"deidentify": {"patterns": {"NAME": hospital.MISSED}}})
    folder = export_by_name(study, "binary", "tfidf", None, tmp_path / "model")
    assert "oyelaran" not in (folder / "ngrams.json").read_text()
    texts = ["Dr. Oyelaran: acute embolus, per zorblatt", "Dr. PERSON: acute embolus, per NAME"]
    assert len(set(load_model(folder).predict_proba(texts))) == 1


def test_a_study_without_labels_says_where_to_get_them(own_study):
    study = own_study(hospital.export(), PLAIN, labels={"pe": {}})
    study.check_data(with_folds=False)
    with pytest.raises(InputError, match=r"no report has a label for pe.*annotation"):
        study.check_data()
