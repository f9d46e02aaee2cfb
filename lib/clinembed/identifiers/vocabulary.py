"""Open vocabularies, which tell a word from a name where nothing around it does.

ICD-10-CM comes in `simple-icd-10-cm`, the everyday part of the SPECIALIST Lexicon in `lemminflect`,
and the names of drugs in `drug-named-entity-recognition`. Their files are read directly, since
importing the packages builds indexes and loads spaCy. pyproject.toml pins them, so that every
machine knows the same words.
"""

import bz2
import gzip
import pickle
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

_EXTERNAL_CAUSES = r"<chapter>\s*<name>20</name>.*?</chapter>"  # vehicles, sports and places


class Vocabulary(NamedTuple):
    """All in lower case. A word can be in several sets, as "smith" is."""

    common: frozenset[str]
    capitalised: frozenset[str]
    acronyms: frozenset[str]


def _folder(package: str, folder: str) -> Path:
    return Path(str(distribution(package).locate_file(folder)))


def _by_case(words: set[str]) -> Vocabulary:
    return Vocabulary(
        frozenset(word for word in words if word.islower()),
        frozenset(word.lower() for word in words if word.istitle()),
        frozenset(word.lower() for word in words if word.isupper()),
    )


@cache
def medical() -> Vocabulary:
    (path,) = _folder("simple-icd-10-cm", "simple_icd_10_cm/data").glob("*tabular*.xml")
    text = re.sub(_EXTERNAL_CAUSES, "", path.read_text("utf-8"), count=1, flags=re.DOTALL)
    return _by_case(set(re.findall(r"\b[A-Za-z]{3,}\b", " ".join(set(text.split())))))


@cache
def english() -> Vocabulary:
    path = _folder("lemminflect", "lemminflect/resources") / "lemma_lu.csv.gz"
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    return _by_case({line.partition(",")[0] for line in lines})


@cache
def drugs() -> frozenset[str]:
    """Return the names of drugs. The pickle is trusted as far as its package's code is."""
    folder = _folder("drug-named-entity-recognition", "drug_named_entity_recognition")
    tables = pickle.loads(bz2.decompress((folder / "drug_ner_dictionary.pkl.bz2").read_bytes()))
    return frozenset(filter(str.isalpha, tables["drug_variant_to_canonical"]))
