"""Which texts can be given a label: not a stub, an unread attachment or another language."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any

from clinembed.params.corpus import LANGUAGES

STUB, UNREAD, LANGUAGE = "stub", "unread", "language"

_LONGEST_STUB = 400  # characters
_TAGS_AND_LINKS = re.compile(r"</?[A-Za-z][^<>]*>|&\w+;|\S*(?:://|\.pdf\b)\S*")
# Up to the next heading, these hold the question and not the answer.
_BACKGROUND = re.compile(
    r"\b(?:exam(?:ination)?|study|procedure|(?:clinical )?(?:history|indications?|information)"
    r"|reason for \w+|comparison|technique|(?:electronically )?signed(?: by)?) ?:[^:\n.]*(?![\w :])"
)
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:see|refer|attach\w+|scanned|enclosed|pending|awaited|awaiting|follows?|cancell?ed"
    r"|separate(?:ly)?|elsewhere|pacs|unreported|non ?reportable|auto ?(?:finali[sz]|report)ed"
    r"|in progress|be (?:dictated|reported|issued)|report\w* (?:\w+ )?(?:un)?available"
    r"|no (?:\w+ )?(?:report|dictation|interpretation)|storage|reference only|duplicate order"
    r"|not (?:yet |been |be ){0,2}(?:reported|dictated|performed|done|interpreted))\b"
)
_OF_A_STUB = re.compile(
    r"(?:see|refer(?:red)?|attach\w*|scan(?:ned)?|enclosed|pending|await\w*|follow|cancell?ed"
    r"|separate(?:ly)?|elsewhere|pacs|unreported|non\w{0,10}|auto\w*|finali[sz]ed|progress"
    r"|(?:un)?available|report(?:ed|able)?|dictat\w+|issued|performed|done|interpret\w+|please"
    r"|kindly|result|finding|impression|conclusion|detail|full|final|formal|complete|official"
    r"|original|signed|written|paper|outside|external|radiolog\w+|patholog\w+|cardiology|lab"
    r"|document(?:ation)?|file|pdf|image|imaging|copy|link(?:ed)?|note|letter|chart|record|medical"
    r"|media|tab|epic|emr|ehr|ris|system|viewer|section|exam(?:ination)?|stud(?:y|ies)|procedure"
    r"|order|accession|number|patient|operative|text|addendum|information|further|more|view(?:ed)?"
    r"|found|sent|stored|storage|imported|only|purpose|reference|comparison|generated|provided|dated"
    r"|required|cover|below|above|here|shortly|later|soon|yet|no|not|the|an?|this|that|it|there|to"
    r"|for|in|into|of|on|by|as|at|with|under|from|and|or|is|are|was|has|have|been|be|will|can"
    r"|(?:up)?loaded|film|same|day|date|does|contain|duplicate|archiv\w+|combined|associated"
    r"|ct|cta|ctpa|mri?|us|xr|cxr|x|ray|pet|ultrasound|chest|abdomen|pelvis|head|contrast)s?"
)

# No other language has these words, and few English reports lack them all.
_ENGLISH = frozenset(
    {"the", "and", "with", "without", "there", "right", "left", "small", "large", "seen", "clear"}
    | {"none", "findings", "unremarkable", "chest", "lung", "lungs", "heart", "effusion", "acute"}
    | {"evidence", "this", "from", "within", "which", "were", "pulmonary", "disease", "not"}
)
# A few words are too little for the model, but a denial or a link word gives them away.
_FOREIGN = frozenset(
    {"sin", "sem", "sans", "senza", "kein", "keine", "ohne", "nicht", "geen", "zonder", "nessun"}
    | {"nessuna", "aucun", "aucune", "ingen", "brak", "bez", "não", "ausencia", "assenza", "und"}
    | {"hay", "hallazgos", "signos", "estudio", "derecho", "derecha", "izquierdo", "izquierda"}
    | {"agudo", "aguda", "leve", "embolie", "lungenembolie", "tromboembolismo", "pulmones", "avec"}
    | {"pulmonar", "pulmonaire", "polmonare", "derrame", "neumotórax", "neumonía", "examen"}
)
# These may be abbreviations, but are reason to look past the English words of a template.
_DOUBTFUL = _FOREIGN | {"se", "del", "los", "las", "con", "el", "der", "mit", "les", "des", "di"}
_WORD = re.compile(r"[^\W\d_]{2,}")
_MARKUP = re.compile(r"<[^<>]*>|&\w+;|\bx{3,}\b")
_READ, _SHORTEST = 1000, 20  # characters of a text, and the fewest that the model can judge
# A language must lead English by this much in log probability, since a short list of findings is
# as Latin in English as in Italian: "Vena cava inferior normal. Aorta normal." leads by 25.
_LEAD, _LEAD_A_CHARACTER, _LEAD_IF_MARKED = 20, 0.2, 2


class Screen:
    """Judges each text alone, and counts the languages. `declared` has the study's own codes."""

    def __init__(self, declared: Collection[str] = ()) -> None:
        self._declared = declared
        self._declared_seen, self._refused = Counter[str](), Counter[str]()

    def reason(self, text: str) -> str | None:
        """Return the step at which a text is set aside, or None to keep it."""
        if is_stub(text):
            return STUB
        if (code := language_of(text, self._declared)) == "en":
            return None
        (self._declared_seen if code in self._declared else self._refused)[code] += 1
        return None if code in self._declared else LANGUAGE

    def warning(self) -> str:
        """Say what became of the reports that are not in English, if there were any."""
        parts = []
        if self._refused:
            language = LANGUAGES[self._refused.most_common(1)[0][0]]
            parts.append(
                f"Reports that are not in English get no label: {self._refused.total():,}, of "
                f"which most seem to be in {language}. A study takes them if corpus.language "
                "names their language."
            )
        if self._declared_seen:
            language = LANGUAGES[self._declared_seen.most_common(1)[0][0]]
            parts.append(
                f"Reports in a declared language, mostly {language}: "
                f"{self._declared_seen.total():,}. The built-in rules for identifiers, "
                "headings and negation know only English, so these depend on the study's own "
                "patterns, headings and cues."
            )
        return " ".join(parts)


def is_stub(text: str) -> bool:
    """Whether a short text says that the report is elsewhere or to come, and has no other words."""
    if len(text) > _LONGEST_STUB:
        return False
    text = text.lower().replace("-", " ")
    if not _POINTS_ELSEWHERE.search(text):
        return False
    text = _BACKGROUND.sub(" ", _TAGS_AND_LINKS.sub(" ", text))
    is_bare = all(map(_OF_A_STUB.fullmatch, re.findall(r"[^\W\d_]+", text)))
    return is_bare and bool(_POINTS_ELSEWHERE.search(text))


def language_of(text: str, declared: Collection[str] = ()) -> str:
    """Return the code of a text's language. In doubt it is a declared one, or else English."""
    start = text[:_READ].lower()
    words, needed = start.split(), 1 + len(start) // 250  # a foreign report may quote English
    if len(_ENGLISH.intersection(words)) >= needed and _DOUBTFUL.isdisjoint(words):
        return "en"
    start = " ".join(words := _WORD.findall(_MARKUP.sub(" ", start)))
    is_marked = not _FOREIGN.isdisjoint(words)
    if not is_marked and start.isascii() and len(start) < _SHORTEST:
        return "en"
    scores, margin = _scores(start), _LEAD + _LEAD_A_CHARACTER * len(start)
    best = max(scores, key=scores.__getitem__)
    if scores[best] - scores["en"] <= (_LEAD_IF_MARKED if is_marked else margin):
        return "en"
    return next((code for code in declared if scores[best] - scores[code] <= margin), best)


@cache
def _model() -> Any:
    """Return the model without Latin, for which it would take "No pneumothorax"."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # slow to load

    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    model.set_languages(list(LANGUAGES))
    return model


@lru_cache(256)
def _scores(text: str) -> dict[str, float]:
    return dict(_model().rank(text))
