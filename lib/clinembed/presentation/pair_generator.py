"""Tables on the pair generator (thesis table 3.2), and the sheet that a person reviews."""

from collections.abc import Mapping

import pandas as pd

from clinembed.embeddings.static.vectors import Vectors
from clinembed.presentation.page import Page
from clinembed.presentation.words import capital, percent
from clinembed.tasks.intrinsic.pair_generator import glossary_overlap
from clinembed.tasks.intrinsic.review_sheet import write_review_sheet


def show_overlap(page: Page, glossary: list[str], vectors: Mapping[str, Vectors]) -> None:
    overlap = glossary_overlap(glossary, vectors)
    titles = [page.names.embedding(n) if n in vectors else capital(n) for n in overlap["embedding"]]
    columns = {"Glossary words seen": overlap["n_covered"], "Share": overlap["share"].map(percent)}
    caption = f"Overlap of each vocabulary with the {len(glossary):,} words of the glossary."
    page.table(pd.DataFrame({"Embedding": titles} | columns), "overlap", caption)


def show_proposals(page: Page, proposals: pd.DataFrame) -> None:
    sheet = page.report_files / f"{page.chapter}_review_sheet.csv"
    write_review_sheet(proposals, sheet)
    kept = proposals[proposals["keep"].astype(bool)]
    undecided = kept["choice"] == ""
    shown = pd.concat([kept[~undecided].groupby("k").head(2), kept[undecided].groupby("k").head(2)])
    examples = shown.sort_values("k", kind="stable").drop(columns=["keep", "note"])
    titles = {name: page.names.embedding(name) for name in page.params.proposers}
    page.table(
        examples.replace({"choice": {"": "(for a person)"}}).rename(
            columns=titles | {"query": "Word", "choice": "Partner"}
        ),
        "candidates",
        "Examples of proposed pairs: each embedding's k-th nearest neighbour"
        f"{'' if page.params.shows_text else ' within the glossary'}, and the vote.",
    )
    settled = int((kept["choice"] != "").sum())
    page.say(
        f"Of {len(proposals):,} words, the vote settles {settled:,} and leaves "
        f"{len(kept) - settled:,} to a person. The other {len(proposals) - len(kept):,} are marked "
        "to be dropped, since some embedding lacks a word or the pair is a repeat. The review "
        f"sheet is files/{sheet.name} in the report's folder."
    )
