"""Finding keywords in a report, and deciding which of their mentions count."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from clinembed.errors import InputError, nearest
from clinembed.params.base import check_keywords
from clinembed.text.mentions.boxes import Form, Option
from clinembed.text.mentions.clauses import is_hyphen
from clinembed.text.mentions.corrections import Corrections
from clinembed.text.mentions.cues import TOKEN, Cue, Cues, cue_table
from clinembed.text.mentions.keywords import fold, keyword_pattern, spellings
from clinembed.text.mentions.scope import MENTION, QUALITIES, qualify
from clinembed.text.structure.flattened import with_line_ends
from clinembed.text.structure.headings import (
    EXAMINATION,
    HISTORY,
    Headings,
    heading_table,
    in_scope,
)
from clinembed.text.structure.sections import Sentence, split_under, title_of
from clinembed.text.tokens import fingerprint

WINDOW = 30
_NUMBERED = re.compile(r"[\r\n][ \t]*+(\(?(?:\d{1,2}|[a-z])[.)])(?=\s)")  # reads as a bullet
# A scanner reads the 0 of a code as a letter. After another code, such a "NO" denies nothing.
_SCANNED_ZERO = re.compile(r"(\b[a-z]{0,3}[A-Z]{1,2}\d\w{0,4}[ ,/]{1,2}N)O\b(?! [A-Za-z]{3}|\t)")
_STAGE = re.compile(r"[ycr]?p?[tnmg](?:[0-4](?!\d)|is)\w*")


class Mention(NamedTuple):
    """The mention is `text[start:end]`, and `affirmed` says whether the keyword rule counts it."""

    start: int
    end: int
    section: str | None
    cue: str | None  # the words behind its weightiest quality, in lower case
    negated: bool
    uncertain: bool
    historical: bool
    hypothetical: bool
    other_person: bool
    affirmed: bool


def _strings(values: Sequence[str], name: str) -> list[str]:
    if isinstance(values, str):
        raise InputError(f"give `{name}` as a list, such as [{values!r}], not as one string")
    try:
        listed = list(values)
    except TypeError:
        raise InputError(f"give `{name}` as a list, not as {values!r}") from None
    for value in listed:
        if not isinstance(value, str) or not fingerprint(value):
            raise InputError(f"{name}: {value!r} is not a word or phrase. Remove it.")
    return listed


def _tokens(
    folded: str, sentence: Sentence, matches: list[re.Match[str]], options: list[Option]
) -> tuple[list[str], list[tuple[int, int]]]:
    """Return the sentence's tokens and their spans, with each match as the one token `MENTION`.

    An option that is not ticked leaves only its mentions. Ticked options are separate statements.
    """
    words = TOKEN.finditer(folded, sentence.start, sentence.end)
    hidden = {at for match in matches for at in range(*match.span())}
    hidden.update(*(option.box if option.ticked else option.words for option in options))
    numbers = [n.span(1) for n in _NUMBERED.finditer(folded, sentence.start, sentence.end)]
    hidden.update(*(range(*number) for number in numbers))
    found = [(word.span(), word[0]) for word in words if word.start() not in hidden]
    found += [(match.span(), MENTION) for match in matches]
    found += [((o.words.start - 1, o.words.start), ";") for o in options if o.ticked][1:]
    found += [(number, "-") for number in numbers]
    found.sort()
    tokens = [token for _, token in found]
    if "-" in tokens:
        found = [entry for at, entry in enumerate(found) if not is_hyphen(tokens, at)]
    return [token for _, token in found], [span for span, _ in found]


def _is_result(mention: str, tokens: list[str], denial: Cue) -> bool:
    """Whether a mention is a code that follows from a denial: "no invasion (pT1)", "0/9, pN0"."""
    is_stage = bool(_STAGE.fullmatch(mention))
    if "negated_count" in denial.kinds:
        return is_stage or mention[-1].isdigit()
    return is_stage and "(" in takewhile(MENTION.__ne__, tokens[denial.end : denial.end + WINDOW])


class MentionFinder:
    """One finding's keywords and options, checked and compiled for use on many texts."""

    def __init__(
        self,
        keywords: Sequence[str],
        *,
        cues: Cues | None = None,
        headings: Headings | None = None,
        sections: Sequence[str] | None = None,
        uncertain: bool = True,
        window: int = WINDOW,
    ) -> None:
        keywords = _strings(keywords, "keywords")
        self._pattern = keyword_pattern(keywords)
        # Looking for a keyword's longest literal piece is many times quicker than the pattern.
        self._pieces = {max("*".join(w).split("*"), key=len) for w in spellings(keywords)}
        self._cues, self._headings = cue_table(cues), heading_table(headings)
        named = [] if sections is None else _strings(sections, "sections")
        self._sections = {fingerprint(name) for name in named}
        known = set(self._headings.values()) - {EXAMINATION}
        for name in sorted(self._sections - known):
            raise InputError(
                f"sections: no section is named '{name}'. {nearest(name, known)} "
                "Declare a section of your own under `headings`."
            )
        if not isinstance(uncertain, bool):
            raise InputError(f"uncertain is {uncertain!r}; give true or false")
        if not isinstance(window, int) or window < 1:
            raise InputError(f"window is {window!r}; give a number of words, 1 or more")
        self._window = window
        self._disqualifying = set(QUALITIES) - ({"uncertain"} if uncertain else set())
        # A label that asks for the history wants what is said there.
        if self._sections & HISTORY:
            self._disqualifying.remove("historical")
        named_sections = frozenset(self._sections)
        self._settings = (*keywords, self._cues, self._headings, named_sections, uncertain, window)

    def __eq__(self, other: object) -> bool:
        """Finders with the same settings share what is remembered of a text."""
        return isinstance(other, MentionFinder) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(self._settings)

    def find(self, text: str, sentences: Sequence[Sentence] | None = None) -> list[Mention]:
        """Return the mentions in order. Pass the text's `sentences` if you have them already."""
        return list(self._mentions(text, sentences))

    def affirms(self, text: str) -> bool:
        """Whether some mention counts."""
        return any(mention.affirmed for mention in self._mentions(text, None))

    def affirming_sentences(self, text: str) -> list[Sentence]:
        """Return the sentences in which some mention counts, in order."""
        sentences = split_under(text, self._headings)
        starts = [mention.start for mention in self._mentions(text, sentences) if mention.affirmed]
        return [s for s in sentences if bisect_left(starts, s.start) < bisect_left(starts, s.end)]

    def _mentions(self, text: str, sentences: Sequence[Sentence] | None) -> Iterator[Mention]:
        if not isinstance(text, str):
            raise InputError(f"give the text as a string, not as a {type(text).__name__}")
        folded = fold(text)
        if not any(piece in folded for piece in self._pieces):
            return
        sentences = split_under(text, self._headings) if sentences is None else sentences
        if (lined := with_line_ends(text)) != text or "NO" in text:
            folded = fold(_SCANNED_ZERO.sub(r"\g<1>0", lined))
        form, title = Form(text), title_of(text, sentences)
        mentions = (
            mention._replace(hypothetical=True, affirmed=False) if sentence is title else mention
            for sentence in sentences
            if (matches := list(self._pattern.finditer(folded, sentence.start, sentence.end)))
            for mention in self._in_sentence(folded, sentence, matches, form)
        )
        corrects = any(sentence.section == "addendum" for sentence in sentences)
        yield from self._corrected(folded, sentences, list(mentions)) if corrects else mentions

    def _corrected(
        self, folded: str, sentences: Sequence[Sentence], mentions: list[Mention]
    ) -> Iterator[Mention]:
        negated = [mention.start for mention in mentions if mention.negated]
        corrections = Corrections(folded, sentences, negated, self._cues)
        for mention in mentions:
            if mention.affirmed and (
                cue := corrections.withdrawing(mention.start, mention.section)
            ):
                mention = mention._replace(cue=cue, negated=True, uncertain=False, affirmed=False)
            yield mention

    def _in_sentence(
        self, folded: str, sentence: Sentence, matches: list[re.Match[str]], form: Form
    ) -> Iterator[Mention]:
        options = list(form.options(sentence.start, sentence.end))
        unticked = set().union(*(option.words for option in options if not option.ticked))
        tokens, spans = _tokens(folded, sentence, matches, options)
        counts = in_scope(sentence.section, self._sections)
        of_family = sentence.section == "family history"
        for match, cues in zip(matches, qualify(tokens, self._cues, self._window), strict=True):
            if "negated" in cues and _is_result(match[0], tokens, cues["negated"]):
                del cues["negated"]
            cue = next((cues[quality] for quality in QUALITIES if quality in cues), None)
            words = folded[spans[cue.first][0] : spans[cue.end - 1][1]] if cue else ""
            qualities = set(cues)
            if match.start() in unticked:
                qualities, words = {"negated"}, "[ ]"
            against = self._disqualifying & qualities
            if of_family:
                against -= {"other_person", "historical"}
            yield Mention(
                *match.span(),
                section=sentence.section,
                cue=" ".join(words.split()) or None,
                negated="negated" in qualities,
                uncertain="uncertain" in qualities and "negated" not in qualities,
                historical="historical" in qualities,
                hypothetical="hypothetical" in qualities,
                other_person="other_person" in qualities or of_family,
                affirmed=counts and not against,
            )


def find_mentions(
    text: str,
    keywords: Sequence[str],
    *,
    cues: Cues | None = None,
    headings: Headings | None = None,
    sections: Sequence[str] | None = None,
    uncertain: bool = True,
    window: int = WINDOW,
) -> list[Mention]:
    """Return each mention of a keyword in a raw or prepared text, and what is said of it.

    Keywords match whole words in any case, with `*` for any letters. `cues` and `headings` add to
    the built-in ones. `sections` names the sections that count, and `uncertain` says whether an
    uncertain mention does. A cue reaches at most `window` words.
    """
    check_keywords(keywords := _strings(keywords, "keywords"))
    finder = MentionFinder(
        keywords,
        cues=cues,
        headings=headings,
        sections=sections,
        uncertain=uncertain,
        window=window,
    )
    return finder.find(text)
