"""The job that applies an exported model to every report of the study's corpus."""

import itertools

import numpy as np

from clinembed.corpus.build import count_documents, stream_texts
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance
from clinembed.tasks.classification.export import ExportedClassifier
from clinembed.tasks.model_folder import load_header

DECISIONS = "decisions.npy"
_BLOCK = 2048


def label_corpus(work: Work) -> None:
    folder, corpus = work.inputs["model"], work.inputs["corpus"]
    model = ExportedClassifier(folder, load_header(folder), work.context.device)
    texts, total, parts = stream_texts(corpus), count_documents(corpus), []
    while block := list(itertools.islice(texts, _BLOCK)):
        parts.append(model.decisions(model.classifier.probabilities(block)))
        advance(min(len(parts) * _BLOCK / total, 1))
    np.save(work.out / DECISIONS, np.concatenate(parts).astype(bool))
