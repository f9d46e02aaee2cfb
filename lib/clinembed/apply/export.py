"""The job that refits a classifier on all labels, as a folder that works without its study."""

import numpy as np

from clinembed.apply.exported import PREPARATION, restore_classifier
from clinembed.apply.model_folder import load_header, write_header
from clinembed.apply.private_settings import public_part
from clinembed.classification.folds import labelled_rows, recipe_of
from clinembed.classification.models.classifier import build_classifier
from clinembed.corpus.build import read_summary
from clinembed.corpus.datasets import read_all_labelled
from clinembed.jobs.job import Work
from clinembed.text.lists import installed_lists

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
    recipe |= {"preparation": PREPARATION, "labels": labels, "converged": notes["converged"]}
    recipe |= public_part(settings.get("deidentify"), work.inputs["dataset"].name)
    recipe |= {"n_fitted": len(dataset)}
    recipe |= {"label_options": settings.get("label_options", [])}
    recipe |= {"reading": settings.get("reading"), "lists": installed_lists()}
    write_header(work.out, "classifier", recipe)

    reloaded = restore_classifier(work.out, load_header(work.out), work.context.device)
    if not np.allclose(reloaded.probabilities(everything.texts[:_CHECKED]), fitted, atol=1e-4):
        raise RuntimeError("the saved model does not give the predictions of the fitted one")
