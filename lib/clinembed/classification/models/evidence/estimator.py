"""The evidence model as a scikit-learn classifier of raw texts."""

from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from clinembed.apply.model_folder import checked_texts
from clinembed.classification.models.classifier import Labelled, Probabilities
from clinembed.classification.models.evidence.model import EvidenceModel
from clinembed.classification.models.explanations import check_top, in_raw_text
from clinembed.corpus.preparation import prepare_block
from clinembed.datasets.hub import fetch_model
from clinembed.embeddings.sentences import Encodes, MeanOfWords, open_encoder
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, Unavailable
from clinembed.jobs.job import Context
from clinembed.text.mentions.cues import Cues
from clinembed.text.structure.headings import Headings


class EvidenceClassifier(ClassifierMixin, BaseEstimator):
    """Learns one 0/1 label from few examples, and names the sentence that shows it.

    It starts from the keyword rule, whose options `sections`, `uncertain`, `cues` and `headings`
    are those of `find_mentions`. `encoder` is None for words alone, or `Vectors`, a folder, a name
    on the hub, or any object with `encode(list_of_texts)`. A larger `strength` lets the model move
    further from the rule; by default it grows with the labels that contradict the rule.
    """

    def __init__(
        self,
        keywords: Sequence[str] = (),
        encoder: Vectors | Encodes | str | Path | None = None,
        *,
        sections: Sequence[str] | None = None,
        uncertain: bool = True,
        cues: Cues | None = None,
        headings: Headings | None = None,
        strength: float | None = None,
        device: str = "auto",
    ) -> None:
        self.keywords = keywords
        self.encoder = encoder
        self.sections = sections
        self.uncertain = uncertain
        self.cues = cues
        self.headings = headings
        self.strength = strength
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_class = False
        return tags

    def fit(
        self,
        X: Iterable[str],
        y: ArrayLike,
        validation: tuple[Iterable[str], ArrayLike] | None = None,
    ) -> Self:
        """`validation` is other texts and their labels, on which an unset strength is chosen."""
        given: Any = self.strength
        if given is not None and not (isinstance(given, Real) and 0 < float(given) < np.inf):
            raise InputError(f"strength is {given!r}; give a number above zero, or None")
        if validation is not None and (
            not isinstance(validation, Sequence) or len(validation) != 2
        ):
            raise InputError("give validation as a pair: (texts, labels)")
        train, held = _labelled(X, y), _labelled(*validation) if validation else None
        options = {n: getattr(self, n) for n in ("sections", "uncertain", "cues", "headings")}
        model = EvidenceModel([self.keywords], [options], _opened(self.encoder, self.device))
        notes = model.train(train, [self.strength], held if self.strength is None else None)
        self.model_, self.strength_ = model, notes["strengths"][0]
        self.converged_ = notes["converged"]
        self.classes_ = np.array([0, 1], dtype=bool if np.asarray(y).dtype == bool else np.int64)
        return self

    def predict_proba(self, X: Iterable[str]) -> Probabilities:
        """Return two columns: the probability of 0, and that of 1."""
        check_is_fitted(self)
        positive = self.model_.probabilities(_prepared(_texts(X)))
        return np.hstack([1 - positive, positive])

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        positive = self.predict_proba(X)[:, 1] >= 0.5
        return self.classes_[positive.astype(np.int64)]

    def explain(self, texts: Iterable[str], top: int = 1) -> pd.DataFrame:
        """Return each text's `top` sentences, the strongest first. An empty text has none.

        The sentence is `texts[text_index][start:end]`. `probability` is its own, and
        `report_probability` that of the whole text.
        """
        check_is_fitted(self)
        check_top(top)
        raw = _texts(texts)
        prepared = _prepared(raw)
        return in_raw_text(self.model_.explain(prepared, top).drop(columns="label"), raw, prepared)


def _texts(texts: Iterable[str]) -> list[str]:
    if getattr(texts, "ndim", 1) != 1 or not isinstance(texts, Iterable):
        raise InputError("give the texts as a list or as one column, such as reports['text']")
    return checked_texts(texts)


def _prepared(texts: list[str]) -> list[str]:
    return prepare_block(texts, None)[0]


def _labelled(texts: Iterable[str], labels: ArrayLike) -> Labelled:
    raw, values = _texts(texts), np.asarray(labels)
    if values.shape not in ((len(raw),), (len(raw), 1)):
        raise InputError(
            f"there are {len(raw)} texts, but the labels have the shape {values.shape}; "
            "give one label for each text, and fit one classifier for each finding"
        )
    if not raw:
        raise InputError("there are no texts to learn from; give at least one, with its label")
    for place, value in enumerate(values.ravel().tolist()):
        if pd.isna(value) or value not in (0, 1):
            raise InputError(f"label {place} is {value!r}; give 0 or 1, or leave that text out")
    return Labelled(_prepared(raw), values.astype(np.int8).reshape(-1, 1))


def _opened(encoder: Any, device: str) -> Encodes | None:
    if isinstance(encoder, Vectors):
        return MeanOfWords(encoder)
    if isinstance(encoder, str | Path):
        if Path(encoder).is_dir():
            return open_encoder(Path(encoder), device)
        if isinstance(encoder, Path) or Path(encoder).exists() or encoder.startswith((".", "/")):
            raise InputError(
                f"encoder: {encoder} is not a folder. Give a model's folder, or read a file of "
                "word vectors with load_vectors."
            )
        try:
            return open_encoder(fetch_model(encoder, "main", Context()), device)
        except Unavailable as error:
            raise InputError(
                f"encoder: '{encoder}' is no folder, and could not be had from the hub. "
                "Check the name, or give the folder that holds the model."
            ) from error
    if encoder is None or callable(getattr(encoder, "encode", None)):
        return encoder
    raise InputError(
        f"encoder is a {type(encoder).__name__}; give Vectors, a folder, a name on the hub, "
        "or an object with encode(texts)"
    )
