"""The evidence model as a scikit-learn classifier of raw texts."""

from collections.abc import Iterable, Mapping, Sequence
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
from clinembed.classification.models.evidence.classes import ClassModel
from clinembed.classification.models.evidence.model import EvidenceModel
from clinembed.classification.models.explanations import check_top, in_raw_text
from clinembed.corpus.folds import text_groups
from clinembed.corpus.preparation import prepare_block
from clinembed.datasets.hub import fetch_model
from clinembed.embeddings.sentences import Encodes, MeanOfWords, open_encoder
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, Unavailable
from clinembed.jobs.job import Context
from clinembed.params.base import check_keywords
from clinembed.text.mentions.cues import Cues
from clinembed.text.structure.headings import Headings


class EvidenceClassifier(ClassifierMixin, BaseEstimator):
    """Learns one 0/1 label from few examples, and names the sentence that shows it.

    Given a list of `keywords` for each class, as a dict, it learns one class of several.

    It starts from the keyword rule, whose options `sections`, `uncertain`, `cues` and `headings`
    are those of `find_mentions`. `encoder` is None for words alone, or `Vectors`, a folder, a name
    on the hub, or any object with `encode(list_of_texts)`. A larger `strength` lets the model move
    further from the rule; by default it grows with the labels that contradict the rule.
    """

    def __init__(
        self,
        keywords: Sequence[str] | Mapping[Any, Sequence[str]] = (),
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
        tags.classifier_tags.multi_class = isinstance(self.keywords, Mapping)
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
        options = {n: getattr(self, n) for n in ("sections", "uncertain", "cues", "headings")}
        if isinstance(self.keywords, Mapping):
            return self._fit_classes(self.keywords, options, *paired(X, y))
        check_keywords(self.keywords)
        train, held = _labelled(X, y), _labelled(*validation) if validation else None
        model = EvidenceModel([self.keywords], [options], _opened(self.encoder, self.device))
        notes = model.train(train, [self.strength], held if self.strength is None else None)
        self.model_: EvidenceModel | ClassModel = model
        self.strength_ = notes["strengths"][0]
        self.converged_ = notes["converged"]
        self.classes_ = np.array([0, 1], dtype=bool if np.asarray(y).dtype == bool else np.int64)
        return self

    def _fit_classes(
        self, keywords: Mapping[Any, Sequence[str]], options: dict, texts: list[str], labels: list
    ) -> Self:
        """With no class named, the classes are those among the labels."""
        named = list(keywords or dict.fromkeys(pd.Series(labels).dropna().tolist()))
        if len(named) < 2 or len({isinstance(name, str) for name in named}) > 1:
            raise InputError("keywords: give two or more classes, all as names or all as numbers")
        classes = sorted(named)
        for place, label in enumerate(labels):
            if pd.isna(label) or label not in classes:
                raise InputError(
                    f"label {place} is {label!r}, which is none of the classes. Add it to the "
                    "keywords, with an empty list if it has none, or leave that text out."
                )
        own = [keywords.get(name, ()) for name in classes]
        for words in own:
            check_keywords(words)
        model = ClassModel(own, options, _opened(self.encoder, self.device))
        answers = list(map(classes.index, labels))
        self.converged_ = model.train(model.read(texts), answers, text_groups(texts).tolist())
        self.model_, self.classes_ = model, np.array(classes)
        return self

    def predict_proba(self, X: Iterable[str]) -> Probabilities:
        """Return a column for each of `classes_`."""
        check_is_fitted(self)
        found = self.model_.probabilities(prepared_texts(X)[1])
        return found if isinstance(self.model_, ClassModel) else np.hstack([1 - found, found])

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        found = self.predict_proba(X)
        of_classes = isinstance(self.model_, ClassModel)
        return self.classes_[
            found.argmax(axis=1) if of_classes else (found[:, 1] >= 0.5).astype(int)
        ]

    def explain(self, texts: Iterable[str], top: int = 1) -> pd.DataFrame:
        """Return each text's `top` sentences, the strongest first. An empty text has none.

        The sentence is `texts[text_index][start:end]`. `probability` is its own, and
        `report_probability` that of the whole text. With classes, the sentences are those for the
        likeliest one, which is the `label`, and both probabilities are that class's.
        """
        check_is_fitted(self)
        check_top(top)
        raw, prepared = prepared_texts(texts)
        found = in_raw_text(self.model_.explain(prepared, top), raw, prepared)
        label = found.pop("label")
        if isinstance(self.model_, ClassModel):
            return found.assign(report_probability=found["probability"], label=self.classes_[label])
        return found


def prepared_texts(texts: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the texts as they were given, and as a model reads them."""
    if getattr(texts, "ndim", 1) != 1 or not isinstance(texts, Iterable):
        raise InputError("give the texts as a list or as one column, such as reports['text']")
    raw = checked_texts(texts)
    return raw, prepare_block(raw, None)[0]


def paired(texts: Iterable[str], labels: ArrayLike) -> tuple[list[str], list[Any]]:
    """Return the prepared texts and their labels, once it is clear that each has one."""
    prepared, values = prepared_texts(texts)[1], np.asarray(labels, dtype=object)
    if values.shape not in ((len(prepared),), (len(prepared), 1)):
        raise InputError(
            f"there are {len(prepared)} texts, but the labels have the shape {values.shape}; "
            "give one label for each text, and fit one classifier for each finding"
        )
    if not prepared:
        raise InputError("there are no texts to learn from; give at least one, with its label")
    return prepared, values.ravel().tolist()


def _labelled(texts: Iterable[str], labels: ArrayLike) -> Labelled:
    prepared, values = paired(texts, labels)
    for place, value in enumerate(values):
        if pd.isna(value) or value not in (0, 1):
            raise InputError(
                f"label {place} is {value!r}; give 0 or 1, or leave that text out. For one class "
                "of several, give the keywords as a dict by class, which may be empty."
            )
    return Labelled(prepared, np.array(values, dtype=np.int8).reshape(-1, 1))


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
