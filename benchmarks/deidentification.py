"""What de-identification removes and keeps: python benchmarks/deidentification.py FILE [--misses]

FILE has a sentence a line, with identifiers as [[KIND|text]] and clinical terms as {{text}}.
An identifier counts as removed only if none of its letters or digits is left, and a term as kept
only if all of it is. The share of Open-i's reports that are altered is given too.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from clinembed.identifiers.engine import deidentifier, replace
from clinembed.identifiers.rules import Span
from open_text import openi_texts

TERM, NO_CUE = "clinical term", "NAME_NO_CUE"
_MARK = re.compile(r"\[\[(\w+)\|(.*?)\]\]|\{\{(.*?)\}\}", re.DOTALL)
_ENTITY = re.compile(r"&#?\w+;")  # a space or a hyphen, whose letters identify nobody


class Sentence(NamedTuple):
    text: str
    marks: list[Span]


def sentences(path: Path) -> Iterator[Sentence]:
    for line in path.read_text("utf-8").splitlines():
        text, marks, end = "", [], 0
        line = line.replace(r"\n", "\n")
        for mark in _MARK.finditer(line):
            text += line[end : mark.start()]
            content, end = mark[2] or mark[3], mark.end()
            marks.append(Span(len(text), len(text) + len(content), mark[1] or TERM))
            text += content
        yield Sentence(text + line[end:], marks)


def handled(sentence: Sentence, spans: list[Span]) -> Iterator[bool]:
    """Whether each identifier is gone, and each term is left."""
    removed = {at for span in spans for at in range(span.start, span.end)}
    for start, end, kind in sentence.marks:
        content = _ENTITY.sub(lambda entity: " " * len(entity[0]), sentence.text[start:end])
        gone = [at in removed for at, sign in enumerate(content, start) if sign.isalnum()]
        yield not any(gone) if kind == TERM else all(gone)


def outcomes(
    marked: Iterable[Sentence], name_model: str | None = None
) -> Iterator[tuple[str, bool, str]]:
    """Yield each mark's kind, whether it was handled rightly, and a line that shows it."""
    for sentence in marked:
        text = sentence.text
        spans = deidentifier(name_model=name_model).spans(text)
        for (start, end, kind), right in zip(sentence.marks, handled(sentence, spans), strict=True):
            yield kind, right, f"{text[start:end]!r} in {replace(text, spans)!r}"


def altered(texts: list[str], name_model: str | None = None) -> int:
    """Count the texts in which something other than an age or a date is replaced."""
    found = map(deidentifier(name_model=name_model).spans, texts)
    return sum(any(span.kind not in ("AGE", "DATE_TIME") for span in spans) for spans in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--name-model")
    parser.add_argument("--every", type=int, default=1, help="take every Nth report of Open-i")
    args = parser.parse_args()
    total: Counter[str] = Counter()
    rightly: Counter[str] = Counter()
    for kind, right, shown in outcomes(sentences(args.file), args.name_model):
        cued = [] if kind in (TERM, NO_CUE) else ["all but names with no cue"]
        for row in [kind, *cued, *(["all identifiers"] * (kind != TERM))]:
            total[row] += 1
            rightly[row] += right
        if args.misses and not right:
            print(kind, shown)
    for row in sorted(total):
        print(f"{row:28}{rightly[row]:5} of {total[row]:<5}{rightly[row] / total[row]:7.1%}")
    texts = openi_texts()[:: args.every]
    print(f"Open-i: {altered(texts, args.name_model)} of {len(texts):,} reports altered")


if __name__ == "__main__":
    main()
