"""Which prompts every model can answer, which each got right, and its accuracy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.catalogue import NO_EMBEDDING
from clinembed.corpus.build import read_summary
from clinembed.intrinsic.cloze_prompts import PROMPTS
from clinembed.params.schema import Params
from clinembed.readers.prompts import accepted_answers
from clinembed.stats.frames import PrintsAsTable, records, stack
from clinembed.stats.intervals import wilson
from clinembed.stats.resampling import mean_interval

_STATUS = {
    "seen": "seen_in_pretraining",
    "split": "answer_is_not_one_token",
    "long": "too_long",
    "scored": "scored",
}


@dataclass(frozen=True, repr=False)
class ClozeResult(PrintsAsTable):
    """`prompts` has `set`, `prompt`, `answers` and `status`; only "scored" ones are scored."""

    prompts: pd.DataFrame
    guesses: dict[str, list[list[str]]]
    frequent: list[str]  # the baseline's five guesses
    drawing: dict[str, Any]

    def scored(self, name: str) -> pd.DataFrame:
        return self.prompts[(self.prompts["set"] == name) & (self.prompts["status"] == "scored")]

    def table(self) -> pd.DataFrame:
        """Count each set's prompts, and why some are not scored."""
        counts = pd.crosstab(self.prompts["set"], self.prompts["status"])
        counts = counts.reindex(self.prompts["set"].unique()).reindex(columns=_STATUS, fill_value=0)
        counts.insert(0, "prompts", counts.sum(axis=1))
        counts["share_lost_to_splitting"] = counts["split"] / counts["prompts"]
        return counts.rename(columns=_STATUS).rename_axis(index="set", columns=None).reset_index()

    def hits(self, name: str, model: str | None, top: int) -> NDArray[np.bool_]:
        """Whether an answer is among a model's first guesses. None is the frequency baseline."""
        prompts = self.scored(name)
        lists = [self.guesses[model][row] if model else self.frequent for row in prompts.index]
        pairs = zip(prompts["answers"], lists, strict=True)
        return np.array([bool(set(a) & set(guesses[:top])) for a, guesses in pairs], dtype=bool)


def cloze_predictions(cloze: ClozeResult | None) -> pd.DataFrame:
    """Return a row for each scored prompt and model. The frequency baseline has no embedding."""

    def rows(cloze: ClozeResult, name: str, model: str | None) -> pd.DataFrame:
        prompts = cloze.scored(name)
        return prompts.assign(
            embedding=model or NO_EMBEDDING,
            guesses=[cloze.guesses[model][i] if model else cloze.frequent for i in prompts.index],
            top1=cloze.hits(name, model, 1),
            top5=cloze.hits(name, model, 5),
        )

    sets = cloze.prompts["set"].unique() if cloze else []
    parts = (rows(cloze, name, model) for name in sets if cloze for model in [*cloze.guesses, None])
    return stack(parts, "set embedding prompt answers guesses top1 top5")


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


def cloze_scores(predictions: pd.DataFrame, params: Params) -> pd.DataFrame:
    """Top-1 and top-5 accuracy in percent, on each set of prompts.

    `difference` is the paired top-1 difference from the set's `leader`: the best model that was
    trained on the reports or, if there is none, the best of all.
    """
    rows, settings = [], params.statistics
    for name, prompts in predictions.groupby("set", sort=False):
        hits = {str(model): own for model, own in prompts.groupby("embedding", sort=False)}
        top1 = {model: 100.0 * own["top1"].to_numpy() for model, own in hits.items()}
        models = [model for model in hits if model != NO_EMBEDDING]
        ours = [model for model in models if params.origin(model) == "reports"]
        leader = max(ours or models, key=lambda model: top1[model].sum())
        for model, own in hits.items():
            row = {"set": name, "embedding": model, "prompts": len(own), "leader": model == leader}
            for top in ("top1", "top5"):
                share = wilson(int(own[top].sum()), len(own), settings.alpha)
                row |= {key: 100 * value for key, value in share.columns(top).items()}
            gaps = top1[model] - top1[leader]
            gap = mean_interval(gaps, settings.alpha, settings.resamples, params.seed)
            rows.append(row | gap.columns("difference"))
    estimates = " ".join(f"{c} {c}_low {c}_high" for c in ("top1", "top5", "difference"))
    return records(rows, f"set embedding prompts leader {estimates}")
