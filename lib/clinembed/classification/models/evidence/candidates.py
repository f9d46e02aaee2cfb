"""The evidence model of a class or a number: candidates in the text, weighed by labels on reports.

A candidate is a place that proposes an answer. Its odds follow from its surroundings, by weights
that all answers share, and an answer's probability is its candidates' share of the report's odds.
No span is labelled: training makes the candidates that agree with the label likely.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from clinembed.classification.models.evidence.odds import Floats, Rows, fit_weights
from clinembed.classification.models.evidence.terms import presence
from clinembed.corpus.shared_words import shared_terms
from clinembed.text.memory import remembered
from clinembed.text.tokens import numbered

_TOKEN = re.compile(r"[a-z]+|\d+|[^\w\s.]")
_BEFORE, _AFTER, _STEM = 8, 5, 6
_FLAG_SPREAD, _TERM_SPREAD, _KNEE = 1.0, 0.4, 3.0


class Candidate(NamedTuple):
    """`flags` say what kind of place it is, each by an amount, and `terms` what words are near."""

    answer: Any
    prior: float  # its logit before any learning
    flags: Mapping[str, float]
    terms: Sequence[str] = ()
    start: int = 0
    end: int = 0  # 0 for a candidate that stands for the whole report


def terms_around(folded: str, start: int, end: int) -> list[str]:
    """Return the stems on either side of a span, and again the nearest two with their places.

    Full stops are passed over, since a scanned report has one at every line end.
    """
    before = _TOKEN.findall(folded[max(start - 15 * _BEFORE, 0) : start])[: -_BEFORE - 1 : -1]
    after = _TOKEN.findall(folded[end : end + 15 * _AFTER])[:_AFTER]
    terms = []
    for side, tokens in (("<", before), (">", after)):
        stems = ["0" if token.isdigit() else token[:_STEM] for token in tokens]
        terms += [side + stem for stem in stems]
        terms += [f"{side}{place} {stem}" for place, stem in enumerate(stems[:2])]
    return terms


@dataclass(frozen=True)
class Reader:
    """Reads a text. Readers with the same `settings` share what is remembered of it."""

    settings: str
    read: Callable[[str], Any] = field(compare=False)

    def __call__(self, text: str) -> Any:
        return _recall(text, self)


@remembered
def _recall(text: str, reader: Reader) -> Any:
    return reader.read(text)


@dataclass(frozen=True)
class _Design:
    """A row for each candidate. Every report has one, and a report's are adjacent."""

    owner: Rows
    prior: Floats
    columns: csr_array

    def shares(self, logits: Floats) -> tuple[Floats, Floats]:
        """Return each candidate's share of its report's odds, and the log of each report's."""
        totals = np.logaddexp.reduceat(logits, np.flatnonzero(np.diff(self.owner, prepend=-1)))
        return np.exp(logits - totals[self.owner]), totals

    def loss(self, weights: Floats, is_right: NDArray[np.bool_]) -> tuple[float, Floats]:
        logits = self.prior + self.columns @ weights
        shares, totals = self.shares(logits)
        right_shares, right_totals = self.shares(np.where(is_right, logits, -np.inf))
        return float((totals - right_totals).sum()), (shares - right_shares) @ self.columns


@dataclass(frozen=True)
class CandidateWeights:
    flags: list[str]
    terms: list[str]
    weights: list[float]

    @classmethod
    def learn(
        cls,
        reports: Sequence[Sequence[Candidate]],
        answers: Sequence[Any],
        owners: Sequence[Hashable],
    ) -> tuple["CandidateWeights", bool]:
        """Return the weights, and whether they converged. Each report needs a right candidate.

        A term is learned only if two of the reports' owners have it.
        """
        pairs = [(owner, c) for owner, own in zip(owners, reports, strict=True) for c in own]
        flags = sorted({flag for _, candidate in pairs for flag in candidate.flags})
        terms = sorted(shared_terms((owner, candidate.terms) for owner, candidate in pairs))
        right = [
            c.answer == answer for answer, own in zip(answers, reports, strict=True) for c in own
        ]
        spreads = np.repeat([_FLAG_SPREAD, _TERM_SPREAD], [len(flags), len(terms)])
        design = cls(flags, terms, [])._design(reports)
        weights, converged = fit_weights(
            design, np.array(right), spreads, np.full(len(spreads), _KNEE)
        )
        return cls(flags, terms, weights.tolist()), converged

    def _design(self, reports: Sequence[Sequence[Candidate]]) -> _Design:
        found, column_of = list(chain(*reports)), numbered(self.flags)
        cells = [
            (amount, row, column_of[flag])
            for row, candidate in enumerate(found)
            for flag, amount in candidate.flags.items()
            if flag in column_of
        ]
        amounts, *places = np.array(cells).reshape(-1, 3).T
        flags = csr_array((amounts, np.array(places, np.int32)), (len(found), len(self.flags)))
        terms = presence([candidate.terms for candidate in found], numbered(self.terms))
        owner = np.repeat(np.arange(len(reports)), [len(own) for own in reports])
        return _Design(owner, np.array([c.prior for c in found]), hstack([flags, terms], "csr"))

    def weigh(self, reports: Sequence[Sequence[Candidate]]) -> list["Weighed"]:
        if not reports:
            return []
        design = self._design(reports)
        shares = iter(design.shares(design.prior + design.columns @ np.array(self.weights))[0])
        return [Weighed([(float(next(shares)), c) for c in own]) for own in reports]


class Weighed(NamedTuple):
    """One report's candidates, each after its probability."""

    candidates: list[tuple[float, Candidate]]

    def answers(self) -> Counter[Any]:
        """Return each answer's probability."""
        totals = Counter[Any]()
        for share, candidate in self.candidates:
            totals[candidate.answer] += share  # type: ignore[assignment]
        return totals

    def best(self, but: Any = None) -> tuple[Any, float]:
        """Return the likeliest answer, and its probability."""
        return next(pair for pair in self.answers().most_common() if pair[0] != but)

    def places(self, answer: Any) -> list[Candidate]:
        """Return the spans that propose an answer, the strongest first."""
        ranked = sorted(self.candidates, key=lambda pair: -pair[0])
        return [c for _, c in ranked if c.answer == answer and c.end]
