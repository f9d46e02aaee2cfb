"""Frames on the concept corpora themselves (Si et al., table 1)."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from clinembed.concepts.corpora import Splits
from clinembed.concepts.results import disjoint_recall, round_trip, score_concepts


def split_sizes(splits: Mapping[str, Splits], summaries: Mapping[str, Any]) -> pd.DataFrame:
    rows = []
    for name, corpus in splits.items():
        official, tokens = summaries[name]["official"], summaries[name]["tokens"]
        for split, documents in corpus.items():
            pieces = [len(m.spans) for document in documents for m in document.mentions]
            drawn = split not in official and not (split == "train" and len(official) == 2)
            counts = len(documents), tokens[split], len(pieces), sum(n > 1 for n in pieces)
            rows.append((name, split, drawn, *counts))
    columns = "corpus split drawn documents tokens mentions in_several_pieces"
    return pd.DataFrame(rows, columns=columns.split())


def scheme_ceilings(splits: Mapping[str, Splits]) -> pd.DataFrame:
    """Strict F1 of turning the test mentions into tags and back."""
    rows = []
    for name, corpus in splits.items():
        for scheme in ("bio", "biohd"):
            found = [round_trip(document, scheme) for document in corpus["test"]]
            kept, total = disjoint_recall(corpus["test"], found)
            rows.append((name, scheme, score_concepts(corpus["test"], found).f1, total, kept))
    return pd.DataFrame(rows, columns=["corpus", "scheme", "f1", "mentions_in_pieces", "kept"])
