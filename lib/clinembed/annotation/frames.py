"""Frames on annotators' answers. People are lettered, since their names are identifiers too."""

import string
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from clinembed.corpus.answers import ANSWERS, CONFLICT, Entry, verdicts


def lettered_by_label(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    people = list(dict.fromkeys(entry.annotator for entry in entries))
    letter = {p: string.ascii_uppercase[n] if n < 26 else str(n + 1) for n, p in enumerate(people)}
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.label].append(entry._replace(annotator=letter[entry.annotator]))
    return groups


def answer_counts(entries: Sequence[Entry]) -> pd.DataFrame:
    rows = []
    for label, own in lettered_by_label(entries).items():
        tally = Counter(verdicts(own).values())
        outcomes = (tally[verdict] for verdict in (*ANSWERS, CONFLICT))
        rows.append((label, sum(e.answer in ANSWERS for e in own), tally.total(), *outcomes))
    columns = "label answers distinct_texts accepted rejected ignored in_conflict"
    return pd.DataFrame(rows, columns=columns.split())


def conflicts(entries: Sequence[Entry], texts: Mapping[str, str]) -> pd.DataFrame:
    """The texts that were both accepted and rejected."""
    rows = []
    for label, own in lettered_by_label(entries).items():
        for digest in (d for d, verdict in verdicts(own).items() if verdict == CONFLICT):
            said = [e for e in own if e.digest == digest and e.answer in ANSWERS]
            views = "; ".join(f"{e.annotator}: {e.answer}" for e in said)
            rows.append((label, said[0].report, views, texts.get(digest)))
    return pd.DataFrame(rows, columns=["label", "report", "answers", "text"])
