"""Reading each report once, for all labels and folds."""

import numpy as np
import pytest

from clinembed.classification.models.classifier import Labelled, Recipe, build_classifier
from clinembed.text import memory
from clinembed.text.memory import remembered, remembering
from clinembed.text.mentions import MentionFinder
from clinembed.text.structure import sections, split_report


@pytest.fixture
def split(monkeypatch):
    """The texts that are split into sentences, from an empty memory."""
    texts, find = [], sections.find_headings
    monkeypatch.setattr(memory, "_LASTING", memory._Memory())
    monkeypatch.setattr(sections, "find_headings", lambda t, h: texts.append(t) or find(t, h))
    return texts


def test_a_text_is_read_once_in_a_block_and_anew_after_it(split):
    with remembering():
        split_report("No effusion.")
        with remembering():
            assert not MentionFinder(["effusion"]).affirms("No effusion.")
    assert len(split) == 1
    split_report("No effusion.")
    assert len(split) == 2


def test_other_settings_read_anew():
    with remembering():
        assert split_report("Story: cough.")[0].section is None
        assert split_report("Story: cough.", {"history": ["story"]})[0].section == "history"
    finders = [
        MentionFinder(["cough"], **options)
        for options in (
            *({}, {"uncertain": False}, {"window": 2}, {"sections": ["history"]}),
            *({"cues": {"negated": ["sans"]}}, {"headings": {"history": ["story"]}}),
        )
    ]
    assert len({*finders, MentionFinder(["cough"]), MentionFinder(["fever"])}) == len(finders) + 1


def test_a_full_memory_takes_no_more(monkeypatch):
    monkeypatch.setattr(memory, "_ROOM", 4)
    read = []
    length = remembered(lambda text: read.append(text) or len(text))
    with remembering():
        assert [length(text) for text in ("four", "more", "four", "more")] == [4] * 4
    assert read == ["four", "more", "more"]


def test_labels_share_what_training_read_but_timed_predictions_do_not(split):
    texts = [f"{n} views. {'No' if n % 2 else 'Small'} effusion and nodule." for n in range(8)]
    train = Labelled(texts, np.array([[1], [0]] * 4, dtype=np.int8))
    for keyword in ("effusion", "nodule"):
        model = build_classifier("evidence", Recipe({}, [[keyword]]))
        model.fit(train, None)
    assert split == texts
    model.probabilities(texts)
    assert split == texts * 2
