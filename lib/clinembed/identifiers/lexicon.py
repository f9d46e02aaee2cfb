"""Lists of words, and the tokens that the finders of names and places walk over."""

import re
from functools import cache, lru_cache
from importlib import import_module
from itertools import accumulate, repeat
from pathlib import Path
from typing import NamedTuple

from anyascii import anyascii

from clinembed.identifiers.vocabulary import drugs, english, medical
from clinembed.text.tokens import word_set

_LOCALES = (
    *("en_US", "en_GB", "en_IE", "en_IN", "en_NZ", "en_NG", "en_PK", "en_KE", "es_MX", "es_ES"),
    *("de_DE", "it_IT", "fr_FR", "pt_BR", "pl_PL", "nl_NL", "vi_VN", "yo_NG", "ig_NG", "tr_TR"),
    *("sv_SE", "zh_CN", "ja_JP", "en", "es_CO", "fr_CA", "ro_RO", "no_NO", "tw_GH", "zu_ZA"),
)
_WORD = re.compile(r"\b([^\W\d_]{1,40}+(?:[-'’](?![sS]\b)[^\W\d_]{1,40}+){0,3})\b")
_SURE_ENDING = re.compile(
    r"(?<=...)(?:[ts]ions?|ments?|ives?|ities|ists?|itis|[oae]sis|omas?|ular|olog\w+|graph\w*|pathy"
    r"|[ot]omy|scopy|plasty|grams?|i[sz]ed|ated|[ai]ble|ical|ics|megaly|thorax|a?emia)$|^xxx|^urolog"
)
_ORDINARY_ENDING = re.compile(
    r"(?<=...)(?:[ts]ions?|ings?|ed|ly|ments?|ness|ous|ives?|ity|ities|[ae]nces?|[ae]ncy|ics?|als?"
    r"|ary|ory|[ai]ble|ists?|itis|[oae]sis|omas?|ia|[ul]lar|ular|oid|ures?|gy|[pt]hy|[ot]omy|scopy"
    r"|plasty|grams?|graphs?|ates?|ents?|i[sz]e|ium|ior|less|ful|megaly|thorax)$|^xxx"
)
_FAMILY_NAME = re.compile(
    r"^(?:mc|o')[a-z]{3}|(?<=...)(?:[sc]k[iy]|berg|stein|baum|witz|enko|[^aeiou]ez|ova?|eaux|elli|etti"
    r"|poulos|oglu|[sv]son|[^aeiou]sen|quist|strom|vi[ct]c?h?|wala|singhe|swamy|zadeh|moto)$"
)
_BREAKS = tuple(".!?:;\n*•)-")
_GRADE = re.compile(r"I{1,3}[abc]?|IV[abc]?|VI{0,2}|[A-E]")


def _listed(name: str) -> frozenset[str]:
    """Read a list from `words/`. Spaces separate entries, and an underscore is a space in one."""
    lines = (Path(__file__).with_name("words") / f"{name}.txt").read_text("utf-8").splitlines()
    words = (word for line in lines if not line.startswith("#") for word in line.split())
    return frozenset(word.replace("_", " ") for word in words)


TITLES = word_set(
    """dr drs doctor mr mrs ms miss mister mx prof professor dre mme mlle sgt lt col capt rev rabbi
    pastor judge sir"""
)
FUNCTION_WORDS, EPONYMS, HEADS = map(_listed, ("function", "eponyms", "heads"))
REGIONS, CITIES = map(_listed, ("regions", "cities"))
_ACRONYMS = _listed("acronyms")
_ORDINARY = _listed("ordinary") | FUNCTION_WORDS | HEADS


def _plain(word: str) -> str:
    return (word if word.isascii() else anyascii(word)).lower()


def _names(*lists: str) -> frozenset[str]:
    """Return the names in these lists of Faker's, for every locale."""
    people = (import_module(f"faker.providers.person.{locale}").Provider for locale in _LOCALES)
    names = (name for person in people for kind in lists for name in getattr(person, kind, ()))
    return frozenset(_plain(name) for name in names if len(name) > 1)


@cache
def first_names() -> frozenset[str]:
    return _names("first_names", "first_romanized_names")


@cache
def all_names() -> frozenset[str]:
    family = ("last_names", "last_romanized_names", "unisex_last_names", "male_last_names")
    return first_names() | _names(*family)


@lru_cache(2**16)
def is_medical(key: str) -> bool:
    """Whether ICD-10-CM writes a word in lower case, or it is made of such, as "uretero-" makes."""
    common = medical().common
    if "-" in key:
        return all(part in _ORDINARY or is_medical(part) for part in key.split("-"))
    stems = (key[at + 1 :] for at in range(3, len(key) - 5) if key[at] == "o")
    return not common.isdisjoint([key, key.removesuffix("s"), re.sub("ies$", "y", key), *stems])


def is_word(key: str) -> bool:
    """Whether a vocabulary has the word. It may be a name too, as "baker" is."""
    return key in _ORDINARY or key in english().common or is_medical(key)


@lru_cache(2**16)
def is_name(key: str) -> bool:
    names = all_names()
    if key in names or (_FAMILY_NAME.search(key) and not is_word(key)):
        return True
    return "-" in key and all(part in names for part in key.split("-"))


@lru_cache(2**16)
def is_plain(key: str) -> bool:
    """Whether a word is surely everyday or clinical English, even if it has a capital."""
    if key in _ORDINARY:
        return True
    if is_name(key):
        return False
    stems = (key.removesuffix(ending) for ending in ("s", "es", "d", "ed", "ing", "ly", "al"))
    return (
        any(
            stem in _ORDINARY or stem + "e" in _ORDINARY
            for stem in stems
            if 3 < len(stem) < len(key)
        )
        or bool(_SURE_ENDING.search(key))
        or ("-" in key and is_plain(key.rpartition("-")[2]))
    )


@lru_cache(2**16)
def is_ordinary(key: str) -> bool:
    """Whether a word is probably everyday or clinical English, if only by its ending."""
    return is_plain(key) or (bool(_ORDINARY_ENDING.search(key)) and not is_name(key))


def is_clinical_acronym(key: str) -> bool:
    return key in _ACRONYMS or key.endswith("cu")  # a care unit


def is_eponym(key: str) -> bool:
    return key in EPONYMS or ("-" in key and key.partition("-")[0] in EPONYMS)


class Word(NamedTuple):
    text: str
    key: str  # in lower case, without accents
    start: int
    end: int
    gap: str  # what lies between it and the word before

    @property
    def titled(self) -> bool:
        return self.text[0].isupper() and not self.text.isupper()

    @property
    def initial(self) -> bool:
        return len(self.text) == 1 and self.text.isupper()

    @property
    def opens(self) -> bool:
        """Whether it starts a sentence or a line, where any word has a capital."""
        return self.start == len(self.gap) or self.gap.rstrip(" \t").endswith(_BREAKS)

    @property
    def unusual(self) -> bool:
        return not (is_plain if self.titled and not self.opens else is_ordinary)(self.key)

    @property
    def clinical(self) -> bool:
        """Whether it is a medical word, acronym, eponym or drug, and no common name."""
        key, known = self.key, medical()
        if self.text.isupper() and key in known.acronyms:
            return True
        if key in all_names() or key in CITIES or key in REGIONS:
            return False
        return is_medical(key) or key in known.capitalised or key in drugs()

    @property
    def follows(self) -> bool:
        """Whether one space is all that parts it from the word before."""
        return self.gap == " "


def split_words(text: str) -> list[Word]:
    parts = _WORD.split(text)  # a gap, a word, a gap, and so on
    edges, texts = list(accumulate(map(len, parts))), parts[1::2]
    keys = map(str.lower if text.isascii() else _plain, texts)
    fields = zip(texts, keys, edges[::2], edges[1::2], parts[::2], strict=False)
    return list(map(tuple.__new__, repeat(Word), fields))  # thrice as quick as calling Word


words_of = lru_cache(1)(split_words)  # the rules, the model's guard and the neighbours ask in turn


def is_label(words: list[Word], at: int) -> bool:
    return at + 1 < len(words) and words[at + 1].gap.lstrip(" ").startswith(":")


def names_a_thing(words: list[Word], last: int) -> bool:
    """Whether a grade comes next, or a noun such as "fracture" next or next but one."""
    ahead = words[last + 1 : last + 4]
    if ahead and ahead[0].key == "s":
        ahead = ahead[1:]
    if ahead and ahead[0].follows and _GRADE.fullmatch(ahead[0].text) and ahead[0].key not in "ia":
        named = (
            last and words[last - 1].key in first_names() and ahead[0].key in ("ii", "iii", "iv")
        )
        given = ahead[0].initial and words[last].key in first_names()
        given = given and not is_eponym(words[last].key)
        return not (named or given or (len(ahead) > 1 and ahead[1].gap.startswith(".")))
    for word in ahead[:2]:
        if not word.follows or word.key in FUNCTION_WORDS:
            return False
        if word.key in HEADS or word.key.removesuffix("s") in HEADS:
            return True
        if word.key.endswith(("ed", "s")):
            return False
    return False
