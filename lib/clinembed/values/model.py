"""The evidence model for a number. Each number near a keyword is a candidate.

So are "not stated" and, for a count, zero and the sums of fractions such as 2/14.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import isclose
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
from clinembed.classification.models.evidence.terms import mention_flags
from clinembed.classification.models.rules import Untrained
from clinembed.files import read_json, write_json
from clinembed.text.memory import remembering
from clinembed.text.mentions import Mention, MentionFinder
from clinembed.text.mentions.keywords import fold
from clinembed.text.quantities import NOT_STATED, Quantity, converted, quantities, unit_name
from clinembed.text.structure import Sentence, split_report

OTHER = "other"  # stands for a value that no candidate has
_REACH = 150  # characters between a number and a keyword
_FILLERS = r"(?:\W+(?:measur\w+|was|were|of|at|it|up|to|about|approx\w*|only|size|a))*"
_EARLIER = re.compile(
    r"\b(?:(?:previous\w*|formerly|prior|earlier|initially|originally|baseline|versus|vs|last \w+"
    r"|(?<!rang. )(?<!ranges )(?<!ranging )from|compared (?:to|with)|(?:(?<=[(,;] )|(?<=\())was)"
    r"(?:\W+(?:stud|exam|scan|ct|mri|ultrasound|imaging)\w*)?"
    r"|(?:prior|previous\w*|earlier|ago|had|in (?:19|20)\d\d)\b(?:(?!now|today|current)[^.;])*"
    rf"\b(?:measured|was|were|showed)){_FILLERS}\W*$"
)
_EARLIER_AFTER = re.compile(
    r" (?:previously|before|earlier|\w+ \w+ ago|last|(?:on|in|at) (?:the )?"
    r"(?:prior|previous|last|earlier|baseline|comparison|(?:19|20)\d\d))\b(?! (?:measur\w+ )?\d)"
)
_NOW = re.compile(rf"\b(?:now|today|currently){_FILLERS}\W*$")
# Logits before any learning. "Not stated" has 0.
_PRIORS = {
    "number": 2.0, "distance": -0.7, "other sentence": -1.5, "unaffirmed": -1.5, "earlier": -4.0,
    "no unit": -4.0, "smaller": -3.0, "low": -1.0, "whole": -1.0, "fractional": -1.0,
    "numbering": -3.0, "zero": -2.0, "zero denied": 4.0,
    "now": 2.0, "sum of parts": 0.5, OTHER: -2.0,
}  # fmt: skip


class Fraction(NamedTuple):
    part: float
    whole: float
    start: int
    end: int
    kinds: list[str]  # the sums that it belongs to


def _candidate(answer: Any, flags: Mapping[str, float], *place: Any) -> Candidate:
    prior = sum(_PRIORS.get(flag, 0) * amount for flag, amount in flags.items())
    return Candidate(answer, prior, flags, *place)


def _gap(number: Quantity, mention: Mention) -> int:
    return max(number.start - mention.end, mention.start - number.end, 0)


class ValueModel:
    """It takes prepared texts. `options` are those of `MentionFinder`."""

    weights = CandidateWeights([], [], [])

    def __init__(
        self, keywords: Sequence[str], unit: str | None, options: Mapping[str, Any]
    ) -> None:
        self._finder, self._has_keywords = MentionFinder(keywords, **options), len(keywords) > 0
        self._unit, self._headings = unit_name(unit or ""), options.get("headings")
        self._reader = Reader(repr(("number", keywords, unit, options)), self._read)

    def read(self, texts: Sequence[str]) -> list[list[Candidate]]:
        return list(map(self._reader, texts))

    def _read(self, text: str) -> list[Candidate]:
        return list(self._candidates(text))

    def _near(
        self, text: str, mentions: Sequence[Mention]
    ) -> Iterator[tuple[Quantity, Mention | None]]:
        """Yield each number that could be the label's, in its unit, with the nearest keyword."""
        for number in (
            quantities(fold(text), self._unit) if mentions or not self._has_keywords else ()
        ):
            at = bisect(mentions, number.start, key=lambda mention: mention.start)
            nearest = min(
                mentions[max(at - 1, 0) : at + 1], key=lambda m: _gap(number, m), default=None
            )
            value = converted(number.value, number.unit or self._unit, self._unit)
            if value is not None and (nearest is None or _gap(number, nearest) <= _REACH):
                yield number._replace(value=value), nearest

    def _candidates(self, text: str) -> Iterator[Candidate]:
        sentences = split_report(text, self._headings) or [Sentence(0, 0, None)]
        mentions, folded = self._finder.find(text, sentences), fold(text)
        starts = [sentence.start for sentence in sentences]
        numbers = list(self._near(text, mentions))
        found, greatest = list[Candidate](), max((n.value for n, _ in numbers), default=0)
        fractions = _fractions(folded, numbers)
        parts = [
            fraction.part for fraction in fractions if fraction.part and "all" in fraction.kinds
        ]
        greatest_part = max(parts, default=-np.inf)
        widest = max((fraction.whole for fraction in fractions), default=0)
        totals = {fraction.start for fraction in fractions if fraction.whole == widest}
        for number, mention in numbers:
            value, unit, start, end, role, (first, last) = number
            at = max(bisect(starts, start) - 1, 0)
            first = start if role == "high" else first  # as in "from 4 to 6 mm"
            before = folded[max(first - 80, 0) : first]
            names = [
                "number",
                role,
                f"in {sentences[at].section}",
                f"size {np.log2(abs(value) + 1):.0f}",
            ]
            flags = dict.fromkeys(names, 1.0) | {
                "earlier": bool(_EARLIER.search(before) or _EARLIER_AFTER.match(folded, last)),
                "now": bool(_NOW.search(before)),
                "no unit": bool(self._unit) and not unit,
                "fractional": not self._unit and value != round(value),
                "numbering": not unit
                and starts[at] == start
                and folded[end : end + 2] in (". ", ") "),
                "in words": folded[start].isalpha(),
                "greatest": value == greatest,
                "first": not found,
                "below a part": value < greatest_part,
                "of several parts": role == "part" and len(parts) > 1,
                "of the greatest whole": start in totals,
                "place": start / len(text),
            }
            terms = terms_around(folded, start, end)
            if mention:
                flags |= dict.fromkeys(mention_flags(mention), 1.0) | {
                    "distance": float(np.log1p(_gap(number, mention) / 10)),
                    "other sentence": at != bisect(starts, mention.start) - 1,
                    "before": start < mention.start,
                }
            found.append(
                _candidate(value, flags, terms + [f"{role} {t}" for t in terms], start, end)
            )
        yield from found
        if not self._unit:
            yield _zero(folded, mentions, fractions)
            yield from _sums(fractions)
        said = {f"{NOT_STATED} {flag}": 1.0 for m in mentions for flag in mention_flags(m)}
        yield _candidate(NOT_STATED, {NOT_STATED: 1.0, **said})
        yield _candidate(OTHER, {OTHER: 1.0, "other numbers": float(np.log1p(len(found)))})

    def train(
        self, reports: Sequence[list[Candidate]], values: Sequence[float], owners: Sequence[int]
    ) -> bool:
        """Return whether the weights converged. A value that is not stated is NaN."""
        answers = [
            NOT_STATED
            if np.isnan(value)
            else next(
                (
                    c.answer
                    for c in own
                    if c.answer not in (NOT_STATED, OTHER)
                    and isclose(c.answer, value, rel_tol=1e-6)
                ),
                OTHER,
            )
            for value, own in zip(values, reports, strict=True)
        ]
        self.weights, converged = CandidateWeights.learn(reports, answers, owners)
        return converged

    def weigh(self, reports: Sequence[list[Candidate]]) -> list[Weighed]:
        return self.weights.weigh(reports)

    def extract(self, texts: Sequence[str]) -> pd.DataFrame:
        """Return each text's `value`, its `probability`, and the `start` and `end` of its span."""
        rows = []
        for weighed in self.weigh(self.read(texts)):
            answer, probability = weighed.best(but=OTHER)
            span = next(((c.start, c.end) for c in weighed.places(answer)), (0, 0))
            rows.append((np.nan if answer == NOT_STATED else answer, probability, *span))
        return _frame(rows)


def _frame(rows: list[tuple[float, float, int, int]]) -> pd.DataFrame:
    columns = {"value": float, "probability": float, "start": int, "end": int}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _zero(folded: str, mentions: Sequence[Mention], fractions: Sequence[Fraction]) -> Candidate:
    """A count may be zero without a digit, as in "no stones", or where nothing is mentioned."""
    denied = [mention for mention in mentions if mention.negated]
    flags = {
        "zero": 1.0,
        "zero denied": len(denied) / max(len(mentions), 1),
        "zero unmentioned": not mentions,
        "zero despite a part": any(fraction.part for fraction in fractions),
    }
    terms = {f"zero {t}" for m in mentions for t in terms_around(folded, m.start, m.end)}
    return _candidate(0.0, flags, sorted(terms), *next((m[:2] for m in (*denied, *mentions)), ()))


def _sums(fractions: Sequence[Fraction]) -> Iterator[Candidate]:
    """Yield the sums of the fractions' parts and of their wholes.

    A report may give a fraction twice, or give a total too. So there are several sums: of the
    distinct fractions, of those in each notation and section, and of those that are no total.
    """
    distinct = list({fraction[:2]: fraction for fraction in fractions}.values())
    ways = {"distinct": distinct} if distinct else {}
    for fraction in fractions:
        for kind in fraction.kinds:
            ways.setdefault(kind, []).append(fraction)
    for name, own in ways.items():
        span = min(f.start for f in own), max(f.end for f in own)
        for side, added in (("parts", [f.part for f in own]), ("wholes", [f.whole for f in own])):
            if np.count_nonzero(added) > 1:
                flags = {f"sum of {side}": 1.0, f"sum of {side} {name}": 1.0}
                flags[f"{side} covered"] = len(own) / len(fractions)
                flags[f"{side} with a total"] = 2 * max(f.whole for f in own) == sum(
                    f.whole for f in own
                )
                flags[f"{side} repeated"] = 1 - len({f[:2] for f in own}) / len(own)
                yield _candidate(sum(added), flags, (), *span)


def _fractions(folded: str, numbers: Sequence[tuple[Quantity, Mention | None]]) -> list[Fraction]:
    found: list[Fraction] = []
    for (part, mention), (whole, _) in pairwise(numbers):
        if (part.role, whole.role) == ("part", "whole") and part.value <= whole.value:
            notation = "with a slash" if "/" in folded[part.end : whole.start] else "in words"
            kinds, last = [notation], found[-1] if found else None
            is_echo = (
                last
                and last[:2] == (part.value, whole.value)
                and notation not in last.kinds
                and "all" in last.kinds
            )
            if not is_echo:  # as in "two of six (2/6)"
                kinds += ["all", f"in {mention and mention.section}"]
                kinds += ["close"] if mention and _gap(part, mention) < _REACH / 3 else []
            found.append(Fraction(part.value, whole.value, part.start, whole.end, kinds))
    return found


class StudyValues(ValueModel, Untrained):
    """The same as one of a study's models."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe.keywords[0], recipe.settings["unit"], recipe.mention_options()[0])

    @remembering(lasting=True)
    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        """It has nothing to choose on the validation reports, and so learns from them too."""
        both = train.joined(validation)
        values = both.labels[:, 0].tolist()
        return {"converged": self.train(self.read(both.texts), values, both.owners)}

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.float64]:
        return self.extract(texts)[["value", "probability"]].to_numpy()

    def explain(self, texts: Sequence[str], top: int = 1) -> pd.DataFrame:
        """Return the sentence of each value, or the sentences of a sum."""
        found = self.extract(texts).query("end > 0").reset_index(names="text_index")
        for row, at, start, end in found[["text_index", "start", "end"]].itertuples():
            own = [
                s
                for s in split_report(texts[at], self._headings)
                if s.start < end and start < s.end
            ]
            found.loc[row, ["start", "end"]] = (own[0].start, own[-1].end) if own else (start, end)
        return found.assign(label=0)

    def size(self) -> int:
        return len(self.weights.weights)

    def save(self, folder: Path) -> None:
        write_json(folder / "candidates.json", vars(self.weights))

    def restore(self, folder: Path) -> None:
        self.weights = CandidateWeights(**read_json(folder / "candidates.json"))


class NearestNumber(StudyValues):
    """The baseline: the number nearest to an affirmed keyword, and of a size the largest.

    A count is zero where no keyword is affirmed.
    """

    fit = Untrained.fit

    def extract(self, texts: Sequence[str]) -> pd.DataFrame:
        rows = []
        for text in texts:
            affirmed = [mention for mention in self._finder.find(text) if mention.affirmed]
            near = [
                (_gap(number, mention), number.value, 1.0, number.start, number.end)
                for number, mention in self._near(text, affirmed)
                if mention
                and number.role not in ("smaller", "whole")
                and (number.unit or not self._unit)
            ]
            rows.append(
                min(near)[1:] if near else (np.nan if affirmed or self._unit else 0, 1, 0, 0)
            )
        return _frame(rows)
