"""The clinical words of a study."""

from pathlib import Path

from clinembed.corpus.build import read_documents
from clinembed.intrinsic.benchmarks import RADIOLOGY
from clinembed.intrinsic.pair_generator import glossary_words, read_glossary
from clinembed.readers.pairs import read_pairs


def study_glossary(path: str | None, corpus: Path) -> list[str]:
    """The user's glossary; else the words of Open-i's coding terms, or of the built-in pairs."""
    if path:
        return read_glossary(path)
    reports = read_documents(corpus, without_text=True)
    if "terms" in reports:
        return glossary_words(" . ".join({term for terms in reports["terms"] for term in terms}))
    pairs = read_pairs(RADIOLOGY / "pairs.csv")
    return glossary_words(" . ".join([*pairs["term1"], *pairs["term2"]]))
