"""One label's model: it starts from the keyword rule, and learns the corrections."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import logit

from clinembed.classification.models.evidence.features import Features, Reading
from clinembed.classification.models.evidence.odds import (
    SENTENCES_ALONE,
    Design,
    Floats,
    Rows,
    fit_blend,
    fit_weights,
)
from clinembed.classification.models.evidence.terms import (
    is_made_of,
    mention_flags,
    mention_terms,
    presence,
)
from clinembed.text.memory import remembered
from clinembed.text.mentions import Mention, MentionFinder
from clinembed.text.structure import Sentence, in_scope
from clinembed.text.tokens import numbered

# Logits before any learning. A report's unaffirmed sentences share the background between them,
# so that length alone never makes a report positive.
_AFFIRMED = 2.5
_BACKGROUND = -5.0
_BACKGROUND_WITHOUT_KEYWORDS = -3.0
_OUT_OF_SCOPE = -3.0

# The spreads of the weights. A term's is the strength itself, and a vector's is a multiple of it.
_FLAG_SPREAD = 1.5
_VECTOR_SPREAD = 3.0
# A few terms decide a finding, so their penalty soon turns linear. The others' stays square.
_TERM_KNEE = 0.3
_OTHER_KNEE = 10.0

_WHOLE_C = 10.0
_INNER_FOLDS = 3
_FEWEST_ERRORS = 10  # of the rule; fewer cannot show that a whole-report term helps


def default_strength(n_errors: int) -> float:
    """The more labels contradict the rule, the further the model may move from it."""
    return float(np.clip(np.sqrt(n_errors) / 5, 0.2, 3.0))


class Weights(NamedTuple):
    sentence: Floats
    whole: Floats  # of the report's TF-IDF
    blend: Floats  # what multiplies the sentences' logit and the whole report's; an intercept

    def logits(self, design: Design, whole: csr_array) -> tuple[Floats, Floats]:
        """Return the sentences' logits and the reports', each with the whole-report term."""
        sentences, reports = design.logits(self.sentence)
        shift = self.blend[1] * (whole @ self.whole) + self.blend[2]
        return self.blend[0] * sentences + shift[design.owner], self.blend[0] * reports + shift


class Fit(NamedTuple):
    weights: Weights
    converged: bool
    strength: float


def _inner_folds(texts: Sequence[str], labels: NDArray[np.int8]) -> Rows | None:
    """Deal out each class in turn, keeping repeated texts together. Too few give None."""
    groups = pd.factorize(np.array(texts, dtype=object))[0]
    order = np.argsort(np.bincount(groups, labels) > 0, kind="stable")
    folds = (np.argsort(order) % _INNER_FOLDS)[groups]
    enough = all(len(set(folds[labels == side])) == _INNER_FOLDS for side in (0, 1))
    return folds if enough else None


def _fit_whole(whole: csr_array, labels: NDArray[np.int8]) -> tuple[Floats, float]:
    from sklearn.linear_model import LogisticRegression  # slow to import, and not for predicting

    regression = LogisticRegression(
        C=_WHOLE_C, class_weight="balanced", solver="liblinear", random_state=0
    )
    regression.fit(whole, labels)
    return regression.coef_[0], regression.intercept_[0]


class _WholeTerm:
    """The regression on whole reports, which is the same at every strength.

    It and the sentences fit their training labels too well to be weighed or calibrated on them,
    so each gives logits for the inner folds that it did not see.
    """

    def __init__(
        self, design: Design, whole: csr_array, labels: NDArray[np.int8], folds: Rows
    ) -> None:
        self._design, self._labels, self._held_out = design, labels, np.zeros(len(labels))
        self._folds = [(folds == n, design.only(folds != n)) for n in range(_INNER_FOLDS)]
        for held, _ in self._folds:
            weights, intercept = _fit_whole(whole[~held], labels[~held])
            self._held_out[held] = whole[held] @ weights + intercept
        self._weights, self._intercept = _fit_whole(whole, labels)

    def blended(self, spreads: Floats, knees: Floats) -> tuple[Floats, Floats]:
        """Return its weights, and its blend with sentences that are fitted under this penalty."""
        sentences = np.zeros(len(self._labels))
        for held, others in self._folds:
            inner, _ = fit_weights(others, self._labels[~held], spreads, knees)
            sentences[held] = self._design.logits(inner)[1][held]
        blend = fit_blend(sentences, self._held_out, self._labels)
        blend[2] += blend[1] * self._intercept
        return self._weights, blend


@remembered
def _mentions(
    text: str, finder: MentionFinder, sentences: tuple[Sentence, ...]
) -> list[tuple[int, Mention, list[str]]]:
    """Return each mention, with the number of its sentence and the terms around it."""
    found = []
    for mention in finder.find(text, sentences):
        at = bisect_right(sentences, mention.start, key=lambda s: s.start) - 1
        found.append((at, mention, mention_terms(text, sentences[at], mention)))
    return found


class Finding:
    """One label's rule and weights."""

    flags: list[str]
    terms: list[str]
    weights: Weights

    def __init__(self, keywords: Sequence[str], options: Mapping[str, Any]) -> None:
        self.finder = MentionFinder(keywords, **options)
        self.sections = options.get("sections")
        self.has_keywords = len(keywords) > 0
        self.background = _BACKGROUND if self.has_keywords else _BACKGROUND_WITHOUT_KEYWORDS

    def mentions(self, reading: Reading) -> Iterator[tuple[int, Mention, list[str]]]:
        """Yield each mention, with its sentence's row and the terms around it."""
        first = 0
        for text, sentences in zip(reading.texts, reading.split, strict=True):
            for at, mention, terms in _mentions(text, self.finder, tuple(sentences)):
                yield first + at, mention, terms
            first += len(sentences)

    def design(
        self, features: Features, learn: bool = False, shared: Container[str] | None = None
    ) -> Design:
        """With `shared`, it learns only terms that are made of those words."""
        reading = features.reading
        found = list(self.mentions(reading)) if self.has_keywords else []
        rows = np.array([row for row, _, _ in found], dtype=np.int64)
        flags = [mention_flags(mention) for _, mention, _ in found]
        terms = [near for _, _, near in found]
        # Every sentence has the first flag, so its weight is the intercept.
        places = [["any", f"in {name}"] if name else ["any"] for name in reading.sections]
        if learn:
            self.flags = list(dict.fromkeys(chain(*places, *flags)))
            self.terms = list(dict.fromkeys(chain(*terms)))
            if shared is not None:
                self.terms = sorted(term for term in self.terms if is_made_of(term, shared))
        columns = numbered([*self.flags, *self.terms])
        of_mentions = presence([a + b for a, b in zip(flags, terms, strict=True)], columns)
        shape = len(reading.owner), len(rows)
        holds = csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), shape)
        context = presence(places, columns)[reading.section] + (holds @ of_mentions).sign()

        outside = np.array([not in_scope(name, self.sections) for name in reading.sections])
        prior = self.background - np.log(reading.lengths)[reading.owner]
        prior += _OUT_OF_SCOPE * outside[reading.section]
        prior[[row for row, mention, _ in found if mention.affirmed]] = _AFFIRMED
        worded = features.words, features.vectors
        return Design(reading.owner, reading.wording, prior, context, *worded)

    def solve(
        self,
        design: Design,
        whole: csr_array,
        texts: Sequence[str],
        labels: NDArray[np.int8],
        strength: float | None,
    ) -> Fit:
        """Return the fit at one strength."""
        return next(self.fits(design, whole, texts, labels, [strength]))

    def fits(
        self,
        design: Design,
        whole: csr_array,
        texts: Sequence[str],
        labels: NDArray[np.int8],
        strengths: Sequence[float | None],
    ) -> Iterator[Fit]:
        """Yield a fit at each strength, where None is the default.

        `whole` is the texts' TF-IDF. If it has no columns, the sentences alone are fitted.
        """
        n_errors = int(((np.maximum.reduceat(design.prior, design.firsts) > 0) != labels).sum())
        widths = len(self.flags), len(self.terms) + design.words.shape[1], design.vectors.shape[1]
        knees = np.repeat([_OTHER_KNEE, _TERM_KNEE, _OTHER_KNEE], widths)
        no_whole = np.zeros(whole.shape[1])
        folds = (
            _inner_folds(texts, labels) if n_errors >= _FEWEST_ERRORS and len(no_whole) else None
        )
        whole_term = None if folds is None else _WholeTerm(design, whole, labels, folds)

        for strength in (given or default_strength(n_errors) for given in strengths):
            spreads = np.repeat([_FLAG_SPREAD, strength, _VECTOR_SPREAD * strength], widths)
            if labels.min() == labels.max():
                # One class shows no contrast. The rule stands, or else the share of positives.
                share = logit((labels.sum() + 1) / (len(labels) + 2))
                blend = np.array([1, 0, 0 if self.has_keywords else share - self.background])
                yield Fit(Weights(np.zeros(len(spreads)), no_whole, blend), True, strength)
                continue
            sentence, converged = fit_weights(design, labels, spreads, knees)
            rest = whole_term.blended(spreads, knees) if whole_term else (no_whole, SENTENCES_ALONE)
            yield Fit(Weights(sentence, *rest), converged, strength)
