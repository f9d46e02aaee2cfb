"""Which chapters, and which of their cells, apply to a study. A cell's tags say what it needs."""

from pathlib import Path

from clinembed.catalogue import CLASSIFIERS
from clinembed.files import read_json
from clinembed.params.schema import Params


def unmet_tags(params: Params) -> set[str]:
    on_reports = [task for task in params.tasks.values() if task.source == "reports"]
    long_documents = len(on_reports) < len(params.tasks)
    has = {
        "reports": params.uses_reports,
        "open-i-reports": not params.corpus.own,
        "open-i-spans": any(
            corpus.source == "openi" for corpus in params.concepts.corpora.values()
        ),
        "tasks": on_reports and params.models.declared(),
        "one-label": any(len(task.labels) == 1 for task in on_reports),
        "several-labels": long_documents or any(len(task.labels) > 1 for task in on_reports),
        "long-documents": long_documents,
        "embeddings": params.uses_reports and params.embeddings,
        "static": params.uses_reports and params.static,
        "encoders": params.uses_reports and params.contextual,
        "pairs": (params.similarity.benchmarks or params.survey) and params.static + params.frozen,
        "cloze": params.uses_reports and set(params.transformers) & set(params.word_encoders),
        "concepts": params.concepts.corpora,
        "pretraining": params.concepts.corpora and params.word_encoders,
        "few-labels": params.few_labels and on_reports,
        "negbio": params.few_labels and params.few_labels.negbio,
    }
    declared = params.models.declared()
    for model in CLASSIFIERS:
        has[model] = model in declared and any(params.used_for(t, model) for t in params.tasks)
    has["neural"] = any(has[model] for model, entry in CLASSIFIERS.items() if entry.neural)
    return {f"needs-{name}" for name, met in has.items() if not met}


def _tags(notebook: Path) -> list[set[str]]:
    return [set(cell.get("metadata", {}).get("tags", [])) for cell in read_json(notebook)["cells"]]


def applies(notebook: Path, unmet: set[str]) -> bool:
    """The first cell's tags speak for the whole chapter."""
    return all(unmet.isdisjoint(tags) for tags in _tags(notebook)[:1])


def needs_labels(notebook: Path) -> bool:
    """Whether a cell is tagged so, in which case bad labels stop the run before any training."""
    return any("needs-labels" in tags for tags in _tags(notebook))
