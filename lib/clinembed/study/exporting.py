"""Writing a model's folder, with its card."""

import shutil
from pathlib import Path

from clinembed.errors import InputError, nearest
from clinembed.jobs.store import RECORD
from clinembed.presentation.model_card import model_card
from clinembed.results.classification import Result
from clinembed.statistics.comparison import Comparison
from clinembed.study.study import Study, make_private
from clinembed.tasks.classification.export import HEADER, load_header


def export(
    study: Study, comparison: Comparison, result: Result, target: Path | None = None
) -> Path:
    """Refit a model on all labels, and put it in `target` or under `models/`."""
    if target is None:
        make_private(study.models.parent)
        target = study.models / result.task
    if (
        target.exists()
        and not (target / HEADER).is_file()
        and (target.is_file() or any(target.iterdir()))
    ):
        raise InputError(f"{target} exists and is not an exported model; give a new folder")
    stored = study.need(study.plan.export(result))
    header = load_header(stored.folder)
    if not header["converged"]:
        study.listener.note("The refit on all labels did not converge. Do not rely on it.")
    partial = target.resolve().with_name(f".{target.resolve().name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    shutil.copytree(stored.folder, partial, ignore=shutil.ignore_patterns(RECORD))
    partial.chmod(0o700)
    card = model_card(study.params, comparison, result, header)
    (partial / "README.md").write_text(card, encoding="utf-8")
    _clear(target)
    for entry in list(partial.iterdir()):
        entry.rename(target / entry.name)
    partial.rmdir()
    return target


def _clear(target: Path) -> None:
    """Remove an earlier model's own files, and leave anything that the user put beside them."""
    target.mkdir(mode=0o700, exist_ok=True)
    if (target / HEADER).is_file():
        shutil.rmtree(target / "embedding", ignore_errors=True)
        for name in (
            "weights.npy",
            "weights.safetensors",
            "scaling.npy",
            "idf.npy",
            "ngrams.json",
            "README.md",
            HEADER,
        ):
            (target / name).unlink(missing_ok=True)


def export_by_name(
    study: Study, task: str | None, model: str | None, embedding: str | None, target: Path | None
) -> Path:
    """Export the recommended model of a task, or the best one that matches the names given."""
    task = task or next(iter(study.params.tasks))
    if task not in study.params.tasks:
        raise InputError(f"--task: there is no task '{task}'. {nearest(task, study.params.tasks)}")
    runs = list(study.plan.classifiers(task))
    for flag, wish in (("model", model), ("embedding", embedding)):
        choices = {getattr(run, flag) for run in runs}
        if wish and wish not in choices:
            raise InputError(f"--{flag}: '{task}' has no such {flag}. {nearest(wish, choices)}")
        runs = [run for run in runs if wish in (None, getattr(run, flag))]

    wanted = {(run.model, run.embedding) for run in runs}
    results = study.classify([task], *dict.fromkeys(run.model for run in runs))
    results = [result for result in results if (result.model, result.embedding) in wanted]
    if not results:
        raise InputError("that model could not be run, for the reason above")
    (comparison,) = study.compare(results)
    choice = comparison.best if model or embedding else comparison.recommendation.model
    return export(study, comparison, choice, target)
