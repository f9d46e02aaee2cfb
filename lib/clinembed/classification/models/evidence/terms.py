"""What the evidence model can learn from: a sentence's terms, and those around a mention."""

import re
from collections.abc import Container, Mapping, Sequence
from itertools import pairwise

from scipy.sparse import csr_array

from clinembed.text.memory import remembered
from clinembed.text.mentions import Mention
from clinembed.text.mentions.cues import TOKEN, CueTable
from clinembed.text.mentions.keywords import fold
from clinembed.text.mentions.scope import QUALITIES
from clinembed.text.structure import Sentence
from clinembed.text.tokens import term_counts

_STEM = 6  # letters; a longer word also counts whole, since "pneumo" opens several
_NEAR = 4  # words on each side of a mention
_WORD = re.compile(r"[^\W\d_]+")
_REACH = 30 * _NEAR  # characters searched for those words


def _denied(tokens: Sequence[str], cues: CueTable) -> list[bool]:
    """Mark the words that a negation covers. This is roughly the rule's scope, for every word."""
    denied, since, opened = [False] * len(tokens), 0, False
    for cue in cues.find(tokens):
        before = not cue.kinds.isdisjoint(("negated", "negated_near"))
        after = "negated_after" in cue.kinds and not (before and cue.end < len(tokens) - 1)
        if before or after or "stops" in cue.kinds:
            denied[since : cue.first] = [opened or after] * (cue.first - since)
            since, opened = cue.end, before and not after
    denied[since:] = [opened] * (len(tokens) - since)
    return denied


@remembered
def sentence_terms(sentence: str, cues: CueTable) -> list[str]:
    """Return the words, their stems and the pairs of stems. A negated word is another term."""
    tokens = TOKEN.findall(fold(sentence))
    words, stems = [], []
    for token, denied in zip(tokens, _denied(tokens, cues), strict=True):
        if token[0].isalnum():
            sign = "-" if denied else ""
            stems.append(sign + token[:_STEM])
            if len(token) > _STEM:
                words.append(sign + token)
    return [*words, *stems, *map(" ".join, pairwise(stems))]


def mention_flags(mention: Mention) -> list[str]:
    verdict = "affirmed" if mention.affirmed else "unaffirmed"
    return [verdict, *(f"{verdict} {name}" for name in QUALITIES if getattr(mention, name))]


def mention_terms(text: str, sentence: Sentence, mention: Mention) -> list[str]:
    """Return the mention's own words, its cue, and the stems on either side of it."""
    before = _WORD.findall(text[max(sentence.start, mention.start - _REACH) : mention.start])
    after = _WORD.findall(text[mention.end : min(sentence.end, mention.end + _REACH)])
    terms = [
        "is " + " ".join(text[mention.start : mention.end].split()),
        f"cue {mention.cue}",
        *("after " + word[:_STEM] for word in before[-_NEAR:]),
        *("before " + word[:_STEM] for word in after[:_NEAR]),
    ]
    return [("+" if mention.affirmed else "-") + term.lower() for term in terms]


def is_among(term: str, shared: Container[str]) -> bool:
    """Whether a sentence's term is one of these, whatever its signs."""
    return term.replace("-", "") in shared


def is_made_of(term: str, shared: Container[str]) -> bool:
    """Whether all the words of a mention's term, after the one that names its kind, are these."""
    return all(word in shared for word in re.findall(r"[^\W_]+", term)[1:] if word != "none")


def presence(rows: Sequence[Sequence[str]], columns: Mapping[str, int]) -> csr_array:
    """Return a 0/1 matrix that says which rows have each column's term."""
    return term_counts(rows, columns).sign()
