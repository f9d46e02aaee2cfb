"""Searching for patterns: the same matches as the plain expression, and no runaway."""

import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinembed.errors import InputError
from clinembed.identifiers import codes, dates, places, signatures
from clinembed.identifiers.pattern_set import PatternSet
from clinembed.patterns import UserPattern, with_wildcards


@given(st.text("ab.*", max_size=7), st.lists(st.text("ab.", max_size=8), min_size=30))
def test_wildcards_match_what_a_search_of_every_place_matches(pattern, texts):
    for character in (".", r"\w"):
        plain = re.escape(pattern).replace(r"\*", f"{character}*")
        quick = with_wildcards(pattern, character)
        for text in texts:
            assert bool(re.fullmatch(quick, text)) == bool(re.fullmatch(plain, text))


@pytest.mark.parametrize(
    "pattern", [r"RAD-\d{3,}", r"(?i)\brad\b", r"(?<=-)\d*", r"(?m)^\w+$", r"(\d)\1", "x*"]
)
def test_a_pattern_finds_what_python_s_own_finds(pattern):
    text = "Rad RAD-1223 xx\nZoë\nRAD-12"
    expected = [match.span() for match in re.finditer(pattern, text) if match[0]]
    assert UserPattern(pattern, "CODE").spans(text) == expected != []


def test_a_broken_pattern_is_named():
    with pytest.raises(InputError, match="'CODE' is no regular expression: missing"):
        UserPattern("(a", "CODE")


def test_a_set_of_patterns_finds_what_each_finds_alone():
    rules = [rule.pattern for part in (codes, dates, places, signatures) for rule in part.RULES]
    patterns = [*rules, *map(re.compile, (r"(\w)\1\b", r"(?i)\bk[^a]ſ", r"(?m)^é\B.{5,7}?$"))]
    marked = Path(__file__).parents[2] / "benchmarks" / "sentences" / "development.txt"
    lines = re.sub(r"\[\[\w+\||\]\]|[{}]", "", marked.read_text("utf-8")).splitlines()
    draw, together, matched = random.Random(0), PatternSet(*patterns), set()
    texts = [*lines, "\u212a\ud800s", "éa12345"]
    for line in lines:
        letters = list(line)
        for at in draw.choices(range(len(line)), k=6):
            letters[at] = draw.choice("éİſ٣²_?’–\n\x1c\x85 ")
        texts.append("".join(letters))
    for text in texts:
        expected = [(n, m.span()) for n, p in enumerate(patterns) for m in p.finditer(text)]
        assert [(n, m.span()) for n, m in together.matches(text)] == expected, text
        matched.update(number for number, _ in expected)
    assert len(matched) > 0.7 * len(patterns)
