"""Frames on the corpus, its labels and its folds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clinembed.corpus.build import count_documents, label_matrix, read_documents, read_rows
from clinembed.jobs.store import Stored
from clinembed.params.schema import Params
from clinembed.text.mentions import MentionFinder
from clinembed.text.structure import in_scope, split_report

_STEPS = {
    "headers": "Further headers",
    "totals": "Rows of totals",
    "repeated": "Copies of an earlier row",
    "superseded": "Later rows with the same identifier",
    "replaced": "Earlier rows with the same identifier",
    "outdated": "Versions that another replaced",
    "cancelled": "Cancelled",
    "joined": "Joined to another row of the report",
    "error": "Flagged as errors",
    "description": "Of another description",
    "no_age": "Without an age",
    "age": "Outside the ages",
    "no_date": "Without a date",
    "date": "Outside the dates",
    "unread": "Only a link, a scan or an attachment without text",
    "stub": "Stubs, such as “see attached”",
    "language": "Not in English, or a declared language",
    "empty": "Without any text",
    "other_type": "Of another type",
    "unlabelled": "Unlabelled",
    "unsampled": "Outside this study's sample",
}


def flow(read: Mapping[str, Any], labelled: Mapping[str, Any] | None) -> pd.DataFrame:
    """Account for every row."""
    rows, left = [("Read from the source", None, read["read"])], read["read"]
    for step, count in (read["set_aside"] | (labelled["set_aside"] if labelled else {})).items():
        left -= count
        rows.append((_STEPS[step], count, left))
    table = pd.DataFrame(rows, columns=["step", "set_aside", "remaining"])
    return table.astype({"set_aside": "Int64"})


def label_counts(stored: Stored, titles: Sequence[str]) -> pd.DataFrame:
    """Count each combination of labels in each fold, or each label where those are too many."""
    dataset = read_documents(stored.folder)
    labels = label_matrix(dataset).astype(bool)
    kinds: list[tuple[str, Any]] = list(zip(titles, labels.T, strict=True))
    if 1 < len(titles) <= 3:
        kinds = []
        patterns = [pattern for pattern in np.unique(labels, axis=0) if pattern.any()]
        for pattern in sorted(patterns, key=lambda p: (p.sum(), list(~p))):
            present = [title for title, flag in zip(titles, pattern, strict=True) if flag]
            name = " + ".join(present) if len(present) > 1 else f"{present[0]} alone"
            kinds.append((name, (labels == pattern).all(axis=1)))
    kinds.append(("none" if len(titles) > 1 else "negative", ~labels.any(axis=1)))
    kinds.append(("all documents", np.ones(len(labels), dtype=bool)))
    folds, n = dataset["fold"].to_numpy(), dataset["fold"].max() + 1
    rows = [
        (k[:1].upper() + k[1:], *np.bincount(folds[has], minlength=n), has.sum(), has.mean())
        for k, has in kinds
    ]
    columns = ["labels", *(f"fold_{i + 1}" for i in range(n)), "total", "share"]
    return pd.DataFrame(rows, columns=columns)


MOST_REPORTS = 5000
COLUMNS = ["label", "section", "matches", "reports", "reports_with_no_other_match"]


def passed_over(params: Params, corpus: Path) -> pd.DataFrame:
    """Count each label's keyword matches in each section that does not count for it.

    The last column counts the reports with no match in a section that does. Of a corpus larger
    than `MOST_REPORTS`, that many are drawn at random. `attrs` has the numbers `read` and `of`.
    """
    labels = {name: label for name, label in params.labels.items() if label.keywords}
    total = count_documents(corpus)
    drawn = np.random.default_rng(params.seed).choice(
        total, min(total, MOST_REPORTS), replace=False
    )
    finders = {n: MentionFinder(labels[n].keywords, **params.mention_options(n)) for n in labels}
    counts: dict[tuple[str, str], np.ndarray] = {}
    for text in read_rows(corpus, drawn)["text"] if labels else ():
        sentences = split_report(text, params.corpus.headings)
        for name, finder in finders.items():
            found = Counter(m.section or "findings" for m in finder.find(text, sentences))
            outside = [section for section in found if not in_scope(section, labels[name].sections)]
            for section in outside:
                row = counts.setdefault((name, section), np.zeros(3, dtype=np.int64))
                row += found[section], 1, len(outside) == len(found)
    order = sorted(counts, key=lambda key: (list(labels).index(key[0]), -counts[key][0], key[1]))
    frame = pd.DataFrame([(*key, *counts[key]) for key in order], columns=COLUMNS)
    frame.attrs = {"read": len(drawn) if labels else 0, "of": total}
    return frame
