"""Count the medical words that are taken for names: python benchmarks/over_removal.py DATA_DIR

A string that is replaced in MTSamples as a person or a place counts as medical if each of its words
is part of a clinical mention that people annotated in NCBI Disease, BC5CDR, Chia or MACCROBAT.
De-identification knows none of those. DATA_DIR is the folder that `clinembed fetch` fills.
"""

import argparse
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from clinembed import read_concepts
from clinembed.corpus.build import read_transcriptions
from clinembed.identifiers.engine import deidentifier

_WORD = re.compile("[a-z]{3,}")
_STAND_INS = {"abc", "xyz"}  # MTSamples's own, for the names that it took out
_CORPORA = ("ncbi_disease/*corpus.txt", "bc5cdr/*.gz", "chia/*.zip", "maccrobat")
_CLINICAL = re.compile(
    "disease|chemical|condition|drug|medication|procedure|device|measurement|symptom|structure"
)


def medical_words(data: Path) -> set[str]:
    with warnings.catch_warnings(action="ignore"):  # a few mentions differ from their quoted text
        documents = [
            d for name in _CORPORA for path in data.glob(name) for d in read_concepts(path)
        ]
    return {
        word
        for document in documents
        for mention in document.mentions
        if _CLINICAL.search(mention.label.lower())
        for start, end in mention.spans
        for word in _WORD.findall(document.text[start:end].lower())
    } - _STAND_INS


def describe(replaced: Iterable[str], medical: set[str]) -> str:
    counts = Counter(replaced)
    words = {string: set(_WORD.findall(string.lower())) for string in counts}
    wrong = Counter({s: n for s, n in counts.items() if words[s] and words[s] <= medical})
    return (
        f"{counts.total():,} names and places replaced ({len(counts):,} distinct), of which "
        f"{wrong.total():,} ({len(wrong):,}) are medical words: {wrong.most_common(30)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--name-model")
    parser.add_argument("--every", type=int, default=1, help="take every Nth text")
    args = parser.parse_args()
    finder = deidentifier(name_model=args.name_model)
    texts = read_transcriptions(args.data / "mtsamples" / "mtsamples.rda")["text"][:: args.every]
    replaced = (
        text[start:end]
        for text in texts
        for start, end, kind in finder.spans(text)
        if kind in ("PERSON", "LOCATION")
    )
    print(describe(replaced, medical_words(args.data)))


if __name__ == "__main__":
    main()
