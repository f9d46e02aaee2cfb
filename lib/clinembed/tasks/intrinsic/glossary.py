"""The clinical words of a study."""

import pandas as pd

from clinembed.tasks.intrinsic.pair_generator import glossary_words, read_glossary


def study_glossary(path: str | None, reports: pd.DataFrame) -> list[str]:
    """The user's glossary, or else the words of the terms that the reports were coded with."""
    if path:
        return read_glossary(path)
    return glossary_words(" . ".join({term for terms in reports["terms"] for term in terms}))
