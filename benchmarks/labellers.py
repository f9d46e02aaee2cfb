"""A prompted model on Open-i, and the evidence model as the student of a simulated labeller.

    CLINEMBED_SERVER=http://localhost:11434 python benchmarks/labellers.py server MODEL FOLDER
    python benchmarks/labellers.py student

FOLDER keeps the replies, so an interrupted run goes on.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from clinembed import open_study
from clinembed.classification.models.classifier import Labelled, Recipe
from clinembed.classification.models.evidence.study import StudyEvidence
from clinembed.params.models import Student
from findings import FINDINGS, KEYWORDS, Reports, part

TEACHER_F1 = 0.86


def server(model: str, folder: Path, reports: int) -> None:
    keywords, codes = FINDINGS["Granuloma"]
    question = "Does the report state a granuloma or granulomatous disease?"
    settings = {
        "name": "prompted",
        "corpus": {"sample": reports},
        "labels": {"granuloma": {"keywords": keywords, "codes": codes, "question": question}},
        "tasks": {"granuloma": {"labels": ["granuloma"]}},
        "models": {"rules": {}, "evidence": {}, "prompted": {"prompted": model}},
        "compute": {"workers": 1},
    }
    study = open_study(settings, folder)
    print(study.labellers.side_by_side().T)
    shown = ["model", "f1", "f1_low", "f1_high", "precision", "recall", "auroc", "seconds_per_1000"]
    print(study.ranking("granuloma")[shown].round(3).to_string(index=False))
    print(study.predictions("granuloma", "prompted")[["truth", "predicted"]].value_counts())


def simulated_teacher(labels: np.ndarray) -> np.ndarray:
    """Miss a share of each finding's positives at random, and add as many false ones."""
    rng, said = np.random.default_rng(0), labels.copy()
    for j, truth in enumerate(labels.T):
        errors = round((1 - TEACHER_F1) * truth.sum())
        for side in (0, 1):
            said[rng.choice(np.flatnonzero(truth == side), errors, replace=False), j] = 1 - side
    return said


def student() -> None:
    """In each round 200 training reports have true labels, and the teacher labels the others."""
    reports = Reports()
    taught = simulated_teacher(reports.labels)
    found = {name: np.zeros(taught.shape) for name in ("200 true labels", "student")}
    for fold, roles in enumerate(reports.rounds):
        true, mixed = reports.few(fold, 0), taught.copy()
        mixed[true] = reports.labels[true]
        training: dict[str, Labelled] = {
            "200 true labels": part(reports.texts, reports.labels, true),
            "student": part(reports.texts, mixed, roles.train),
        }
        for name, labelled in training.items():
            strength = Student(teacher="simulated").strength if name == "student" else None
            model = StudyEvidence(Recipe({}, list(KEYWORDS.values()), strength=strength))
            model.fit(labelled, None)
            found[name][roles.test] = model.probabilities([reports.texts[r] for r in roles.test])
    scores = {name: reports.f1(p) for name, p in ({"simulated teacher": taught} | found).items()}
    table = pd.DataFrame(scores, list(FINDINGS))
    table.loc["Mean"] = table.mean()
    print(table.round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["server", "student"])
    parser.add_argument("model", nargs="?")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--reports", type=int, default=300)
    args = parser.parse_args()
    if args.what == "server":
        server(args.model, args.folder, args.reports)
    else:
        student()
