"""Train static vectors on a corpus of tokenised documents."""

from collections.abc import Callable, Iterable
from importlib import import_module

import numpy as np

from clinembed.embeddings.static.settings import Settings
from clinembed.embeddings.static.stream import Corpus, encoded
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, nearest
from clinembed.jobs.progress import advance

# Each method's module is imported only when it is used, since numba and gensim are slow to load.
_MODULES = {
    "word2vec": "gensim_models",
    "fasttext": "gensim_models",
    "jose": "jose",
    "glove": "glove",
    "ppmi_svd": "ppmi",
}
METHODS = tuple(_MODULES)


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
) -> Vectors:
    """Return a vector for each word that occurs `min_count` times, commonest first.

    `method` is word2vec, fasttext, jose, glove or ppmi_svd. `documents` are lists of tokens, and
    are read once, so a generator will do. Rarer words are removed before windows are drawn, and no
    window crosses from one document to the next. One worker with a seed gives identical vectors.

    `learning_rate` defaults to 0.025, or 0.05 for GloVe. `sample` and `negatives` apply to
    word2vec, fastText and JoSE; `architecture` (skipgram or cbow) to word2vec and fastText;
    `buckets` to fastText; `margin` to JoSE; `x_max` to GloVe. PPMI-SVD has no epochs or rate.
    """
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}. {nearest(str(method), METHODS)}")
    if learning_rate is None:
        learning_rate = 0.05 if method == "glove" else 0.025
    settings = Settings(
        dimensions=dimensions,
        window=window,
        epochs=epochs,
        min_count=min_count,
        workers=workers,
        seed=seed,
        learning_rate=learning_rate,
        sample=sample,
        negatives=negatives,
        architecture=architecture,
        buckets=buckets,
        margin=margin,
        x_max=x_max,
    )
    with encoded(documents, min_count) as corpus:
        vectors = _trainer(method)(corpus, settings)
    if not np.isfinite(vectors.matrix).all():
        raise InputError(f"{method} diverged at learning_rate={learning_rate}. Lower it.")
    advance(1.0)
    return vectors


def _trainer(method: str) -> Callable[[Corpus, Settings], Vectors]:
    return getattr(import_module(f"{__package__}.{_MODULES[method]}"), f"train_{method}")
