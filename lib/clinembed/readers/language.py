"""Whether a report is in English, the only language of the rules for identifiers and negation."""

import re
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Any

from clinembed.params.corpus import LANGUAGES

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
    """It also knows Latin, for which it would take "No pneumothorax"."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # slow to load

    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    model.set_languages(list(LANGUAGES))
    return model


@lru_cache(256)
def _scores(text: str) -> dict[str, float]:
    return dict(_model().rank(text))


def commonest_other(counts: Mapping[str, int]) -> str | None:
    """Return the name of the commonest language besides English, given the counts by code."""
    others = [code for code in counts if code != "en"]
    return LANGUAGES[max(others, key=counts.__getitem__)] if others else None
