"""Dates, times of day and ages. Intervals stay, and so does a year by itself, unless of birth."""

import re
from functools import partial

from clinembed.identifiers.rules import IMAGE, UNIT, Rule, around

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_TH = r"(?:st|nd|rd|th)"
_YEAR = r"(?:19|20|21)\d\d"
_ONES = "one|two|three|four|five|six|seven|eight|nine"
_COUNT = (
    rf"(?:(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)(?:[ -](?:{_ONES}))?|ten|eleven"
    rf"|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|one hundred(?:(?: and)? (?:{_ONES}))?"
    rf"|{_ONES})"
)
_NTH = (
    r"(?:(?:(?:twenty|thirty)[ -])?(?:first|second|third|fourth|fifth|sixth|seventh|eighth|ninth)"
    r"|tenth|eleventh|twelfth|(?:thir|four|fif|six|seven|eigh|nine)teenth|twentieth|thirtieth)"
)
_YEAR_IN_WORDS = rf"(?:two thousand(?: and)?|twenty|nineteen) {_COUNT}"
_WEEKDAY = r"(?:\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? )?"
_THEN_YEAR = rf"(?:[ ,./-]{{0,3}}(?:of )?(?:{_YEAR}(?!\d)|['’]\d\d\b|{_YEAR_IN_WORDS}))"
_HALF = r"(?:[ap]\.m\.|[ap][. ]?m\b)"
_ZONE = r"(?:hrs?|hours|h|[ecmp][sd]?t|gmt|bst|utc|a[ecw][sd]t)\b"
_THEN_ZONE = rf"(?: ?{_ZONE})?"
_CLOCK = r"(?:[01]\d|2[0-3])[0-5]\d"
_INTERVAL = r"[ -](?:years?|yrs?|months?|mos?|weeks?|wks?|days?|hours?|minutes?)\b(?![ -]old)"
_DATE_CUE = (
    r"\b(?:on|from|since|dated|until|till|through|to|date|dos|lmp|edd|prior|comparison|cf|vs"
    r"|compared?|performed|done|placed|admitted|due|ct|mri?|cxr|us|pet|exam|study|surgery"
    r"|edd of|board|last \w{1,12}|s/p \w{1,12}(?: x\d)?|seen|started|removed|discharged|signed)"
)
_CLOCK_FACE = re.compile(
    r"breast|nipple|position|axis|radian|cm ?fn|labr|quadrant|clock|areol|mass\b|cyst|lesion"
    r"|tear|fistul|biops|calcifications|\bmlo\b",
    re.IGNORECASE,
)
_CALL = re.compile(r"discuss|called|notif|communicat|signed|dictat|phoned|paged|time|\d/\d", re.I)
_LESION = (
    r"[ -](?:\w+ ){0,3}?(?:fractures?|infarct\w*|ha?ematomas?|ha?emorrhage|injur\w+|clot|thromb\w+"
    r"|blood|graft|stent|study|exam\w*|scar|wound|lesion|prosthes\w+|implants?)\b"
)
_COUNTED = r"(?:nodes?|nodal|lns?|cores)\b"
_COUNTING = re.compile(
    rf"\b(?:{_COUNTED}|[a-z]{{0,2}}n[0-3][a-c]?\b|number (?:\w+ )?(?:positive|involved|examined))"
    r"[^.\n]*(?:(?<=:)\s*)?(?<!biopsy )(?<!biopsied )(?<!excised )\Z"
    r"|(?:(?:^|[\n.] ?)(?:positive|involved):|\binvolves|\binvolving) \Z",
    re.IGNORECASE,
)
_THEN_COUNTED = (
    r" (?:(?!(?:and|with|the|for|show\w*|reveal\w*)\b)[a-z-]{2,20} ){0,3}"
    r"(?:nodes|lns|cores|biopsies|blocks|involved)\b"
)
_PATIENT = re.compile(r"[ -](?:\w+ ){0,2}?(?:(?:fe)?male|(?:wo)?man|boy|girl|patient|[mf])\b", re.I)


def _is_date(match: re.Match[str]) -> bool:
    first, second = sorted(map(int, (match["a"], match["b"])))
    return 1 <= first <= 12 and second <= 31


def _is_no_count(match: re.Match[str]) -> bool:
    """Whether "2/14" is a date. In a sentence on nodes or cores, it counts them."""
    text, start = match.string, match.start()
    counts = match["a"][0] != "0" and _COUNTING.search(text, max(start - 60, 0), start)
    return _is_date(match) and not counts


def _is_no_verb(match: re.Match[str]) -> bool:
    """Whether a month is meant, as it is not in "image 12 may show"."""
    return not match[0].lower().endswith("may") or bool(re.search(r"May|\d[a-z]{2} ", match[0]))


def _is_time(match: re.Match[str]) -> bool:
    """Whether it is a time, and no clock position in a breast, or series and image: "(3:45)"."""
    text, (start, end) = match.string, match.span()
    if text[start - 1 : start] == "(" and text[end : end + 1] in "),;" and len(match["h"]) == 1:
        return False
    if int(match["h"]) > 12 or match["m"] not in ("00", "30"):
        return True
    called = _CALL.search(text, max(start - 50, 0), start)
    return bool(called) or not _CLOCK_FACE.search(around(match, 100))


def _is_age_of_person(match: re.Match[str]) -> bool:
    text, end = match.string, match.end()
    return bool(_PATIENT.match(text, end)) or not re.compile(_LESION, re.I).match(text, end)


_date = partial(Rule, "DATE_TIME")

RULES = [
    _date(
        r"(?<![\d/])(?<!\d\.)(?<!\b[ctls])(?P<a>\d\d?)(?P<mark> ?[/.–-] ?)(?P<b>\d\d?)(?P=mark)"
        rf"(?:{_YEAR}|\d\d)(?![\d/]|\.\d)",
        not_after=rf"{IMAGE}(?<!:)(?<!: )",
        not_before=UNIT,
        only_if=_is_date,
    ),
    _date(rf"(?<![\d/])(?P<a>\d\d?)[/.-](?P<b>\d\d?)[/.-]{_YEAR}(?!\d)", only_if=_is_date),
    _date(
        rf"(?<!\d){_YEAR}[/.-](?P<a>\d\d?)[/.-](?P<b>\d\d?)(?!\d)(?:T\d\d:?\d\d[\d:.Z+-]{{0,16}}\b)?",
        only_if=_is_date,
    ),
    _date(rf"(?<![\w./-]){_YEAR}(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])(?![\w-])"),
    _date(
        rf"(?<![\w/.])(?:(?:0?[1-9]|1[0-2])[/-]{_YEAR}|{_YEAR}[/-](?:0[1-9]|1[0-2]))(?![\w/])",
        not_after=IMAGE,
        not_before=UNIT,
    ),
    _date(
        rf"{_DATE_CUE}[ :(]{{1,3}}(?P<it>(?P<a>\d\d?)/(?P<b>\d\d?))(?![\w/]|\.\d)",
        not_after=r"(?:pain|strength|power|score|grade|up|increased|decreased|improved)\b[^.\n]*",
        not_before=rf"{UNIT}| (?:of|pain|strength|shaft|vessels)\b|{_THEN_COUNTED}",
        only_if=lambda match: _is_date(match) or int(match["a"]) in range(1, 13),
    ),
    _date(
        rf"(?<![\w/.])(?P<a>\d\d?)/(?P<b>\d\d?)(?=,? (?:(?:at |@ ?)?(?:\d\d?:\d\d|{_CLOCK}\b)"
        r"|(?:ct|mri?|cxr|study|exam|radiograph|scan|film)\b))",
        not_after=rf"{IMAGE}|\b(?:bpp|gcs|moca|mmse|aspects)\W+",
        only_if=_is_date,
    ),
    _date(
        rf"{_WEEKDAY}\b(?:the )?(?:{_DAY}{_TH}?(?: of)?[ ./-]{{0,2}}|{_NTH} (?:of )?){MONTH}"
        rf"(?:\.?{_THEN_YEAR}|[ ./-]?\d\d(?![\d:]|{UNIT}|{_INTERVAL})|\b)",
        only_if=_is_no_verb,
    ),
    _date(
        rf"{_WEEKDAY}\b(?:{_YEAR}[ /-])?{MONTH}\.?(?:[ /-]{{0,2}}(?:the )?(?:{_DAY}{_TH}?"
        rf"|{_NTH})\b"
        rf"(?:[-–]{_DAY}\b)?(?:{_THEN_YEAR}|/\d\d\b)?|{_THEN_YEAR})",
        not_before=rf"{UNIT}|{_INTERVAL}",
    ),
    _date(
        r"\b(?:in|since|last|from|until|of|early|late|mid|next|this)[ -](?P<it>january|february"
        r"|(?-i:March|May)|april|june|july|august|september|october|november|december)\b",
        not_before=r"[ -](?:thurner|fracture|be\b|represent|reflect)",
    ),
    _date(r"\b(?:last|next) (?:mon|tues|wednes|thurs|fri|satur|sun)day\b"),
    _date(
        rf"(?<![\d:])(?:[01]?\d|2[0-3])(?::[0-5]\d:[0-5]\d(?:\.\d{{1,6}})?(?: ?{_HALF})?"
        rf"|(?:[:.]?[0-5]\d)? ?{_HALF}|:[0-5]\d[ap]\b|[:.][0-5]\d(?= ?{_ZONE})"
        rf"|h[0-5]\d\b){_THEN_ZONE}",
        not_after=r"\d\.|\b[ctls]|\b(?:after|over|for|within) (?=\d\.)",
    ),
    _date(
        rf"(?<![\w:.])(?P<h>[01]?\d|2[0-3]):(?P<m>[0-5]\d)(?![\d:]){_THEN_ZONE}",
        not_after=rf"{IMAGE}(?:of |is )?|\bana\b[^.\n]*|(?:fluoro\w*|exercise|sedation) time\W+",
        not_before=r"[ -](?:o['’ ]?clock|position|axis|dilution|mix|min|ratio|tit(?:er|re))",
        only_if=_is_time,
    ),
    _date(
        rf"(?:\b(?:at|time|around|approx\w{{0,6}}|until|start|end|in|out)|@"
        rf"|\d[/.-]\d\d?[/.-]\d{{2,4}}|{MONTH}[ -]?\d\d|\b{_YEAR}(?:\d{{4}})?)"
        rf"[ ,:@-]{{0,3}}(?<!\d)(?P<it>{_CLOCK})\b(?!\.\d|[/-]\d)",
        not_after=r"\b(?:in|until|around|approx\w*) (?=19|20)|\d,? (?=19|20)",
        not_before=UNIT,
        only_if=lambda m: (
            not re.fullmatch(r"(?i)(in|until|around|appr\w+|.*\d)\W+(19|20)\d\d", m[0])
        ),
    ),
    _date(  # with a day past 12, or a leading zero, it is no fraction
        r"(?<![\w/.(:-])(?<!\d, )(?P<a>0[1-9]|(?:[1-9]|1[0-2])(?=/(?:1[3-9]|[23]\d|0)))/(?P<b>\d\d)"
        r"(?![\w/)]|\.\d)",
        not_after=rf"(?:{IMAGE}|\b(?:gcs|moca|mmse|nihss|axial|coronal|sagittal|vision|bp|in|of)\W)"
        r"[^.;\n]{0,25}(?<!~)",
        not_before=rf"{UNIT}| (?:\w+ ){{0,2}}(?:nodes|cores|segments|vision|positive)\b"
        rf"|{_THEN_COUNTED}",
        only_if=_is_no_count,
    ),
    _date(rf"\b(?:born(?: in)?|[dy]ob|of birth|birth year)[ :=|]{{1,3}}(?P<it>{_YEAR})\b"),
    _date(rf"\b{_CLOCK} ?{_ZONE}"),
    _date(r"(?<![\w./:,#-])0[1-9][0-5]\d(?![\w/-]|\.\d)", not_after=IMAGE),
    _date(
        rf"\b(?:at|by|until|around|about) (?P<it>noon|midnight|(?:\d\d?|{_COUNT}) o['’ ]?clock"
        r"(?= (?:this|last|in the [mae]\w+ing|today|tonight|yesterday|on \d)))",
    ),
    _date(r"(?:\bat|[/.-]\d{2,4},?) (?P<it>(?:[01]\d|2[0-3])\.[0-5]\d)\b(?!\.\d)", not_before=UNIT),
    _date(
        rf"\b{_COUNT}(?: (?:oh )?{_COUNT})? (?:{_HALF}|in the (?:morning|afternoon|evening))",
    ),
    Rule(
        "AGE",
        rf"\b(?P<it>\d{{1,3}}(?:\.\d)?|{_COUNT})[ –-]?(?:years?|yrs?|y|months?|mos?|weeks?|wks?"
        r"|days?)\.?[ –-]{0,3}(?:olds?|of age)\b",
        only_if=_is_age_of_person,
    ),
    Rule(  # the years of "7-year-4-month-old"
        "AGE",
        rf"\b(?P<it>\d\d?|{_COUNT})[ -]?(?:years?|yrs?|y|months?|weeks?),?[ -](?:and[ -])?"
        rf"(?:\d\d?|{_COUNT})[ -]?(?:months?|mos?|weeks?|days?)[ -](?:old|of age)\b",
        only_if=_is_age_of_person,
    ),
    Rule(
        "AGE",
        r"(?<![\w.])(?P<it>\d{1,3})[ -]?(?:y[/.]?o\.?[mf]?|m/o|(?<=\(\d\d)y(?=\))|(?:y|yrs?|years?"
        r"|mos?)[ /,]{0,3}"
        r"(?:[mf]|(?:fe)?male|(?:wo)?man|lady|gentleman))\b",
    ),
    Rule(
        "AGE",
        rf"\b(?:aged?(?: ?/ ?(?:sex|gender))?(?: at (?:\w{{1,9}} ?){{1,3}})?(?: of"
        rf"| is)?[ :=]{{1,4}}"
        r"|(?:died|diagnosed|sister|mother|father|brother|aunt)(?: \w{1,10})? at "
        rf"(?=(?:\d\d|{_COUNT})\b[ ,.;])|(?:lady|gentleman|man|woman) of |(?:fe)?male, (?=\d\d,)"
        rf"|a (?:retired )?\w{{2,12}}er of (?=(?:\d\d|{_COUNT}),)"
        r"|turned |dob\W{1,3}[\w/-]{6,11} \("
        r"|(?:sex|gender) ?/ ?age[ :]{1,3}[a-z]{1,6}[ /,]{1,3}"
        rf"|(?:he|she|patient|pt|who) (?:is|was|turns)(?: now)? "
        rf"(?=(?:\d{{2,3}}|{_COUNT})(?:[,.;](?!\d)| (?:and|with|years(?! (?:post|s/p|out"
        r"|after)))\b))"
        rf")(?P<it>\d{{1,3}}|{_COUNT})(?!\d|(?<=[a-z])[a-z])",
        not_after=r"(?:gestational|bone|skeletal|fo?etal|sonographic|menstrual|ultrasound|arterial)"
        r" age\b[^\n]{0,6}",
        not_before=UNIT,
    ),
    Rule("AGE", r"\b(?:his|her|their) (?:early |mid[ -]|late )?(?P<it>\d0)['’]?s\b"),
    Rule(  # "67M with pain", but not "14F catheter"
        "AGE",
        r"(?:^|[:.,;|(>*-]\s{1,3}|[(|])(?P<it>\d{2,3})[ /]?(?:[mf]|(?:fe)?male)\b",
        not_before=r"[ -](?:[\w-]{1,20} ){0,3}?(?:cath\w*|sheath|tube|drain|pigtail|foley|picc|line"
        r"|dilator|stent|port|introducer|cannula|peg|ngt?|apdl?)s?\b",
        not_after=r"(?:size|access|sheath|catheter|drain|tube|temp\w*|tmax|fever|cm|mm)\W+",
    ),
]
