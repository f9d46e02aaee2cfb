"""The concept corpora themselves (Si et al., table 1), and their mentions in place."""

import itertools
from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd

from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.results.concepts import TaggerResult, disjoint_recall, round_trip, score_concepts
from clinembed.sources.concepts.documents import Mention
from clinembed.tasks.concepts.corpora import Splits

_TINTS = ("#cfe5f3", "#fbe7bd", "#c8ecdf", "#f1d9e7", "#f6d5bd", "#e2e2c2")
_SET_ASIDE = {
    "other_types": ("mention", "of other types"),
    "repeated_records": ("record", "listed twice"),
    "outside_sample": ("document", "outside the sample"),
    "equal_to_a_test_text": ("document", "equal to a test text"),
}


def show_corpora(page: Page, splits: Mapping[str, Splits], summaries: Mapping[str, dict]) -> None:
    rows = []
    for name, corpus in splits.items():
        official = summaries[name]["official"]
        for split, documents in corpus.items():
            mentions = [mention for document in documents for mention in document.mentions]
            given = split in official or (split == "train" and len(official) == 2)
            counts = (
                len(documents),
                summaries[name]["tokens"][split],
                len(mentions),
                sum(len(m.spans) > 1 for m in mentions),
            )
            rows.append(
                (
                    page.names.concept_corpus(name) * (split == "train"),
                    f"{split} ({'given' if given else 'drawn'})",
                    *counts,
                )
            )
    columns = ["Corpus", "Split", "Documents", "Tokens", "Mentions", "In several pieces"]
    page.table(pd.DataFrame(rows, columns=columns), "corpora", "The concept corpora.")
    for name, summary in summaries.items():
        if parts := [
            f"{words.counted(summary[key], noun)} {why}"
            for key, (noun, why) in _SET_ASIDE.items()
            if summary[key]
        ]:
            page.say(f"Set aside from {page.names.concept_corpus(name)}: {words.listing(parts)}.")


def ceiling_table(page: Page, splits: Mapping[str, Splits]) -> pd.DataFrame:
    rows = []
    for name, corpus in splits.items():
        gold = corpus["test"]
        bio, biohd = (
            [round_trip(document, scheme) for document in gold] for scheme in ("bio", "biohd")
        )
        scores = (score_concepts(gold, found).f1 for found in (bio, biohd))
        (by_bio, total), (by_biohd, _) = (disjoint_recall(gold, found) for found in (bio, biohd))
        rows.append((page.names.concept_corpus(name), *scores, total, by_bio, by_biohd))
    columns = ["Corpus", "BIO", "BIOHD", "Mentions in pieces", "Kept by BIO", "Kept by BIOHD"]
    return pd.DataFrame(rows, columns=columns)


def highlighted(text: str, mentions: Sequence[Mention], labels: Sequence[str]) -> str:
    """Return the text as HTML, each piece tinted by its label. Nested pieces take the inner one."""
    pieces = sorted((end - start, start, end, m.label) for m in mentions for start, end in m.spans)
    cuts = sorted(
        {0, len(text), *(min(at, len(text)) for _, start, end, _ in pieces for at in (start, end))}
    )
    parts = []
    for left, right in itertools.pairwise(cuts):
        body = escape(text[left:right])
        if covering := [label for _, start, end, label in pieces if start <= left < end]:
            tint = _TINTS[labels.index(covering[0]) % len(_TINTS)]
            body = f'<mark style="background:{tint}" title="{escape(covering[0])}">{body}</mark>'
        closed = (label for _, _, end, label in pieces if end == right)
        parts.append(
            body + "".join(f'<sub style="color:#59626d"> {escape(label)}</sub>' for label in closed)
        )
    return "".join(parts)


def show_example(page: Page, result: TaggerResult, number: int = 0, characters: int = 500) -> None:
    """Show one of the test documents that have mentions, as annotated and as tagged."""
    pairs = [
        pair
        for pair in zip(result.gold["test"], result.predicted["test"], strict=True)
        if pair[0].mentions
    ]
    document, found = pairs[number % len(pairs)]
    labels = sorted({mention.label for mention in [*document.mentions, *found]})
    text = (
        document.text
        if len(document.text) <= characters
        else document.text[:characters].rsplit(" ", 1)[0]
    )
    more = " …" * (text != document.text)
    page.passage(
        {
            f"Reference, {page.names.concept_corpus(result.run.corpus)}": highlighted(
                text, document.mentions, labels
            )
            + more,
            page.names.tagger(result.run): highlighted(text, found, labels) + more,
        }
    )
