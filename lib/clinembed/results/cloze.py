"""Which prompts every model can answer, and which each one got right."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.corpus.build import read_summary
from clinembed.sources.prompts import accepted_answers
from clinembed.tasks.intrinsic.cloze_prompts import PROMPTS


@dataclass(frozen=True)
class ClozeResult:
    """`prompts` has `set`, `prompt`, `answers` and `status`; only "scored" ones are scored."""

    prompts: pd.DataFrame
    guesses: dict[str, list[list[str]]]
    frequent: list[str]  # the baseline's five guesses
    drawing: dict[str, Any]

    def scored(self, name: str) -> pd.DataFrame:
        return self.prompts[(self.prompts["set"] == name) & (self.prompts["status"] == "scored")]

    def hits(self, name: str, model: str | None, top: int) -> NDArray[np.bool_]:
        """Whether an answer is among a model's first guesses. None is the frequency baseline."""
        prompts = self.scored(name)
        lists = [self.guesses[model][row] if model else self.frequent for row in prompts.index]
        pairs = zip(prompts["answers"], lists, strict=True)
        return np.array([bool(set(a) & set(guesses[:top])) for a, guesses in pairs], dtype=bool)


def read_cloze(prompts_folder: Path, guess_folders: Mapping[str, Path]) -> ClozeResult:
    prompts, drawing = pd.read_parquet(prompts_folder / PROMPTS), read_summary(prompts_folder)
    stored = {name: read_summary(folder) for name, folder in guess_folders.items()}
    guesses = {name: result["guesses"] for name, result in stored.items()}
    whole = set.intersection(*(set(result["one_token"]) for result in stored.values()))
    # Of tied answers, only those that every model could give count.
    prompts["answers"] = [
        [word for word in accepted_answers(answer.lower()) if word in whole]
        for answer in prompts["answer"]
    ]

    def status(row: int) -> str:
        if prompts["seen"][row]:
            return "seen"
        if not prompts["answers"][row]:
            return "split"
        return "scored" if all(lists[row] for lists in guesses.values()) else "long"

    prompts["status"] = [status(row) for row in prompts.index]
    frequent = [word for word in drawing["frequent"] if word in whole][:5]
    return ClozeResult(prompts, guesses, frequent, drawing)
