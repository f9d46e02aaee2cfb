"""Count identifiers that come back in retyped text: python benchmarks/retyped.py FILE [--rounds N]

Each sentence of FILE is written again with other spaces, hyphens and line ends, as word processors,
web pages and narrow columns leave them. What was removed before must be removed again.
"""

import argparse
import random
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from clinembed.identifiers.engine import deidentifier
from clinembed.identifiers.rules import Span
from deidentification import TERM, Sentence, handled, sentences

_WRAPS = ["\n", "\r\n", " \n", "\n  "]
_OTHERS = {
    " ": [*"\xa0\u2009\u202f\u2007\u3000", "&nbsp;", "&#160;", "\u200b ", *_WRAPS],
    "-": [*"\u2010\u2011\u2012\u2013\u2212", "&#8209;", "&ndash;", "-\n", "\u2011\r\n "],
    "\n": ["\r\n", "\r", "\u2028", "\x85"],
}


def retyped(sentence: Sentence, rng: random.Random) -> Sentence:
    """A wrap stands between two characters that show, so that it never makes a blank line."""
    text, share, pieces = sentence.text, rng.choice([0.05, 0.2, 0.5, 1]), []
    for at, character in enumerate(text):
        others = _OTHERS.get(character, [character])
        beside = text[max(at - 1, 0) : at] + text[at + 1 : at + 2]
        if character != "\n" and any(sign.isspace() or sign == "-" for sign in beside):
            others = [other for other in others if "\n" not in other]
        pieces.append(rng.choice(others) if rng.random() < share else character)
    places = [0, *accumulate(map(len, pieces))]
    marks = [Span(places[start], places[end], kind) for start, end, kind in sentence.marks]
    return Sentence("".join(pieces), marks)


def outcomes(
    marked: Iterable[Sentence], rounds: int, seed: int = 0
) -> Iterator[tuple[Span, bool, str]]:
    """For each mark that was handled rightly: whether it still is, and the retyped text."""
    rng, find = random.Random(seed), deidentifier().spans
    for sentence in marked:
        before = list(handled(sentence, find(sentence.text)))
        for _ in range(rounds):
            other = retyped(sentence, rng)
            after = handled(other, find(other.text))
            for mark, was, is_still in zip(other.marks, before, after, strict=True):
                if was:
                    yield mark, is_still, other.text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true")
    args = parser.parse_args()
    found = list(outcomes(sentences(args.file), args.rounds, args.seed))
    for (start, end, kind), right, text in found if args.misses else ():
        if not right:
            print(kind, repr(text[start:end]), "in", repr(text))
    for title, term in (("identifiers come back", False), ("clinical terms are lost", True)):
        rights = [right for mark, right, _ in found if (mark.kind == TERM) == term]
        print(f"{rights.count(False)} of {len(rights):,} {title}")


if __name__ == "__main__":
    main()
