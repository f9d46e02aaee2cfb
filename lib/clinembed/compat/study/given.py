from clinembed.study.pairs_and_prompts import load_survey

given_survey = load_survey
