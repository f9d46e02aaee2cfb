"""De-identification: clinical recognisers under presidio, and the replacing of what they find."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from presidio_analyzer import AnalyzerEngine, EntityRecognizer, RecognizerRegistry, RecognizerResult
from presidio_analyzer.context_aware_enhancers import ContextAwareEnhancer
from presidio_analyzer.nlp_engine import NoOpNlpEngine

from clinembed.corpus.identifiers import codes, dates, places
from clinembed.corpus.identifiers.lexicon import is_eponym, is_plain, names_a_thing, words_of
from clinembed.corpus.identifiers.neighbours import find_neighbours
from clinembed.corpus.identifiers.people import find_people
from clinembed.corpus.identifiers.rules import RuleSet, Span
from clinembed.errors import InputError
from clinembed.params.corpus import MAX_CHARACTERS

TOKENS = (
    *("EMAIL_ADDRESS", "URL", "US_SSN", "DATE_TIME", "AGE", "ACCESSION", "PHONE_NUMBER", "MRN"),
    *("LOCATION", "PERSON"),
)
# presidio compares every two results, so a long report is analysed a window at a time.
_WINDOW, _OVERLAP = 4000, 300
_MODEL_LABELS = {"PERSON": "PERSON", "PER": "PERSON", "GPE": "LOCATION", "LOC": "LOCATION"}

Finder = Callable[[str], Iterable[Span]]


class _Recogniser(EntityRecognizer):
    def __init__(self, name: str, kinds: Sequence[str], find: Finder) -> None:
        self.find = find
        super().__init__(list(kinds), name=name)

    def load(self) -> None:
        return None

    def analyze(self, text: str, entities: Any, nlp_artifacts: Any = None) -> list[Any]:
        """Of two results for one stretch of text, the first scores higher."""
        spans = enumerate(self.find(text))
        return [RecognizerResult(s.kind, s.start, s.end, 1 - n * 1e-6) for n, s in spans]


class _NoEnhancer(ContextAwareEnhancer):
    """The recognisers weigh the context themselves."""

    def enhance_using_context(self, text: str, raw_results: Any, *_: Any, **__: Any) -> Any:
        return raw_results


def _in_words(text: str) -> Iterator[Span]:
    words = words_of(text)
    yield from places.find_places(text, words)
    yield from find_people(text, words)


def _by_patterns(patterns: Mapping[str, str]) -> Finder:
    try:
        compiled = {kind: re.compile(pattern) for kind, pattern in patterns.items()}
    except re.error as error:
        raise InputError(f"one of the patterns is no regular expression: {error}") from None
    return lambda text: (
        Span(*match.span(), kind)
        for kind, pattern in compiled.items()
        for match in pattern.finditer(text)
        if match[0]
    )


def _by_model(name: str) -> Finder:
    """presidio's own loader would download a model that is missing."""
    import spacy

    try:
        model = spacy.load(name)
    except (OSError, ValueError, AttributeError, TypeError):
        raise InputError(
            f"the name model '{name}' is neither an installed spaCy model nor the folder of one. "
            "Install it, or remove corpus.deidentify.name_model."
        ) from None

    def find(text: str) -> Iterator[Span]:
        for entity in model(text).ents:
            words = words_of(text[entity.start_char : entity.end_char + 60])
            inside = [w for w in words if w.start < len(entity.text)]
            clinical = all(is_plain(w.key) or is_eponym(w.key) for w in inside)
            clinical = clinical or names_a_thing(words, len(inside) - 1)
            if entity.label_ in _MODEL_LABELS and not clinical:
                yield Span(entity.start_char, entity.end_char, _MODEL_LABELS[entity.label_])

    return find


class Deidentifier:
    def __init__(
        self,
        patterns: Mapping[str, str] | None = None,
        keep: Iterable[str] = (),
        name_model: str | None = None,
    ) -> None:
        self._kinds = [*(patterns or ()), *TOKENS]
        finders: dict[str, Finder | None] = {
            "patterns": _by_patterns(patterns) if patterns else None,
            "rules": RuleSet([*dates.RULES, *codes.RULES, *places.RULES]),
            "words": _in_words,
            "model": _by_model(name_model) if name_model else None,
        }
        recognisers = [_Recogniser(n, self._kinds[:1], f) for n, f in finders.items() if f]
        self._analyser = AnalyzerEngine(
            RecognizerRegistry(recognisers),
            NoOpNlpEngine([{"lang_code": "en", "model_name": ""}]),
            context_aware_enhancer=_NoEnhancer(0, 0, 0, 0),
        )
        self._nothing = self._analyser.nlp_engine.process_text("", "en")
        phrases = "|".join(map(re.escape, sorted(filter(None, keep), key=len, reverse=True)))
        self._keep = re.compile(rf"(?<!\w)(?:{phrases})(?!\w)", re.IGNORECASE) if phrases else None

    def spans(self, text: str) -> list[Span]:
        """Return the identifiers in order. Those that overlap are joined."""
        found = list(self._analyse(text))
        kept = bytearray(len(text))
        for match in self._keep.finditer(text) if self._keep and found else ():
            kept[match.start() : match.end()] = b"\1" * len(match[0])
        found = [span for span in found if not all(kept[span.start : span.end])]
        found += [s for s in find_neighbours(text, found) if not all(kept[s.start : s.end])]
        joined: list[Span] = []
        for span in sorted(found, key=lambda s: (s.start, -s.end, self._kinds.index(s.kind))):
            if joined and span.start < joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
            else:
                joined.append(span)
        return [span for span in joined if text[span.start : span.end] not in self._kinds]

    def _analyse(self, text: str) -> Iterator[Span]:
        for start in range(0, len(text), _WINDOW):
            offset = max(start - _OVERLAP, 0)
            window = text[offset : start + _WINDOW + _OVERLAP]
            for result in self._analyser.analyze(
                window, "en", self._kinds[:1], score_threshold=0, nlp_artifacts=self._nothing
            ):
                if start <= offset + result.start < start + _WINDOW:
                    yield Span(offset + result.start, offset + result.end, result.entity_type)


def replace(text: str, spans: Iterable[Span]) -> str:
    parts, end = [], 0
    for span in spans:
        parts += [text[end : span.start], span.kind]
        end = span.end
    return "".join([*parts, text[end:]])


@cache
def _built(
    patterns: tuple[tuple[str, str], ...], keep: tuple[str, ...], name_model: str | None
) -> Deidentifier:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return Deidentifier(dict(patterns), keep, name_model)


def deidentifier(
    patterns: Mapping[str, str] | None = None,
    keep: Iterable[str] = (),
    name_model: str | None = None,
) -> Deidentifier:
    return _built(tuple((patterns or {}).items()), tuple(keep), name_model)


def deidentify(
    text: str,
    *,
    patterns: Mapping[str, str] | None = None,
    keep: Iterable[str] = (),
    name_model: str | None = None,
    max_characters: int = MAX_CHARACTERS,
) -> str:
    """Replace identifiers with tokens such as `PERSON`, and change nothing else.

    `patterns` maps further tokens to regular expressions, `keep` lists words and phrases to leave
    alone, and `name_model` is a spaCy model. This lowers risk, and certifies nothing.
    """
    if not isinstance(text, str):
        raise InputError(f"give the text as a string, not as a {type(text).__name__}")
    if isinstance(keep, str):
        raise InputError("give `keep` as a list of words, not as one string")
    if len(text) > max_characters:
        raise InputError(
            f"the text has {len(text):,} characters, and the limit is {max_characters:,}. "
            "Split it into its reports, or raise max_characters."
        )
    return replace(text, deidentifier(patterns, keep, name_model).spans(text))
