"""The keyword matches that a study passes over, because their section does not count."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from clinembed.corpus.build import count_documents, read_rows
from clinembed.params.schema import Params
from clinembed.text.mentions import MentionFinder
from clinembed.text.structure import in_scope, split_report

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
