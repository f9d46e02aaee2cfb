"""The job that stores a concept corpus with its three splits.

Open-i's spans are derived by rule from its report-level codes, and are no gold standard.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd

from clinembed.apply.rules_0_1 import affirms
from clinembed.concepts.schemes import segment
from clinembed.corpus.build import DOCUMENTS, read_documents
from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.download import fetch
from clinembed.errors import InputError, nearest
from clinembed.files import write_json
from clinembed.jobs.job import Work
from clinembed.readers.concepts.documents import Document, Mention, join_touching
from clinembed.readers.concepts.reading import read_concepts
from clinembed.text.tokens import fingerprint

_SENTENCE = re.compile(r"(?:[^.!?]|\.\d)+")
_NEGATION_WINDOW = 30


def _pattern(phrase: str) -> re.Pattern[str]:
    """Match the words in the singular or the plural."""
    stems = (
        re.sub(r"(?<=\w{4})(?:ies|es|s|y|e)$", "", word) for word in re.findall(r"[a-z]+", phrase)
    )
    return re.compile(r"\b" + " ".join(rf"{stem}(?:ies|es|s|y|e)?" for stem in stems) + r"\b")


def project(text: str, terms: Iterable[str]) -> list[Mention]:
    """Mark a code's heading as `term` where a sentence affirms it, and there its `qualifier`s.

    A code reads "Calcified Granuloma/lung/upper lobe". Where the text does not affirm the whole
    heading, its last word is tried. A code that is worded otherwise leaves no span.
    """
    plain, mentions = text.lower().replace("_", " "), set[Mention]()
    for term in terms:
        heading, *qualifiers = (part.split(",")[0].strip() for part in term.lower().split("/"))
        if heading == "normal" or not re.search("[a-z]", heading):
            continue
        patterns = (_pattern(heading), _pattern(re.findall("[a-z]+", heading)[-1]))
        pattern = patterns[0] if affirms(plain, patterns[0], _NEGATION_WINDOW) else patterns[1]
        wanted = [
            ("term", pattern),
            *(("qualifier", _pattern(q)) for q in qualifiers if re.search("[a-z]", q)),
        ]
        for sentence in _SENTENCE.finditer(plain):
            if affirms(sentence[0], pattern, _NEGATION_WINDOW):
                for label, sought in wanted:
                    mentions.update(
                        Mention(label, (m.span(),))
                        for m in sought.finditer(plain, *sentence.span())
                    )

    flat: list[Mention] = []
    for mention in sorted(
        mentions, key=lambda m: (m.spans[0][0], -m.spans[0][1], m.label != "term")
    ):
        if not flat or flat[-1].spans[0][1] <= mention.spans[0][0]:
            flat.append(mention)
    return flat


SPLITS = ("train", "development", "test")
Splits = dict[str, list[Document]]
_TEST_SHARE, _DEVELOPMENT_SHARE = 0.2, 0.1


def dump_mentions(mentions: Iterable[Mention]) -> str:
    return json.dumps([astuple(mention) for mention in mentions])


def load_mentions(stored: str) -> list[Mention]:
    return [Mention(label, spans) for label, spans in json.loads(stored)]


def read_splits(folder: Path) -> Splits:
    splits: Splits = {split: [] for split in SPLITS}
    for row in read_documents(folder).itertuples():
        splits[row.split].append(Document(row.text, load_mentions(row.mentions), row.id))
    return splits


def _read(work: Work) -> Splits:
    if "reports" in work.inputs:
        reports = read_documents(work.inputs["reports"]).query("labelled")
        return {
            "train": [
                Document(r.text, project(r.text, r.terms), r.id) for r in reports.itertuples()
            ]
        }
    paths = {
        split: fetch(SOURCES[name], work.context)
        for split, name in work.settings["sources"].items()
    }
    return {split: read_concepts(path) for split, path in (paths | dict(work.locations)).items()}


def _retyped(document: Document, types: Mapping[str, str] | None) -> Document:
    """Pieces with only white space between them are one piece, in the gold as in any prediction."""
    kept = (m for m in document.mentions if types is None or m.label in types)
    mentions = (
        Mention(types[m.label] if types else m.label, join_touching(m.spans, document.text))
        for m in kept
    )
    return Document(
        document.text, sorted(set(mentions), key=lambda m: (m.spans, m.label)), document.id
    )


def _carve(
    documents: Sequence[Document], share: float, by_trial: bool, seed: int
) -> tuple[list[Document], list[Document]]:
    """Return the rest, and a seeded share. A trial's files, or equal texts, stay together."""
    keys = [d.id.split("_")[0] if by_trial else fingerprint(d.text) for d in documents]
    groups = sorted(set(keys))
    order = np.random.default_rng(seed).permutation(len(groups))
    chosen = {groups[i] for i in order[: max(1, round(share * len(groups)))]}
    pairs = list(zip(documents, keys, strict=True))
    return [d for d, key in pairs if key not in chosen], [d for d, key in pairs if key in chosen]


def store_corpus(work: Work) -> None:
    settings, read = work.settings, _read(work)
    types, seed = settings["types"], settings["seed"]
    found = Counter(m.label for documents in read.values() for d in documents for m in d.mentions)
    for name in types or ():
        if name not in found:
            raise InputError(f"no mention has the type '{name}'. {nearest(name, found)}")

    splits = {
        s: list({(d.id, d.text): _retyped(d, types) for d in docs}.values())
        for s, docs in read.items()
    }
    repeated = sum(map(len, read.values())) - sum(map(len, splits.values()))
    available = len(splits["train"])
    if settings["sample"]:
        rows = np.random.default_rng(seed).permutation(available)[: settings["sample"]]
        splits["train"] = [splits["train"][row] for row in sorted(rows)]
    unsampled = available - len(splits["train"])
    for split, share in (("test", _TEST_SHARE), ("development", _DEVELOPMENT_SHARE)):
        if split not in splits:
            splits["train"], splits[split] = _carve(
                splits["train"], share, settings["by_trial"], seed
            )
    tested = {fingerprint(document.text) for document in splits["test"]}
    leaked = 0
    for split in SPLITS:
        if split != "test":
            fresh = [d for d in splits[split] if fingerprint(d.text) not in tested]
            leaked, splits[split] = leaked + len(splits[split]) - len(fresh), fresh
        if not any(document.mentions for document in splits[split]):
            raise InputError(
                f"the {split} split has {len(splits[split])} documents and no mention; give "
                "more documents"
            )

    table = [
        (d.id, d.text, split, dump_mentions(d.mentions)) for split in SPLITS for d in splits[split]
    ]
    pd.DataFrame(table, columns=["id", "text", "split", "mentions"]).to_parquet(
        work.out / DOCUMENTS
    )
    summary = {
        "published": not work.locations,
        "official": sorted(set(read) - {"train"}),
        "repeated_records": repeated,
        "outside_sample": unsampled,
        "equal_to_a_test_text": leaked,
        "other_types": sum(n for name, n in found.items() if types and name not in types),
        "tokens": {
            s: sum(len(spans) for d in splits[s] for spans in segment(d.text)) for s in SPLITS
        },
    }
    write_json(work.out / "summary.json", summary)
