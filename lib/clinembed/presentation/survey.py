"""Who answered the survey, and how far they agree."""

import pandas as pd

from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.statistics.agreement import (
    answer_agreement,
    intraclass_correlation,
    rating_agreement,
)
from clinembed.tasks.intrinsic.survey import Survey


def show_ratings(page: Page, survey: Survey) -> None:
    page.say(str(survey.responses))
    if len(survey.participants):
        table = survey.participants.set_axis(["Characteristic", "Answer", "Participants"], axis=1)
        page.table(table, "participants", "The survey's participants.", private=True)
    if not len(survey.pairs):
        return
    pairs = survey.pairs.set_axis(["First term", "Second term", "Mean", "SD", "Raters"], axis=1)
    page.table(
        pairs,
        "survey_ratings",
        "Ratings from 1 to 7. A pair with no rater is not scored.",
        private=True,
    )
    raters = rating_agreement(survey.ratings).dropna()
    if not len(raters):
        page.say("Agreement needs two raters who rated the same pairs.")
        return
    icc = intraclass_correlation(survey.ratings)
    rows = [
        ("Pearson of a rater with the others' mean", raters["pearson"].mean(), len(raters)),
        ("Spearman of a rater with the others' mean", raters["spearman"].mean(), len(raters)),
        (f"ICC(2,1) on the {icc.n_items} pairs that all rated", icc.single, icc.n_raters),
        ("ICC(2,k), the reliability of their mean", icc.average, icc.n_raters),
    ]
    page.table(
        pd.DataFrame(rows, columns=["Measure", "Value", "Raters"]),
        "agreement",
        "Agreement between raters.",
    )
    page.finding(
        "A rater's Spearman correlation with the other raters averages "
        f"{raters['spearman'].mean():.2f}. "
        "Read that as the ceiling for an embedding on the survey's pairs."
    )


def show_answers(page: Page, survey: Survey) -> None:
    if not len(survey.prompts):
        return
    table = survey.prompts.set_axis(["Prompt", "Most frequent answer", "Share", "Raters"], axis=1)
    page.table(
        table,
        "survey_answers",
        "The survey's prompts. Tied answers are joined by a bar.",
        private=True,
    )
    raters = answer_agreement(survey.answers).dropna()
    if len(raters):
        page.finding(
            "A rater gives the other raters' most frequent answer to "
            f"{words.percent(raters['accuracy'].mean())} "
            "of the prompts, on average. Read that as the ceiling for top-1 accuracy on them."
        )
