from clinembed.presentation.page import Page
from clinembed.results.classification import Result
from clinembed.results.errors import disagreements, mistakes


def show_mistakes(page: Page, result: Result, rows: int = 6) -> None:
    cases = mistakes(result)
    caption = f"The most confident of the {len(cases):,} mistakes of {page.names.result(result)}."
    page.table(cases.head(rows), f"{result.task}_mistakes", caption, private=True, worded=False)


def show_disagreements(page: Page, first: Result, second: Result, rows: int = 6) -> None:
    cases, name = disagreements(first, second), f"{first.task}_disagreements"
    models = f"{page.names.result(first)} (first) and {page.names.result(second)} (second)"
    caption = f"The widest of the {len(cases):,} disagreements of {models}."
    page.table(cases.head(rows), name, caption, private=True, worded=False)
