"""People who are known by where they stand: in a signature, in a list of copies, or as a login."""

import re
from collections.abc import Iterator

from clinembed.identifiers.lexicon import (
    FUNCTION_WORDS,
    TITLES,
    Word,
    first_names,
    is_clinical_acronym,
    is_eponym,
    is_name,
    is_ordinary,
    is_plain,
    is_word,
    split_words,
)
from clinembed.identifiers.pattern_set import PatternSet
from clinembed.identifiers.rules import Rule, Span

_CAPITAL = "[A-ZÀ-ÞĀ-Ž]"
_PART = rf"{_CAPITAL}(?:[^\W\d_]|['’-]){{0,30}}+"
_NAME = rf"{_PART}(?:(?:(?<!\w\w)\.)? (?:(?:van|von|de|der|da|di|al|bin|ap) ){{0,2}}{_PART}){{0,3}}"
_JOBS = (
    r"(?i:\w{2,20}(?:ologist|grapher|therapist|ician|etist)|consultant|registrar|resident|fellow"
    r"|surgeon|practitioner|nurse|midwife|attending|scientist|secretary|officer|assistant"
    r"|specialist|spr|[bm]sc|pg(?:cert|dip)|[fm]rc[a-z]{1,4}|gmc|hcpc|nmc)\b"
)
_JOB = re.compile(rf"(?: {{0,3}}[,(|\n–-][ \n]{{0,4}}| {{1,8}})(?:[\w&/-]{{1,20}} ){{0,3}}?{_JOBS}")
_SIGNED = re.compile(
    rf"(?={_CAPITAL})(?:(?<![^\n|])|(?<=[.:] )|(?<=  ))(?:{_PART}, )?{_NAME}(?!\w)"
)
_WORD_END = re.compile(r"(?<=\w)(?![\w'’-])")
_ALONE = re.compile(r"\.?[ \t]{0,8}(?:[\n|]|\Z)")
_CLOSING = re.compile(r"(?:signature|faithfully|yours|wishes)\W{1,4}\Z", re.IGNORECASE)
_COPIES = re.compile(
    r"\b(?=[bcdrs])(?<!\d )(?:b?cc|c\.c\.|cop(?:y|ies|ied)(?: (?:sent )?(?:to|for))?|distribution"
    r"|distribute to|recipients?|sent to)(?: (?:list|providers?|physicians?|doctors?))?"
    r"(?: ?[:|]\s{0,4}|(?<=cc|to) )",
    re.IGNORECASE,
)
_COPY_LABELS = PatternSet(_COPIES)
_ENTRY = re.compile(
    rf"(?:\d\d?[.)] |[-*•] )?(?:(?i:drs?|mrs?|ms|prof)\.? )?(?P<name>{_NAME})(?![\w:])"
    r"(?:, (?:MD|DO|RN|NP)\b| \d{1,3}\b)?"
    r"(?: \([^()\n]{1,30}\))?(?P<next> ?[;,/&|] ?\n?(?:and )?| and | ?\n| {2,8})?"
)
_MOST_COPIES = 20
_SIGNING = (
    r"(?:co-?|e-?)?signed(?: off)?|dictated|transcribed|typed|entered|authori[sz]ed|finali[sz]ed"
    r"|released"
    r"|authenticated|attested|printed|edited|addended|vetted|validated|verified|approved|reported"
)
_HANDLING = (
    r"read|reviewed|performed|ordered|requested|modified|created"
    r"|updated|checked|interpreted|scanned|amended|received|collected"
)
_LOGIN = r"(?P<it>(?:[a-z]{1,15}\\)?[a-z]{1,20}(?:[._-]?[a-z\d]{1,20}){0,2}+|\d{5,8})"
_LOGIN += r"(?![\w@'’:-]| #)"


_ENDS_SIGNING = re.compile(r" ?(?:[.,(|\n]|\Z)| (?:on|at|\d)", re.IGNORECASE)


def _is_unknown(word: Word) -> bool:
    known = is_word(word.key) or is_plain(word.key) or word.clinical or is_eponym(word.key)
    return not (known or is_clinical_acronym(word.key))


def _is_person(name: str, cued: bool) -> bool:
    """Whether it starts with a given name, or has words that no vocabulary has: one, if `cued`."""
    words = [word for word in split_words(name) if len(word.key) > 1]
    if not words or words[0].key in FUNCTION_WORDS or words[0].key in TITLES:
        return False
    if any(re.match(_JOBS, word.key) for word in words):
        return False
    if words[0].key in first_names() and len(words) > 1 and not is_eponym(words[0].key):
        return all(is_name(word.key) or _is_unknown(word) for word in words)
    others = [word for word in words if len(word.key) < 4 or not _is_unknown(word)]
    fit = all(
        is_name(word.key)
        or len(word.key) < 4
        or (cued and not (is_ordinary(word.key) or word.clinical))
        for word in others
    )
    return fit and len(words) - len(others) >= (1 if cued else 2)


def find_signatures(text: str) -> Iterator[Span]:
    """Yield the names that stand before a job title or after a closing, or fill a line."""
    for name in _SIGNED.finditer(text):
        start, end = name.span()
        if " " not in name[0]:
            continue
        # Capitals run on into the job where nothing but a space parts the two.
        for last in [word.end() for word in _WORD_END.finditer(text, start, end)][:0:-1]:
            if _JOB.match(text, last) and _is_person(text[start:last], cued=True):
                yield Span(start, last, "PERSON")
                break
        closes = bool(_CLOSING.search(text, max(start - 16, 0), start))
        alone = text[start - 1 : start] in "\n|" and bool(_ALONE.match(text, end))
        alone = alone and (not name[0].isupper() or text[start - 2 : start] == "\n\n")
        if (closes or alone) and _is_person(name[0], cued=closes):
            yield Span(start, end, "PERSON")


def find_copies(text: str) -> Iterator[Span]:
    """Yield the names in copy lists. "CC:" is also the chief complaint, so each is checked."""
    for _, label in _COPY_LABELS.matches(text):
        at, after_family = label.end(), False
        for _ in range(_MOST_COPIES):
            if not (entry := _ENTRY.match(text, at)):
                break
            name = entry["name"]
            known = is_name(name.lower()) and not is_eponym(name.lower())
            known = known and (after_family or entry["next"] == ", ")
            if person := known or _is_person(name, cued=True):
                yield Span(*entry.span("name"), "PERSON")
            if not entry["next"] or (not person and text[at - 1] == "\n"):
                break
            at, after_family = entry.end(), person and entry["next"] == ", "


def _is_login(match: re.Match[str]) -> bool:
    login = match["it"]
    if login.istitle() and login.isalpha():
        return False  # a name, which has rules of its own
    if not login.replace("-", "").isalpha():
        return len(login) > 4
    word = Word(login, login.lower(), 0, len(login), "")
    labelled = any(mark in match[0] for mark in ":=|")
    if not (labelled or _ENDS_SIGNING.match(match.string, match.end())):
        return False
    return (
        len(login) > (2 if labelled and login.islower() else 4)
        and _is_unknown(word)
        and not is_ordinary(word.key)
    )


RULES = [
    Rule(
        "PERSON",
        rf"\b(?:(?:{_SIGNING}) by(?: \(?user\)?)?[ :|]{{1,4}}"
        rf"|(?:{_HANDLING}) by ?[:|] {{0,4}}){_LOGIN}",
        only_if=_is_login,
    ),
    Rule(
        "PERSON",
        r"\b(?:user(?: ?name| ?id)?|log[io]n(?: id| name)?|operator|tech(?:nologist)?|typist|author"
        r"|authori[sz]er|verifier|approver|reporter|signer"
        r"|transcriptionist|radiologist|pathologist|radiographer|sonographer)"
        rf" ?[:=|] {{0,4}}{_LOGIN}",
        only_if=_is_login,
    ),
]
