"""Train static vectors on a corpus of tokenised documents."""

from collections.abc import Iterable
from numbers import Integral
from pkgutil import resolve_name
from typing import Any

import numpy as np
from pydantic import ValidationError

from clinembed.catalogue import EMBEDDINGS
from clinembed.embeddings.static.stream import encoded
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, nearest
from clinembed.jobs.progress import advance
from clinembed.params.embeddings import TrainedVectors
from clinembed.params.loading import describe_problem

_SETTINGS = {name: resolve_name(entry.settings) for name, entry in EMBEDDINGS.items()}
METHODS = tuple(name for name, keys in _SETTINGS.items() if issubclass(keys, TrainedVectors))


def train_vectors(
    method: str,
    documents: Iterable[Iterable[str]],
    dimensions: int = 200,
    window: int = 5,
    epochs: int = 10,
    min_count: int = 5,
    workers: int = 1,
    *,
    seed: int = 42,
    learning_rate: float | None = None,
    sample: float = 1e-3,
    negatives: int = 5,
    architecture: str = "skipgram",
    buckets: int = 2_000_000,
    margin: float = 0.15,
    x_max: float = 100.0,
    **further: Any,
) -> Vectors:
    """Return a vector for each word that occurs `min_count` times, commonest first.

    `method` is word2vec, fasttext, jose, glove or ppmi_svd. `documents` are lists of tokens, and
    are read once, so a generator will do. Rarer words are removed before windows are drawn, and no
    window crosses from one document to the next. One worker with a seed gives identical vectors.

    `learning_rate` defaults to 0.025, or 0.05 for GloVe. `sample` and `negatives` apply to
    word2vec, fastText and JoSE; `architecture` (skipgram or cbow) to word2vec and fastText;
    `buckets` to fastText; `margin` to JoSE; `x_max` to GloVe. PPMI-SVD has no epochs or rate.
    """
    named = dict(locals())  # the arguments
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}. {nearest(str(method), METHODS)}")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"seed is {seed!r}, but must be a whole number from 0 to 4294967295.")
    keys = {k: v for k, v in named.items() if k in _SETTINGS[method].model_fields} | further
    try:
        settings = _SETTINGS[method](**keys)
    except ValidationError as error:
        raise InputError(describe_problem(error.errors()[0], keys)) from None
    with encoded(documents, settings.min_count) as corpus:
        vectors = resolve_name(EMBEDDINGS[method].implementation)(corpus, settings, seed)
    if not np.isfinite(vectors.matrix).all():
        raise InputError(f"{method} diverged. Lower its learning_rate.")
    advance(1.0)
    return vectors
