"""The job in which one fold's model scores its part of the corpus, for the prevalence.

The labelled reports show the errors of the fold models. A refit on all labels errs less, so
correcting its count by those errors would be biased.
"""

import itertools

import numpy as np

from clinembed.classification.folds import labelled_rows, recipe_of
from clinembed.classification.models.classifier import build_classifier
from clinembed.corpus.build import count_documents, stream_texts
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import nested_roles
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance

SCORES = "scores.npy"
_BLOCK = 2048


def score_corpus(work: Work) -> None:
    """Of k folds, fold f takes every k-th report from the f-th on."""
    fold, folds, corpus = work.settings["fold"], work.settings["folds"], work.inputs["corpus"]
    dataset = read_all_labelled(work.inputs["dataset"])
    roles = nested_roles(dataset["text"], dataset["fold"], fold, dataset["tested"])
    classifier = build_classifier(work.settings["model"], recipe_of(work))
    classifier.fit(labelled_rows(dataset, roles.train), labelled_rows(dataset, roles.validation))
    texts, parts = itertools.islice(stream_texts(corpus), fold, None, folds), []
    while block := list(itertools.islice(texts, _BLOCK)):
        parts.append(classifier.probabilities(block))
        advance(min(len(parts) * _BLOCK * folds / count_documents(corpus), 1))
    np.save(work.out / SCORES, np.concatenate(parts))
