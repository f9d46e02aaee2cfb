"""Accuracy on the cloze task, with its intervals (thesis table 3.6)."""

import pandas as pd

from clinembed.catalogue import NO_EMBEDDING
from clinembed.params.schema import Params
from clinembed.stats.frames import records
from clinembed.stats.intervals import wilson
from clinembed.stats.resampling import mean_interval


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
