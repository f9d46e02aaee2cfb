"""Mentions shown in place."""

import itertools
from collections.abc import Sequence
from html import escape

from clinembed.concepts.results import TaggerResult
from clinembed.page.names import Names
from clinembed.readers.concepts.documents import Mention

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
    versions = {reference: document.mentions, names.tagger(result.run): found}
    return {title: highlighted(text, shown, labels) + more for title, shown in versions.items()}
