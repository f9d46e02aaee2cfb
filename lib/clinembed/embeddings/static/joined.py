"""Several sets of vectors joined end to end, as Si et al. join their three word2vec sets."""

from collections.abc import Iterable

import numpy as np

from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError


def join(parts: Iterable[Vectors]) -> Vectors:
    """Return a vector for every word of any part, in the order of the parts and their words.

    A part that lacks a word gives its vector for the lower-case form, else one composed from
    subwords, else zeros. Parts are not rescaled, so one with longer vectors weighs more in a
    cosine. The result has no subwords: a word that no part has seen is unknown.
    """
    parts = list(parts)
    if not parts:
        raise InputError("There are no vectors to join. Name at least one set.")
    words = list(dict.fromkeys(word for part in parts for word in part.words))
    return Vectors(words, np.hstack([part.table(words) for part in parts]))
