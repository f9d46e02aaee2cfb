"""Exporting a study's models: each one's folder, with its card."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from statistics import median_high, mode
from typing import Any, TypeVar

import pandas as pd
from filelock import FileLock

from clinembed import __version__
from clinembed.apply.model_card import choices_card, model_card, tagger_card
from clinembed.apply.model_folder import CARD, HEADER, IDENTITY, leave_with_study, load_header
from clinembed.apply.model_writing import check_target, mark_outdated, write_model
from clinembed.apply.reading import study_reading
from clinembed.classification.comparison import Comparison
from clinembed.classification.findings import ALL
from clinembed.classification.plan import Run
from clinembed.classification.results import Result
from clinembed.concepts.results import TaggerResult, Tagging, chosen_on_development
from clinembed.corpus.strata import keyword_rule
from clinembed.errors import InputError, Unavailable, nearest
from clinembed.files import digest
from clinembed.identifiers.name_models import for_export
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.stats.values import unread_cut
from clinembed.study.manifest import study_identity
from clinembed.study.publishing import Folders, folders_of_run
from clinembed.study.study import Study
from clinembed.text.lists import installed_lists
from clinembed.values.feature import Extracted

EXPORT = Kind("export", 4, "clinembed.apply.export:refit", neural=True)
COMBINED = Kind("combined", 2, "clinembed.apply.export:combine")

AnyRun = TypeVar("AnyRun", Run, Tagging, Extracted)


def export(
    study: Study, comparison: Comparison, result: Result, target: Path | None = None
) -> Path:
    """Refit a classifier on all labels, and return its folder.

    Without a `target`, a run puts it under `models/`, and otherwise it stays in the store.
    """
    card = partial(
        model_card, study.params, comparison, result, study.findings.model_scores(result)
    )
    job = _model_job(study, dict.fromkeys(result.labels, result), result.task)
    return _write(study, job, card, target, result.task)


def export_choices(study: Study, task: str = ALL, target: Path | None = None) -> Path:
    """Export as one model the recommended one for each label of a task, or of `ALL` tasks."""
    alone = study.params.label_tasks.get(task)
    wanted = [alone[0]] if alone else study.findings.report_labels_of(task)
    choices = [
        choice
        for choice in study.findings.choices(exportable=True)
        if set(choice.labels) & set(wanted)
    ]
    numbers = [study.values.recommended(name) for name in study.params.numbers if name in wanted]
    if not choices and not numbers:
        raise InputError(f"no model of '{task}' could be run")
    answers: dict[str, Result | Extracted] = {n: c.result for c in choices for n in c.labels}
    answers |= {result.task: result for result in numbers}
    job = _model_job(study, {label: answers[label] for label in wanted if label in answers}, task)
    scores = (
        study.findings.label_scores(exportable=True),
        study.values.number_scores().query("label in @wanted"),
    )
    return _write(study, job, partial(choices_card, study.params, choices, *scores), target, task)


def _model_job(study: Study, answers: Mapping[str, Result | Extracted], task: str) -> Job:
    """Return the job of a model in which these results answer, with any finding that they need."""
    findings = filter(None, (study.params.labels[label].only_if for label in answers))
    answers = {n: study.findings.choice(n).result for n in findings if n not in answers} | dict(
        answers
    )
    parts = list(dict.fromkeys(answers.values()))
    if len(parts) == 1 and parts[0].labels == list(answers):
        return export_job(study, parts[0])
    needs = {str(place): export_job(study, part) for place, part in enumerate(parts)}
    settings = {"labels": [(label, parts.index(result)) for label, result in answers.items()]}
    return Job(COMBINED, f"combine the models of {task}", settings, needs)


def export_job(study: Study, result: Result | Extracted) -> Job:
    """A model is told how the study read its file, so that it can read another alike."""
    params = study.params
    if result.model not in params.models.declared():
        raise Unavailable(f"To export '{result.model}', declare it under 'models' in the params.")
    if params.models.entry(result.model).external:
        raise Unavailable(
            f"'{result.model}' answers from outside the study, so it cannot be exported. A model "
            f"with 'teacher: {result.model}' learns from it, and can."
        )
    own = params.corpus.own and params.task(result.task).source == "reports"
    summary = study.jobs.result(study.corpus.plan.reports).summary if own else None
    reading: dict[str, Any] = study_reading(params.corpus, summary) | {"classes": None}
    entries = {name: params.labels[name] for name in result.labels}
    reading["labels"] = {
        name: entry.cells(name) | ({"codes": []} if entry.from_source else {})
        for name, entry in entries.items()
    }
    classes = params.classes(result.task)
    for name, source in reading["labels"].items():  # for the strata of a partly labelled file
        source["rule"] = keyword_rule(params, result.labels if classes else [name])
        answers = (
            result.reports
            if isinstance(result, Extracted)
            else (result if classes else result.only(name)).answers()
        )
        source["review_below"] = unread_cut(answers, params.statistics.unread_accuracy)
    if classes:
        reading["classes"] = {"name": entries[result.labels[0]].class_of, "values": classes}
    return _of_this_version(_refit(study, result, reading))


def _refit(study: Study, result: Result | Extracted, reading: Mapping[str, Any]) -> Job:
    """The folds supply each label's threshold, its commonest penalty and median strength."""
    fold = study.classification.plan.classifier(Run(result.task, result.model, result.embedding, 0))
    settings = {key: value for key, value in fold.settings.items() if key != "fold"}
    if study.params.task(result.task).source == "reports":
        settings["deidentify"] = study.params.corpus.deidentification
    settings |= {
        "reading": reading,
        "thresholds": list(result.thresholds),
        "strengths": [],
        "penalties": [],
    }
    for j in range(len(result.labels)):
        fits = result.fits
        if "penalties" in fits[0]:
            settings["penalties"].append(penalty := mode(fit["penalties"][j] for fit in fits))
            fits = [fit for fit in fits if fit["penalties"][j] == penalty]
        if "strengths" in fits[0]:
            strength = median_high(fit["strengths"][j] or inf for fit in fits)
            settings["strengths"].append(None if strength == inf else strength)
    title = f"{result.task}: {result.model} on all labels"
    return replace(fold, kind=EXPORT, title=title, settings=settings)


def _of_this_version(job: Job) -> Job:
    """A model states its version and holds its lists, so a stored one of others will not do."""
    installed = {"clinembed": __version__, "lists": digest(installed_lists())}
    return replace(job, settings={**job.settings, **installed})


def export_tagger(study: Study, result: TaggerResult, target: Path | None = None) -> Path:
    card = partial(tagger_card, study.params, result)
    name = _tagger_folder(result.run.corpus)
    return _write(
        study, _of_this_version(study.concepts.plan.export(result.run)), card, target, name
    )


def _tagger_folder(corpus: str) -> str:
    return f"{corpus}_tagger"


def _write(
    study: Study, job: Job, card: Callable[[dict[str, Any]], str], target: Path | None, name: str
) -> Path:
    """An earlier model's own files are replaced, and anything put beside them stays."""
    if target is None and (folders := folders_of_run(study.params.name)):
        target = folders.model(name)
    if target:
        check_target(target)
    study.jobs.store.create()
    if not_run := study.jobs.run([job], job.title):
        raise Unavailable(not_run[job.key])
    source = study.jobs.store.path(job)
    header = load_header(source)
    if not header["converged"]:
        study.jobs.listener.note("The exported model did not converge. Do not rely on it.")
    leave_settings(study, header, study.jobs.store.root.parent)
    if target is None:
        return source
    files: dict[str, Path | str] = {file: source / file for file in (HEADER, *header["files"])}
    files |= {CARD: card(header), IDENTITY: study_identity(study)}
    with FileLock(study.jobs.store.root / ".work" / f"{digest(str(target.resolve()))}.lock"):
        write_model(target, files)
    return target


def leave_settings(study: Study, header: dict[str, Any], folder: Path) -> None:
    """Keep in `folder` the settings of de-identification that the model itself may not hold."""
    settings = for_export(study.params.corpus.deidentification, study.jobs.context)
    leave_with_study(folder, header, settings)


def _matching(
    runs: Sequence[AnyRun], task: str, model: str | None, embedding: str | None
) -> list[AnyRun]:
    for flag, given in (("model", model), ("embedding", embedding)):
        choices = {getattr(run, flag) for run in runs}
        if given and given not in choices:
            raise InputError(f"--{flag}: '{task}' has no such {flag}. {nearest(given, choices)}")
        runs = [run for run in runs if given in (None, getattr(run, flag))]
    return list(runs)


def export_by_name(
    study: Study, task: str | None, model: str | None, embedding: str | None, to: Path | Folders
) -> Path:
    """Export the recommended model of a task, or the best one that matches the names given."""
    tasks = [*study.params.tasks, *study.params.numbers, *study.concepts.plan.obtainable]
    task = task or tasks[0]
    classifying = [*study.params.tasks, *study.params.label_tasks, *study.params.numbers]
    if task not in (*tasks, *classifying, ALL):
        raise InputError(f"--task: there is no task '{task}'. {nearest(task, tasks)}")
    name = task if task in (*classifying, ALL) else _tagger_folder(task)
    target = to.model(name) if isinstance(to, Folders) else to
    if isinstance(to, Folders):
        mark_outdated(to.models, study_identity(study))
    if task not in classifying and task == ALL and (model or embedding):
        raise InputError("--task all takes each label's recommended model; name a task instead")
    on_reports = [*study.corpus.tasks(), *study.params.label_tasks, *study.params.numbers, ALL]
    if task in on_reports and not (model or embedding):
        return export_choices(study, task, target)
    if task in study.params.numbers:
        result = _matching([*study.values.results(task).values()], task, model, embedding)[-1]
        scores = pd.DataFrame([study.values.scores(result, result.reports)])
        card = partial(choices_card, study.params, [], scores.head(0), scores)
        return _write(study, _model_job(study, {task: result}, task), card, target, task)
    if task in classifying:
        runs = _matching(list(study.classification.plan.classifiers(task)), task, model, embedding)
        wanted = {(run.model, run.embedding) for run in runs}
        results = study.classification.classify([task], *dict.fromkeys(run.model for run in runs))
        for comparison in study.classification.compare(
            [r for r in results if (r.model, r.embedding) in wanted]
        ):
            choice = comparison.best if model or embedding else comparison.recommendation.model
            return export(study, comparison, choice, target)
    else:
        taggers = [run for run in study.concepts.plan.runs() if run.corpus == task]
        if tagged := study.concepts.tagger_results(_matching(taggers, task, model, embedding)):
            return export_tagger(study, chosen_on_development(tagged.values()), target)
    raise InputError(f"no such model of '{task}' could be run")


class Export(Feature):
    """A run writes the models under `models/`. Outside a run they stay in the store."""

    def classifiers(self) -> dict[str, str]:
        """Refit and save each task's recommended models, and `all` together. Give the folders."""
        study, folders = self.study, {}
        results = study.classification.classify(study.corpus.tasks())
        tasks = [result.task for result in results if not result.external]
        tasks += study.params.numbers
        for task in dict.fromkeys([ALL, *tasks] if tasks else []):
            try:
                folders[task] = self._place(export_choices(study, task))
            except Unavailable as reason:
                self.jobs.listener.not_run(f"The models of '{task}' were not exported. {reason}")
        return folders

    def taggers(self) -> dict[str, str]:
        """Save each concept corpus's chosen tagger, and give the folders."""
        chosen = self.study.concepts.chosen().items()
        return {name: self._place(export_tagger(self.study, result)) for name, result in chosen}

    def _place(self, folder: Path) -> str:
        return folder.relative_to(self.jobs.store.root.parent).as_posix()
