from clinembed.presentation.page import Page
from clinembed.presentation.sentences.intrinsic import answer_ceiling, rating_ceiling
from clinembed.statistics.agreement import agreement_summary, answer_agreement
from clinembed.tasks.intrinsic.survey import Survey


def show_ratings(page: Page, survey: Survey) -> None:
    page.say(str(survey.responses))
    if len(survey.participants):
        page.table(survey.participants, "participants", "The survey's participants.", private=True)
    if len(survey.pairs):
        page.table(survey.pairs, "survey_ratings", "Ratings from 1 to 7.", private=True)
        if len(agreement := agreement_summary(survey.ratings)):
            page.table(agreement, "agreement", "Agreement between raters.", worded=False)
            page.finding(rating_ceiling(agreement["value"]["spearman"]))


def show_answers(page: Page, survey: Survey) -> None:
    if len(survey.prompts):
        page.table(survey.prompts, "survey_answers", "The survey's prompts.", private=True)
        if len(raters := answer_agreement(survey.answers).dropna()):
            page.finding(answer_ceiling(raters["accuracy"].mean()))
