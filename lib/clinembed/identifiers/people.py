"""Names of people: after a cue such as "Dr.", before a degree, or known as names."""

import re
from collections.abc import Iterator
from functools import lru_cache

from clinembed.identifiers.lexicon import (
    FUNCTION_WORDS,
    HEADS,
    TITLES,
    Word,
    first_names,
    is_eponym,
    is_label,
    is_medical,
    is_name,
    is_ordinary,
    is_plain,
    is_word,
    names_a_thing,
)
from clinembed.identifiers.pattern_set import PatternSet
from clinembed.identifiers.rules import Span
from clinembed.identifiers.vocabulary import drugs, english
from clinembed.text.tokens import word_set

_ROLES = word_set(
    """patient pt name physician provider radiologist attending resident fellow technologist tech
    sonographer radiographer nurse surgeon rn operator operators assistant transcriptionist
    interpreter registrar np consultant referrer referring ordering requesting clinician gp pcp
    author reader signed dictated transcribed verified reported cc re attn contact kin guardian wife
    husband spouse son daughter pa mother father sister brother partner navigator coordinator
    midwife chaperone intern practitioner surname forename hospitalist md sho oncologist pathologist
    physicist scribe witness dear named staff sincerely regards master baby typist caregiver proxy
    student phys veteran claimant employee attorney pediatrician paediatrician cardiologist
    neurologist urologist physiotherapist chiropractor therapist specialist manager grandson
    granddaughter niece nephew friend aunt uncle girl boy mom dad guarantor subject client user
    thanks authorised authorized approved ref anesthesiologist anaesthetist crna"""
)
# "CC:" is also the chief complaint, and "Mother:" a line of the family history.
_ALSO_HEADINGS = word_set("cc re ref subject mother father sister brother baby")
_DEEDS = word_set(
    """signed dictated read reviewed interpreted transcribed verified given approved reported
    ordered requested referred performed authenticated authorised authorized finalized finalised
    cosigned co-signed e-signed discussed communicated called relayed conveyed phoned telephoned
    spoke spoken faxed sent acknowledged received assisted scanned accompanied witnessed supervised
    checked typed attested addended confirmed copy copies back readback entered edited seen addendum
    vetted agree released handed filed belongs obtained"""
)
_TALK = word_set(
    """discussed communicated called relayed phoned spoke signed dictated telephoned spoken read
    interpreted transcribed cosigned faxed"""
)
_DEGREE = re.compile(
    r",? {1,2}\(?(?:M\.?D|D\.O|Ph\.?D|R\.?N|N\.?P|PA-C|APRN|[CDF]NP|CRNA|RDMS|RVT|R\.?T|CNMT|MBBS"
    r"|MB ?ChB|MB ?BCh|FRCR|FRANZCR|FRCPC|FACR|CRNP|ARNP|MRT|Esq|DDS|DPM|LPN|Jr|(?<=, )(?:DO"
    r"|PA)(?! ?(?:and|AND|/)))\b"
    r"|,? (?:md|m[. ]d|rn|np|pa-c)\b"
)
_DEGREES = PatternSet(_DEGREE)
_ACTS = word_set(
    """notified informed paged agrees agreed aware states stated said says reports denies tolerated
    consented declined requested asked acknowledged verbalized called phoned assisted reviewed
    concurs understands wishes prefers refused presents returns complains favored favors favoured
    favours prefer recommends speaks feels scrubbed repeated performed told wants thinks helped
    translated favor favour came saw spoke noted felt wrote explained held dictated signed attended
    examined interpreted suggested"""
)
_BELONGINGS = word_set(
    """note notes report office clinic list impression opinion team request letter scan mother
    father wife husband"""
)
_PARTICLES = word_set(
    """van von de del della der den di da dos du la le al el bin ben abu st ter te mac"""
)
_NO_NAME = word_set("md rn np do pa pa-c phd mrn dob jr ssn mbbs")
_NEVER_NAMES = FUNCTION_WORDS | _NO_NAME | TITLES | _ROLES
_USED_AS_TITLES = word_set("sister nurse matron midwife")
_CHILDREN = word_set("infant baby boy girl twin son daughter child newborn")
_LINKS = word_set("by with to w")
_TOLD = word_set("per notified paged informed called")
_CUES = TITLES | _ROLES | _USED_AS_TITLES | _LINKS | _TOLD | {"and", "or", "of", "s"}
_LONGEST = 5
_MAKERS = word_set("siemens philips ge hologic medtronic bard stryker abbott le")
_BEFORE_A_THING = word_set("a an the positive negative modified type grade")


def find_people(text: str, words: list[Word]) -> Iterator[Span]:
    after, cased, previous = 0, not text.islower(), ""
    degrees = {degree.start() for _, degree in _DEGREES.matches(text)}
    for at, (written, key, _, end, gap) in enumerate(words):
        found, is_cued = None, previous in _CUES or "&" in gap or "/s/" in gap
        if at >= after and is_cued:
            found = _after_cue(words, at)
        if at >= after and not found and _may_start_name(written, key):
            found = _without_cue(words, at)
            found = None if found and _is_vocabulary(words, *found, cased) else found
        if found:
            after = found[1] + 1
            yield Span(words[found[0]].start, words[found[1]].end, "PERSON")
        has_degree = end in degrees and key not in FUNCTION_WORDS
        if has_degree and (first := _before_degree(words, at)) is not None:
            yield Span(words[first].start, end, "PERSON")
        previous = key


@lru_cache(2**16)
def _may_start_name(written: str, key: str) -> bool:
    """Whether a word can, in any surroundings, be the first of a name that has no cue."""
    if len(written) == 1 and written.isupper():
        return True
    if key in _NEVER_NAMES:
        return False
    return is_name(key) or not (written.islower() or is_plain(key))


def _is_vocabulary(words: list[Word], first: int, last: int, cased: bool) -> bool:
    """Whether what looks like a name, and has no cue, is better read as words: "Bones:"."""
    name = [word for word in words[first : last + 1] if not word.initial]
    if all(word.clinical for word in name):
        return True
    if not name[0].text.islower() and _acts(words, last):
        return False
    if not all(is_word(word.key) or word.clinical for word in name):
        return False
    word, names = name[0], [word for word in name if is_name(word.key)]
    if word.text.islower():
        return cased or len(names) < len(name)
    if not names:
        return word.opens or any(word.clinical or is_plain(word.key) for word in name)
    if first < last:  # "Grace Hill" and "J. Stone", but not "Vision Fields"
        return len(name) > 1 and word.clinical
    if is_label(words, last):
        return True
    if word.titled and not word.opens:
        return False
    usual_name = word.key in first_names() or word.key in english().capitalised
    return is_medical(word.key) or not usual_name


def _unusual(word: Word) -> bool:
    key = word.key
    return len(key) > 1 and key not in _NO_NAME and key not in TITLES and word.unusual


def _could_be_name(word: Word) -> bool:
    """Whether a word can be a name after a cue, as even "Brown" and "Long" can."""
    if word.key in _NO_NAME or word.key in TITLES or word.key in FUNCTION_WORDS:
        return False
    return is_name(word.key) or (
        len(word.key) > 1 and not is_plain(word.key) and word.key[-2:] != "ed"
    )


def _joins(before: Word, word: Word) -> bool:
    short = len(before.text) == 1 or before.key in ("st", "ma", "mohd")
    return word.follows or word.gap == "^" or (short and word.gap in (".", ". "))


def _is_field(words: list[Word], at: int) -> bool:
    return at + 1 < len(words) and words[at + 1].gap.startswith(":") and is_ordinary(words[at].key)


def _last_of_name(words: list[Word], first: int, comma: bool = False) -> int:
    """Return the place of a name's last word. With `comma`, it may read "Family, Given"."""
    last = first
    for at in range(first + 1, min(first + _LONGEST + 1, len(words))):
        before, word = words[at - 1], words[at]
        turned = comma and word.gap in (",", ", ") and at <= first + 3 and word.key not in _ROLES
        if not (turned or _joins(before, word)) or _is_field(words, at):
            break
        comma = comma and not turned
        following = words[at + 1].gap if at + 1 < len(words) else "."
        if word.initial:
            if following == " " and words[at + 1].text.islower() and word.key in "ailr":
                break
            if word.key in "ai" and following == " " and not words[at + 1].titled:
                break
            if turned and following == "." and words[at + 1 :] and words[at + 1].key in "donp":
                break
        elif (
            word.key in _PARTICLES
            and at + 1 < len(words)
            and (_could_be_name(words[at + 1]) or words[at + 1].key in _PARTICLES)
        ):
            continue
        elif not _continues(before, word, turned):
            break
        last = at
    return last


def _continues(before: Word, word: Word, turned: bool) -> bool:
    if word.titled:
        plain = word.key in _NEVER_NAMES
        surname_due = len(before.text) == 1 or before.key in first_names()
        return not plain and (_could_be_name(word) or (surname_due and not turned))
    if word.text.islower() and not before.text.islower():
        return False
    if before.titled and len(word.text) <= 4 and not is_name(word.key):
        return False  # an abbreviation, as in "Dr. Okafor ICU"
    if word.key in _ROLES and not is_name(word.key):
        return False
    given = len(before.text) == 1 or turned or before.key in first_names()
    if word.text.islower():
        known = is_name(word.key) and not is_plain(word.key)
        return known or (
            given
            and _could_be_name(word)
            and not word.key.endswith(("ing", "al", "ly"))
            and not is_plain(word.key)
        )
    return _unusual(word) or (given and _could_be_name(word))


def _after_cue(words: list[Word], at: int) -> tuple[int, int] | None:
    if not at:
        return None
    cue, word = words[at - 1], words[at]
    key, gap = cue.key, word.gap.strip()
    if key in TITLES and gap in ("", ".", ":") and "\n\n" not in word.gap:
        return _after_title(words, at)
    if word.follows and not word.text.islower() and _is_named_by_role(words, at):
        return at, _last_of_name(words, at)
    if key in ("and", "or") or gap == "&":
        if any(w.key == "drs" for w in words[max(at - 6, 0) : at]) and _unusual(word):
            return at, _last_of_name(words, at)
        return None
    if key in _ROLES or (key == "by" and gap == ":"):
        labelled = gap in (":", "-", "=", "):", "|") or gap.startswith("...")
        labelled = labelled and (gap != "-" or word.titled or key == "name")
    elif key in _LINKS:
        told = key == "w" and words[at - 2].key == "d"
        if not (told or any(w.key in _DEEDS for w in words[max(at - 4, 0) : at - 1])):
            return None
        labelled = gap in (":", "|")
    elif key in _TOLD or gap == "/s/" or key == "s":
        if key == "s" and (cue.gap[-1:], gap) != ("/", "/"):
            return None
        labelled, gap = key == "s", gap.strip("/")
    else:
        return None
    if (
        not (labelled or gap in ("", ",", "("))
        or word.key in TITLES
        or word.key in _ROLES
        or "\n\n" in word.gap
    ):
        return None
    last = _last_of_name(words, at, comma=True)
    name = words[at : last + 1]
    if word.initial:
        return (at, last) if not name[-1].initial and _could_be_name(name[-1]) else None
    if _is_field(words, at) or not (_could_be_name(word) or word.key in _PARTICLES):
        return None
    if not labelled and names_a_thing(words, last):
        return None
    addressed = word.titled and key in ("by", "with", "to") and _is_told(words, at)
    if not (labelled or addressed) and at == last and is_eponym(word.key):
        return None
    if (not labelled or key in _ALSO_HEADINGS) and _is_no_person(name, labelled, addressed):
        return None
    known = any(is_name(w.key) and not is_ordinary(w.key) for w in name)
    known = known or (
        key in ("by", "pt", "patient")
        and last > at
        and all(map(_unusual, name))
        and any(len(w.key) > 3 or w.titled for w in name)  # unlike "PT, PTT, ESR"
        and not any(is_eponym(w.key) for w in name)
    )
    if labelled:
        sure = known or last > at or word.titled or (key in ("name", "surname") and _unusual(word))
    else:
        sure = known or (word.titled and ("." not in word.gap and "\n" not in word.gap))
    return (at, last) if sure else None


def _is_named_by_role(words: list[Word], at: int) -> bool:
    """Whether a role marks a name: "Sister Pugh", but not "Sister Mary Joseph nodule"."""
    cue, word = words[at - 1], words[at]
    if cue.key == "of":
        is_cue = at > 1 and words[at - 2].key in _CHILDREN and not is_word(word.key)
    else:
        is_cue = cue.key in _USED_AS_TITLES and cue.titled and word.titled
    if not is_cue or word.key in _ROLES or is_medical(word.key) or not _could_be_name(word):
        return False
    return (is_name(word.key) or not word.clinical) and not names_a_thing(words, at)


def _is_told(words: list[Word], at: int) -> bool:
    return any(word.key in _TALK for word in words[max(at - 3, 0) : at - 1])


def _is_no_person(name: list[Word], labelled: bool, addressed: bool) -> bool:
    """Whether the words after a weak cue are clinical. One who is talked to is a person."""
    word = name[0]
    if is_word(word.key) and not is_name(word.key) and word.text.islower():
        return True
    if labelled and len(name) == 1 and is_medical(word.key):  # "CC: Fall"
        return word.key not in first_names()
    return all(w.clinical and (is_medical(w.key) or not addressed) for w in name)


def _after_title(words: list[Word], at: int) -> tuple[int, int] | None:
    """Return the first and last word of a name after a title. MR and MS may be no titles."""
    title, word = words[at - 1], words[at]
    if word.key in TITLES or word.key.startswith("xxx"):
        return None
    if title.key in ("lt", "col", "rev") and not (title.titled and word.titled and _unusual(word)):
        return None
    doubtful = title.key in ("mr", "ms", "miss", "doctor") and not title.titled
    if doubtful:
        known = is_name(word.key) and not is_ordinary(word.key) and not names_a_thing(words, at)
        same_case = word.text.isupper() == title.text.isupper()
        dotted = "." in word.gap and _could_be_name(word) and not word.titled and same_case
        said = title.key == "doctor" and _unusual(word) and same_case
        if not (known or dotted or said) or title.gap.strip()[-1:].isdigit():
            return None
    elif word.titled:
        if word.key in FUNCTION_WORDS and not is_name(word.key):
            return None
    elif not (len(word.text) == 1 or word.key in _PARTICLES or _could_be_name(word)):
        return None
    return at, _last_of_name(words, at, comma=word.gap.startswith(":"))


def _before_degree(words: list[Word], last: int) -> int | None:
    word = words[last]
    if not (_could_be_name(word) or word.titled or word.initial):
        return None
    first = last
    while first > max(last - _LONGEST, 0):
        before = words[first - 1]
        turned = words[first].gap in (",", ", ") and (
            words[first].key in first_names() or (first == last and word.text.isupper())
        )
        fits = before.initial or before.key in _PARTICLES or _could_be_name(before)
        same_case = before.text.islower() == word.text.islower() or before.key in _PARTICLES
        fits = fits and before.key not in _ROLES
        if not ((turned or _joins(before, words[first])) and fits and same_case):
            break
        first -= 1
    name = words[first : last + 1]
    if word.text.islower():
        return first if any(is_name(w.key) and _unusual(w) for w in name) else None
    return first if any(map(_unusual, name)) or all(is_name(w.key) for w in name) else None


def _without_cue(words: list[Word], at: int) -> tuple[int, int] | None:
    word = words[at]
    if word.initial:
        return _after_initial(words, at)
    if not is_name(word.key) and not _unusual(word):
        return None
    if (
        at
        and word.follows
        and (words[at - 1].key in _BEFORE_A_THING or words[at - 1].key in _MAKERS)
    ):
        return None
    if word.text.islower():
        last = _last_of_name(words, at)
        pair = last > at and word.key in first_names() and len(word.key) > 4
        sure = len(_known(words[at : last + 1])) > 1 - pair or (
            _known([word]) and _acts(words, last)
        )
        return (at, last) if sure and not names_a_thing(words, last) else None
    if _is_family_first(words, at):
        return at, _last_of_name(words, at, comma=True)
    last = _last_of_name(words, at)
    name = [w for w in words[at : last + 1] if not w.initial]
    if word.titled and last == at + 1 and _is_last_initial(words, last):
        return at, last
    if _acts(words, last) and _unusual(name[-1]) and (word.titled or _known(name)):
        return at, last
    measured = at and re.search(r"\d ?$", words[at - 1].gap) and len(words[at - 1].key) < 4
    if any(names_a_thing(words, end) for end in range(at, last + 1)) or (
        measured and word.follows and words[at - 1].key not in FUNCTION_WORDS
    ):
        return None
    if name[-1].key in HEADS or word.key in _MAKERS - {"le"} or name[-1].key == "fort":
        return None
    if is_eponym(word.key) and (word.key not in first_names() or is_eponym(name[-1].key)):
        return None
    if len(name) == 1:
        graded = words[at + 1 : at + 2] and re.match(r" \d{1,2}\b(?![/:-])", words[at + 1].gap)
        if graded or _has_a_result(words, at) or _is_among_drugs(words, at):
            return None
        long_enough = len(word.key) > (3 if word.opens else 2)
        is_cased = word.titled or (len(word.key) > 6 and word.key not in first_names())
        return (at, last) if _known(name) and is_cased and long_enough else None
    given = word.key in first_names() and not is_eponym(word.key) and word.key != "french"
    if not word.titled:
        return (at, last) if len(_known(name)) > 1 or (given and word in _known(name)) else None
    if given and all(map(_could_be_name, name)) and any(map(_unusual, name)):
        return at, last
    strange = all(_unusual(w) and w.text[1:].islower() and not is_eponym(w.key) for w in name)
    return (at, last) if _unusual(word) and (_known(name) or (strange and not word.opens)) else None


def _has_a_result(words: list[Word], at: int) -> bool:
    """Whether a test's result follows: "Romberg negative", but not "Okafor is positive for"."""
    ahead = " ".join(word.key for word in words[at + 1 : at + 4])
    return bool(re.match(r"(?:(?:is|was) )?(?:negative|positive|absent)\b(?! for)", ahead))


def _is_among_drugs(words: list[Word], at: int) -> bool:
    """Whether a name that is also a drug, such as Allegra, is beside a dose or another drug."""
    if words[at].key not in drugs():
        return False
    beside = words[max(at - 2, 0) : at] + words[at + 1 : at + 3]
    return any(w.key in ("mg", "mcg") or (w.key in drugs() and not is_name(w.key)) for w in beside)


def _is_last_initial(words: list[Word], at: int) -> bool:
    """Whether an initial ends a name, as the comma shows in "Allen B., who"."""
    return words[at].initial and at + 1 < len(words) and words[at + 1].gap.startswith(".,")


def _known(words: list[Word]) -> list[Word]:
    """Return the words that are listed names, and no abbreviations such as ICA and LAD."""
    spelt_out = (w for w in words if len(w.key) > 3 or (w.titled and len(w.key) > 2))
    return [w for w in spelt_out if is_name(w.key) and _unusual(w) and not is_eponym(w.key)]


def _is_family_first(words: list[Word], at: int) -> bool:
    """Whether a name starts here with its family name: "OKAFOR, ADA" or "OKAFOR^ADA"."""
    if at + 1 == len(words) or words[at + 1].gap not in (",", ", ", "^"):
        return False
    family, given = words[at : at + 2]
    if given.text.islower() or len(given.key) < 3 or len(family.key) < 3 or is_eponym(given.key):
        return False
    if (
        not (given.titled or family.titled)
        and min(len(family.key), len(given.key)) < 4
        and not _known([family])
    ):
        return False
    if family.titled and given.titled and not family.opens and given.key not in first_names():
        return False
    if not (_could_be_name(family) and _could_be_name(given)) or names_a_thing(words, at + 1):
        return False
    if given.gap != ", " and _unusual(family) and _unusual(given):
        return len(family.key) > 4 or bool(_known([family, given]))
    if given.key in first_names():
        return bool(_known([family, given])) or (
            family.opens and is_name(family.key) and not given.titled
        )
    return bool(_known([family])) and _unusual(given)


def _after_initial(words: list[Word], at: int) -> tuple[int, int] | None:
    """Return the ends of a name such as "J. Okafor", but not of "vitamin D. Osteopenia"."""
    last = _last_of_name(words, at)
    family = words[last]
    if last == at or "." not in words[at + 1].gap or family.initial or not _unusual(family):
        return None
    if is_eponym(family.key) or names_a_thing(words, last):
        return None
    lettered = at and words[at].follows and words[at - 1].key not in FUNCTION_WORDS
    return (at, last) if is_name(family.key) or (family.titled and not lettered) else None


def _acts(words: list[Word], last: int) -> bool:
    """Whether what comes next is something that only a person does, or has."""
    following = [word.key for word in words[last + 1 : last + 3]]
    if len(following) == 2 and following[0] == "s" and following[1] in _BELONGINGS:
        return True
    for word in words[last + 1 : last + 4]:
        if not word.follows or word.key not in _ACTS | {"was", "is", "has", "been", "were", "both"}:
            break
        if word.key in _ACTS:
            return word is words[last + 1] or word.key in ("notified", "informed", "paged", "aware")
    return False
