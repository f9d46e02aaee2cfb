"""Spans derived by rule from Open-i's report-level codes. They are no gold standard."""

import re
from collections.abc import Iterable

from clinembed.apply.rules_0_1 import affirms
from clinembed.readers.concepts.documents import Mention

_SENTENCE = re.compile(r"(?:[^.!?]|\.\d)+")
_NEGATION_WINDOW = 30


def _pattern(phrase: str) -> re.Pattern[str]:
    """Match the words in the singular or the plural."""
    stems = (
        re.sub(r"(?<=\w{4})(?:ies|es|s|y|e)$", "", word) for word in re.findall(r"[a-z]+", phrase)
    )
    return re.compile(r"\b" + " ".join(rf"{stem}(?:ies|es|s|y|e)?" for stem in stems) + r"\b")


def project(text: str, terms: Iterable[str]) -> list[Mention]:
    """Mark a code's heading as `term` where a sentence affirms it, and there its `qualifier`s.

    A code reads "Calcified Granuloma/lung/upper lobe". Where the text does not affirm the whole
    heading, its last word is tried. A code that is worded otherwise leaves no span.
    """
    plain, mentions = text.lower().replace("_", " "), set[Mention]()
    for term in terms:
        heading, *qualifiers = (part.split(",")[0].strip() for part in term.lower().split("/"))
        if heading == "normal" or not re.search("[a-z]", heading):
            continue
        patterns = (_pattern(heading), _pattern(re.findall("[a-z]+", heading)[-1]))
        pattern = patterns[0] if affirms(plain, patterns[0], _NEGATION_WINDOW) else patterns[1]
        wanted = [
            ("term", pattern),
            *(("qualifier", _pattern(q)) for q in qualifiers if re.search("[a-z]", q)),
        ]
        for sentence in _SENTENCE.finditer(plain):
            if affirms(sentence[0], pattern, _NEGATION_WINDOW):
                for label, sought in wanted:
                    mentions.update(
                        Mention(label, (m.span(),))
                        for m in sought.finditer(plain, *sentence.span())
                    )

    flat: list[Mention] = []
    for mention in sorted(
        mentions, key=lambda m: (m.spans[0][0], -m.spans[0][1], m.label != "term")
    ):
        if not flat or flat[-1].spans[0][1] <= mention.spans[0][0]:
            flat.append(mention)
    return flat
