"""The keyword rule of 0.1.0, after NegEx (Chapman et al. 2001).

Models that 0.1.0 exported go on using it, so it must never change.
"""

import re
from collections.abc import Sequence

import numpy as np

from clinembed.classification.models.classifier import Probabilities, Recipe
from clinembed.classification.models.rules import Untrained
from clinembed.params.models import Rules
from clinembed.text.cleaning import prepare_text

_CLAUSE_END = re.compile(r"[.!?;](?!\d)|\b(?:but|however|although|though|except|aside from)\b")
_NOT_NEGATION = re.compile(
    r"\b(?:no|not|without) (?:\w+ ){0,2}(?:changed?|increased?|decreased?)\b"
    r"|\b(?:not|cannot) (?:be )?(?:\w+ly )?(?:excluded?|ruled? out)\b"
)
_BEFORE = re.compile(
    r"\b(?:no|not|without|negative|neither|nor|denies|absence of|free of|clear of"
    r"|resolution of|resolved)\b"
)
_AFTER = re.compile(
    r"\s*(?:\w+ ){0,2}(?:absent|resolved|ruled out"
    r"|(?:not|no longer) (?:\w+ )?(?:seen|identified|present|visible|visuali[sz]ed|evident))\b"
)


def _plain(text: str) -> str:
    return text.lower().replace("_", " ")


def keyword_pattern(keywords: Sequence[str]) -> re.Pattern[str]:
    """Match whole words in any case, with `*` for any letters."""
    escaped = (re.escape(_plain(prepare_text(word))).replace(r"\*", r"\w*") for word in keywords)
    return re.compile(rf"(?<!\w)(?:{'|'.join(escaped)})(?!\w)")


def affirms(text: str, pattern: re.Pattern[str], window: int) -> bool:
    """Whether some mention has no negation in the `window` words before it, nor just after."""
    text = _plain(text)
    for clause in _CLAUSE_END.split(text) if pattern.search(text) else ():
        clause = _NOT_NEGATION.sub("", clause)
        for mention in pattern.finditer(clause):
            before = " ".join(clause[: mention.start()].split()[-window:])
            if not _BEFORE.search(before) and not _AFTER.match(clause, mention.end()):
                return True
    return False


class KeywordClassifier(Untrained):
    def __init__(self, recipe: Recipe) -> None:
        self.window = Rules.model_validate(recipe.settings).negation_window
        self.patterns = [keyword_pattern(keywords) for keywords in recipe.keywords]

    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        found = [[affirms(text, p, self.window) for p in self.patterns] for text in texts]
        return np.array(found, dtype=np.float64).reshape(len(texts), len(self.patterns))
