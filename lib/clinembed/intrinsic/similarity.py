"""The cosine that an embedding gives each pair of terms (thesis 3.1.7)."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.embeddings.static.vectors import Vectors
from clinembed.text.cleaning import prepare_text
from clinembed.text.tokens import tokenize


def _spellings(term: str) -> list[list[str]]:
    """The ways to read a term as words, most literal first."""
    words = [w for w in tokenize(prepare_text(term), lower=False) if re.search(r"[^\W_]", w)]
    unjoined = [part for word in words for part in word.split("_") if part]
    return [[term.strip()], words, unjoined]


def words_of(terms: Iterable[str]) -> set[str]:
    """Every word that looking up these terms may ask for."""
    return {word for term in terms for words in _spellings(term) for word in words}


def term_vector(vectors: Vectors, term: str, compose: bool = False) -> NDArray[np.float64] | None:
    """The mean of a term's words, or None unless the embedding has every one of them."""
    literal, words, unjoined = _spellings(term)
    attempts = [(literal, False), (words, False), (unjoined, False), *[(words, True)] * compose]
    for spelling, composing in attempts:
        found = [v for word in spelling if (v := vectors.find(word, composing)) is not None]
        if found and len(found) == len(spelling):
            return np.mean(found, axis=0, dtype=np.float64)
    return None


def cosines(vectors: Vectors, pairs: pd.DataFrame, compose: bool = False) -> NDArray[np.float64]:
    """Return a cosine for each pair, and NaN for one that the embedding does not cover."""
    unit = {}
    for term in {*pairs["term1"], *pairs["term2"]}:
        vector = term_vector(vectors, term, compose)
        if vector is not None and vector.any():
            unit[term] = vector / np.linalg.norm(vector)
    both = zip(pairs["term1"], pairs["term2"], strict=True)
    # Rounding lets every pair of a term with itself tie at exactly 1.
    return np.round([unit[a] @ unit[b] if a in unit and b in unit else np.nan for a, b in both], 12)
