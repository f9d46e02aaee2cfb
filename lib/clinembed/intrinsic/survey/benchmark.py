"""Replies turned into a benchmark: a mean for each pair, and the usual answer to each prompt."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Literal

import pandas as pd

from clinembed.errors import InputError
from clinembed.intrinsic.survey.dictionary import read_dictionary
from clinembed.intrinsic.survey.questions import PARTICIPANT_FIELDS, Replies, Response
from clinembed.intrinsic.survey.redcap_export import read_redcap_export
from clinembed.intrinsic.survey.spreadsheet import (
    QUESTION_COLUMNS,
    is_spreadsheet,
    read_spreadsheet,
)
from clinembed.readers.prompts import ANSWER_SEPARATOR
from clinembed.readers.tables import read_table
from clinembed.readers.writing import check_replaceable, with_columns, write_sheet


@dataclass(frozen=True)
class ResponseCounts:
    """Each response is one of the first three. A blank one answers no pair and no prompt."""

    finished: int
    unfinished: int
    blank: int
    used: int

    def __str__(self) -> str:
        treatment = "counted where they answer" if self.used > self.finished else "left out"
        return (
            f"Responses used: {self.used}. Finished: {self.finished}; unfinished: "
            f"{self.unfinished} ({treatment}); blank: {self.blank} (left out)."
        )


@dataclass(frozen=True)
class Survey:
    """The results of a survey, from the responses that were used."""

    pairs: pd.DataFrame  # term1, term2, score (the mean), sd (of the sample), n
    prompts: pd.DataFrame  # prompt, answer (ties joined by "|"), share (that gave each), n
    participants: pd.DataFrame  # characteristic, value, n
    responses: ResponseCounts
    ratings: pd.DataFrame  # the rows of `pairs`, a column a rater, missing where blank
    answers: pd.DataFrame  # the same for `prompts`


def read_survey(
    export: str | Path,
    dictionary: str | Path | None = None,
    unfinished: Literal["drop", "keep"] = "drop",
) -> Survey:
    """Read REDCap's export with its dictionary, or a plain spreadsheet, which needs none.

    Unfinished responses are dropped by default: someone who starts again leaves one behind, and
    would count twice. With "keep" they count for the questions that they answer.
    """
    if unfinished not in ("drop", "keep"):
        raise InputError(f"unfinished must be 'drop' or 'keep', not {unfinished!r}.")
    replies = _read_replies(export, dictionary)
    given = [response for response in replies.responses if not response.blank]
    used = [response for response in given if response.finished or unfinished == "keep"]
    finished = sum(response.finished for response in given)
    blank = len(replies.responses) - len(given)
    counts = ResponseCounts(finished, len(given) - finished, blank, len(used))
    if not used:
        remedy = "Set unfinished to 'keep' to count them." if given else "Check the export."
        cause = f"all {len(given)} responses are unfinished" if given else "nobody has replied"
        raise InputError(f"{export}: {cause}. {remedy}")
    ratings = pd.DataFrame({response.rater: response.ratings for response in used}, dtype=float)
    answers = pd.DataFrame({response.rater: response.answers for response in used}, dtype=object)
    return Survey(
        pairs=_mean_ratings(replies.pairs, ratings),
        prompts=_usual_answers(replies.prompts, answers),
        participants=_participants(used),
        responses=counts,
        ratings=ratings,
        answers=answers,
    )


def write_benchmark(survey: Survey, folder: str | Path) -> list[Path]:
    """Write pairs.csv and prompts.csv, each if the survey has any, and return their paths.

    A question that nobody answered has no score, so it is left out with a warning.
    """
    written, tables = [], {"pairs": survey.pairs, "prompts": survey.prompts}
    for name, table in tables.items():
        if table["n"].any():
            check_replaceable(Path(folder) / f"{name}.csv", with_columns(table.columns))
    for name, table in tables.items():
        path, answered = Path(folder) / f"{name}.csv", table[table["n"] > 0]
        if lost := len(table) - len(answered):
            message = f"{path}: left out {lost} of {len(table)} {name}, which nobody answered."
            warnings.warn(message, stacklevel=2)
        if len(answered):
            write_sheet(answered, path)
            written.append(path)
        elif path.exists():
            warnings.warn(f"{path}: not from this survey, which has no {name}.", stacklevel=2)
    return written


def _read_replies(export: str | Path, dictionary_path: str | Path | None) -> Replies:
    dictionary = read_dictionary(dictionary_path) if dictionary_path else None
    fields = [dictionary.record_id, *dictionary.participant] if dictionary else []
    names = [name for field in fields for name in (field.name, field.label)]
    table = read_table(export, [*QUESTION_COLUMNS, *names])
    if is_spreadsheet(table):
        return read_spreadsheet(table, dictionary)
    if dictionary is None:
        raise table.error(
            table.header,
            "no column is named term1, term2 or prompt. Name them so in a plain spreadsheet, "
            "or give the data dictionary of a REDCap export.",
        )
    return read_redcap_export(table, dictionary)


def _mean_ratings(pairs: Sequence[tuple[str, ...]], ratings: pd.DataFrame) -> pd.DataFrame:
    terms = pd.DataFrame(pairs, columns=["term1", "term2"])
    return terms.assign(score=ratings.mean(axis=1), sd=ratings.std(axis=1), n=ratings.count(axis=1))


def _usual_answers(prompts: Sequence[str], answers: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for prompt, (_, given) in zip(prompts, answers.iterrows(), strict=True):
        counts = Counter(given.dropna())
        most, n = max(counts.values(), default=0), counts.total()
        usual = sorted(answer for answer, count in counts.items() if count == most)
        rows.append((prompt, ANSWER_SEPARATOR.join(usual), most / n if n else float("nan"), n))
    return pd.DataFrame(rows, columns=["prompt", "answer", "share", "n"])


def _participants(responses: Sequence[Response]) -> pd.DataFrame:
    rows = []
    for field in PARTICIPANT_FIELDS:
        given = [
            r.characteristics[field.name] for r in responses if field.name in r.characteristics
        ]
        if years := [value for value in given if isinstance(value, float)]:
            summary = f"median {median(years):g} (range {min(years):g} to {max(years):g})"
            rows.append((field.label, summary, len(years)))
        else:
            rows.extend((field.label, str(value), n) for value, n in Counter(given).most_common())
        if 0 < len(given) < len(responses):
            rows.append((field.label, "Not given", len(responses) - len(given)))
    return pd.DataFrame(rows, columns=["characteristic", "value", "n"])
