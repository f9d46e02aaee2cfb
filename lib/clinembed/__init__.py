"""Which text representation suits these clinical reports, how surely, and at what cost."""

from importlib import import_module
from typing import Any

from clinembed.errors import InputError

__version__ = "0.3.0"

# Imported on first use, so that `import clinembed` loads neither torch nor pandas.
_HOMES = {
    "EvidenceClassifier": "classification.models.evidence.estimator",
    "ValueExtractor": "values.estimator",
    "classification_scores": "stats.scores",
    "deidentify": "identifiers.engine",
    "diagnostic_scores": "stats.diagnostics",
    "estimate_prevalence": "stats.prevalence",
    "find_mentions": "text.mentions",
    "load_model": "apply.predict",
    "load_vectors": "embeddings.static.files",
    "make_folds": "corpus.folds",
    "open_page": "study.publishing",
    "open_study": "study.study",
    "read_concepts": "readers.concepts.reading",
    "read_pairs": "readers.pairs",
    "read_reports": "readers.reports",
    "score_concepts": "concepts.results",
    "score_pairs": "intrinsic.pair_results",
    "to_longformer": "embeddings.contextual.longformer",
    "tokenize": "text.tokens",
    "train_vectors": "embeddings.static.train",
}

__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in ("plots", "stats", "words"):
        return import_module(f"clinembed.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'clinembed' has no attribute '{name}'")
    return getattr(import_module(f"clinembed.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
