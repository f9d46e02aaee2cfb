"""Patterns that users write: the same matches as the plain expression, and no runaway."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinembed.errors import InputError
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
