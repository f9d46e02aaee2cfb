"""On the concept corpora and the taggers."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from clinembed import words
from clinembed.page.names import Names
from clinembed.page.settings import tagger_settings

_SET_ASIDE = {
    "other_types": ("mention", "of other types"),
    "repeated_records": ("record", "listed twice"),
    "outside_sample": ("document", "outside the sample"),
    "equal_to_a_test_text": ("document", "equal to a test text"),
}


def set_aside(names: Names, corpus: str, summary: Mapping[str, Any]) -> str:
    counts = ((summary[key], *wording) for key, wording in _SET_ASIDE.items())
    parts = [f"{words.counted(n, noun)} {why}" for n, noun, why in counts if n]
    return (
        f"Set aside from {names.concept_corpus(corpus)}: {words.listing(parts)}." if parts else ""
    )


def tagger_caption(names: Names, ranking: pd.DataFrame) -> str:
    """Given one corpus's rows of `tagger_ranking`."""
    first, params = ranking.iloc[0], names.params
    return (
        f"{words.capital(names.concept_corpus(first['corpus']))}: scores on {first['documents']:,} "
        f"test documents, with {words.level(params.statistics.alpha)} intervals from resampling "
        f"them. Precision and recall are strict.{tagger_settings(params, ranking['model'])}"
        f"{names.footnotes(ranking)}"
    )


def tagger_verdict(names: Names, ranking: pd.DataFrame) -> str:
    """Given one corpus's rows of `tagger_ranking`."""
    chosen = ranking[ranking["chosen"]].drop(columns=["saw_test_text", "converged"])
    row = chosen.iloc[0]
    text = (
        f"On {names.concept_corpus(row['corpus'])}, the tagger that did best on development data "
        f"is “{names.rows(chosen)[0]}”. Its strict test F1 is {words.estimate(row, 'f1')}, at "
        f"{words.cost(row['seconds_per_1000'], row['device'])} for 1,000 documents."
    )
    if row["model"] != "dictionary" and pd.notna(row["difference"]):
        text += f" Its difference from the dictionary is {words.estimate(row, 'difference')}."
    return text


def checkpoint_verdict(names: Names, curve: pd.DataFrame) -> str:
    """Given one embedding's rows of `checkpoint_scores`."""
    row, first = curve[curve["chosen"]].iloc[0], curve["step"].min()
    text = (
        f"For {names.embedding(row['embedding'])} on {names.concept_corpus(row['corpus'])}, "
        f"development data picks step {row['step']:,} of {curve['step'].max():,}, with a test F1 "
        f"of {row['f1']:.3f}."
    )
    if row["step"] != first:
        text += f" Its difference from step {first:,} is {words.estimate(row, 'difference')}."
    return text
