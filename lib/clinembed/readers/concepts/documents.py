"""Documents with mentions, and the check of a mention against the text that its file quotes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from clinembed.errors import InputError

Span = tuple[int, int]


@dataclass(frozen=True, order=True)
class Mention:
    """A concept's place in a text: one half-open pair of character offsets for each piece."""

    label: str
    spans: tuple[Span, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "spans", tuple(sorted((int(a), int(b)) for a, b in self.spans)))

    def quote(self, text: str, gap: str = " ") -> str:
        return gap.join(text[start:end] for start, end in self.spans)


@dataclass(frozen=True)
class Document:
    text: str
    mentions: list[Mention]
    id: str = ""


def join_touching(spans: Iterable[Span], text: str) -> tuple[Span, ...]:
    """Merge pieces that have nothing but white space between them."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return tuple(joined)


def matches(spans: Iterable[Span], text: str, quoted: str) -> bool:
    """Formats differ in the case and spacing of what they quote, and brat in the pieces' order."""
    found = "".join(text[start:end] for start, end in spans)
    return "".join(found.lower().split()) == "".join(quoted.lower().split())


@dataclass
class Checker:
    """Collects the places of doubtful entries, but not their text, which may be a patient's."""

    quoted: int = 0
    mismatched: list[str] = field(default_factory=list)
    untyped: list[str] = field(default_factory=list)

    def mention(
        self, label: str, spans: Sequence[Span], text: str, quoted: str | None, place: str
    ) -> Mention:
        for start, end in spans:
            if not 0 <= start < end <= len(text):
                raise InputError(
                    f"{place}: the offsets {start} to {end} are no span of a text of {len(text)} "
                    "characters. Check that the annotations belong to this text."
                )
        if quoted is not None:
            self.quoted += 1
            if not matches(spans, text, quoted):
                self.mismatched.append(place)
        return Mention(label, tuple(spans))
