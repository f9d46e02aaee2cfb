"""Tables of mistakes. They quote reports, so they never go to `figures/`."""

import pandas as pd

from clinembed.presentation.page import Page
from clinembed.presentation.words import counted
from clinembed.results.classification import Result
from clinembed.results.errors import disagreements, mistakes


def _readable(page: Page, cases: pd.DataFrame, rows: int) -> pd.DataFrame:
    shown = cases.head(rows).assign(label=lambda frame: frame["label"].map(page.names.label))
    return shown.rename(columns={"id": "Report", "truth": "Coded"}).rename(columns=str.capitalize)


def show_mistakes(page: Page, result: Result, rows: int = 6) -> None:
    cases, name = mistakes(result), page.names.result(result)
    if cases.empty:
        page.say(f"{name} made no mistake.")
        return
    caption = f"{name} made {counted(len(cases), 'mistake')}. The most confident come first."
    page.table(_readable(page, cases, rows), f"{result.task}_mistakes", caption, private=True)


def show_disagreements(page: Page, first: Result, second: Result, rows: int = 6) -> None:
    cases, a, b = disagreements(first, second), page.names.result(first), page.names.result(second)
    if cases.empty:
        page.say(f"{a} and {b} agree on every report.")
        return
    caption = (
        f"{a} (first) and {b} (second) differ on {counted(len(cases), 'answer')}, and the first is "
        f"right on {(cases['right'] == 'first').sum():,}. The widest gaps in "
        "probability come first."
    )
    page.table(_readable(page, cases, rows), f"{first.task}_disagreements", caption, private=True)
