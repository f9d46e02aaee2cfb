"""Counting which predicted mentions match the gold ones, under three rules."""

from collections.abc import Iterable

from clinembed.readers.concepts.documents import Mention

MATCHES = ("strict", "overlap", "relaxed")
Counts = tuple[int, int, int, int]  # predictions that match, predictions, gold matched, gold


def _shared(a: Mention, b: Mention) -> int:
    if a.spans[-1][1] <= b.spans[0][0] or b.spans[-1][1] <= a.spans[0][0]:
        return 0
    return sum(max(min(e, f) - max(s, t), 0) for s, e in a.spans for t, f in b.spans)


def count_matches(gold: Iterable[Mention], predicted: Iterable[Mention], match: str) -> Counts:
    """Count within one document. A mention that is listed twice counts once.

    `strict` needs the same label and spans. `overlap` (i2b2 2012) needs a shared character, of
    any label, and one mention may match many. `relaxed` (SemEval) pairs exact matches first;
    each other gold mention then takes the unused prediction of its label that overlaps it most.
    """
    truth, guesses = set(gold), set(predicted)
    found = right = len(truth & guesses)
    if match == "overlap":
        right = sum(any(_shared(guess, mention) for mention in truth) for guess in guesses)
        found = sum(any(_shared(guess, mention) for guess in guesses) for mention in truth)
    elif match == "relaxed":
        unused = sorted(guesses - truth)
        for mention in sorted(truth - guesses):
            overlaps = [
                _shared(mention, guess) * (guess.label == mention.label) for guess in unused
            ]
            if any(overlaps):
                del unused[overlaps.index(max(overlaps))]
        found = right = len(guesses) - len(unused)
    return right, len(guesses), found, len(truth)
