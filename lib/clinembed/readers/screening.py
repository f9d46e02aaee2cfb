"""Which texts can be given a label: not a stub, an unread attachment or another language."""

from collections import Counter
from collections.abc import Collection

from clinembed.readers.language import commonest_other, language_of
from clinembed.readers.stubs import is_stub

STUB, UNREAD, LANGUAGE = "stub", "unread", "language"


class Screen:
    """Judges each text alone, and counts the languages. `declared` has the study's own codes."""

    def __init__(self, declared: Collection[str] = ()) -> None:
        self._declared = declared
        self._kept, self._refused = Counter[str](), Counter[str]()

    def reason(self, text: str) -> str | None:
        """Return the step at which a text is set aside, or None to keep it."""
        if is_stub(text):
            return STUB
        code = language_of(text, self._declared)
        is_known = code == "en" or code in self._declared
        (self._kept if is_known else self._refused)[code] += 1
        return None if is_known else LANGUAGE

    def warning(self) -> str:
        """Say what became of the reports that are not in English, if there were any."""
        parts = []
        if language := commonest_other(self._refused):
            parts.append(
                f"Reports that are not in English get no label: {self._refused.total():,}, of "
                f"which most seem to be in {language}. A study takes them if corpus.language "
                "names their language."
            )
        if language := commonest_other(self._kept):
            parts.append(
                f"Reports in a declared language, mostly {language}: "
                f"{self._kept.total() - self._kept['en']:,}. The built-in rules for identifiers, "
                "headings and negation know only English, so these depend on the study's own "
                "patterns, headings and cues."
            )
        return " ".join(parts)
