"""The jobs that refit a classifier on all labels, and that join several into one model."""

import shutil

import numpy as np

from clinembed.apply.exported import PREPARATION, restore_classifier
from clinembed.apply.model_folder import HEADER, LEFT, load_header, public_part, write_header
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
    recipe |= {"n_fitted": len(everything.texts)}
    recipe |= {"label_options": settings.get("label_options", [])}
    recipe |= {"reading": settings.get("reading"), "lists": installed_lists()}
    write_header(work.out, "classifier", recipe)

    reloaded = restore_classifier(work.out, load_header(work.out), work.context.device)
    if not np.allclose(
        reloaded.probabilities(everything.texts[:_CHECKED]), fitted, atol=1e-4, equal_nan=True
    ):
        raise RuntimeError("the saved model does not give the predictions of the fitted one")


def combine(work: Work) -> None:
    """`labels` pairs each label with the input that answers for it. Each input gets a subfolder."""
    answering = {label: str(part) for label, part in work.settings["labels"]}
    parts = {name: load_header(work.inputs[name]) for name in dict.fromkeys(answering.values())}
    first = next(iter(parts.values()))
    shared = {key: first[key] for key in ("preparation", "deidentify")}
    for name, part in parts.items():
        own = [label for label in answering if answering[label] == name]
        if any(part[key] != value for key, value in shared.items()):
            raise ValueError("the parts of a combined model must prepare their text alike")
        if (part.get("reading") or {}).get("classes") and own != part["labels"]:
            raise ValueError("a part with classes must answer for all its labels, in their order")
        for file in (HEADER, *part["files"]):
            (work.out / name / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(work.inputs[name] / file, work.out / name / file)

    thresholds, sources = [], {}
    for label, name in answering.items():
        part = parts[name]
        thresholds.append(part["thresholds"][part["labels"].index(label)])
        if source := ((part.get("reading") or {}).get("labels") or {}).get(label):
            sources[label] = source
    if reading := first.get("reading"):
        # With several parts, each one's own header gives its classes.
        classes = reading.get("classes") if len(parts) == 1 else None
        reading = reading | {"labels": sources, "classes": classes}
    recipe = {"labels": list(answering), "parts": list(answering.values()), "reading": reading}
    recipe |= {"thresholds": thresholds, "converged": all(p["converged"] for p in parts.values())}
    shared |= {key: first[key] for key in (LEFT, "lists") if key in first}
    write_header(work.out, "combined", recipe | shared)
