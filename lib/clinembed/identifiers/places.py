"""Addresses, towns, regions and named hospitals."""

import re
from collections.abc import Iterator

from clinembed.identifiers.dates import MONTH
from clinembed.identifiers.lexicon import (
    CITIES,
    FUNCTION_WORDS,
    REGIONS,
    TITLES,
    Word,
    is_clinical_acronym,
    is_eponym,
    is_medical,
    is_name,
    is_plain,
    is_word,
    names_a_thing,
)
from clinembed.identifiers.pattern_set import PatternSet
from clinembed.identifiers.rules import UNIT, Rule, Span
from clinembed.identifiers.vocabulary import drugs
from clinembed.text.tokens import word_set

STATE = (
    "AL|AK|AZ|AR|CA|CO|CT|DC|DE|FL|GA|HI|ID|IL|IN|IA|KS|KY|LA|ME|MD|MA|MI|MN|MS|MO|MT|NE|NV|NH|NJ"
    "|NM|NY|NC|ND|OH|OK|OR|PA|PR|RI|SC|SD|TN|TX|UT|VT|VA|WA|WV|WI|WY|ON|BC|AB|QC|MB|SK|NS|NB|NL"
    "|NSW|VIC|QLD|SA|TAS|ACT|NT|UK"
)
_ALSO_CLINICAL = word_set("AL CA CO CT DC IN LA MD MI MS NM OR PA PR ON SC ID GA MA NS ACT OK")
_THEN_STATE = re.compile(rf"(?P<mark>,? )(?P<state>{STATE})\b(?P<code>,? {{1,2}}\d{{4,5}}\b)?")
_STATES = PatternSet(_THEN_STATE)
_STREET = (
    r"(?:street|road|avenue|ave|lane|boulevard|blvd|drive|parkway|pkwy|highway|hwy|terrace|crescent"
    r"|plaza|parade|pde|wynd|rd|ln|esplanade|mews|turnpike|pike|court|gardens|(?-i:St|ST|Dr|DR|Ct|Pl|Cres|Way"
    r"|WAY|Place|PLACE|Circle|CIRCLE|Cir|Close|CLOSE|Trail|TRAIL|Square|Row|Walk|Grove|Loop|Hill"
    r"|View|Rise|Crossing|Tce|CT(?=,| [A-Z]{4})))"
)
_FLAT = (
    r"(?:apt|apartment|suite|ste|unit|flat|bldg|building|lot|level|shop"
    r"|floor)\.? ?#?(?:\d{1,5}(?:/\d{1,3}|[a-z])?|[a-z]\d{0,3})\b"
)
_FACILITIES = word_set(
    """hospital hospitals hosp infirmary university hospice county hopital clinique nhs"""
)
_WEAK_FACILITIES = word_set(
    """center centre ctr clinic clinics health healthcare institute trust imaging radiology memorial
    general regional associates practice home rehabilitation rehab surgery care medical group
    partners campus pavilion manor college school orthopedics orthopaedics diagnostics community
    methodist baptist presbyterian children facility va lodge pediatrics cardiology oncology office
    cboc vamc mri nursing family teleradiology medicine physicians specialists network system
    sciences"""
)
_FACILITY_PARTS = _FACILITIES | _WEAK_FACILITIES | {"foundation"}
_GENERIC = word_set(
    """outside referring local another other prior brief community main teaching recent previous
    outpatient inpatient same current name"""
)
_LAND = word_set(
    """valley lake river ridge hills hill park bay mount st saint north south east west northern
    southern eastern western royal mercy memorial regional creek falls springs harbor harbour coast
    mountain city port fort beach heights grove island sacred holy green prairie lakes grand great
    good junction hollow crest maple oak pine cedar"""
)
_NO_JOURNEY = word_set(
    """switched changed converted transitioned allergy allergic reaction due response secondary
    sensitive resistant refractory attributed related toxicity pneumonitis artifact prior addition
    responded bridged up"""
)
_ROOMS = word_set("room day floor unit suite department service lab clinic")
_CARE = word_set(
    """admitted readmitted admission transferred discharged hospitalized care hospitalised treated
    treatment followed evaluated diagnosed visited presented referred consulted operated surgery
    patient pt appointment"""
)
_THEN_DATE = re.compile(rf",? (?:on |in |since |last )?(?:{MONTH}\b|\d\d?/\d\d?/\d)", re.IGNORECASE)
_TOWN_NOUNS = word_set("city falls springs rapids creek valley beach isle heights")
_TOWN_ENDING = re.compile(
    r"(?<=....)(?:ville|burgh?|boro|borough|town|view|wood|ford|dale|crest|bury|mouth)$|ington$"
)
_PLACE_WORDS = CITIES | REGIONS
_OPENERS = {name.split()[0] for name in _PLACE_WORDS}
# Only these words, those after a cue and those before a state are looked at closely.
_FIRST_WORDS = _FACILITIES | _WEAK_FACILITIES | _OPENERS | {"st", "saint", "mt", "mount"}
_CUES = word_set("in from to near at outside of the our visited")


def _is_street(match: re.Match[str]) -> bool:
    words = match["name"].lower().split()
    return not any(w in FUNCTION_WORDS or re.match(rf"{UNIT}|[ap]\.?m\b", w) for w in words)


RULES = [
    Rule(
        "LOCATION",
        rf"(?<![\w.:/-])(?:{_FLAT},? |\d{{1,4}}/)?(?:\d{{1,6}}[a-z]?(?:-\d{{1,4}})?|(?-i:One"
        r"|Two)),? "
        rf"(?P<name>(?:(?:[a-z][a-z'’.-]{{0,20}}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,4}}?){_STREET}\b"
        rf"(?: {_STREET}\b)?(?: (?-i:[NSEW]{{1,2}}|North|South|East|West|\d{{1,3}})\b)?"
        rf"(?:\.?,? (?:{_FLAT}|#\w{{1,5}}|\d\d?(?:st|nd|rd|th) floor))?",
        only_if=_is_street,
    ),
    Rule(
        "LOCATION",
        r"\b(?:g?p\.? ?o\.?|post office|locked) (?:box|bag) #?\d{1,6}"
        r"|\b(?:\d{1,6} )?(?:county road|(?:state |rural )?route|highway|hwy|(?:rr"
        r"|hc)(?= \d+,? box)) "
        r"\d{1,4}\b(?: (?:north|south|east|west|[nsew])\b|,? box \d{1,5})?"
        r"|\b\d{1,5},? (?:(?:north|south|east|west|[nsew]) )?(?:rue|boul\.?"
        r"|chemin|camino|calle"
        r"|avenida|paseo"
        r"|avenue d\w{1,2})(?: (?:de[sl]?|du|la"
        r"|(?-i:[A-ZÉ])[\w-]{1,25})){1,4}"
        r"|\b(?:apt|apartment|suite)\.? ?#?\d{1,5}[a-z]?\b",
    ),
    Rule(
        "LOCATION",
        r"\b(?:zip|postal|post)(?: ?code)?(?: is)?[ :#]{1,3}(?P<it>\d{4,5}(?:-\d{4})?)\b",
        not_before=UNIT,
    ),
    Rule(
        "LOCATION",
        rf"(?-i:\b(?:{STATE})),? {{1,2}}\d{{5}}(?:-\d{{4}})?\b|\b\d{{5}}-\d{{4}}\b",
        not_before=UNIT,
    ),
    Rule(  # British and Canadian postcodes, but not "T2 2ND"
        "LOCATION",
        r"\b(?-i:[A-Z]{1,2}\d[A-Z\d]? (?!2ND|3RD|\dTH|1ST)\d[ABD-HJLNP-UW-Z]{2}"
        r"|[A-Z]\d[A-Z] \d[A-Z]\d)\b",
    ),
]
_THEN_CODE = re.compile(r",? {1,2}\d{5}(?:-\d{4})?\b")


def find_places(text: str, words: list[Word]) -> Iterator[Span]:
    cased, previous = not text.islower(), ""
    states = {state.start(): state for _, state in _STATES.matches(text)}
    for at, word in enumerate(words):
        is_cued, previous = previous in _CUES, word.key
        if not (is_cued or previous in _FIRST_WORDS or word.end in states):
            continue
        found = None
        if word.key in _FACILITIES or word.key in _WEAK_FACILITIES:
            found = _facility(words, at)
            if found and _is_service(words[found[0] : found[1] + 1], cased):
                found = None
        elif word.key in _OPENERS:
            found = _listed(words, at)
        found = found or _by_ending(words, at)
        if not word.text.islower():
            found = found or _after_preposition(words, at) or _saint(words, at)
            found = found or _place_of_care(text, words, at)
            state = states.get(word.end)
            if state and (first := _town(words, at, state, bool(found))) is not None:
                yield Span(words[first].start, state.end(), "LOCATION")
        if found:
            end = words[found[1]].end
            code = _THEN_CODE.match(text, end)
            yield Span(words[found[0]].start, code.end() if code else end, "LOCATION")


def is_distinctive(word: Word) -> bool:
    unusual = (word.unusual and len(word.key) > 4) or (word.titled and not is_plain(word.key))
    return word.key in _LAND or word.key in _PLACE_WORDS or unusual


def is_part_of_places(word: Word) -> bool:
    """Whether the names of places use it, as they do "Valley", "Health" and "Street"."""
    listed = (_LAND, _FACILITIES, _WEAK_FACILITIES, _TOWN_NOUNS, _PLACE_WORDS, _OPENERS)
    return any(word.key in some for some in listed) or bool(re.fullmatch(_STREET, word.text, re.I))


def _is_medical(word: Word) -> bool:
    """Whether it is a medical word or a drug. Eponyms do not count, since many are towns."""
    listed = is_medical(word.key) or word.key in drugs()
    return listed and not (word.key in _LAND or word.key in _PLACE_WORDS or is_name(word.key))


def is_institution(word: Word) -> bool:
    """Whether it is an acronym, and none that is known to be clinical."""
    acronym = word.text.isupper() and word.text.isalpha() and 2 <= len(word.text) <= 6
    known = word.clinical or is_word(word.key) or is_clinical_acronym(word.key)
    return acronym and not (known or word.key.startswith("xxx"))


def _is_service(name: list[Word], cased: bool) -> bool:
    """Whether it names a service that could be anywhere, such as "Pediatric Urology Clinic"."""
    if cased and name[0].text.islower():
        return all(is_word(word.key) and word.key not in _PLACE_WORDS for word in name)
    if any(word.key in _FACILITIES for word in name) or _is_medical_centre(name):
        return False
    own = [word for word in name if word.key not in _WEAK_FACILITIES and is_distinctive(word)]
    return bool(own) and all(map(_is_medical, own)) and not any(map(is_institution, name))


def _is_medical_centre(name: list[Word]) -> bool:
    """Whether it ends like "Central Medical Center", which makes any words a hospital's name."""
    ending = " ".join(word.text for word in name[1:])
    return bool(re.search(r"(?:Medical|Med|Health) (?:Cent(?:er|re)|Ctr)$", ending))


def _attached(words: list[Word], at: int) -> bool:
    """Whether a word and the one before it can be parts of one name."""
    word = words[at]
    short = words[at - 1].key in ("st", "mt", "ft", "med", "univ", "gen") and word.gap == ". "
    return word.follows or short or word.gap in ("'", "’", "' ", " & ")


def _first_capital(words: list[Word], last: int, most: int) -> int:
    first = last
    while first > max(last - most, 0) and _attached(words, first):
        before = words[first - 1]
        if before.key != "s":
            if before.key in FUNCTION_WORDS or (before.key in _GENERIC and first != last):
                break
            if before.text.islower() != words[last].text.islower():
                break
            if not before.titled and before.key.endswith("ed"):
                break
        first -= 1
    return first + (words[first].key == "s" and first < last)


def _facility(words: list[Word], at: int) -> tuple[int, int] | None:
    word, first, last = words[at], _first_capital(words, at, 6), at
    while last + 1 < min(len(words), at + 6) and words[last + 1].follows:
        following = words[last + 1]
        if following.key in _FACILITY_PARTS:
            last += 1
        elif following.key == "of" and word.key in _FACILITIES and words[last + 2 :]:
            if (
                not is_distinctive(words[last + 2])
                or words[last + 2].text.islower() != word.text.islower()
            ):
                break
            last += 2
        elif (
            last == at
            and word.key in ("hopital", "clinique", "nhs")
            and not following.text.isupper()
            and word.titled | (word.key == "nhs")
        ):
            last = _last_capital(words, last + 1)
        else:
            break
    parts = [w for w in words[first : last + 1] if w is not word]
    if first == at - 1 and words[first].key in _GENERIC:
        return None
    if word.key in _FACILITIES:
        named = any(map(is_distinctive, parts)) or (first < at and word.titled)
        named = named or (first < at - 1 and word.text.isupper())
    else:
        # "Chest Imaging" and "LEXISCAN IMAGING" name no place.
        sure = word.key in ("center", "centre", "clinic", "health", "memorial", "office", "cboc")
        sure = (
            sure
            or word.titled
            or (word.key in ("general", "home", "regional") and not word.text.islower())
        )
        named = any(
            is_distinctive(w)
            and not is_eponym(w.key)
            and w.key not in ("good", "great")
            and (sure or w.key in _LAND or w.key in _PLACE_WORDS or is_name(w.key))
            and (w.key not in ("north", "south", "east", "west") or sure)
            for w in words[first:at]
        )
        if word.titled and not names_a_thing(words, last):  # unlike "Mayo Clinic criteria"
            named = named or _is_medical_centre(words[first : last + 1])
            named = named or any(is_institution(w) or is_eponym(w.key) for w in words[first:at])
    if not named:
        return None
    if word.text.islower():  # without capitals, start at the first word that stands out
        first = next((i for i in range(first, at) if is_distinctive(words[i])), at)
    elif first and words[first - 1].text == "The" and words[first].follows:
        first -= 1
    return first, last


def _listed(words: list[Word], at: int) -> tuple[int, int] | None:
    for size in (3, 2, 1):
        run = words[at : at + size]
        if " ".join(w.key for w in run) not in _PLACE_WORDS:
            continue
        last = at + len(run) - 1
        if not all(_attached(words, i) for i in range(at + 1, last + 1)):
            continue
        placed = at > 0 and words[at - 1].key in ("in", "from", "to", "near", "of", "at")
        doubtful = at == last and (is_plain(run[0].key) or is_eponym(run[0].key))
        placed = placed or run[0].gap == ", "
        if names_a_thing(words, last) or (doubtful and not (placed and run[0].titled)):
            return None
        return at, last
    return None


def _last_capital(words: list[Word], first: int) -> int:
    last = first
    while last + 1 < min(len(words), first + 4) and _attached(words, last + 1):
        following = words[last + 1]
        if following.key in ("upon", "du") and words[last + 2 :] and words[last + 2].titled:
            last += 1
        elif not (
            following.key == "s" or (following.titled and following.key not in FUNCTION_WORDS)
        ):
            break
        last += 1
    return last


def _after_preposition(words: list[Word], at: int) -> tuple[int, int] | None:
    """Return the ends of a place as in "from Eastbrook", but not "switched to Eliquis"."""
    word = words[at]
    if not (at and word.titled and word.follows) or word.key in TITLES or is_eponym(word.key):
        return None
    cue = at - 1 - (at > 1 and words[at - 1].key in ("the", "our"))
    if words[cue].key not in ("in", "from", "to", "at", "near", "outside"):
        return None
    if cue < at - 1 and words[cue].key != "at" and words[at - 1].key != "our":
        return None
    if words[cue].key in ("from", "to") and any(
        w.key in _NO_JOURNEY for w in words[max(at - 4, 0) : at]
    ):
        return None
    last = _last_capital(words, at)
    name = words[at : last + 1]
    if names_a_thing(words, last) or not word.text[1].islower():
        return None
    named = any(map(is_distinctive, name)) or (last > at and any(is_name(w.key) for w in name))
    service = all(
        _is_medical(w) or w.key in _ROOMS or (is_plain(w.key) and not is_part_of_places(w))
        for w in name
    )
    return (at, last) if named and not service else None


def _place_of_care(text: str, words: list[Word], at: int) -> tuple[int, int] | None:
    """Return the ends of a hospital as in "admitted to UCSF", but not "admitted to MICU"."""
    word, cue = words[at], at - 1 - (at > 1 and words[at - 1].key == "the")
    if cue < 1 or words[cue].text not in ("at", "to", "from", "visited") or not word.follows:
        return None
    last = _last_capital(words, at)
    own = [w for w in words[at : last + 1] if is_institution(w) or (w.titled and is_eponym(w.key))]
    if not own or names_a_thing(words, last):
        return None
    cared = any(w.key in _CARE for w in words[cue - 1 : cue + 1])
    dated = words[cue].key == "at" and _THEN_DATE.match(text, words[last].end)
    return (at, last) if cared or dated else None


def _by_ending(words: list[Word], at: int) -> tuple[int, int] | None:
    """Return the ends of a town known by its form: "NEAR PLAINVIEW", "in johnson city"."""
    if not at or words[at - 1].key not in ("in", "from", "to", "near", "at", "outside", "of"):
        return None
    word, two = words[at], bool(words[at + 1 :] and words[at + 1].follows)
    if word.key in FUNCTION_WORDS or is_eponym(word.key) or not word.follows:
        return None
    if two and words[at + 1].key in _TOWN_NOUNS:
        return (at, at + 1) if is_distinctive(word) or is_name(word.key) else None
    if two and word.key in (
        "fort",
        "port",
        "saint",
        "st",
        "san",
        "santa",
        "lake",
        "mount",
        "los",
        "las",
    ):
        return (
            (at, at + 1)
            if is_name(words[at + 1].key) and not names_a_thing(words, at + 1)
            else None
        )
    is_town = _TOWN_ENDING.search(word.key) and not is_plain(word.key)
    return (at, at) if is_town and not names_a_thing(words, at) else None


def _saint(words: list[Word], at: int) -> tuple[int, int] | None:
    if words[at].text not in ("St", "Saint", "Mt", "Mount") or at + 1 == len(words):
        return None
    last = _last_capital(words, at)
    device = last > at and (is_eponym(words[at + 1].key) or names_a_thing(words, last))
    return (at, last) if last > at and not device else None


def _town(words: list[Word], at: int, state: re.Match[str], listed: bool) -> int | None:
    """Return where the town before a state's code starts. "Chest, PA" is no town."""
    first = _first_capital(words, at, 2)
    name = words[first : at + 1]
    while len(name) > 1 and not (name[0].titled or is_distinctive(name[0])):
        first, name = first + 1, name[1:]
    if state["code"] and not re.compile(UNIT, re.I).match(state.string, state.end()):
        return first if "," in state["mark"] or any(map(is_distinctive, name)) else None
    known = listed or " ".join(w.key for w in name) in CITIES
    if "," not in state["mark"]:
        return first if known and state["state"] not in ("IN", "OR", "ON", "CT") else None
    if state["state"] in _ALSO_CLINICAL and not known:
        placed = first > 0 and words[first - 1].key in ("in", "from", "to", "near", "of")
        if not (placed and state["state"] != "MD"):
            return None
    return first if known or any(map(is_distinctive, name)) else None
