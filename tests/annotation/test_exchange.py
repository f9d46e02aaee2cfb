"""Answers that go to other annotation tools, and come from them."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import hospital
from clinembed import InputError, read_concepts
from clinembed.annotation.annotating import open_queue
from clinembed.annotation.exchange import export_answers, import_answers
from clinembed.annotation.questions import Form

CASES = Path(__file__).parents[1] / "cases/annotations"
TABLE = hospital.export(40)
PLAIN = {"deidentify": {"enabled": False}}


@pytest.fixture
def opened(own_study):
    labels = {"pe": {"keywords": ["embol*"], "title": "Embolism"}, "effusion": {}}
    return lambda **annotation: own_study(TABLE, PLAIN, labels=labels, annotation=annotation)


@pytest.fixture
def chest(own_study):
    return own_study(pd.read_csv(CASES / "reports.csv"), PLAIN, labels={"pneumothorax": {}})


def answer(queue, n):
    for _ in range(n):
        question = queue.next()
        queue.answer(question, "accept" if "Acute embolus" in question.text else "reject")


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
def test_answers_go_to_either_tool_and_back(opened, tmp_path, name):
    study = opened()
    queue = open_queue(study, annotator="first")
    answer(queue, 8)
    queue.answer(queue.next(), "ignore")
    export_answers(study, tmp_path / name, None, None)
    other = opened(database=str(tmp_path / "other.sqlite"))
    for expected in ("Added 9 ", "there already: 9"):
        assert expected in import_answers(other, tmp_path / name, None, None, None, False)
    original = [(*e[:7], e.rule) for e in study.answers.standing() if e.answer != "same"]
    assert [(*e[:7], e.rule) for e in other.answers.standing()] == original
    assert "5 reports to label" in export_answers(study, tmp_path / f"new{name}", None, 5)
    assert "without an answer: 5" in import_answers(
        study, tmp_path / f"new{name}", None, None, None, False
    )


def test_a_draw_comes_back_with_its_rule_or_does_not_test(opened, tmp_path):
    study, path = opened(), tmp_path / "draws.jsonl"
    export_answers(study, path, None, 3)
    assert not re.search("affirmed|mentioned|neither", path.read_text())
    rows = [json.loads(line) | {"answer": "accept"} for line in path.read_text().splitlines()]
    rows[1]["meta"]["rule"] = "{"
    del rows[2]["meta"]["rule"]
    path.write_text("\n".join(map(json.dumps, rows)))
    import_answers(study, path, chosen="random")
    assert [e.chosen for e in study.answers.standing()] == ["stratified", "unknown", "unknown"]


def test_prodigy_s_own_rows(opened, tmp_path):
    study, texts, path = opened(), TABLE["Report"], tmp_path / "db.jsonl"
    options = [{"id": 0, "text": "Embolism"}, {"id": "EFFUSION"}, {"id": "other"}]
    rows = [
        {"text": texts[0], "label": "PE", "answer": "reject", "_input_hash": 1},
        {"text": texts[1], "options": options, "accept": [0], "answer": "accept"},
        {"text": "From elsewhere.", "label": "PE", "answer": "accept"},
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match=r"entry 3.*--skip-unknown"):
        import_answers(study, path, None, None, None, False)
    assert study.answers.standing() == []
    assert "train but do not test" in import_answers(study, path, None, None, None, True)
    assert [(e.report, e.label, e.answer) for e in study.answers.standing()] == [
        ("R00000", "pe", "reject"),
        ("R00001", "pe", "accept"),
        ("R00001", "effusion", "reject"),
    ]


def test_label_studio_s_own_tasks(opened, tmp_path):
    def task(number, choices, **more):
        result = [{"from_name": "findings", "value": {"choices": choices}}] if choices else []
        annotation = {"completed_by": 4, "result": result} | more
        return {"data": {"report": TABLE["Report"][number]}, "annotations": [annotation]}

    study, path = opened(), tmp_path / "project.json"
    path.write_text(
        json.dumps([task(0, ["Embolism"]), task(1, []), task(2, ["Embolism"], was_cancelled=True)])
    )
    import_answers(study, path, None, None, "random", False)
    assert [(e.annotator, e.answer, e.chosen) for e in study.answers.standing("pe")] == [
        ("4", said, "random") for said in ("accept", "reject", "ignore")
    ]
    path.write_text(json.dumps([task(3, ["Yes"])]))
    with pytest.raises(InputError, match="--label"):
        import_answers(study, path, None, None, None, False)
    assert "Added 1 answer " in import_answers(study, path, "effusion", None, None, False)


ALL = {"0": "reject", "1": "accept", "2": "reject", "3": "accept"}


@pytest.mark.parametrize("label", [None, "pneumothorax"])
@pytest.mark.parametrize(
    ("name", "options", "expected", "account"),
    [
        ("two_questions.json", {}, ALL, "'needs_review'\n  Passed over, about no label"),
        ("json_min.json", {}, ALL, "Taken for pneumothorax: 2 positive, 2 negative."),
        ("doccano.jsonl", {}, {"1": "accept", "3": "accept"}, "--empty-is-negative"),
        ("doccano.jsonl", {"empty_is_negative": True}, ALL, "2 positive, 2 negative"),
    ],
)
def test_an_import_takes_the_right_answers_and_accounts_for_the_rest(
    chest, name, label, options, expected, account
):
    assert account in import_answers(chest, CASES / name, label, **options)
    assert [(e.report, e.answer) for e in chest.answers.standing()] == list(expected.items())


def test_an_annotation_that_a_review_rejected_is_passed_over(chest):
    said = import_answers(chest, CASES / "rejected_review.json", "pneumothorax")
    assert "rejected in review: 1." in said
    assert [(e.report, e.answer) for e in chest.answers.standing()] == [("1", "accept")]


@pytest.fixture
def read(tmp_path):
    def answers(records, *options):
        (path := tmp_path / "export.json").write_text(json.dumps(records))
        found = Form(path, {"pe": "Embolism", "effusion": None}, *options).answers()
        return [(f.label, f.answer) for f in found if f.answer]

    return answers


def form(more=None, **questions):
    result = [{"from_name": q, "value": {"choices": said}} for q, said in questions.items()]
    return {"data": {"text": "Text."}, "annotations": [{"result": result} | (more or {})]}


def test_a_question_that_names_no_label_is_taken_only_if_no_other_could_be_meant(read):
    assert read([form(answer=["Yes"], difficulty=["Hard"])], "pe") == [("pe", "accept")]
    assert read([form(findings=["Embolism"], flag=["No"])], "pe") == [("pe", "accept")]
    for other in ("flag", "effusion"):
        two = [form(answer=["Yes"], **{other: ["No"]})]
        with pytest.raises(InputError, match=rf"answer, {other}.*--question"):
            read(two, "pe")
        assert read(two, "pe", "Answer") == [("pe", "accept")]
    with pytest.raises(InputError, match=r"no question 'anser'.*answer"):
        read(two, "pe", "anser")
    with pytest.raises(InputError, match="findings, pe are all about 'pe'"):
        read([form(pe=["No"], findings=["Embolism"])])
    with pytest.raises(InputError, match="answers the label 'pe'"):
        read([{"text": "Text.", "label": "EFFUSION", "answer": "accept"}], "pe")


def test_an_unsure_answer_is_no_negative_and_the_last_review_decides(read):
    assert read([form(pe=["Unsure"]), form(pe=["Yes", "No"]), form()]) == []
    reviews = [{"id": 2, "accepted": True}, {"id": 1, "accepted": False}]
    corrected = {"last_action": "updated", "reviews": reviews[1:]}
    tasks = [
        form(m, pe=["Yes"]) for m in ({"reviews": reviews}, corrected, {"reviews": reviews[1:]})
    ]
    assert read(tasks) == [("pe", "accept")] * 2


def test_json_min_has_several_classes_and_our_own_note_is_no_answer(read):
    row = {"text": "Text.", "annotation_id": 1}
    both = row | {"findings": {"choices": ["pe", "effusion"]}, "site": "North"}
    assert read([both, row | {"findings": "effusion"}, row]) == [
        *[("effusion", "accept"), ("pe", "accept")],
        *[("effusion", "accept"), ("pe", "reject")],
    ]
    ours = row | {"label": "pe", "digest": "00", "chosen": "random"}
    assert read([ours, ours | {"answer": "No"}]) == [("pe", "reject")]


def test_a_batch_from_doccano_may_hold_no_positive(read):
    batch = [{"text": "Text.", "label": []}] * 2
    assert read(batch, "pe", None, True) == [("pe", "reject")] * 2
    assert read(batch, "pe") == []


@pytest.mark.parametrize("records", [[], [{"text": "Text.", "label": [[0, 4, "pe"]]}], [{"a": 1}]])
def test_a_file_without_classified_texts_is_refused(read, records):
    with pytest.raises(InputError, match="again"):
        read(records)


def test_label_studio_s_conll_has_a_document_for_each_task():
    documents = read_concepts(CASES / "label_studio.conll")
    assert [(d.text, [m.spans for m in d.mentions]) for d in documents] == [
        ("Small pleural effusion", [((6, 22),)]),
        ("Rib fracture", [((0, 12),)]),
        ("Clear lungs", []),
    ]
