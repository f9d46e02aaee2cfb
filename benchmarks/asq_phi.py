"""De-identification of ASQ-PHI's queries: python benchmarks/asq_phi.py QUERIES [--name-model NAME]

QUERIES is in the format of github.com/JamesWeatherhead/asq-phi. An identifier counts as removed
only if none of its letters or digits is left, a title such as "Dr." aside. Every second query is
held out: its misses are never shown, so that no rule is written for them.
"""

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clinembed.identifiers.engine import deidentifier, replace
from clinembed.identifiers.rules import Span
from deidentification import Sentence, handled

_TITLE = re.compile(r"^(?:Dr|Mrs?|Ms|Miss|Prof)\b\.? ?")


def queries(path: Path) -> Iterator[Sentence]:
    for block in path.read_text("utf-8").split("===QUERY===")[1:]:
        text, tags = (part.strip() for part in block.split("===PHI_TAGS==="))
        marks = []
        for tag in map(json.loads, tags.splitlines()):
            value = tag["value"].replace("’", "'")  # a tag and its query can differ in these
            end = text.replace("’", "'").index(value) + len(value)
            marks.append(Span(end - len(_TITLE.sub("", value)), end, tag["identifier_type"]))
        yield Sentence(text, marks)


def untagged(query: Sentence, spans: list[Span]) -> list[str]:
    """What was replaced, and touches no tag. The set leaves ages under 90 untagged on purpose."""
    return [
        query.text[start:end]
        for start, end, kind in spans
        if kind != "AGE" and not any(start < mark.end and mark.start < end for mark in query.marks)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--name-model")
    parser.add_argument("--misses", action="store_true", help="of the development part")
    args = parser.parse_args()
    finder, marked = deidentifier(name_model=args.name_model), list(queries(args.queries))
    finder.spans("A warm-up for Ann Lee.")
    start = time.process_time()
    found = [finder.spans(query.text) for query in marked]
    speed = sum(len(query.text.split()) for query in marked) / (time.process_time() - start)

    counts = {part: Counter[str]() for part in ("development", "held out", "whole")}
    for number, (query, spans) in enumerate(zip(marked, found, strict=True)):
        gone, extra = list(handled(query, spans)), untagged(query, spans)
        for part in ("held out" if number % 2 else "development", "whole"):
            counts[part].update(tagged=len(gone), removed=sum(gone), untagged=len(extra))
        if args.misses and not number % 2 and (extra or not all(gone)):
            left = (mark for mark, right in zip(query.marks, gone, strict=True) if not right)
            missed = [query.text[mark.start : mark.end] for mark in left]
            print(f"missed {missed}, untagged {extra}: {replace(query.text, spans)}")
    for part, count in counts.items():
        removed, tagged = count["removed"], count["tagged"]
        print(
            f"{part:12}{removed:5} of {tagged:<5}{removed / tagged:7.1%} removed; "
            f"{count['untagged']} untagged strings replaced"
        )
    print(f"{speed:,.0f} words a processor second")


if __name__ == "__main__":
    main()
