"""Params that would exhaust the machine are refused at once, and large honest ones are not."""

from unittest.mock import Mock

import pytest

from capped import capped
from clinembed import InputError, find_mentions, patterns
from clinembed.cli import main
from clinembed.corpus.filters import RowFilter
from clinembed.params.corpus import Filters
from clinembed.params.loading import load_params
from clinembed.readers.rows import Row


def aliases(level, count):
    """Each anchor holds the one before it, where `level` has a star."""
    lines = (f"a{n + 1}: &a{n + 1} {level.replace('*', f'*a{n}')}" for n in range(count))
    return "\n".join(["a0: &a0 {k: v}", *lines])


def pattern(text):
    return f"corpus: {{deidentify: {{patterns: {{CODE: '{text}'}}}}}}"


REFUSED = {
    "brackets": ("title: " + "[" * 100_000, "line 2: values are nested more than 50 deep"),
    "dashes": ("title:\n" + "- " * 5000 + "a", "line 3: values are nested"),
    "chain": (aliases("[*]", 2000), "values are nested"),
    "lists": (aliases("[*, *, *, *, *]", 20), "aliases stand for more than 1,000,000"),
    "mappings": (aliases("{a: *, b: *, c: *}", 30), "aliases stand for more"),
    "merges": (aliases("{<<: [*, *, *, *, *]}", 20), "aliases stand for more"),
    "long text": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 20_000}]", "aliases stand for more"),
    "own list": ("chapters: &a [*a]", "line 2: the alias *a is inside the value"),
    "own mapping": ("corpus: &a {filters: *a}", "the alias *a is inside"),
    "own merge": ("corpus: &a {<<: *a}", "the alias *a is inside"),
    "day": ("corpus:\n  filters: {first_date: 2021-02-30}", "3: '2021-02-30' is no possible date"),
    "hour": ("title: 2021-01-01 25:00:00", "is no possible date"),
    "quoted day": ("corpus: {filters: {last_date: '2021-13-01'}}", "corpus.filters.last_date"),
    "digits": ("seed: " + "9" * 5000, "is no possible value"),
    "tag": ("seed: !!bool maybe", "'maybe' is no possible value"),
    "overflow": (pattern("a{99999999999}"), "'CODE' repeats more than 100,000 characters"),
    "product": (pattern("((a{999}|b){999}|c){999}"), "'CODE' repeats more"),
    "groups": (pattern("(" * 2000 + ")" * 2000), "'CODE' has too many brackets"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_params_past_a_limit_are_refused(tmp_path, capfd, name):
    text, message = REFUSED[name]
    (path := tmp_path / "study.yaml").write_text(f"extends: quick\n{text}")
    assert capped(main, ["run", str(path), "--output", str(tmp_path)]) == 2
    error = capfd.readouterr().err
    assert error.startswith(f"error: {path}") and message in error


def test_a_long_list_may_be_shared_by_many_labels(tmp_path):
    words = ", ".join(f"finding {n}" for n in range(500))
    labels = "".join(f"  l{n}: {{<<: *first, title: t}}\n" for n in range(100))
    (path := tmp_path / "study.yaml").write_text(
        f"labels:\n  first: &first {{keywords: [{words}]}}\n{labels}"
    )
    assert len(load_params(path).labels["l99"].keywords) == 500


@pytest.mark.parametrize(("length", "texts"), [(100, 1), (20, 100_000)])
def test_a_pattern_that_runs_away_is_stopped_on_one_text_or_over_many(monkeypatch, length, texts):
    monkeypatch.setattr(patterns, "SECONDS", 0.2)
    spans = patterns.UserPattern("(a|aa)+$", "CODE").spans
    with pytest.raises(InputError, match="'CODE' takes too long"):
        capped(list, map(spans, ["a" * length + "!"] * texts))


def test_a_keyword_with_many_stars_cannot_run_away():
    def count(text, keyword):
        return len(find_mentions(text, [keyword]))

    assert capped(count, "a" * 5000 + " ab", "*a" * 20 + "*b") == 0
    assert capped(count, "a" * 5000 + "b", "*a" * 20 + "*b") == 1
    assert capped(count, "b a" + " " * 5000 + "c", "a" + " *" * 20 + " b") == 0


def test_a_filter_with_many_stars_cannot_run_away():
    filters = Filters(description=["*a" * 20 + "*b"], errors="keep")
    reason = RowFilter(Mock(at={"description": 0}), filters, None).reason
    assert capped(reason, Row(1, ("a" * 5000,))) == "description"
    assert capped(reason, Row(1, ("a" * 5000 + "b",))) is None
