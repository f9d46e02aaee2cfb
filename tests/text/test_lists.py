"""Stored cue and heading lists take the place of the installed ones."""

import json

import pytest

from clinembed.text.lists import installed_lists, using_lists
from clinembed.text.mentions import MentionFinder
from clinembed.text.structure import split_report

STORED = {"cues": {"negated": ["sans"]}, "headings": {"history": ["story"], "findings": ["seen"]}}
TEXTS = ["No edema.", "Sans edema.", "Story: edema.\nSeen: clear.", "Hx: edema.\nFindings: clear."]


def test_finders_with_different_lists_work_side_by_side():
    before = MentionFinder(["edema"])
    with using_lists(STORED):
        stored = MentionFinder(["edema"])
        extended = MentionFinder(["edema"], cues={"negated": ["no"]})
    after = MentionFinder(["edema"])
    assert [stored.affirms(text) for text in TEXTS] == [True, False, False, True]
    assert [extended.affirms(text) for text in TEXTS] == [False, False, False, True]
    for finder in (before, after):
        assert [finder.affirms(text) for text in TEXTS] == [False, True, True, False]


def test_sections_follow_the_lists_until_the_block_ends_even_by_an_error():
    with pytest.raises(KeyError), using_lists(STORED):
        assert split_report("Story: cough.")[0].section == "history"
        raise KeyError
    assert split_report("Story: cough.")[0].section is None


def test_the_installed_lists_read_the_same_after_being_stored():
    installed_lists()["cues"].clear()  # a copy
    expected = [MentionFinder(["edema"]).find(text) for text in TEXTS]
    with using_lists(json.loads(json.dumps(installed_lists(), sort_keys=True))):
        assert [MentionFinder(["edema"]).find(text) for text in TEXTS] == expected
    assert expected[0][0].negated
