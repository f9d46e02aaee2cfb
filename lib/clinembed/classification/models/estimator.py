"""The user's own scikit-learn estimator, as a classifier of the study."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone

from clinembed.classification.models.classifier import Labelled, Probabilities, Recipe
from clinembed.corpus.shared_words import only_shared, shared_words
from clinembed.embeddings.sentences import pooled_words
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError, Unavailable
from clinembed.params.models import Estimator

_FILE = "estimators.skops"


def make_estimator(settings: Estimator) -> Any:
    if settings.folder and settings.folder not in sys.path:
        sys.path.insert(0, settings.folder)
    try:
        found = resolve_name(settings.estimator)
        is_ready = hasattr(found, "fit") and not isinstance(found, type)
        if is_ready:
            return clone(found).set_params(**settings.arguments)
        return check_estimator(found(**settings.arguments))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot make the estimator {settings.estimator}: {error}. Its module must be "
            "installed, or lie beside the params file."
        ) from error


def check_estimator(estimator: Any) -> Any:
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise InputError("give an estimator with fit and predict, such as LinearSVC()")
    return estimator


def code_files(settings: Estimator) -> list[Path]:
    """An edit to the user's module must train the model again. Nothing is imported here."""
    module = settings.estimator.replace(":", ".").split(".")[0]
    found = PathFinder.find_spec(module, [settings.folder] if settings.folder else None)
    if not found or not found.origin:
        return []
    if settings.folder and found.submodule_search_locations:
        return sorted(Path(found.origin).parent.rglob("*.py"))
    return [Path(found.origin)]


class EstimatorClassifier:
    """A fresh copy of the estimator for each label, on texts or on their mean word vectors."""

    def __init__(self, recipe: Recipe, estimator: Any = None) -> None:
        self.recipe, self.estimator = recipe, estimator
        self._can_be_exported = estimator is None  # as it is declared in the params
        stored = recipe.embedding if recipe.embedding and recipe.embedding.is_dir() else None
        self.vectors = Vectors.for_model(stored) if stored else None
        self.fitted: list[Any] = []

    def _inputs(self, texts: Sequence[str]) -> Any:
        if self.vectors is None:
            return list(texts)
        return pooled_words(self.vectors, texts, average=True)

    def _fresh_copy(self) -> Any:
        if self.estimator is None:
            self.estimator = make_estimator(Estimator.model_validate(self.recipe.settings))
        copy = clone(self.estimator, safe=False)
        settings = copy.get_params() if hasattr(copy, "get_params") else {}
        unseeded = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
        return copy.set_params(**dict.fromkeys(unseeded, self.recipe.seed)) if unseeded else copy

    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        texts, self.fitted = train.texts, []
        if self._can_be_exported and self.vectors is None:  # it may keep any word that it is shown
            shared = shared_words(zip(train.owners, texts, strict=True))
            texts = [only_shared(text, shared) for text in texts]
        inputs = self._inputs(texts)
        for column in train.labels.T:
            self.fitted.append(copy := self._fresh_copy())
            with _without_quotes(texts):
                copy.fit(inputs, column.astype(np.int64))
        return {"converged": not any(map(_ran_out_of_steps, self.fitted))}

    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        inputs = self._inputs(texts)
        with _without_quotes(texts):
            return np.column_stack([_scores(estimator, inputs) for estimator in self.fitted])

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        return np.zeros(len(texts), dtype=np.int64)

    def size(self) -> int:
        """Estimators have no common count of their parameters, so none is given."""
        return 0

    def save(self, folder: Path) -> None:
        from skops import io

        try:
            io.dump(self.fitted, folder / _FILE)
            foreign = _foreign_types(folder)
        except (TypeError, io.exceptions.UnsupportedTypeException) as error:
            foreign = [str(error)]
        if foreign:
            raise Unavailable(
                "An exported model holds no code, so only scikit-learn's own parts can be "
                f"exported, and this estimator has others: {', '.join(foreign)}."
            )
        if self.vectors is not None:
            self.vectors.save(folder / "embedding")

    def restore(self, folder: Path) -> None:
        from skops import io

        if foreign := _foreign_types(folder):
            raise InputError(f"{folder} would run code from {', '.join(foreign)}; export it again")
        try:
            self.fitted = io.load(folder / _FILE, io.get_untrusted_types(file=folder / _FILE))
        except (AttributeError, ImportError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"scikit-learn {sklearn.__version__} cannot read the estimator in {folder}: "
                f"{error}. Install the version that it was exported with, or export it again."
            ) from error


def _foreign_types(folder: Path) -> list[str]:
    from skops import io

    names = io.get_untrusted_types(file=folder / _FILE)
    return [name for name in names if not name.startswith("sklearn.") and name != "numpy.dtype"]


def _scores(estimator: Any, inputs: Any) -> Probabilities:
    """A margin passes through the logistic function, which puts its zero at one half."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(inputs), dtype=np.float64)[:, 1]
    if hasattr(estimator, "decision_function"):
        return expit(np.asarray(estimator.decision_function(inputs), dtype=np.float64))
    return np.asarray(estimator.predict(inputs), dtype=np.float64)


def _ran_out_of_steps(estimator: Any) -> bool:
    """Only these count their steps towards a tolerance; a boosted model uses all of its own."""
    last = estimator[-1] if hasattr(estimator, "steps") else estimator
    with suppress(AttributeError, TypeError):
        if hasattr(last, "coef_") or hasattr(last, "coefs_"):
            return bool(0 < last.max_iter <= np.max(last.n_iter_))
    return False


@contextmanager
def _without_quotes(texts: Sequence[str]) -> Iterator[None]:
    """scikit-learn's errors quote their input, and report text must stay out of logs."""
    try:
        yield
    except Exception as error:
        message = str(error)
        if not any(repr(text[:20])[1:-1] in message or text[:20] in message for text in texts):
            raise
        raise InputError(
            f"the estimator cannot read text ({type(error).__name__}). Start it with a vectoriser, "
            "or give it an embedding: 'reads: vectors' in the params, or embedding=NAME in Python."
        ) from None
