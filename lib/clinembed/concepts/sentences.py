"""Sentences on the concept corpora and the taggers, and mentions shown in place."""

import itertools
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd

from clinembed import words
from clinembed.concepts.results import TaggerResult
from clinembed.page.names import Names
from clinembed.page.settings import tagger_settings
from clinembed.readers.concepts.documents import Mention

_SET_ASIDE = {
    "other_types": ("mention", "of other types"),
    "repeated_records": ("record", "listed twice"),
    "outside_sample": ("document", "outside the sample"),
    "equal_to_a_test_text": ("document", "equal to a test text"),
}


def set_aside(names: Names, corpus: str, summary: Mapping[str, Any]) -> str:
    counts = ((summary[key], *wording) for key, wording in _SET_ASIDE.items())
    parts = [f"{words.counted(n, noun)} {why}" for n, noun, why in counts if n]
    return (
        f"Set aside from {names.concept_corpus(corpus)}: {words.listing(parts)}." if parts else ""
    )


def tagger_caption(names: Names, ranking: pd.DataFrame) -> str:
    """Given one corpus's rows of `tagger_ranking`."""
    first, params = ranking.iloc[0], names.params
    return (
        f"{words.capital(names.concept_corpus(first['corpus']))}: scores on {first['documents']:,} "
        f"test documents, with {words.level(params.statistics.alpha)} intervals from resampling "
        f"them. Precision and recall are strict.{tagger_settings(params, ranking['model'])}"
        f"{names.footnotes(ranking)}"
    )


def tagger_verdict(names: Names, ranking: pd.DataFrame) -> str:
    """Given one corpus's rows of `tagger_ranking`."""
    chosen = ranking[ranking["chosen"]].drop(columns=["saw_test_text", "converged"])
    row = chosen.iloc[0]
    text = (
        f"On {names.concept_corpus(row['corpus'])}, the tagger that did best on development data "
        f"is “{names.rows(chosen)[0]}”. Its strict test F1 is {words.estimate(row, 'f1')}, at "
        f"{words.cost(row['seconds_per_1000'], row['device'])} for 1,000 documents."
    )
    if row["model"] != "dictionary" and pd.notna(row["difference"]):
        text += f" Its difference from the dictionary is {words.estimate(row, 'difference')}."
    return text


_TINTS = ("#cfe5f3", "#fbe7bd", "#c8ecdf", "#f1d9e7", "#f6d5bd", "#e2e2c2")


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


def tagged_example(
    names: Names, result: TaggerResult, number: int = 0, characters: int = 500
) -> dict[str, str]:
    """One of the test documents that have mentions, as annotated and as tagged."""
    pairs = zip(result.gold["test"], result.predicted["test"], strict=True)
    marked = [(document, found) for document, found in pairs if document.mentions]
    document, found = marked[number % len(marked)]
    labels = sorted({mention.label for mention in [*document.mentions, *found]})
    text, more = document.text, ""
    if len(text) > characters:
        text, more = text[:characters].rsplit(" ", 1)[0], " …"
    reference = f"Reference, {names.concept_corpus(result.run.corpus)}"
    versions = {reference: document.mentions, names.tagger(*result.run[:4]): found}
    return {title: highlighted(text, shown, labels) + more for title, shown in versions.items()}
