"""The baseline tagger: look up the phrases that were mentions in the training documents."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from clinembed.concepts.schemes import segment
from clinembed.corpus.shared_words import shared_terms
from clinembed.files import read_json, write_json
from clinembed.readers.concepts.documents import Document, Mention, Span
from clinembed.text.tokens import fingerprint

_FILE = "dictionary.json"


def _phrase(text: str, spans: Sequence[Span]) -> str:
    """Lower case, but for a word in capitals: "AS" is a disease and "as" is not."""
    words = (text[start:end] for start, end in spans)
    return " ".join(word if word.isupper() else word.lower() for word in words)


class DictionaryTagger:
    """Takes the longest match from the left, with the phrase's most frequent label."""

    def __init__(self) -> None:
        self.labels: dict[str, str] = {}

    def fit(
        self,
        train: Sequence[Document],
        development: Sequence[Document],
        scheme: str,
        resume_from: Path | None = None,
    ) -> dict[str, Any]:
        """A phrase is kept if it is a mention in at least half of the places where it matches."""
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for document in train:
            for mention in (m for m in document.mentions if len(m.spans) == 1):
                quoted = mention.quote(document.text)
                votes[_phrase(quoted, [span for spans in segment(quoted) for span in spans])][
                    mention.label
                ] += 1
        self.labels = {phrase: counts.most_common(1)[0][0] for phrase, counts in votes.items()}
        met = Counter(
            phrase for found in self._matches([d.text for d in train]) for phrase, _ in found
        )
        self.labels = {
            p: label for p, label in self.labels.items() if 2 * votes[p].total() >= met[p]
        }
        return {"converged": True}

    def keep_shared(self, texts: Sequence[str]) -> None:
        """Keep only the phrases that two of the distinct training texts have."""
        phrases = ([phrase for phrase, _ in found] for found in self._matches(texts))
        shared = shared_terms(zip(map(fingerprint, texts), phrases, strict=True))
        self.labels = {phrase: self.labels[phrase] for phrase in sorted(shared)}

    def _matches(self, texts: Sequence[str]) -> Iterator[list[tuple[str, Span]]]:
        openings = {
            " ".join(p.split()[:n]) for p in self.labels for n in range(1, p.count(" ") + 2)
        }
        for text in texts:
            found = []
            for spans in segment(text):
                at = 0
                while at < len(spans):
                    end, longest = at, 0
                    while (
                        end < len(spans)
                        and (phrase := _phrase(text, spans[at : end + 1])) in openings
                    ):
                        end += 1
                        longest = end if phrase in self.labels else longest
                    if longest:
                        found.append(
                            (
                                _phrase(text, spans[at:longest]),
                                (spans[at][0], spans[longest - 1][1]),
                            )
                        )
                    at = longest or at + 1
            yield found

    def predict(self, texts: Sequence[str]) -> list[list[Mention]]:
        return [
            [Mention(self.labels[phrase], (span,)) for phrase, span in found]
            for found in self._matches(texts)
        ]

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self.labels)

    def restore(self, folder: Path) -> None:
        self.labels = read_json(folder / _FILE)
