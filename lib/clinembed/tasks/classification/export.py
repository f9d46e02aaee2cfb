"""A classifier refitted on all labels, as a folder that works without its study."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.corpus.build import read_summary
from clinembed.corpus.cleaning import normalise, normalise_lines
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.preparation import prepare_block
from clinembed.errors import InputError
from clinembed.jobs.job import Work
from clinembed.tasks.classification import rules_0_1
from clinembed.tasks.classification.classifier import (
    Probabilities,
    Recipe,
    build_classifier,
)
from clinembed.tasks.classification.folds import labelled_rows, recipe_of
from clinembed.tasks.model_folder import checked_texts, load_header, write_header

# A model must go on seeing text as it did in training. A change to preparation, other than in
# which identifiers are found, therefore adds an entry here and keeps the old function.
_PREPARATIONS = {
    "plain-1": partial(prepare_block, normalise=normalise),
    "lines-1": partial(prepare_block, normalise=normalise_lines),
}
_PREPARATION = "lines-1"
_CHECKED = 256  # texts on which the saved model must repeat the fitted one


def refit(work: Work) -> None:
    """No fold is left to validate on, so penalties and thresholds come from the study's folds."""
    settings, dataset = work.settings, read_all_labelled(work.inputs["dataset"])
    everything = labelled_rows(dataset, np.arange(len(dataset)))
    classifier = build_classifier(settings["model"], recipe_of(work))
    notes = {"converged": True}
    if hasattr(classifier, "refit"):
        strengths = [np.inf if c is None else c for c in settings["strengths"]]
        penalties = [settings["penalties"]] if settings.get("penalties") else []
        notes = classifier.refit(everything, strengths, *penalties) or notes
    else:
        notes = classifier.fit(everything, None)
    fitted = classifier.probabilities(everything.texts[:_CHECKED])
    classifier.save(work.out)
    recipe = {key: settings[key] for key in ("model", "settings", "keywords", "thresholds")}
    labels = read_summary(work.inputs["dataset"])["labels"]
    recipe |= {"preparation": _PREPARATION, "labels": labels, "converged": notes["converged"]}
    recipe |= {"deidentify": settings.get("deidentify"), "n_fitted": len(dataset)}
    recipe |= {"label_options": settings.get("label_options", [])}
    write_header(work.out, "classifier", recipe)

    reloaded = ExportedClassifier(work.out, load_header(work.out), work.context.device).classifier
    if not np.allclose(reloaded.probabilities(everything.texts[:_CHECKED]), fitted, atol=1e-4):
        raise RuntimeError("the saved model does not give the predictions of the fitted one")


class ExportedClassifier:
    """Takes raw text, and prepares it as the study did."""

    def __init__(self, folder: Path, header: dict[str, Any], device: str) -> None:
        if header["preparation"] not in _PREPARATIONS:
            raise InputError(f"{folder} was written by a newer clinembed; upgrade to use it")
        self._prepare = _PREPARATIONS[header["preparation"]]
        self._deidentify = header["deidentify"]
        self.labels: list[str] = header["labels"]
        self.thresholds: list[float] = header["thresholds"]
        recipe = Recipe(
            header["settings"],
            header["keywords"],
            folder / "embedding",
            device=device,
            label_options=header.get("label_options", ()),
        )
        self.classifier = (
            rules_0_1.KeywordClassifier(recipe)
            if (header["model"], header["preparation"]) == ("rules", "plain-1")
            else build_classifier(header["model"], recipe)
        )
        self.classifier.restore(folder)

    def _prepared(self, texts: Iterable[str]) -> list[str]:
        return self._prepare(checked_texts(texts), self._deidentify)[0]

    def _probabilities(self, prepared: list[str]) -> Probabilities:
        return (
            self.classifier.probabilities(prepared) if prepared else np.zeros((0, len(self.labels)))
        )

    def _shaped(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[:, 0] if len(self.labels) == 1 else values

    def predict_proba(self, texts: Iterable[str]) -> Probabilities:
        """Return a score from 0 to 1 for each text, with a column a label if there are several."""
        return self._shaped(self._probabilities(self._prepared(texts)))

    def predict(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """Return 0 or 1 for each text, with a column a label if there are several."""
        decisions = self._probabilities(self._prepared(texts)) >= self.thresholds
        return self._shaped(decisions.astype(np.int64))

    def table(self, texts: Iterable[str]) -> pd.DataFrame:
        """Return each label's decision and score, and the tokens past the model's limit.

        An empty text gets blanks: having no report is not a negative finding.
        """
        prepared = self._prepared(texts)
        probabilities = self._probabilities(prepared)
        columns: dict[str, Any] = {}
        for label, scores, cut in zip(self.labels, probabilities.T, self.thresholds, strict=True):
            columns[label] = pd.array((scores >= cut).astype(np.int64), dtype="Int64")
            columns[f"{label}_probability"] = scores
        frame = pd.DataFrame(columns)
        frame.loc[[not text for text in prepared]] = np.nan
        return frame.assign(unread_tokens=self.classifier.unread(prepared))
