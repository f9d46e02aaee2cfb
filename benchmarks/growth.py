"""Look for texts that crash a step of preparation, or whose time outgrows their length.

    python benchmarks/growth.py [--texts 1000] [--seed 0]

Each text is a random start, a few random pieces repeated many times, and a random end. One that
takes over twice its share of time at four times the length is tried again at sixteen times.
"""

import argparse
import random
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from clinembed.identifiers.engine import deidentify
from clinembed.identifiers.review import review_block
from clinembed.text.alignment import Alignment
from clinembed.text.cleaning import normalise_lines, strip_html
from clinembed.text.mentions import MentionFinder

_EXAMPLES = sorted((Path(__file__).parents[1] / "tests").glob("*_examples.yaml"))
_MARKS = [*" \t\n\r|~^.,:;-/()[]<>&#=_*?@'\"1aAé\xa0–☐", "  ", ". ", "\n\n", "[x]", "[ ] ", "1. "]
_MARKS += ["<p a=b", "<!--", "<style>", "&amp;", "mass", "mass ", "no ", "ADDENDUM: ", "HISTORY: "]
_FINDER = MentionFinder(["mass", "*effusion*"])
STEPS: dict[str, Callable[[str], object]] = {
    "cleaning": lambda text: normalise_lines(strip_html(text)),
    "mentions": _FINDER.affirming_sentences,
    "identifiers": deidentify,
    "review": lambda text: review_block([text], {}),
    "alignment": lambda text: Alignment(text, normalise_lines(strip_html(text))),
}


class Shape(NamedTuple):
    start: str
    repeated: str
    end: str

    def text(self, length: int) -> str:
        return self.start + self.repeated * (length // len(self.repeated)) + self.end


def shapes(count: int, seed: int) -> Iterator[Shape]:
    """The pieces are marks, and runs of words from the tests' examples."""
    examples = "".join(path.read_text("utf-8") for path in _EXAMPLES).replace(r"\n", "\n")
    words, draw = re.findall(r"\w+\W?|\W", re.sub('[{}"]', "", examples)), random.Random(seed)

    def piece() -> str:
        at = draw.randrange(len(words))
        return draw.choice([draw.choice(_MARKS), "".join(words[at : at + draw.randint(1, 8)])])

    for _ in range(count):
        repeated = "".join(piece() for _ in range(draw.randint(1, 3)))
        yield Shape(piece(), repeated + draw.choice(["", " mass "]), f"{piece()} mass")


def seconds(step: Callable[[str], object], text: str) -> float:
    start = time.process_time()
    step(text)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    given = parser.parse_args()
    for name in given.steps:
        step, slowest = STEPS[name], (0.0, Shape("", "", ""))
        step("A warm-up for Ann Lee.")
        for shape in shapes(given.texts, given.seed):
            short, long = (seconds(step, shape.text(length)) for length in (4000, 16_000))
            slowest = max(slowest, (long, shape))
            if long > max(8 * short, 0.005):
                longest = seconds(step, shape.text(64_000))
                if longest > 8 * long:
                    print(f"{name}: {long:.3f} s, then {longest:.3f} s, for {shape}")
        print(f"{name}: at most {slowest[0]:.2f} s for 16,000 characters, for {slowest[1]}")


if __name__ == "__main__":
    main()
