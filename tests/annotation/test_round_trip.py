"""Studies that exchange their answers by file, in any order, come to the same standing."""

import itertools
import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from clinembed import InputError
from clinembed.annotation.annotating import open_queue
from clinembed.annotation.exchange import export_answers, import_answers
from clinembed.corpus.answers import verdicts
from clinembed.corpus.build import read_documents

CASES = Path(__file__).parents[1] / "cases/annotations"
PLAIN = {"deidentify": {"enabled": False}}
LABELS = {"pe": {"keywords": ["embol*"]}}
# Every text is there twice, so that draws fall on texts that have their answer.
TEXTS = [f"{'No' if n % 3 else 'Acute'} embolus in segment {n}." for n in range(8)] * 2


@pytest.fixture
def site(own_study, tmp_path):
    pd.DataFrame({"id": range(16), "text": TEXTS}).to_csv(tmp_path / "reports.csv", index=False)

    def study(name):
        annotation = {"database": str(tmp_path / f"{name}.sqlite"), "random_share": 1, "overlap": 1}
        return own_study(None, PLAIN, labels=LABELS, annotation=annotation)

    return study


def standing(study):
    """All that is stored of each entry that stands, but its number."""
    return sorted(repr(e._replace(id=0)) for e in study.answers.standing())


def facts(entries):
    return {(e.label, e.report, e.answer, e.chosen, e.at) for e in entries}


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_exchanges_gives_the_same_labels_and_standing(site, tmp_path, seed):
    rng, studies, files = random.Random(seed), [site(name) for name in "abc"], []
    queues, numbers = [open_queue(study) for study in studies], itertools.count()

    def export(study):
        if study.answers.log():
            files.append(tmp_path / f"{next(numbers)}{rng.choice(['.json', '.jsonl'])}")
            export_answers(study, files[-1], None, None)

    for _ in range(70):
        study, queue = rng.choice(list(zip(studies, queues, strict=True)))
        queue.annotator = rng.choice(["Ana Ruiz", "ANA  RUIZ", "Ben", "ben"])
        step = rng.choice(["answer"] * 4 + ["settle", "settle", "undo", "export", "import"])
        if step == "undo":
            queue.undo(review=rng.random() < 0.3)
        elif step == "export":
            export(study)
        elif step == "import" and files:
            import_answers(study, rng.choice(files))
        elif question := queue.next_conflict() if step == "settle" else queue.next():
            queue.answer(question, rng.choice(["accept", "reject"] * 3 + ["ignore"]))

    # What should stand is all that anyone gave, but for what anyone undid.
    logs = [study.answers.log() for study in studies]
    given = facts(e for log in logs for e in log if e.answer != "undo")
    expected = given - facts(log[e.undoes - 1] for log in logs for e in log if e.undoes)
    for study in studies:
        export(study)
    for study in (*studies, fresh := site("fresh")):
        for file in rng.sample(files, len(files)) + rng.sample(files, 2):
            import_answers(study, file)
    assert facts(fresh.answers.standing()) == expected
    assert len(fresh.answers.standing()) == len(expected)
    assert len({e.annotator for e in fresh.answers.standing()}) == 2
    for study in studies:
        assert standing(study) == standing(fresh)
        assert verdicts(study.answers.standing()) == verdicts(fresh.answers.standing())
    labels = [read_documents(site(name).corpus.labels()["pe"].folder) for name in ("a", "fresh")]
    pd.testing.assert_frame_equal(*labels)


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
@pytest.mark.parametrize("with_notes", [True, False], ids=["today", "0.2.0"])
def test_a_settlement_travels_and_an_undone_answer_stays_undone(site, tmp_path, name, with_notes):
    here, there, path = site("here"), site("there"), tmp_path / name
    ana, ben = (open_queue(here, annotator=who) for who in ("Ana", "Ben"))
    ana.answer(ana.next(), "accept")
    ben.answer(ben.next(), "reject")
    ana.answer(ana.next_conflict(), "accept")
    ana.answer(ana.next(), "accept")
    export_answers(here, path, None, None)
    if not with_notes:
        path.write_text(path.read_text().replace('"entry"', '"agreement"'))
    import_answers(there, path)
    assert list(verdicts(there.answers.standing()).values()) == ["accept", "accept"]
    ana.answer(ana.undo(), "reject")
    assert "Added 0 " in import_answers(here, path)
    assert list(verdicts(here.answers.standing()).values()) == ["accept", "reject"]


def test_an_export_is_matched_though_the_text_is_prepared_otherwise_today(site, tmp_path):
    queue = open_queue(here := site("here"))
    queue.answer(queue.next(), "accept")
    export_answers(here, path := tmp_path / "out.jsonl", None, None)
    path.write_text(path.read_text().replace("segment", "PERSON", 1))
    import_answers(there := site("there"), path)
    assert standing(there) == standing(here)


def test_an_answer_changed_in_the_other_tool_is_a_new_one(site, tmp_path):
    queue = open_queue(here := site("here"), annotator="Ana")
    queue.answer(queue.next(), "accept")
    export_answers(here, path := tmp_path / "out.jsonl", None, None)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"_annotator_id": "Cy"}))
    import_answers(here, path)
    assert sorted(entry.annotator for entry in here.answers.standing()) == ["Ana", "Cy"]


def test_saying_how_answers_were_chosen_counts_whenever_it_is_said(site, tmp_path):
    (path := tmp_path / "theirs.jsonl").write_text(
        json.dumps({"text": TEXTS[0], "label": "pe", "answer": "accept"})
    )
    for name, ways in (("a", [None, "random", None]), ("b", ["random", None, "random"])):
        for way in ways:
            import_answers(site(name), path, chosen=way)
        assert [entry.chosen for entry in site(name).answers.standing()] == ["random"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
def test_an_export_replaces_only_an_untouched_export_of_its_own(site, tmp_path, name):
    here, there, path = site("here"), site("there"), tmp_path / name
    for study in (there, here):
        queue = open_queue(study)
        queue.answer(queue.next(), "accept")
        export_answers(study, tmp_path / f"{study.answers.path.stem}{name}", None, None)
    shutil.copy(tmp_path / f"here{name}", path)
    queue.answer(queue.undo(), "reject")
    for _ in range(2):
        assert "1 answers" in export_answers(here, path, None, None)
    edited = path.read_text().replace("Yes", "No").replace("segment", "lobe", 1) + " "
    for content in (edited, (tmp_path / f"there{name}").read_text(), "My notes", ""):
        path.write_text(content)
        with pytest.raises(InputError, match="left as it is"):
            export_answers(here, path, None, None)
        assert path.read_text() == content


@pytest.fixture
def spans(own_study, tmp_path):
    """Imports Prodigy's file of spans with each task changed, and returns the answers."""
    rows = list(map(json.loads, (CASES / "prodigy_ner_manual.jsonl").read_text().splitlines()))
    study = own_study(pd.read_csv(CASES / "unlabelled.csv"), labels={"embolism": {}})

    def imported(change, label=None):
        (path := tmp_path / "spans.jsonl").write_text(
            "\n".join(json.dumps(change(r)) for r in rows)
        )
        import_answers(study, path, label)
        return [entry.answer for entry in study.answers.standing()]

    return imported


@pytest.mark.parametrize("label", [None, "embolism"])
@pytest.mark.parametrize(
    "change",
    [
        dict,
        lambda row: {key: value for key, value in row.items() if value and key != "_view_id"},
        lambda row: row | {"label": "embolism", "_view_id": "spans_manual"},
    ],
)
def test_a_task_with_a_span_is_positive_and_one_without_is_negative(spans, change, label):
    assert spans(change, label) == ["reject"] * 3 + ["accept"] + ["reject"] * 8


def test_spans_that_do_not_answer_for_the_report_are_not_taken(spans):
    with pytest.raises(InputError, match="one suggested span"):
        spans(lambda row: row | {"_view_id": "ner"})
    with pytest.raises(InputError, match="spans are marked DRUG"):
        spans(lambda row: row | {"spans": [{"label": "DRUG"}]}, "embolism")
    assert set(spans(lambda row: row | {"answer": "reject"})) == {"ignore"}
