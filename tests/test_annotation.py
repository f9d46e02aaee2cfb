import sqlite3

import numpy as np
import pandas as pd
import pytest

import hospital
from clinembed import InputError
from clinembed.corpus.build import read_documents
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import nested_roles
from clinembed.embeddings.static.vectors import Vectors
from clinembed.presentation.annotator import Annotator, highlighted
from clinembed.sources.answers import Answers, Entry, verdicts
from clinembed.statistics.annotation import kappas, labels_needed, learning_curves
from clinembed.study.annotating import open_queue, replayed
from clinembed.tasks.annotation.seeds import expand_seeds

TABLE = hospital.export()
TRUTH = dict(zip(TABLE["Accession"], TABLE["truth"], strict=True))


@pytest.fixture
def opened(own_study):
    def open_study(table=TABLE, **annotation):
        labels = {"pe": {"keywords": ["embol*"], "title": "Embolism"}, "effusion": {}}
        corpus = {"deidentify": {"enabled": False}}
        return own_study(table, corpus, labels=labels, annotation=annotation)

    return open_study


def answer(queue, n):
    asked = []
    while len(asked) < n and (question := queue.next()):
        queue.answer(question, "accept" if TRUTH[question.report] else "reject")
        asked.append(question)
    return asked


def entry(who, text, said, chosen="random"):
    return Entry(who, "pe", text, text, said, chosen)


def test_repeats_merge_and_a_review_settles_a_conflict():
    entries = [entry("a", "1", "accept"), entry("b", "1", "accept"), entry("a", "2", "ignore")]
    entries += [entry("a", "3", "accept"), entry("a", "3", "reject"), entry("b", "1", "ignore")]
    assert verdicts(entries) == {"1": "accept", "2": "ignore", "3": "conflict"}
    assert verdicts([*entries, entry("c", "3", "reject", "review")])["3"] == "reject"


def test_kappa_by_hand():
    # They agree on 35 of 50, and would on 25 by chance: (0.7 - 0.5) / (1 - 0.5).
    pairs = ["aa"] * 20 + ["ar"] * 5 + ["ra"] * 10 + ["rr"] * 15
    said = {"a": "accept", "r": "reject"}
    entries = [
        entry(w, str(n), said[s]) for n, p in enumerate(pairs) for w, s in zip("xy", p, strict=True)
    ]
    assert list(kappas([*entries, entry("y", "20", "accept", "review")])) == [
        ("x", "y", 50, 35, pytest.approx(0.4))
    ]


def test_the_database_is_private_and_a_damaged_or_newer_one_is_left_alone(tmp_path):
    answers = Answers(tmp_path / "new" / "answers.sqlite")
    answers.add([entry("a'); DROP TABLE entries; --", "1", "accept")])
    assert answers.path.stat().st_mode & 0o077 == 0
    assert answers.standing()[0].at.endswith("+00:00")
    sqlite3.connect(answers.path).execute("PRAGMA user_version = 2").close()
    with pytest.raises(InputError, match="newer"):
        answers.standing()
    answers.path.write_text("damaged " * 200)
    with pytest.raises(InputError, match="left as it is"):
        answers.add([entry("a", "2", "accept")])
    assert answers.path.read_text() == "damaged " * 200


def test_seed_terms_grow_through_the_embedding_and_are_marked():
    vectors = Vectors(
        ["embolus", "clot", "the", "rib"], np.array([[1, 0], [1, 0.2], [1, 0.1], [0, 1]])
    )
    assert expand_seeds(["embol*"], vectors, n=1) == ["embol*", "clot"]
    shown = highlighted("<script>Saddle_Embolus</script>", ["saddle-embol*"])
    assert shown == "&lt;script&gt;<mark>Saddle-Embolus</mark>&lt;/script&gt;"


def test_the_model_asks_about_the_report_that_it_doubts_most(opened):
    queue = open_queue(opened(random_share=0))
    queue.use_terms(["embol*"])
    asked = answer(queue, 10)
    assert (asked[0].chosen, TRUTH[asked[0].report], asked[-1].chosen) == ("seed", 1, "uncertain")
    labels = {queue.ids.index(question.report): bool(TRUTH[question.report]) for question in asked}
    doubt = abs(queue.learner.scores(labels) - 0.5)
    doubt[list(labels)] = 1
    assert queue.next().report == queue.ids[doubt.argmin()]


def test_only_random_draws_are_tested_and_they_are_an_unbroken_run_of_the_pool(opened):
    queue = open_queue(opened())
    asked = answer(queue, 100)
    assert sum(question.chosen == "random" for question in asked) == 50
    study = opened()
    stored = study.jobs.result(study.plan.dataset("binary"))
    tested = set(read_documents(stored.folder)["id"])
    assert 50 < len(tested) < 100
    assert tested == set(queue.ids[: len(tested)])

    everything = read_all_labelled(stored.folder)
    assert len(everything) == 100
    for fold in range(5):
        roles = nested_roles(everything["text"], everything["fold"], fold, everything["tested"])
        assert everything["tested"][[*roles.test, *roles.validation]].all()
        assert not everything["tested"][roles.train].all()
        assert not set(everything["group"][roles.train]) & set(everything["group"][roles.test])
    study = opened(test_on="all")
    assert study.jobs.result(study.plan.dataset("binary")).summary[
        "chosen_but_tested"
    ] == 100 - len(tested)


def test_answers_follow_their_text_and_a_run_can_be_repeated(opened):
    asked = answer(open_queue(opened(random_share=1)), 30)
    before = opened().plan.labelled.key
    answer(open_queue(opened(random_share=1)), 2)
    assert opened(up_to=30).plan.labelled.key == before != opened().plan.labelled.key
    reordered = TABLE[TABLE["Accession"] != asked[0].report][::-1]
    stored = opened(reordered.drop(columns="Accession")).labels()["pe"]
    labels = read_documents(stored.folder)
    assert labels["value"].tolist() == reordered["truth"].iloc[labels["row"]].tolist()
    assert (len(labels), stored.summary) == (31, {"gone": 1})


def test_the_widget_undoes_and_takes_a_conflict_to_review(opened):
    study = opened(overlap=1)
    widget = Annotator(open_queue(study, annotator="first"), "PE")
    question = widget.question
    for button in ("ignore", "undo", "undo"):
        widget.buttons[button].click()
    assert (widget.question, study.answers.standing()) == (question, [])
    widget.buttons["accept"].click()
    widget.who.value = "second"
    assert widget.question == question
    widget.buttons["reject"].click()
    assert opened().labels()["pe"].summary == {"conflict": 1}
    widget.review.value = True
    assert "first: accept; second: reject" in widget.status.value
    widget.buttons["reject"].click()
    assert read_documents(opened().labels()["pe"].folder).values.tolist()[0][1:] == [False, "drawn"]
    assert widget.buttons["accept"].disabled


def test_replay_finds_a_rare_label_sooner_than_chance_does(own_study):
    table = hospital.export(600)
    table = table[(table["truth"] == 0) | (table.index % 7 == 0)]
    study = own_study(
        table, {"deidentify": {"enabled": False}}, labels={"truth": {"keywords": "embol*"}}
    )
    curves = learning_curves(replayed(study)["binary"])
    assert 0 < labels_needed(curves, "active", 0.95) < labels_needed(curves, "random", 0.95)


def test_a_curve_counts_from_where_it_stays_at_the_goal():
    curve = pd.DataFrame({"strategy": "a", "labels": [1, 2, 3, 4], "f1": [0.9, 0.1, 0.9, 0.95]})
    assert [labels_needed(curve, "a", goal) for goal in (0.9, 0.99)] == [3, 0]
