from collections.abc import Mapping

import pandas as pd

from clinembed.presentation.page import Page
from clinembed.presentation.passages import tagged_example
from clinembed.presentation.readable import readable
from clinembed.presentation.sentences.concepts import set_aside
from clinembed.results.concept_corpora import scheme_ceilings, split_sizes
from clinembed.results.concepts import TaggerResult
from clinembed.tasks.concepts.corpora import Splits


def show_corpora(page: Page, splits: Mapping[str, Splits], summaries: Mapping[str, dict]) -> None:
    page.table(split_sizes(splits, summaries), "corpora", "The concept corpora.", worded=False)
    for name, summary in summaries.items():
        page.say(set_aside(page.names, name, summary))


def ceiling_table(page: Page, splits: Mapping[str, Splits]) -> pd.DataFrame:
    return readable(page.names, scheme_ceilings(splits))


def show_example(page: Page, result: TaggerResult, number: int = 0, characters: int = 500) -> None:
    page.passage(tagged_example(page.names, result, number, characters))
