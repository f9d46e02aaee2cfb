"""The evidence model on a fixed pool: refitted as answers come, it says what to ask next."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from clinembed.classification.models.evidence.features import Reading, Vocabulary
from clinembed.classification.models.evidence.finding import Finding, Weights
from clinembed.classification.models.evidence.odds import SENTENCES_ALONE, Design, Floats, Rows

Mask = NDArray[np.bool_]
_TRIES = 2  # answers on each seed term, before the model's own doubts take over
_SUSPECT = np.log(2)  # a sentence matters once it has twice the odds of an ordinary one
_COMPANIONS = 8  # terms that keep company with the keywords, and may be other words for them
_CAUTION = 10  # reports without a keyword that each term is supposed to be in besides
_LEAD_SHARE = 0.2  # of all answers, at most, go to leads


class Features(NamedTuple):
    design: Design
    whole: csr_array


class Doubt(NamedTuple):
    """A report to ask about, and the sentence in question."""

    row: int
    start: int
    end: int


class Learner:
    """`options` are those of `MentionFinder`. `labels` map a text's row to its answer."""

    def __init__(
        self,
        texts: Sequence[str],
        keywords: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.texts, self.options = texts, options or {}
        self._finding = Finding(keywords, self.options)
        self._reading = reading = self._read(texts)
        self._vocabulary = Vocabulary.learn(reading)
        features = self._vocabulary.features(reading)
        self._pool = Features(self._finding.design(features, learn=True), features.whole)
        # The same words in the same section say the same, whichever report they are in.
        pairs = reading.wording * len(reading.sections) + reading.section
        self._statement = np.unique(pairs, return_inverse=True)[1]
        self._keyword, self._seeds = self._mentioning(keywords), dict[str, Mask]()
        self._affirmed = self._any(self._pool.design.prior > 0)
        self._companions = self._find_companions()
        self._ahead: tuple[Mapping[int, bool], int, Floats] | None = None

    def _read(self, texts: Sequence[str]) -> Reading:
        return Reading(texts, self.options.get("headings"), self.options.get("cues"), None)

    def _mentioning(self, terms: Sequence[str], affirmed: bool = False) -> Mask:
        """The sentences that mention one of these terms, or only those that affirm one."""
        found = Finding(terms, self.options).mentions(self._reading)
        rows = [row for row, mention, _ in found if mention.affirmed or not affirmed]
        return np.isin(np.arange(len(self._statement)), rows)

    def _find_companions(self) -> list[Mask]:
        """The other sentences of each term whose reports most often affirm a keyword too.

        So "the heart is enlarged" is found from "cardiomegaly", before any answer.
        """
        design, other = self._pool.design, ~self._keyword
        places = design.owner[other], design.wording[other]
        shape = len(self.texts), design.words.shape[0]
        has = (csr_array((np.ones(other.sum()), places), shape) @ design.words).sign()
        together, reports = self._affirmed @ has, has.sum(axis=0)
        share = together / (reports + _CAUTION)
        likely = np.flatnonzero((share > 2 * self._affirmed.mean()) & (together < reports))
        best = likely[np.argsort(-share[likely], kind="stable")[:_COMPANIONS]]
        return list((design.words[:, best].toarray() > 0).T[:, design.wording] & other)

    def seed(self, terms: Sequence[str]) -> None:
        """Have sentences that affirm each of these terms asked about first."""
        known = self._seeds
        self._seeds = {t: known[t] if t in known else self._mentioning([t], True) for t in terms}

    def features(self, texts: Sequence[str]) -> Features:
        features = self._vocabulary.features(self._read(texts))
        return Features(self._finding.design(features), features.whole)

    def _reports(self, rows: Collection[int]) -> Mask:
        mask = np.zeros(len(self.texts), dtype=bool)
        mask[list(rows)] = True
        return mask

    def _fit(self, labels: Mapping[int, bool], with_whole: bool) -> Weights:
        """A term that no labelled report has keeps a weight of zero, so the fit leaves it out."""
        design, whole = self._pool
        weights = Weights(
            np.zeros(design.context.shape[1] + design.words.shape[1]),
            np.zeros(whole.shape[1]),
            SENTENCES_ALONE,
        )
        if not labels:
            return weights
        rows, part = sorted(labels), design.only(self._reports(labels))
        terms = np.unique(part.words.indices)
        whole_terms = terms if with_whole else terms[:0]
        fitted = self._finding.solve(
            replace(part, words=part.words[:, terms]),
            whole[rows][:, whole_terms],
            [self.texts[row] for row in rows],
            np.array([labels[row] for row in rows], dtype=np.int8),
            None,
        ).weights
        width = design.context.shape[1]
        weights.sentence[np.r_[:width, width + terms]] = fitted.sentence
        weights.whole[whole_terms] = fitted.whole
        return weights._replace(blend=fitted.blend)

    def scores(self, labels: Mapping[int, bool], features: Features | None = None) -> Floats:
        """The probabilities of the pool's reports, or of others."""
        return expit(self._fit(labels, with_whole=True).logits(*(features or self._pool))[1])

    def _logits(self, labels: Mapping[int, bool]) -> Floats:
        """Of the sentences. The whole-report term is left out, since it points at none."""
        if self._ahead:
            known, awaited, logits = self._ahead
            if known == {row: label for row, label in labels.items() if row != awaited}:
                return logits
        return self._pool.design.logits(self._fit(labels, with_whole=False).sentence)[0]

    def fit_ahead(self, labels: Mapping[int, bool], awaited: int) -> None:
        """Fit now, for a choice that need not wait for the `awaited` row's answer to be learned."""
        self._ahead = labels, awaited, self._logits(labels)

    def choose(self, labels: Mapping[int, bool], among: Rows, n: int = 1) -> Rows:
        return np.array([doubt.row for doubt in self.doubts(labels, among, n)], dtype=np.int64)

    def doubts(
        self, labels: Mapping[int, bool], among: Rows, n: int = 1, ignored: Collection[int] = ()
    ) -> list[Doubt]:
        """Return the reports whose open sentences leave the model most in doubt, at most `n`.

        No two have the same sentence in question. Ties keep the order of `among`.
        """
        design, logits = self._pool.design, self._logits(labels)
        answered = self._reports([*labels, *ignored])
        settled, decided = self._settled(logits, labels, answered)
        untried = np.zeros(len(logits), dtype=bool)
        for affirming in self._seeds.values():
            if (self._any(affirming) & answered).sum() < _TRIES:
                untried |= affirming
        is_open = ~settled & ~decided[design.owner] & self._reports(among)[design.owner]
        leads, followed = self._leads(labels, answered)
        room = max(int(_LEAD_SHARE * (answered.sum() + n)) - followed, 0)
        found = np.zeros(0, dtype=np.int64)
        for asked, most in (untried, n), (leads & (logits < 0), room), (self._mattering(logits), n):
            if len(found) < n and most and (asked := asked & is_open).any():
                found = np.r_[found, self._in_doubt(logits, asked, among)[:most]]
                is_open &= ~self._reports(design.owner[found])[design.owner]
                is_open &= ~np.isin(self._statement, self._statement[found])
        return [Doubt(int(design.owner[at]), *self._reading.sentences[at][:2]) for at in found[:n]]

    def _in_doubt(self, logits: Floats, asked: Mask, among: Rows) -> Rows:
        """Each report's strongest asked sentence, from the report nearest to even odds."""
        logits, among = np.where(asked, logits, -np.inf), among[self._any(asked)[among]]
        distance = np.abs(np.logaddexp.reduceat(logits, self._pool.design.firsts)[among])
        sentences = self._strongest(logits)[among[np.argsort(distance, kind="stable")]]
        return sentences[np.sort(np.unique(self._statement[sentences], return_index=True)[1])]

    def _leads(self, labels: Mapping[int, bool], answered: Mask) -> tuple[Mask, int]:
        """Return the sentences that may show what the rule misses, and the answers spent on such.

        Doubt alone never gets to these. A seed term or companion is followed in reports that
        affirm no keyword, until `_TRIES` more of them have failed than were accepted.
        """
        owner = self._pool.design.owner
        accepted = self._reports([row for row, positive in labels.items() if positive])
        leads, followed = np.zeros(len(owner), dtype=bool), np.zeros(len(answered), dtype=bool)
        for sentences in (*self._seeds.values(), *self._companions):
            tried = self._any(sentences) & answered & ~self._affirmed
            followed |= tried
            if (tried & ~accepted).sum() < (tried & accepted).sum() + _TRIES:
                leads |= sentences
        return leads & ~self._affirmed[owner], int(followed.sum())

    def _settled(
        self, logits: Floats, labels: Mapping[int, bool], answered: Mask
    ) -> tuple[Mask, Mask]:
        """Return the sentences that are known not to show the finding, and the decided reports.

        No sentence of a rejected report shows it. In any other that was answered, the strongest of
        the remaining sentences is taken to have decided, as it would in every report that has it.
        """
        statement = self._statement
        rejected = self._reports([row for row, positive in labels.items() if not positive])
        settled = np.isin(statement, statement[rejected[self._pool.design.owner]])
        strongest = self._strongest(np.where(settled, -np.inf, logits))[answered]
        return settled, self._any(np.isin(statement, statement[strongest]) & ~settled)

    def _mattering(self, logits: Floats) -> Mask:
        """The sentences with a keyword, or with words that the model has learned to suspect."""
        learned = logits - self._pool.design.prior
        matters = self._keyword | (learned > np.median(learned) + _SUSPECT)
        stand_ins = () if self._finding.has_keywords else self._seeds.values()
        return np.any([matters, *stand_ins], axis=0)

    def _any(self, sentences: Mask) -> Mask:
        """The reports that have one of these sentences."""
        return np.logical_or.reduceat(sentences, self._pool.design.firsts)

    def _strongest(self, logits: Floats) -> Rows:
        """Each report's sentence with the highest logit."""
        design = self._pool.design
        is_highest = logits == np.maximum.reduceat(logits, design.firsts)[design.owner]
        return np.maximum.reduceat(is_highest * np.arange(len(logits)), design.firsts)
