"""Pairs and prompts that need no download: the user's files, their survey, or the built-in set."""

import pandas as pd

from clinembed.intrinsic.benchmarks import RADIOLOGY, PairBenchmark
from clinembed.intrinsic.survey import Survey, read_survey
from clinembed.params.schema import Params
from clinembed.readers.pairs import read_pairs
from clinembed.readers.prompts import read_prompts


def load_survey(params: Params) -> Survey | None:
    survey = params.survey
    return read_survey(survey.export, survey.dictionary, survey.unfinished) if survey else None


def _answered(questions: pd.DataFrame) -> pd.DataFrame:
    return questions[questions["n"] > 0].reset_index(drop=True)


def local_pairs(params: Params) -> dict[str, PairBenchmark]:
    """A survey's pairs replace the model-labelled ones."""
    benchmarks = {}
    if (survey := load_survey(params)) and len(pairs := _answered(survey.pairs)):
        benchmarks["survey"] = PairBenchmark("survey", "the survey's pairs", pairs)
    for name, entry in params.similarity.benchmarks.items():
        if entry.path:
            pairs = read_pairs(entry.path, entry.columns, entry.decimal)
            benchmarks[name] = PairBenchmark(name, entry.title or name, pairs)
        elif entry.source == "radiology" and "survey" not in benchmarks:
            title = f"{entry.title or 'radiology pairs'} (model-labelled)"
            benchmarks[name] = PairBenchmark(name, title, read_pairs(RADIOLOGY / "pairs.csv"), True)
    return benchmarks


def local_prompts(params: Params) -> list[tuple[str, str, str]]:
    """Return (set, prompt, answer). Any prompts of the user's replace the model-labelled ones."""
    sets = {}
    if params.cloze.prompts:
        sets["own"] = read_prompts(params.cloze.prompts)
    if (survey := load_survey(params)) and len(prompts := _answered(survey.prompts)):
        sets["survey"] = prompts
    sets = sets or {"model_labelled": read_prompts(RADIOLOGY / "prompts.csv")}
    return [
        (name, prompt, answer)
        for name, frame in sets.items()
        for prompt, answer in zip(frame["prompt"], frame["answer"], strict=True)
    ]
