import os

import pandas as pd
import pytest

from clinembed.cli import main

TEXTS = [
    "Dr. Vantongeren saw it on 3/4/2019. SSN 512-44-7093. Dr. Vantongeren agrees.",
    "Dr.\xa0Vantongeren saw it on 5/6/2020, in bed QX-4417. Write to jane@example.org.",
    "Vantongeren again. A Jones fracture of 1200 mm, in bed QX-9030. Zyxxor is on, Quorvex off.",
    "Blorfa scale is 3. Mail goes to jdoe@radnet.",
]


@pytest.fixture
def review(tmp_path, capsys):
    def run(*options, deidentify="{keep: [Blorfa scale]}", corpus="path: reports.csv"):
        pd.DataFrame({"text": TEXTS}).to_csv(tmp_path / "reports.csv", index=False)
        params = tmp_path / "s.yaml"
        params.write_text(f"extends: quick\ncorpus: {{{corpus}, deidentify: {deidentify}}}\n")
        status = main(["review", str(params), "--output", str(tmp_path), *options])
        return status, "".join(capsys.readouterr())

    return run


def rows(tmp_path, name):
    table = pd.read_csv(tmp_path / "review" / "s" / name, dtype=str)
    return [(kind, string, int(n), int(m)) for kind, string, n, m, _ in table.to_numpy()]


def test_the_lists_count_what_was_replaced_and_what_was_probably_missed(review, tmp_path):
    assert review()[0] == 0
    assert rows(tmp_path, "replaced.csv") == [
        ("PERSON", "Vantongeren", 3, 2),
        ("DATE_TIME", "9/9/9999", 2, 2),
        ("EMAIL_ADDRESS", "x@x.x", 1, 1),
        ("US_SSN", "999-99-9999", 1, 1),
    ]
    assert rows(tmp_path, "likely_misses.csv") == [
        ("replaced in another place", "Vantongeren", 1, 1),
        ("address", "jdoe@radnet", 1, 1),
        ("number", "QX-9999", 2, 2),
        ("unknown word", "Quorvex", 1, 1),
        ("unknown word", "Zyxxor", 1, 1),
    ]


def test_the_lists_are_private_and_quote_no_more_than_they_must(review, tmp_path):
    _, said = review()
    assert "Vantongeren" not in said
    written = {path: path.read_text() for path in tmp_path.glob("*/**/*") if path.is_file()}
    assert {path.name for path in written} == {".gitignore", "replaced.csv", "likely_misses.csv"}
    assert not any(secret in "".join(written.values()) for secret in ("7093", "jane", "2019"))
    assert os.name == "nt" or all(path.stat().st_mode & 0o077 == 0 for path in written)


def test_a_pattern_mends_a_miss_and_a_shortened_list_says_so(review, tmp_path):
    _, said = review("--top", "1", deidentify=r"{patterns: {BED: 'QX-\d+'}}")
    assert ("BED", "QX-9999", 2, 2) in rows(tmp_path, "replaced.csv")
    assert "with 3 rows of 4 (--top lists more)" in said
    assert "Reports read: 2 (one in 2)" in review("--every", "2")[1]
    assert rows(tmp_path, "replaced.csv")[0] == ("PERSON", "Vantongeren", 2, 1)


def test_there_must_be_something_to_review(review):
    for (status, said), cause in (
        (review(deidentify="{enabled: false}"), "de-identification is off"),
        (review(corpus="source: openi"), "no reports of your own"),
        (review("--every", "0"), "1 or more"),
    ):
        assert status == 2 and cause in said
