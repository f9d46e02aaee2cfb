"""The evidence model of several labels, which share one reading of the reports."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from clinembed.classification.models.classifier import Labelled
from clinembed.classification.models.evidence.features import Features, Reading, Vocabulary
from clinembed.classification.models.evidence.finding import Finding, Fit
from clinembed.classification.models.evidence.odds import Design, Floats, log_losses
from clinembed.errors import InputError
from clinembed.params.models import Evidence

if TYPE_CHECKING:
    from clinembed.embeddings.sentences import Encodes

_STRENGTHS = Evidence().strengths


def _choose(fits: list[Fit], design: Design, whole: csr_array, labels: NDArray[np.int8]) -> Fit:
    """Leave the first only for a gain of over a standard error: rare findings validate noisily."""
    losses = np.array([log_losses(fit.weights.logits(design, whole)[1], labels) for fit in fits])
    gains = losses[0] - losses
    return fits[int(np.argmax(gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(len(labels))))]


class EvidenceModel:
    """It takes prepared texts. `options` holds each label's arguments of `MentionFinder`."""

    vocabulary: Vocabulary
    shared_only = False  # whether it learns only the words that two patients have

    def __init__(
        self,
        keywords: Sequence[Sequence[str]],
        options: Sequence[Mapping[str, Any]],
        encoder: "Encodes | None",
    ) -> None:
        self.findings = [Finding(*label) for label in zip(keywords, options, strict=True)]
        self.encoder, self._headings = encoder, options[0].get("headings")
        if any(given.get("headings") != self._headings for given in options):
            raise InputError("the labels of one task must share their headings")
        # Every label's cues mark the negated words, which they share.
        self._cues: dict[str, list[str]] = {}
        for kind, phrases in chain.from_iterable((o.get("cues") or {}).items() for o in options):
            self._cues.setdefault(kind, []).extend(phrases)

    def _reading(self, texts: Sequence[str]) -> Reading:
        return Reading(texts, self._headings, self._cues, self.encoder)

    def _features(self, texts: Sequence[str]) -> Features:
        return self.vocabulary.features(self._reading(texts))

    def train(
        self,
        train: Labelled,
        strengths: Sequence[float | None],
        validation: Labelled | None = None,
        others: Sequence[float] = _STRENGTHS,
    ) -> dict[str, Any]:
        """Fit each label at its strength, or the default. Validation may prefer one of `others`."""
        reading = self._reading(train.texts)
        shared = reading.shared(train.owners) if self.shared_only else None
        self.vocabulary = Vocabulary.learn(reading, shared)
        features = self.vocabulary.features(reading)
        held = self._features(validation.texts) if validation and validation.texts else None
        chosen = []
        for j, (finding, strength) in enumerate(zip(self.findings, strengths, strict=True)):
            design = finding.design(features, learn=True, shared=shared)
            tried = [strength, *(others if held else ())]
            fit, *rest = finding.fits(
                design, features.whole, train.texts, train.labels[:, j], tried
            )
            if validation and held:
                labels = validation.labels[:, j]
                fit = _choose([fit, *rest], finding.design(held), held.whole, labels)
            finding.weights = fit.weights
            chosen.append(fit)
        return {
            "converged": all(fit.converged for fit in chosen),
            "strengths": [fit.strength for fit in chosen],
        }

    def probabilities(self, texts: Sequence[str]) -> Floats:
        if not len(texts):
            return np.zeros((0, len(self.findings)))
        features = self._features(texts)
        logits = [f.weights.logits(f.design(features), features.whole)[1] for f in self.findings]
        return expit(np.column_stack(logits))

    def explain(self, texts: Sequence[str], top: int = 1) -> pd.DataFrame:
        """Return each text's `top` sentences for each label, the strongest first.

        `probability` is what the report would get if its other sentences added no odds.
        """
        features = self._features(texts if len(texts) else [""])
        reading, parts = features.reading, []
        spans = pd.DataFrame([s[:2] for s in reading.sentences], columns=["start", "end"])
        spans.insert(0, "text_index", reading.owner)
        for label, finding in enumerate(self.findings):
            sentences, reports = finding.weights.logits(finding.design(features), features.whole)
            scored = spans.assign(
                probability=expit(sentences),
                report_probability=expit(reports)[reading.owner],
                label=label,
            )
            ranked = scored.iloc[np.argsort(-sentences, kind="stable")]
            parts.append(ranked.query("end > start").groupby("text_index").head(top))
        return pd.concat(parts).sort_values("text_index", kind="stable", ignore_index=True)
