"""A quick classifier of whole reports: the filter by type, and the replay's baseline."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from clinembed.corpus.folds import Rows
from clinembed.text.mentions import MentionFinder
from clinembed.text.tokens import tokenize

_FEWEST = 3  # of each class, before the model's doubts mean anything


class TfidfLearner:
    """Logistic regression on TF-IDF. `labels` map a text's row to its answer."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._vectoriser = TfidfVectorizer(
            tokenizer=tokenize,
            token_pattern=None,
            ngram_range=(1, 2),
            sublinear_tf=True,
            min_df=2 if len(texts) > 100 else 1,
        )
        self._features = self._vectoriser.fit_transform(texts)
        self._seeded = np.zeros(len(texts), dtype=bool)

    def features(self, texts: Sequence[str]) -> Any:
        return self._vectoriser.transform(texts)

    def seed(self, terms: Sequence[str]) -> None:
        """Note the texts that affirm one of these terms."""
        finder = MentionFinder(terms)
        self._seeded = np.array([finder.affirms(text) for text in self.texts])

    def scores(self, labels: Mapping[int, bool], features: Any = None) -> NDArray[np.float64]:
        features = self._features if features is None else features
        if len(set(labels.values())) < 2:
            return np.full(features.shape[0], float(any(labels.values())))
        model = LogisticRegression(
            C=100, class_weight="balanced", solver="liblinear", random_state=0
        )
        model.fit(self._features[list(labels)], list(labels.values()))
        return np.asarray(model.predict_proba(features)[:, 1])

    def choose(self, labels: Mapping[int, bool], among: Rows, n: int = 1) -> Rows:
        """Return the rows most worth asking about. Ties keep the order of `among`."""
        positives = sum(labels.values())
        negatives = len(labels) - positives
        if min(positives, negatives) < _FEWEST:
            wanted = self._seeded[among] == (positives <= negatives)
            if wanted.any() or not (positives and negatives):
                return among[np.argsort(~wanted, kind="stable")[:n]]
        doubt = np.abs(self.scores(labels)[among] - 0.5)
        return among[np.argsort(doubt, kind="stable")[:n]]
