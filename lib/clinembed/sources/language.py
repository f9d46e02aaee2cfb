"""Whether a corpus is in English, the only language of the rules for identifiers and negation."""

import random
from collections import Counter
from functools import cache
from typing import Any

# No other language has these words, and few English reports lack them all.
_ENGLISH = frozenset(
    {"the", "and", "with", "without", "there", "right", "left", "small", "large", "seen", "clear"}
    | {"none", "findings", "unremarkable", "chest", "lung", "lungs", "heart", "effusion"}
)
_SAMPLE, _READ = 200, 500  # texts, and characters of each
_SHORTEST = 25  # bytes that can tell a language, so fewer characters in Chinese
_LEAD = 0.2  # over English, in log probability a character; short English texts come that close
# The model also knows Latin, for which it takes "No pneumothorax".
_LANGUAGES = {
    "en": "English", "de": "German", "nl": "Dutch", "fr": "French", "es": "Spanish",
    "pt": "Portuguese", "it": "Italian", "ro": "Romanian", "sv": "Swedish", "da": "Danish",
    "no": "Norwegian", "fi": "Finnish", "pl": "Polish", "cs": "Czech", "hr": "Croatian",
    "hu": "Hungarian", "el": "Greek", "tr": "Turkish", "ru": "Russian", "uk": "Ukrainian",
    "ar": "Arabic", "fa": "Persian", "he": "Hebrew", "hi": "Hindi", "th": "Thai",
    "vi": "Vietnamese", "id": "Indonesian", "zh": "Chinese", "ja": "Japanese", "ko": "Korean",
}  # fmt: skip


class LanguageCheck:
    """Counts texts as they go by. The model is slow to load, so it sees only doubtful corpora."""

    def __init__(self) -> None:
        self._texts = self._doubtful = 0
        self._sample: list[str] = []
        self._random = random.Random(0)

    def add(self, text: str) -> None:
        if len(text[:_SHORTEST].encode(errors="replace")) < _SHORTEST:
            return
        self._texts += 1
        # A foreign report may quote a line of English.
        start = text[:_READ]
        if len(_ENGLISH.intersection(start.lower().split())) > len(start) // 250:
            return
        self._doubtful += 1
        if len(self._sample) < _SAMPLE:
            self._sample.append(start)
        elif (place := self._random.randrange(self._doubtful)) < _SAMPLE:
            self._sample[place] = start

    def other_language(self) -> str | None:
        """Return the likeliest language, if most texts are not in English."""
        size = len("".join(self._sample).encode(errors="replace"))
        if 2 * self._doubtful <= self._texts or size < 2 * _SHORTEST:  # one name could mislead
            return None
        others = Counter(filter(None, map(_other_language, self._sample)))
        if 2 * self._doubtful * others.total() <= self._texts * len(self._sample):
            return None
        return _LANGUAGES[others.most_common(1)[0][0]]


@cache
def _model() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    model.set_languages(list(_LANGUAGES))
    return model


def _other_language(text: str) -> str | None:
    ranked = _model().rank(text.lower())
    code, score = ranked[0]
    return str(code) if score - dict(ranked)["en"] > _LEAD * len(text) else None


def not_english(language: str | None) -> str:
    """The warning for the result of `other_language`."""
    if not language:
        return ""
    return (
        f"Most reports are not in English; they seem to be in {language}. The rules for "
        "identifiers, headings and negation know only English, so identifiers may remain, and a "
        "finding that is denied may count as present."
    )
