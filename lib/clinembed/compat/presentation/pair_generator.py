from collections.abc import Mapping

import pandas as pd

from clinembed.embeddings.static.vectors import Vectors
from clinembed.presentation.page import Page
from clinembed.presentation.sentences.intrinsic import proposals_summary
from clinembed.tasks.intrinsic.pair_generator import glossary_overlap
from clinembed.tasks.intrinsic.review_sheet import write_review_sheet


def show_overlap(page: Page, glossary: list[str], vectors: Mapping[str, Vectors]) -> None:
    caption = "Overlap of each vocabulary with the glossary."
    page.table(glossary_overlap(glossary, vectors), "overlap", caption, worded=False)


def show_proposals(page: Page, proposals: pd.DataFrame) -> None:
    examples = proposals[proposals["keep"].astype(bool)].groupby("k").head(4)
    page.table(examples.drop(columns=["keep", "note"]), "candidates", "Examples of proposed pairs.")
    page.say(proposals_summary(proposals))
    page.say(page.sheet(lambda path: write_review_sheet(proposals, path), "review_sheet"))
