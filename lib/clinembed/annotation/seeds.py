"""Seed terms, widened to their neighbours in an embedding."""

from collections.abc import Sequence

from clinembed.embeddings.static.vectors import Vectors
from clinembed.intrinsic.pair_generator import glossary_words
from clinembed.text.counts import is_word
from clinembed.text.mentions.keywords import fold, keyword_pattern


def expand_seeds(keywords: Sequence[str], vectors: Vectors | None, n: int = 5) -> list[str]:
    """Return the keywords, then the n words nearest to the mean of the words that they match."""
    if not keywords or vectors is None:
        return list(keywords)
    pattern = keyword_pattern(keywords)
    matched = [bool(pattern.fullmatch(fold(word))) for word in vectors.words]
    parts = set(glossary_words(" ".join(keywords))) if not any(matched) else set()
    rows = [row for row, word in enumerate(vectors.words) if matched[row] or word in parts]
    if not rows:
        return list(keywords)
    nearest = (-(vectors.unit @ vectors.unit[rows].mean(axis=0))).argsort()[: len(rows) + 10 * n]
    words = (vectors.words[row] for row in nearest if row not in rows)
    return [*keywords, *[w for w in words if is_word(w) and glossary_words(w)][:n]]
