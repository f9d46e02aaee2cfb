import re
import shutil
import sqlite3

import numpy as np
import pandas as pd
import pytest

import hospital
from clinembed import EvidenceClassifier, InputError
from clinembed.annotation.annotating import annotate, expand_seeds, open_queue
from clinembed.annotation.frames import kappas, labels_needed, learning_curves
from clinembed.annotation.learner import Learner
from clinembed.annotation.report_text import pieces
from clinembed.annotation.sentences import enough_labels
from clinembed.corpus.answers import DRAWS, Answers, Entry, verdicts
from clinembed.corpus.build import read_documents
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import nested_roles
from clinembed.embeddings.static.vectors import Vectors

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
    sqlite3.connect(answers.path).execute("PRAGMA user_version = 3").close()
    with pytest.raises(InputError, match="newer"):
        answers.standing()
    answers.path.write_text("damaged " * 200)
    with pytest.raises(InputError, match="left as it is"):
        answers.add([entry("a", "2", "accept")])
    assert answers.path.read_text() == "damaged " * 200


def test_seed_terms_grow_through_the_embedding():
    vectors = Vectors(
        ["embolus", "clot", "the", "rib"], np.array([[1, 0], [1, 0.2], [1, 0.1], [0, 1]])
    )
    assert expand_seeds(["embol*"], vectors, n=1) == ["embol*", "clot"]


def test_a_report_is_shown_whole_with_its_lines_and_sections():
    text = (
        "== clinical history ==\nFOLLOW_UP on DATE_TIME\n\n"
        "CT CHEST WITHOUT CONTRAST. Findings: A non_calcified nodule.\nLUNG BASES: <b>clear</b>"
    )
    marked = text.index("A non"), text.index("\nLUNG")
    assert pieces(text, marked) == [
        ("heading", "Clinical history"),
        ("plain", "\nFOLLOW-UP on DATE_TIME\n\nCT CHEST WITHOUT CONTRAST.\n"),
        ("heading", "Findings:"),
        ("plain", " "),
        ("mark", "A non-calcified nodule."),
        ("plain", "\nLUNG BASES: <b>clear</b>"),
    ]


TELLING = {
    "Small left effusion.": True,
    "Moderate right pleural effusion.": True,
    "Pericardial effusion.": False,
    "No effusion.": False,
    "Fluid blunts the costophrenic angle.": True,
}
TEMPLATED = [f"A nodule of {n} mm. {telling}" for n in range(12) for telling in TELLING]
POSITIVE = list(TELLING.values()) * 12


def in_question(learner):
    labels, sentences = {}, []
    while doubts := learner.doubts(labels, np.setdiff1d(np.arange(60), list(labels))):
        row, start, end = doubts[0]
        labels[row] = POSITIVE[row]
        sentences.append(TEMPLATED[row][start:end])
    return sentences


def test_the_model_asks_once_about_each_sentence_that_matters_and_tries_the_seed_terms():
    learner = Learner(TEMPLATED, ["effusion*"])
    assert sorted(in_question(learner)) == sorted(list(TELLING)[:4])
    assert len(learner.doubts({}, np.arange(60), n=10)) == 4
    learner.seed(["fluid"])
    asked = in_question(learner)
    assert (asked[0], sorted(asked)) == ("Fluid blunts the costophrenic angle.", sorted(TELLING))


def test_words_that_accompany_the_keyword_are_followed_while_they_find_positives():
    kinds = {
        "The heart is enlarged. Cardiomegaly.": True,
        "Wires are intact. Cardiomegaly.": True,
        "Lungs are clear.": False,
        "Ribs are sound.": False,
        "Spine is straight.": False,
    }
    texts = [text for text in kinds for _ in range(20 if kinds[text] else 60)]
    truth = [kinds[text] for text in texts] + [True] * 6 + [False] * 6
    texts += [f"Heart enlarged {n} mm." for n in range(6)] + [f"{n} wires." for n in range(6)]
    learner, labels = Learner(texts, ["cardiomegaly"]), dict.fromkeys(range(40, 100), False)
    while doubts := learner.doubts(labels, np.setdiff1d(np.arange(len(texts)), list(labels))):
        labels[doubts[0].row] = truth[doubts[0].row]
    assert sum(texts[row].startswith("Heart") for row in labels) == 6
    assert sum(texts[row].endswith("wires.") for row in labels) == 2


def test_a_fit_made_ahead_serves_only_the_answer_that_it_awaited(monkeypatch):
    learner, fits, among = Learner(TEMPLATED, ["effusion*"]), [], np.arange(5, 60)
    fit = learner._fit
    monkeypatch.setattr(learner, "_fit", lambda *a, **k: fits.append(a[0]) or fit(*a, **k))
    learner.fit_ahead({0: True}, 2)
    doubts = learner.doubts({0: True, 2: False}, among, n=10)
    assert {doubt.row % 5 for doubt in doubts} == {1, 3}  # nothing like either answered report
    for labels in ({0: False, 2: False}, {0: True, 3: False}, {}):
        learner.doubts(labels, among)
    assert fits == [{0: True}, {0: False, 2: False}, {0: True, 3: False}, {}]


def test_the_queue_s_model_is_the_evidence_model():
    # With every report labelled, the two also have the same vocabulary.
    own = Learner(TEMPLATED, ["effusion*"]).scores(dict(enumerate(POSITIVE)))
    public = EvidenceClassifier(["effusion*"]).fit(TEMPLATED, POSITIVE)
    assert own == pytest.approx(public.predict_proba(TEMPLATED)[:, 1], abs=1e-4)


def varied(n=60):
    """Each report words its finding in its own way, so the model always has a doubt."""
    rows = [(f"R{i}", f"{'No' if i % 3 else 'Acute'} embolus in segment {i}.") for i in range(n)]
    return pd.DataFrame(rows, columns=["id", "text"])


def test_no_answer_that_tests_was_given_under_a_highlight(opened):
    queue, shown = open_queue(opened(varied(), overlap=0)), []
    while question := queue.next():
        queue.answer(question, "accept" if "Acute" in question.text else "reject")
        shown.append(question)
    assert {(q.chosen, bool(q.marked)) for q in shown} == {
        ("stratified", False),
        ("uncertain", False),
        ("marked", True),
    }
    draws = [entry for entry in queue.entries() if entry.chosen in DRAWS]
    assert [e.report for e in draws] == [queue.ids[row] for row in queue.strata.order]
    assert all(entry.chance and entry.stratum for entry in draws)
    assert sorted(q.report for q in shown if not q.marked) == sorted(queue.ids)


def test_a_rare_finding_gets_highlights_too_and_no_report_twice(opened):
    table = varied(120)
    table.loc[18:, "text"] = table["text"][18:].str.replace("Acute", "No")
    queue, shown = open_queue(opened(table, overlap=0)), []
    for _ in range(12):
        shown.append(question := queue.next())
        queue.answer(question, "accept" if "Acute" in question.text else "reject")
    assert [bool(question.marked) for question in shown[:4]] == [False, True, False, False]
    assert len({question.report for question in shown}) == 12


def test_the_score_so_far_comes_from_models_that_did_not_see_the_answers(opened):
    queue = open_queue(opened(varied(), random_share=1))
    for _ in range(30):
        question = queue.next()
        queue.answer(question, "accept" if "Acute" in question.text else "reject")
    tested, trained = queue.tested(queue.entries()), []
    assert tested == {row: "Acute" in queue.texts[row] for row in queue.strata.order[:30]}
    queue.learner.scores = lambda labels: trained.append(labels) or np.isin(range(60), list(labels))
    assert not queue.held_out(queue.entries(), list(tested)).any()
    assert sum(map(len, trained)) == 2 * 30


def test_only_random_draws_are_tested_and_they_are_an_unbroken_run_of_the_pool(opened):
    queue = open_queue(opened(varied(150), strata=False))
    for _ in range(100):
        question = queue.next()
        queue.answer(question, "accept" if "Acute" in question.text else "reject")
    answered = {entry.report for entry in queue.entries()}
    study = opened(varied(150), strata=False)
    stored = study.jobs.result(study.corpus.plan.dataset("binary"))
    tested = set(read_documents(stored.folder)["id"])
    assert 50 < len(tested) < len(answered)
    assert tested == set(queue.ids[: len(tested)])

    everything = read_all_labelled(stored.folder)
    assert len(everything) == len(answered)
    for fold in range(5):
        roles = nested_roles(everything["text"], everything["fold"], fold, everything["tested"])
        assert everything["tested"][[*roles.test, *roles.validation]].all()
        assert not everything["tested"][roles.train].all()
        assert not set(everything["group"][roles.train]) & set(everything["group"][roles.test])
    study = opened(varied(150), strata=False, test_on="all")
    assert study.jobs.result(study.corpus.plan.dataset("binary")).summary[
        "chosen_but_tested"
    ] == len(answered - tested)


def test_answers_follow_their_text_and_a_run_can_be_repeated(opened):
    asked = answer(open_queue(opened(random_share=1)), 30)
    before = opened().corpus.plan.labelled.key
    answer(open_queue(opened(random_share=1)), 2)
    assert opened(up_to=30).corpus.plan.labelled.key == before != opened().corpus.plan.labelled.key
    reordered = TABLE[TABLE["Accession"] != asked[0].report][::-1]
    stored = opened(reordered.drop(columns="Accession")).corpus.labels()["pe"]
    labels = read_documents(stored.folder)
    assert labels["value"].tolist() == reordered["truth"].iloc[labels["row"]].tolist()
    assert (len(labels), stored.summary) == (31, {"gone": 1})


def press(desk, action, value=None, **more):
    message = {"action": action, "value": value, "token": desk.view["token"]}
    desk.receive(message | {"annotator": desk.view["annotator"]} | more)
    return desk.view


def saved(study):
    return [(e.annotator, e.report, e.answer) for e in study.answers.standing()]


def test_an_answer_counts_only_for_the_report_that_it_was_given_on(opened):
    study = opened(annotator="Ana")
    desk = annotate(study)
    first, token = desk.question, desk.view["token"]
    assert first.report in press(desk, "accept")["last"]
    for action in ("accept", "undo"):
        assert "Nothing was saved" in press(desk, action, token=token)["problem"]
    assert "Not saved" in press(desk, "reject", annotator=" ")["problem"]
    press(desk, "annotator", annotator="Ben")
    second = desk.question
    press(desk, "terms", "embol*, clot")
    press(desk, "reject")
    assert saved(study) == [("Ana", first.report, "accept"), ("Ben", second.report, "reject")]


def test_the_name_the_label_and_the_seed_terms_outlast_the_kernel(opened):
    desk = annotate(opened())
    press(desk, "accept", annotator="Ana Ruiz")
    press(desk, "annotator", annotator="Ben")
    press(desk, "label", "effusion", annotator=" ana  ruiz")
    press(desk, "terms", "fluid,  blunt*", annotator="")
    again = annotate(opened()).view
    assert (again["annotator"], again["label"]) == ("Ana Ruiz", "effusion")
    assert again["terms"] == "fluid, blunt*"
    assert annotate(opened(annotator="Cy"), "pe").view["annotator"] == "Cy"


def test_the_default_label_is_one_that_no_column_gives(own_study):
    study = own_study(TABLE, {"deidentify": {"enabled": False}}, labels={"truth": {}, "pe": {}})
    assert open_queue(study).label == "pe"


def test_in_a_review_ignore_skips_and_undo_undoes_only_a_review(opened):
    study = opened(overlap=1, random_share=1)
    for name, said in (("first", "accept"), ("second", "reject")):
        desk = annotate(study, annotator=name)
        for action in ("ignore", "undo", "undo", said, said):
            press(desk, action)
    before = saved(study)
    assert opened().corpus.labels()["pe"].summary == {"conflict": 2}
    assert press(desk, "review", True)["views"] == "first: accept; second: reject"
    assert press(desk, "undo")["notice"] == "You have no review to undo."
    press(desk, "ignore")
    assert (saved(study), desk.question.report) == (before, before[1][1])
    assert press(desk, "reject")["pieces"] is None
    assert desk.view["instead"].startswith("You skipped 1 conflict.")
    assert read_documents(opened().corpus.labels()["pe"].folder)["value"].tolist() == [False]
    assert (press(desk, "undo")["conflicts"], saved(study)) == (2, before)
    press(desk, "accept")
    press(desk, "review", False)
    press(desk, "undo")
    assert saved(study) == [*before[:3], ("second", before[1][1], "accept")]


def test_the_score_moves_only_with_every_tenth_answer(opened):
    desk, scores = annotate(opened(varied(), random_share=1)), set()
    for _ in range(29):
        press(desk, "accept" if "Acute" in desk.question.text else "reject")
        scores.add(desk.score[1])
    assert len(scores) == 3
    assert re.search(r"PPV 1\.00 \(0\.\d\d to 1\.00\), sensitivity", desk.score[1])


@pytest.mark.parametrize(("sample", "remedy"), [(5000, "more reports"), (24, "annotation.sample")])
def test_one_line_says_when_to_stop_and_never_asks_for_more_than_is_left(opened, sample, remedy):
    desk, pool = annotate(opened(varied(30), sample=sample)), min(sample, 30)
    while desk.question:
        left = pool - len(verdicts(desk.queue.entries()))
        asked = re.findall(r"(\d+) more answer", " ".join(desk.score))
        assert len(asked) <= 1
        assert not (left and asked) or int(asked[0]) <= left
        assert sample == 24 or "annotation.sample" not in desk.score[0]
        press(desk, "accept" if "Acute" in desk.question.text else "reject")
    assert re.fullmatch(f"When to stop: now, since no report is left.*{remedy}.", desk.score[0])


def test_the_desk_says_to_stop_only_with_the_positives_that_a_verdict_needs(opened):
    desk = annotate(opened(varied(150), random_share=1, goal=0.4, overlap=0))
    while "now" not in desk.score[0]:
        press(desk, "accept" if "Acute" in desk.question.text else "reject")
        if len(desk.queue.entries()) == 20:
            forecast = 20 + int(re.search(r"about (\d+) more", desk.score[0])[1])
    tested = desk.queue.tested(desk.queue.entries())
    assert 30 <= sum(tested.values()) < 35
    assert abs(len(tested) - forecast) <= 10


def test_another_person_gets_their_own_report_and_another_spelling_does_not(opened):
    desk = annotate(opened(overlap=1, random_share=1, annotator="Ana"))
    first, token = desk.question, press(desk, "accept")["token"]
    first, second = first.report, desk.question.report
    assert press(desk, "annotator", annotator="ANA")["token"] == token
    assert "Nothing was saved" in press(desk, "accept", annotator="Ben")["problem"]
    assert desk.question.report == first != second


def test_an_open_desk_notices_that_its_database_has_gone(opened):
    desk = annotate(study := opened(random_share=1))
    press(desk, "accept")
    shown = desk.question
    study.answers.path.unlink()
    problem = press(desk, "reject")["problem"]
    assert (desk.question, study.answers.path.exists()) == (shown, False)
    with pytest.raises(InputError, match="has gone"):
        opened().corpus.labels()
    shutil.copy(
        re.match(r"Not saved.*has gone.*a copy: (.*?) has 1 ", problem)[1], study.answers.path
    )
    press(desk, "reject")
    assert [answer for *_, answer in saved(study)] == ["accept", "reject"]


def test_a_conflict_that_is_reopened_shows_its_settlement(opened):
    study = opened(overlap=1, random_share=1)
    first, second, third = (open_queue(study, annotator=name) for name in ("Ana", "Ben", "Cy"))
    first.answer(first.next(), "accept")
    second.answer(second.next(), "reject")
    first.answer(first.next_conflict(), "accept")
    third.answer(third.next(), "reject")
    views = press(annotate(study), "review", True)["views"]
    assert views == "Ana: accept; Ben: reject; Ana settled it as accept; Cy: reject"


def test_a_curve_of_few_positives_gives_no_finding(own_study):
    study = own_study(TABLE[:20], {"deidentify": {"enabled": False}})
    assert (
        enough_labels("truth", learning_curves(study.annotation.replayed()["binary"]), 0.02) == ""
    )


def test_replay_finds_a_rare_label_sooner_than_chance_does(own_study):
    table = hospital.export(600)
    table = table[(table["truth"] == 0) | (table.index % 7 == 0)]
    study = own_study(
        table, {"deidentify": {"enabled": False}}, labels={"truth": {"keywords": "embol*"}}
    )
    curves = learning_curves(study.annotation.replayed()["binary"])
    assert "reaches F1" in enough_labels("truth", curves, 0.02, min_positives=5)
    evidence, tfidf = (own for _, own in curves.groupby("model"))
    assert 0 < labels_needed(tfidf, "active", 0.95) < labels_needed(tfidf, "random", 0.95)
    assert 0 < labels_needed(evidence, "random", 0.95) < labels_needed(tfidf, "random", 0.95)


def test_a_curve_counts_from_where_it_stays_at_the_goal():
    curve = pd.DataFrame({"strategy": "a", "labels": [1, 2, 3, 4], "f1": [0.9, 0.1, 0.9, 0.95]})
    assert [labels_needed(curve, "a", goal) for goal in (0.9, 0.99)] == [3, 0]
