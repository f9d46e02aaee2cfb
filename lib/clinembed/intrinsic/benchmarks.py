"""Term pairs, prompts and the glossary: published, built in, or the user's own."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from clinembed.corpus.build import read_documents
from clinembed.datasets.download import source_of
from clinembed.intrinsic.pair_generator import glossary_words, read_glossary
from clinembed.intrinsic.survey import Survey, read_survey
from clinembed.jobs.job import Work
from clinembed.params.schema import Params
from clinembed.readers.pairs import read_pairs
from clinembed.readers.prompts import read_prompts

RADIOLOGY = Path(__file__).parent / "radiology"
PAIRS = "pairs.parquet"


@dataclass(frozen=True, eq=False)
class PairBenchmark:
    """Model-labelled ratings are a language model's. They are shown, and count toward nothing."""

    name: str
    title: str
    pairs: pd.DataFrame
    model_labelled: bool = False


def store_pairs(work: Work) -> None:
    read_pairs(source_of(work)).to_parquet(work.out / PAIRS, index=False)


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


def study_glossary(path: str | None, corpus: Path) -> list[str]:
    """The user's glossary; else the words of Open-i's coding terms, or of the built-in pairs."""
    if path:
        return read_glossary(path)
    reports = read_documents(corpus, without_text=True)
    if "terms" in reports:
        return glossary_words(" . ".join({term for terms in reports["terms"] for term in terms}))
    pairs = read_pairs(RADIOLOGY / "pairs.csv")
    return glossary_words(" . ".join([*pairs["term1"], *pairs["term2"]]))
