"""The database of answers is never read short, and its copies bring it back."""

import re
import shutil

import pytest

from clinembed import InputError
from clinembed.corpus.answers import Answers, Entry, verdicts


def entries(numbers, who="Ana", said="accept"):
    return [Entry(who, "pe", f"R{n}", f"{n:020x}", said, "random") for n in numbers]


@pytest.fixture
def reopened(tmp_path):
    def answers():
        return Answers(tmp_path / "annotations/answers.sqlite", tmp_path / ".answers")

    answers().add(entries(range(400)))
    return answers


def offered_copy(answers):
    with pytest.raises(InputError, match="Restore a copy") as caught:
        answers.standing()
    return re.search(r"Restore a copy: (.*?) has \d+ entries", str(caught.value))[1]


def test_a_database_cut_at_any_length_is_refused_and_its_copy_restores_it(reopened):
    path, before = reopened().path, reopened().log()
    whole = path.read_bytes()
    ends = [len(whole) - cut for cut in (1, 7, 1000)]
    for size in [1, 50, 100, *ends, *range(0, len(whole), 1024)]:
        path.write_bytes(whole[:size])
        copy = offered_copy(reopened())
        with pytest.raises(InputError):
            reopened().add(entries([400]))
        assert path.read_bytes() == whole[:size]
    path.write_bytes(whole[:-1000] + bytes(1000))  # as a crash can leave it
    shutil.copy(offered_copy(reopened()), path)
    assert (reopened().log(), copy) == (before, str(next(path.parent.glob("*/*.sqlite"))))


def test_a_cut_is_noticed_without_any_copy(reopened, tmp_path):
    for size in (-1000, -4096):
        (alone := tmp_path / "alone.sqlite").write_bytes(reopened().path.read_bytes()[:size])
        with pytest.raises(InputError, match="cannot be used"):
            Answers(alone).standing()


def test_a_database_that_has_gone_is_an_error_until_its_copies_go_too(reopened, tmp_path):
    in_use = reopened()
    before = in_use.log()
    shutil.rmtree(in_use.path.parent)
    with pytest.raises(InputError, match="has gone"):
        reopened().add(entries([400]))
    assert not in_use.path.exists()
    assert Answers(shutil.copy(offered_copy(reopened()), tmp_path / "back")).log() == before

    shutil.rmtree(tmp_path / ".answers")
    assert reopened().standing() == []
    with pytest.raises(InputError, match="has gone"):
        in_use.standing()


def test_an_older_or_another_database_in_its_place_is_noticed(reopened, tmp_path):
    path, other = reopened().path, Answers(tmp_path / "other.sqlite")
    older = shutil.copy(path, tmp_path / "older")
    reopened().add(entries([400]))
    other.add(entries(range(500), "Ben"))
    for replacement in (older, other.path):
        shutil.copy(replacement, path)
        with pytest.raises(InputError, match=r"has been replaced.* has 401 entries"):
            reopened().standing()


def test_copies_roll_are_private_and_a_damaged_one_is_not_offered(reopened):
    answers = reopened()
    for number in range(400, 405):
        answers.add(entries([number]))
    copies = sorted(answers.path.parent.glob("*/*.sqlite"))
    assert [int(copy.name[:6]) for copy in copies] == [403, 404, 405]
    assert not any(path.stat().st_mode & 0o077 for path in (*copies, copies[0].parent))
    for path in (answers.path, copies[-1]):
        path.write_bytes(path.read_bytes()[:-10])
    assert offered_copy(Answers(answers.path)) == str(copies[1])


def test_a_database_from_before_the_copies_gets_one_when_it_is_read(reopened, tmp_path):
    Answers(old := shutil.copy(reopened().path, tmp_path / "old.sqlite")).log()
    old.unlink()
    assert offered_copy(Answers(old))


def test_a_review_settles_an_answer_from_a_clock_that_runs_ahead(tmp_path):
    answers = Answers(tmp_path / "answers.sqlite")
    ahead = entries([1], "Ben", "reject")[0]._replace(at="2999-01-01T00:00:00+00:00")
    answers.add([*entries([1]), ahead])
    answers.add([entries([1])[0]._replace(chosen="review")])
    assert list(verdicts(answers.standing()).values()) == ["accept"]
