"""On the keyword matches in sections that do not count."""

import pandas as pd

from clinembed.page.names import Names
from clinembed.words import counted, listing


def passed_over_matches(names: Names, frame: pd.DataFrame) -> str:
    """Sum up the frame of `results.passed_over`. A study without keywords has nothing to say."""
    read, total = frame.attrs["read"], frame.attrs["of"]
    if not read:
        return ""
    where = f"In {counted(read, 'report')}"
    where += f" drawn at random from the {total:,}" if read < total else ""
    if frame.empty:
        return f"{where}, no keyword stands in a section that does not count."
    matches = frame.groupby("label", sort=False)["matches"].sum()
    each = listing(f"{n:,} for {names.label(str(label))}" for label, n in matches.items())
    return (
        f"{where}, the keyword rule passes over matches because of their section: {each}. "
        "That is right for a question that was asked or a past illness. If such a section holds "
        "findings in your reports, name it in the label's sections, or move its heading with "
        "corpus.headings."
    )
