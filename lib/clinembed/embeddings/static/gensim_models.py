"""word2vec and fastText, trained by gensim.

Neither reports a loss. gensim has none for fastText, and its word2vec total is one 32-bit number
that threads overwrite and that stops growing on a large corpus, so it would draw a false curve.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gensim.models import FastText, Word2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH

from clinembed.embeddings.static.stream import Corpus
from clinembed.embeddings.static.vectors import Matrix, Subwords, Vectors
from clinembed.errors import InputError
from clinembed.jobs.progress import advance
from clinembed.params.embeddings import FastText as FastTextSettings
from clinembed.params.embeddings import SkipgramOrCbow

MIN_N, MAX_N = 3, 6


def train_word2vec(corpus: Corpus, settings: SkipgramOrCbow, seed: int) -> Vectors:
    model = Word2Vec(**_arguments(settings, seed))
    return Vectors(corpus.words, _fit(model, corpus, corpus.words))


def train_fasttext(corpus: Corpus, settings: FastTextSettings, seed: int) -> Vectors:
    model = FastText(
        **_arguments(settings, seed), bucket=settings.buckets, min_n=MIN_N, max_n=MAX_N
    )
    # N-grams are hashed as UTF-8, which cannot hold a lone surrogate.
    names = [word.encode("utf-8", "backslashreplace").decode("utf-8") for word in corpus.words]
    matrix = _fit(model, corpus, names)
    return Vectors(corpus.words, matrix, subwords=Subwords(model.wv.vectors_ngrams, MIN_N, MAX_N))


class Pieces:
    """The corpus as lists of words, cut where gensim would silently drop the rest of a document."""

    def __init__(self, corpus: Corpus, names: list[str], epochs: int) -> None:
        self.corpus = corpus
        self.names = np.array(names, dtype=object)
        self.total = epochs * len(corpus.ids)
        self.done = 0

    def __iter__(self) -> Iterator[list[str]]:
        for document in self.corpus.documents():
            for start in range(0, len(document), MAX_WORDS_IN_BATCH):
                yield self.names[document[start : start + MAX_WORDS_IN_BATCH]].tolist()
            self.done += len(document)
            advance(min(self.done / self.total, 1.0))


def _arguments(settings: SkipgramOrCbow, seed: int) -> dict[str, Any]:
    return {
        "vector_size": settings.dimensions,
        "window": settings.window,
        "epochs": settings.epochs,
        "workers": settings.workers,
        "seed": seed,
        "alpha": settings.rate,
        # gensim's fixed floor would make a smaller rate rise during training.
        "min_alpha": min(1e-4, settings.rate),
        "sample": settings.sample,
        "negative": settings.negatives,
        "sg": int(settings.architecture == "skipgram"),
        "min_count": 1,
        "sorted_vocab": 0,
    }


def _fit(model: Word2Vec, corpus: Corpus, names: list[str]) -> Matrix:
    """Train, and return a row for each of the corpus's words, which gensim knows by `names`."""
    model.build_vocab_from_freq(dict(zip(names, corpus.counts.tolist(), strict=True)))
    pieces = Pieces(corpus, names, model.epochs)
    trained, _ = model.train(pieces, total_words=len(corpus.ids), epochs=model.epochs)
    if trained < 2:
        raise InputError(
            f"The corpus is too small to train on: sample={model.sample} leaves nothing to learn "
            f"from its {len(corpus.ids):,} words. Give more text, or set sample=0."
        )
    return model.wv.vectors[[model.wv.key_to_index[name] for name in names]]
