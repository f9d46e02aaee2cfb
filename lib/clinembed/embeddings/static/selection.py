"""Which words of a file of vectors are kept, and the warnings about them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

CUT_REMEDY = "Download or copy the file again."

_UNIVERSAL_TAGS = "ADJ|ADP|ADV|AUX|C?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SCONJ|SYM|VERB|X"
_PENN_TAGS = "NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?|CC|CD|DT|IN|MD|PRP|TO"
_TAG = re.compile(rf"(?<=.)[_|](?:{_UNIVERSAL_TAGS}|{_PENN_TAGS})\Z")
_SAMPLE_SIZE = 1000
_N_EXAMPLES = 5
_LOW_COVERAGE = 0.05

_INVALID = "keys that are not valid UTF-8 are spelled with \\x escapes"
_REPEATED = "repeated keys keep their first vector"
_MERGED = "words that repeat once their tags are removed keep their first vector"


class Malformed(Exception):
    """A fault in a file of vectors. `load_vectors` adds the file's name to the message."""


def decode(key: bytes) -> str:
    """Return a key as text. Invalid bytes are escaped, so that distinct keys stay distinct."""
    return key.decode("utf-8", "backslashreplace")


class Selection:
    """Decides, key by key, which vectors to keep. Only the kept words are held in memory."""

    def __init__(self, words: Iterable[str] | None, strip_tags: bool) -> None:
        self.asked = set() if words is None else set(words)
        self.wanted = None if words is None else self.asked | {w.lower() for w in self.asked}
        self.strip_tags = strip_tags
        self.n_keys = 0
        self._kept: dict[str, None] = {}
        self._sample: list[str] = []
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    @property
    def words(self) -> list[str]:
        return list(self._kept)

    def unseen(self) -> set[str]:
        """The wanted words that the file lacks."""
        return (self.wanted or set()) - self._kept.keys()

    def admit(self, key: bytes | str) -> bool:
        """Say whether this key's vector is to be the next row of the matrix."""
        word = key if isinstance(key, str) else self._decode(key)
        self.n_keys += 1
        if self.strip_tags:
            word = _TAG.sub("", word)
        if len(self._sample) < _SAMPLE_SIZE:
            self._sample.append(word)
        if self.wanted is not None and word not in self.wanted:
            return False
        if word in self._kept:
            self.note(_MERGED if self.strip_tags else _REPEATED, word)
            return False
        self._kept[word] = None
        return True

    def note(self, oddity: str, word: str) -> None:
        """Count a word under something that the user is to be warned of."""
        self._counts[oddity] += 1
        if self._counts[oddity] <= _N_EXAMPLES:
            self._examples.setdefault(oddity, []).append(word)

    def remarks(self) -> Iterator[str]:
        for oddity, count in self._counts.items():
            yield f"{oddity} ({count:,} in all): {_quote(self._examples[oddity])}."
        found = sum(word in self._kept or word.lower() in self._kept for word in self.asked)
        if found < _LOW_COVERAGE * len(self.asked):
            cause = self._tag_remark() or self._likely_cause()
            yield f"only {found:,} of the {len(self.asked):,} words asked for are here: {cause}"
        elif remark := self._tag_remark():
            yield remark

    def _decode(self, key: bytes) -> str:
        try:
            return key.decode("utf-8")
        except UnicodeDecodeError:
            self.note(_INVALID, decode(key))
            return decode(key)

    def _tag_remark(self) -> str | None:
        tagged = [word for word in self._sample if _TAG.search(word)]
        if 2 * len(tagged) <= len(self._sample):
            return None
        return (
            f"its words carry part-of-speech tags ({_quote(tagged)}), so plain words will not be "
            "found. Load it with strip_tags=True, or use an untagged release."
        )

    def _likely_cause(self) -> str:
        def most(pattern: str) -> bool:
            return 2 * sum(bool(re.search(pattern, w)) for w in self._sample) > len(self._sample)

        if most(r"\d|./."):
            cause = "its keys look like codes or carry a prefix"
        elif most("^[A-Z]"):
            cause = "its words are in capitals"
        else:
            cause = "it may be of another language or field, or be split into words another way"
        return f"{cause}. It starts with {_quote(self._sample)}. Check that it is the right file."


def _quote(words: list[str]) -> str:
    return ", ".join(f"'{word}'" for word in words[:_N_EXAMPLES])
