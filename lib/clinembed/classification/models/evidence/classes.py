"""The evidence model for one class of several. Each keyword's mention is a candidate for its class.

So is the whole report, for every class, which decides where nothing is mentioned.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.classification.models.classifier import Labelled, Recipe
from clinembed.classification.models.evidence.candidates import (
    Candidate,
    CandidateWeights,
    Reader,
    Weighed,
    terms_around,
)
from clinembed.classification.models.evidence.features import Reading
from clinembed.classification.models.evidence.odds import Floats
from clinembed.classification.models.evidence.terms import mention_flags, presence
from clinembed.classification.models.evidence.whole_report import (
    WholeReport,
    held_out_scores,
    report_terms,
)
from clinembed.corpus.shared_words import shared_terms
from clinembed.files import read_json, write_json
from clinembed.text.memory import remembering
from clinembed.text.mentions import Mention, MentionFinder
from clinembed.text.mentions.keywords import fold, keyword_pattern
from clinembed.text.structure import split_report
from clinembed.text.tokens import numbered

_AFFIRMED, _UNAFFIRMED = 2.5, -2.0  # logits before any learning; the likeliest class has 0
# A code of a letter and a digit, which a typist may space out and a scanner may misread.
_CODE = re.compile(r"\b([a-z]{1,2} ?)?([A-Z]) ?([\dIlO])(?=[a-d]?\b|[a-z]{0,2}[A-Z][\dOX])")
_DIGITS = str.maketrans("IlO", "110")


def _mend_codes(text: str) -> str:
    """Write "p T 4" and "pTI" as "pT4" and "pT1", with spaces before them to keep all offsets."""

    def mended(code: re.Match[str]) -> str:
        prefix = code[1] or " "
        if code[3] == "I" and prefix.endswith(" "):
            return code[0]
        return (prefix.strip() + code[2] + code[3].translate(_DIGITS)).rjust(len(code[0]))

    return _CODE.sub(mended, text)


class Report(NamedTuple):
    terms: list[str]
    mentions: list[Candidate]
    vector: Floats


class ClassModel:
    """It takes prepared texts, and a list of keywords for each class, which may be empty."""

    terms: dict[str, int]  # each one's column
    whole: WholeReport
    weights: CandidateWeights

    def __init__(
        self, keywords: Sequence[Sequence[str]], options: Mapping[str, Any], encoder: Any
    ) -> None:
        self._finders = [MentionFinder(own, **options) for own in keywords]
        self._patterns = {j: keyword_pattern(own) for j, own in enumerate(keywords) if own}
        self.encoder, self._headings = encoder, options.get("headings")
        self._reader = Reader(repr(("classes", keywords, options)), self._read)

    def read(self, texts: Sequence[str]) -> list[Report]:
        vectors = np.zeros((len(texts), 0))
        if self.encoder and len(texts):
            reading = Reading(texts, self._headings, None, self.encoder)
            vectors = reading.counts @ reading.vectors
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return [
            Report(a, b, v) for (a, b), v in zip(map(self._reader, texts), vectors, strict=True)
        ]

    def _read(self, text: str) -> tuple[list[str], list[Candidate]]:
        """The terms leave the mentions out, or what is learned of those would not be shared."""
        mentions, rest = list(self._mentions(text)), fold(text)
        for *_, start, end in mentions:
            rest = rest[:start] + " " * (end - start) + rest[end:]
        return report_terms(rest), mentions

    def _mentions(self, text: str) -> Iterator[Candidate]:
        found: dict[tuple[int, int], tuple[Mention, bool]] = {}
        sentences = None
        for version in dict.fromkeys([text, _mend_codes(text)] if self._patterns else []):
            folded = fold(version)
            for j, pattern in self._patterns.items():
                if any((m.end(), j) not in found for m in pattern.finditer(folded, 0, len(text))):
                    sentences = sentences or split_report(text, self._headings)
                    for mention in self._finders[j].find(version, sentences):
                        found.setdefault((mention.end, j), (mention, version != text))
        rivals = float(np.log(len({j for _, j in found}) or 1))
        for place, ((end, j), (mention, is_mended)) in enumerate(sorted(found.items())):
            names = ["mention", f"mention of {j}", f"in {mention.section}", *mention_flags(mention)]
            flags = dict.fromkeys(names, 1.0) | {"mended": is_mended, "rivals": rivals}
            flags |= {"first": place == 0, "last": place == len(found) - 1}
            shape = re.sub(r"\d", "0", text[mention.start : end].strip())
            terms = [f"is {shape}", *terms_around(folded, mention.start, end)]
            prior = _AFFIRMED if mention.affirmed else _UNAFFIRMED
            yield Candidate(j, prior, flags, terms, mention.start, end)

    def _columns(self, reports: Sequence[Report]) -> tuple[Any, Floats]:
        has = presence([report.terms for report in reports], self.terms)
        return has, np.array([report.vector for report in reports])

    def train(
        self, reports: Sequence[Report], answers: Sequence[int], owners: Sequence[int]
    ) -> bool:
        """Return whether the weights converged. An answer is the place of a class."""
        shared = shared_terms(zip(owners, (r.terms for r in reports), strict=True))
        self.terms = numbered(sorted(shared))
        classes = np.eye(len(self._finders), dtype=bool)[list(answers)]
        given = (
            *self._columns(reports),
            classes,
            np.array([" " not in term for term in self.terms], bool),
        )
        self.whole = WholeReport.learn(*given)
        candidates = list(map(_candidates, reports, held_out_scores(*given, owners)))
        self.weights, converged = CandidateWeights.learn(candidates, answers, owners)
        return converged

    def weigh(self, reports: Sequence[Report]) -> list[Weighed]:
        scores = self.whole.scores(*self._columns(reports)) if reports else np.zeros(0)
        return self.weights.weigh(list(map(_candidates, reports, scores)))

    def probabilities(self, texts: Sequence[str]) -> Floats:
        totals = [weighed.answers() for weighed in self.weigh(self.read(texts))]
        classes = range(len(self._finders))
        return np.array([[own[j] for j in classes] for own in totals]).reshape(-1, len(classes))

    def explain(self, texts: Sequence[str], top: int = 1) -> pd.DataFrame:
        """Return the `top` sentences for each text's likeliest class, which is its `label`.

        Those with its keywords come first, and then those with its most telling terms.
        """
        rows = []
        for place, (text, weighed) in enumerate(
            zip(texts, self.weigh(self.read(texts)), strict=True)
        ):
            j, probability = weighed.best()
            sentences = split_report(text, self._headings)
            own = [s for c in weighed.places(j) for s in sentences if s.start < c.end <= s.end]
            if len(set(own)) < top:
                terms = [report_terms(fold(text[s.start : s.end])) for s in sentences]
                merits = presence(terms, self.terms) @ self.whole.telling[j, :-1]
                own += [sentences[at] for at in np.argsort(-merits, kind="stable")]
            rows += [(place, j, *s[:2], probability) for s in list(dict.fromkeys(own))[:top]]
        columns = dict.fromkeys(["text_index", "label", "start", "end"], int)
        return pd.DataFrame(rows, columns=[*columns, "probability"]).astype(columns)


def _candidates(report: Report, scores: Floats) -> list[Candidate]:
    """Give every candidate what the models of the whole report say of its class."""

    def said(j: int, kind: str, lowest: float = -np.inf) -> dict[str, float]:
        own = np.maximum(scores[:, j], lowest)
        return {f"{kind} {model}": 0.3 * score for model, score in enumerate(own)}

    mean = scores.mean(axis=0)
    mentions = [
        c._replace(
            prior=c.prior + max(0.3 * mean[c.answer], -1),
            flags={**c.flags, **said(c.answer, "with", -3)},
        )
        for c in report.mentions
    ]
    return mentions + [
        Candidate(j, 0.8 * mean[j], said(j, "by") | {f"class {j}": 0.3}) for j in range(len(mean))
    ]


class StudyClasses(ClassModel):
    """The same as one of a study's classifiers."""

    def __init__(self, recipe: Recipe) -> None:
        options = recipe.mention_options()[0]
        super().__init__(recipe.keywords, options, recipe.encoder())

    @remembering(lasting=True)
    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        """It has nothing to choose on the validation reports, and so learns from them too."""
        both = train.joined(validation)
        answers = both.labels.argmax(axis=1).tolist()
        return {"converged": self.train(self.read(both.texts), answers, both.owners)}

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        return np.zeros(len(texts), dtype=np.int64)

    def size(self) -> int:
        own = sum(map(np.count_nonzero, self.whole)) + len(self.weights.weights)
        return int(own) + (self.encoder.size if self.encoder else 0)

    def save(self, folder: Path) -> None:
        write_json(
            folder / "candidates.json", {"terms": [*self.terms], "weights": vars(self.weights)}
        )
        np.savez_compressed(folder / "whole_report.npz", **self.whole._asdict())
        if self.encoder:
            self.encoder.save(folder / "embedding")

    def restore(self, folder: Path) -> None:
        saved = read_json(folder / "candidates.json")
        self.terms, self.weights = numbered(saved["terms"]), CandidateWeights(**saved["weights"])
        with np.load(folder / "whole_report.npz") as arrays:
            self.whole = WholeReport(**arrays)
