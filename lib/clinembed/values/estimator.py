"""The evidence model for a number, as a scikit-learn estimator of raw texts."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from clinembed.classification.models.evidence.estimator import paired, prepared_texts
from clinembed.classification.models.explanations import in_raw_text
from clinembed.corpus.folds import text_groups
from clinembed.corpus.typed_labels import read_number
from clinembed.errors import InputError
from clinembed.params.base import check_keywords
from clinembed.readers.values import Unreadable
from clinembed.values.model import ValueModel


class ValueExtractor(BaseEstimator):
    """Learns which number of a report is a label's value, such as a size or a count.

    It looks near the `keywords`, or everywhere if there are none. With a `unit`, measurements are
    converted to it. Without one the value is a count or a score, and measurements are passed over.
    """

    def __init__(self, keywords: Sequence[str] = (), unit: str | None = None) -> None:
        self.keywords = keywords
        self.unit = unit

    def fit(self, X: Iterable[str], y: ArrayLike) -> Self:
        """A value is a number, a text such as "12 mm", or NaN or None where none is stated."""
        check_keywords(self.keywords)
        if not isinstance(self.unit, str | None):
            raise InputError(f"unit is {self.unit!r}; give a name such as 'mm', or None")
        (texts, values), model = paired(X, y), ValueModel(self.keywords, self.unit, {})
        owners = text_groups(texts).tolist()
        self.converged_ = model.train(model.read(texts), self._numbers(values), owners)
        self.model_ = model
        return self

    def _numbers(self, values: Iterable[Any]) -> list[float]:
        numbers = []
        for place, value in enumerate(values):
            is_number = pd.isna(value) or (isinstance(value, Real) and np.isfinite(float(value)))
            try:
                numbers.append(
                    np.nan
                    if pd.isna(value)
                    else float(value)
                    if is_number
                    else read_number(str(value), self.unit)
                )
            except Unreadable as error:
                raise InputError(f"label {place}: {error}") from None
        return numbers

    def predict(self, X: Iterable[str]) -> NDArray[np.float64]:
        """Return each text's value, or NaN where none is stated."""
        check_is_fitted(self)
        return self.model_.extract(prepared_texts(X)[1])["value"].to_numpy()

    def score(self, X: Iterable[str], y: ArrayLike) -> float:
        """Return the share of texts whose value is exactly right, "not stated" included."""
        truth = self._numbers(np.ravel(np.asarray(y, dtype=object)))
        return float(np.isclose(self.predict(X), truth, 1e-6, equal_nan=True).mean())

    def explain(self, texts: Iterable[str]) -> pd.DataFrame:
        """Return a row for each text that has a value: `text_index`, `value` and `probability`.

        It is written at `texts[text_index][start:end]`. A sum spans all its terms, and a count of
        zero that rests on the lack of any keyword has an empty span.
        """
        check_is_fitted(self)
        raw, prepared = prepared_texts(texts)
        found = self.model_.extract(prepared).dropna().reset_index(names="text_index")
        return in_raw_text(found, raw, prepared)
