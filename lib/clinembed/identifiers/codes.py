"""Record numbers, telephone numbers and other strings that point to one person."""

import re

from clinembed.identifiers.rules import IMAGE, UNIT, Rule

_NUMBER = (
    r"(?:[ .]{0,2}(?:(?:number|num|nbr|no|id|card)\b|#))?(?: is| was| of| at)?[\s.:#=(|-]{0,20}"
)
_CODE = (
    r"(?P<it>(?:[a-z]{1,5}[/.-]|(?-i:[A-Z]{1,4} ))?[a-z]{0,6}\d[a-z\d]{0,24}"
    r"(?:[./_-][a-z\d]{1,20}| \d{2,6}(?![\d/:.-]*[/:a-z])){0,5}"
    r"(?: (?-i:[A-D\d])(?=[,;|\n]|\.(?!\d)|\Z))?)"
)
# These number or code something else than a person.
_NOT_PERSONAL = re.compile(
    rf"{IMAGE}|\b(?:cpt|icd\w*|hcpcs|snomed|loinc|drg|omim|mim|pmid|doi|ct|copy|total|cell|count"
    r"|model|product|catalog\w*|cat|lot|block|cassette|slide|section|clone|protocol|version|size"
    r"|gene|variant|transcript|range|codes|is|are|was|were|and|with|but)s?\b",
    re.IGNORECASE,
)
_DIGIT_WORD = "(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)"
_PLACEHOLDERS = {
    "PERSON": "name|initial|doctor|attending",
    "LOCATION": "hospital|location|street|address|state|country|university|company",
    "PHONE_NUMBER": "phone|fax|pager",
    "AGE": r"\bage\b",
    "DATE_TIME": r"date|month|year|day|^[\d /-]+\*",
}


def _digits(code: str) -> int:
    return sum(map(str.isdigit, code))


def _is_code(match: re.Match[str]) -> bool:
    """Whether it has four digits, or three after capitals, as "ABC123" has."""
    code = match["it"]
    return _digits(code) >= 4 or bool(re.match(r"[A-Z]{2,6}-?\d{3}", code))


def _cued(kind: str, cues: str) -> Rule:
    """Return the rule for a code that follows its field's name."""
    pattern = rf"\b(?:{cues})(?![a-z]){_NUMBER}{_CODE}"
    return Rule(kind, pattern, not_before=UNIT, only_if=_is_code)


def _is_labelled_number(match: re.Match[str]) -> bool:
    """Whether a labelled number identifies. A year does not, nor a short number after "no"."""
    code, says = match["it"], match["says"].lower()
    if _NOT_PERSONAL.match(match[0]) or re.fullmatch(r"(?:19|20)\d\d|\d+\.\d+", code):
        return False
    if says.startswith("ref") and re.fullmatch(r"[\d.]+-[\d.]+", code):  # a reference range
        return False
    return _is_code(match) and (says != "no" or _digits(code) > 4 or bool(match["mark"].strip()))


def _is_long_code(match: re.Match[str]) -> bool:
    """Whether it has capitals and five digits, or eight digits, as no measurement has."""
    code = match["it"]
    if _NOT_PERSONAL.match(match[0]) or re.search(r"[./]|\d ?x ?\d|0000?\b", code.lower()):
        return False
    lettered = re.search(r"[A-Z]", code) and re.search(r"\d{5}", code)
    return bool(lettered or (_digits(code) > 7 and re.search(r"\d{3}", code)))


def _is_no_range(match: re.Match[str]) -> bool:
    return not (match[0][2] == "0" and match[0].endswith("00"))


def _placeholder(kind: str) -> Rule:
    """Return the rule for MIMIC's placeholders of one kind, such as `[**2150-3-1**]`."""

    def is_of_kind(match: re.Match[str]) -> bool:
        kinds = (k for k, words in _PLACEHOLDERS.items() if re.search(words, match[0][3:].lower()))
        return next(kinds, "MRN") == kind

    return Rule(kind, r"\[\*\*[^\]\n]{0,120}\*\*\]", only_if=is_of_kind)


# Where two rules find the same stretch, the earlier one names it.
RULES = [
    *map(_placeholder, [*_PLACEHOLDERS, "MRN"]),
    Rule("EMAIL_ADDRESS", r"\b[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[a-z][\w-]{1,62}){1,5}"),
    Rule(
        "EMAIL_ADDRESS",
        r"\b[\w.-]{1,40}(?: dot [\w-]{1,30}){0,2} [(\[]?at[)\]]? "
        r"(?:[\w-]{1,40} [(\[]?dot[)\]]? ){1,3}[a-z]{2,7}\b",
    ),
    Rule("URL", r"\b(?:(?:https?|ftp)://|www\.)[^\s<>\"]{0,150}[^\s<>\".,;:)]"),
    Rule(
        "URL",
        r"\b(?:[a-z\d-]{1,63}\.){1,5}(?:com|org|net|edu|gov|nhs\.uk|co\.uk|example)\b(?:\.[a-z]{2}\b)?"
        r"(?:[/:][^\s<>\"]{0,150}[^\s<>\".,;:)])?",
    ),
    Rule("URL", r"\b(?:[\w-]{1,40} dot ){1,4}(?:com|org|net|edu|gov)\b"),
    Rule("URL", r"(?<![\d.])\d{2,3}(?:\.\d{1,3}){3}(?!\.?\d)"),
    _cued(
        "US_SSN",
        r"(?:ssn?|social(?: security| insurance)?|soc sec|sin)(?:\W{1,3}(?:last|end)"
        r"\w{0,3}(?: (?:four|4|in|with|digits)){0,2})?|last (?:four|4)(?: digits)?"
        r"(?: of(?: \w{1,8}){1,3})?",
    ),
    Rule("US_SSN", r"(?<![\w-])[\dx*]{3}([ .–-]| - )[\dx*]{2}\1\d{4}(?![\w-])"),
    _cued(
        "ACCESSION",
        r"accession|accn?|acsn|a(?=#)|order|requisition|req|(?:exam|study|case|job|visit|report"
        r"|rpt|episode|lab|ris"
        r"|document|dictation|x-ray|film)(?= ?(?:#|id\b|no\b|num|ref))"
        r"|case(?=:| \d{5})"
        r"|specimen|uid",
    ),
    Rule("ACCESSION", r"(?<![\d.])[12](?:\.\d{1,39}){5,20}"),  # a DICOM UID
    _cued(
        "MRN",
        r"mrn|mr(?= ?(?:#|no\b))|med(?:ical|\.)? rec(?:ord)?|(?:record|hospital|hosp|unit|chart"
        r"|file"
        r"|patient|pt|member|subject|trauma|plan|group|claim|beneficiary|subscriber|certificate)"
        r"(?=\.? ?(?:#|id\b|no\b|num))|id|pid|policy|insurance"
        r"|nhs|nhi"
        r"|urn?|chi|phn|ohip|health card|medicare|medicaid|account|acct|csn|fin|encounter|chart"
        r"|licen[cs]e|npi|gmc|serial|s/n|nino|ppsn?|ihi|ramq|hcn|mbi|hicn?|bsn|cpr|nric|aadhaa?r"
        r"|hcpc|nmc|ahpra|dea|passport|badge|barcode|identifier|e?mpi|prn|upin"
        r"|(?:participant|patient|subject|donor|personal|staff|tax|fiscal) code",
    ),
    _cued(
        "PHONE_NUMBER",
        r"pager|pgr|page|paged|beeper|bleep|ext|extn|extension|tel|telephone|phone|ph|fax|cell"
        r"|mobile|mob|home|call ?back|cb|spectralink",
    ),
    Rule(
        "PHONE_NUMBER",
        r"(?<![\w.])(?:\+?1[ .-]?)?(?:\(\d{3}\)(?: - |[ -])?|\d{3}(?: - |[ ./–-]))"
        r"\d{3}(?: - |[ .–-])\d{4}(?!\d)"
        r"(?:,? ?(?:x|ext\.?|extension) ?\d{1,5})?"
        r"|(?<!\w)\+\d{1,3}(?:[ .()-]{0,2}\d){7,12}"
        r"|(?<![\w./:-])(?:\(0\d{1,4}\) ?|0\d{1,4}[ -]|1[38]00 )\d{3,4}[ -]?\d{3,4}(?!\d)",
    ),
    Rule(
        "PHONE_NUMBER",
        r"(?<![\w.,/-])[2-9]\d\d[-–]\d{4}(?![\w-])",
        not_after=rf"{IMAGE}|\b(?:range|b|b.values?|normal)\W+",
        not_before=UNIT,
        only_if=_is_no_range,
    ),
    Rule("PHONE_NUMBER", r"(?<![\w])(?<!\d )x\d-?\d{3,5}\b", not_before=UNIT),
    Rule(
        "ACCESSION",
        r"(?<![\w-])(?P<it>(?:\d{1,4}-?)?(?-i:[A-Z]{1,5})-?\d{2,12}(?:-[a-z\d]{1,12}){0,3})(?![\w-])",
        only_if=lambda match: _digits(match["it"]) >= 6,
    ),
    Rule(
        "MRN",
        rf"\b{_DIGIT_WORD}(?:[ ,-]{{1,2}}{_DIGIT_WORD}){{6,20}}\b|(?<![\w.])\d(?: \d){{6,20}}\b",
        only_if=lambda match: re.search(r"\w \w", match[0]),  # unlike a list of ribs
    ),
    Rule(  # any label that says it is a number
        "MRN",
        r"\b[a-z]{2,20} ?(?P<says>#|(?<= )(?:number|num|nbr|nr|no|pin|ref|reference|card)\b)"
        rf"(?: is)?(?P<mark>[ .:#=|]{{0,6}}){_CODE}",
        not_before=UNIT,
        only_if=_is_labelled_number,
    ),
    Rule(  # any acronym, since every country has its own
        "MRN",
        rf"\b(?-i:[A-Z]{{2,6}})(?: ?[:#|] {{0,4}}| ){_CODE}",
        not_before=UNIT,
        only_if=_is_long_code,
    ),
    Rule(
        "MRN",
        r"\b(?-i:(?=[A-Z\d]{0,20}\d{3})(?=[A-Z\d]{14})(?:[A-Z]{1,8}\d{1,8}){3,8}[A-Z]?)\b",
    ),
    # The thesis's rule: seven digits or more.
    Rule(
        "MRN",
        r"(?<!\d)(?<!\d[.:])(?:\b(?-i:[A-Z])[a-z\d]{0,5}?)?\d{7,}(?:-\d{1,6}\b)?",
        not_before=UNIT,
    ),
]
