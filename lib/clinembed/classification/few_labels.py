"""Learning from few labels: scores against their number, and the evidence behind answers."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clinembed.catalogue import NO_EMBEDDING
from clinembed.classification.few_label_jobs import ALL, EVIDENCE
from clinembed.classification.folds import PREDICTIONS
from clinembed.classification.plan import kind_of_another_fit
from clinembed.classification.results import Result
from clinembed.classification.sentences import curves_finding
from clinembed.corpus.build import label_matrix, read_documents, read_summary
from clinembed.datasets.catalog import SOURCES
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.params.schema import FEW, Params, Task
from clinembed.params.schema import FewLabels as Curves
from clinembed.stats.bootstrap import micro_f1
from clinembed.stats.frames import records, stack
from clinembed.stats.sampling import sample_scores
from clinembed.stats.scores import f1, outcomes

CURVE = "label all_labels labels draw positives hits false_alarms misses f1"
SENTENCES = "id label truth probability sentence"


def results_by_size(
    about: Mapping[str, Any], dataset: Path, folds: Sequence[Path]
) -> dict[int, Result]:
    """One model's held-out answers at each size that every fold had reports for.

    The draws stand as its repeats.
    """
    if not all((folder / PREDICTIONS).exists() for folder in folds):
        return {}
    reports, labels = read_documents(dataset, without_text=True), read_summary(dataset)["labels"]
    stored = pd.concat(
        [pd.read_parquet(f / PREDICTIONS).assign(fold=at) for at, f in enumerate(folds)]
    )
    truth, results = label_matrix(reports).astype(bool), {}
    for size, part in stored.sort_values(["draw", "row"]).groupby("size"):
        if part["fold"].nunique() == len(folds):
            answers: dict[str, Any] = {
                n: np.stack(list(part[n])).reshape(-1, *truth.shape)
                for n in ("probabilities", "predicted")
            }
            notes = part.drop_duplicates(["draw", "fold"]).drop(columns=list(answers))
            fits = [read_summary(folds[fit["fold"]]) | fit for fit in notes.to_dict("records")]
            results[int(str(size))] = Result(
                **about,
                **answers,
                labels=labels,
                dataset=reports,
                truth=truth,
                unread=np.zeros(len(truth), np.int64),
                fits=fits,
            )
    return results


def size_of(result: Result) -> dict[str, Any]:
    labels = round(np.mean([fit["labels"] for fit in result.fits]))
    return {"all_labels": result.fits[0]["size"] == ALL, "labels": labels}


def _curve_rows(result: Result) -> Iterator[dict]:
    """Only `f1` is ever weighted."""
    for draw, called in enumerate(result.predicted):
        counts = outcomes(result.truth, called).sum(axis=0).astype(int)
        scores = f1(outcomes(result.truth, called, result.weights).sum(axis=0))
        for label, (hits, false_alarms, misses), score in zip(
            result.labels, counts, scores, strict=True
        ):
            yield (
                result.about()
                | size_of(result)
                | {
                    "label": label,
                    "draw": draw,
                    "positives": hits + misses,
                    "hits": hits,
                    "false_alarms": false_alarms,
                    "misses": misses,
                    "f1": score,
                }
            )


def evidence_sentences(dataset: Path, folds: Sequence[Path]) -> pd.DataFrame:
    """The strongest sentence of each held-out report for each label. It holds report text."""
    reports, labels = read_documents(dataset), np.array(read_summary(dataset)["labels"])
    found = pd.concat([pd.read_parquet(folder / EVIDENCE) for folder in folds], ignore_index=True)
    spans = zip(reports["text"].iloc[found["row"]], found["start"], found["end"], strict=True)
    return found.assign(
        id=reports["id"].to_numpy()[found["row"]],
        truth=label_matrix(reports)[found["row"], found["label"]].astype(bool),
        label=labels[found["label"]],
        probability=found["report_probability"],
        sentence=[" ".join(text[start:end].split()) for text, start, end in spans],
    )[SENTENCES.split()]


NEGBIO = Kind("negbio", 1, "clinembed.classification.few_label_jobs:make_split")
_TASK = "few_labels"  # by which a model's overrides name these fits
_ALL_LABELS = Curves(models=["evidence"], sizes=[], draws=1)
FINDINGS = "mean of findings"  # the task of several yes-or-no labels, which no other can be called


class Fit(NamedTuple):
    task: str
    model: str
    embedding: str
    source: str
    dataset: Job


def leaves_f1_open(dataset: Path) -> bool:
    """Whether a stratum has so few labels that a study gives F1 no single figure."""
    if not (strata := read_summary(dataset).get("strata")):
        return False
    tested = read_documents(dataset, without_text=True).assign(stratum="")
    samples = (tested.assign(truth=truth, predicted=truth) for truth in label_matrix(tested).T)
    missed = any(not row["tested"] and row["reports"] > tested["weight"].max() for row in strata)
    return missed or any(math.isnan(sample_scores(sample)["f1"]) for sample in samples)


class FewLabels(Feature):
    offered = ("learning_curves", "evidence", "negbio_scores")

    def planned(self) -> list[Job]:
        return [*self.curve_jobs().values(), *self.negbio_jobs().values()]

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        few, on_reports = params.few_labels, params.report_labels
        return {"few-labels": few and on_reports, "negbio": few and few.negbio}

    def results(self) -> Iterator[tuple[Result, bool]]:
        """Yield each model's result at each size, and whether the labels leave its F1 open."""
        for about, dataset, folds in self._stored(self.curve_jobs()):
            is_open = leaves_f1_open(dataset)
            yield from ((r, is_open) for r in results_by_size(about, dataset, folds).values())

    def learning_curves(self) -> pd.DataFrame:
        """A row for each model, yes-or-no label, number of `labels` and draw, over all folds."""
        rows = (
            row | {"f1_open": is_open}
            for result, is_open in self.results()
            if result.task in self._findings(self.params.few_labels)
            for row in _curve_rows(result)
        )
        return records(rows, f"model embedding saw_test_text {CURVE} f1_open")

    def finding(self, curves: pd.DataFrame) -> str:
        """Sum up the curves of each `name` by `size`, or nothing if the labels are too few."""
        return curves_finding(self.names, curves)

    def evidence(self, embedding: str = NO_EMBEDDING) -> pd.DataFrame:
        """A row for each held-out report and label, with the evidence model's `sentence`."""
        jobs = dict[tuple[Fit, int], Job]()
        for few in filter(None, [self.params.few_labels, _ALL_LABELS]):  # the curves' fits serve
            planned = self._curve_jobs(few, self._findings(few)).items()
            jobs = jobs or {
                key: job for key, job in planned if key[0][1:3] == ("evidence", embedding)
            }
        return stack(
            (evidence_sentences(data, folds) for _, data, folds in self._stored(jobs)), SENTENCES
        )

    def negbio_scores(self) -> pd.DataFrame:
        """A row a model: micro F1 on NegBio's test split, after training on the other reports."""
        rows = []
        for about, dataset, (folder,) in self._stored(self.negbio_jobs()):
            reports, stored = read_documents(dataset), pd.read_parquet(folder / PREDICTIONS)
            test, predicted = reports.iloc[stored["row"]], list(stored["probabilities"])
            score = micro_f1(label_matrix(test), predicted, test["group"], self.params)
            sizes = {"trained_on": len(reports) - len(test), "tested_on": len(test)}
            rows.append(about | sizes | score.columns("micro_f1"))
        scores = "micro_f1 micro_f1_low micro_f1_high"
        return records(rows, f"model embedding saw_test_text trained_on tested_on {scores}")

    def curve_jobs(self) -> dict[tuple[Fit, int], Job]:
        few = self.params.few_labels
        return self._curve_jobs(few, self.tasks()) if few else {}

    def _findings(self, few: Curves | None) -> dict[str, Task]:
        """Open-i's coded labels share their reports. Any other may have reports of its own."""
        params, labels = self.params, few.labels if few else []
        if labels is None:
            labels = [name for name in params.report_labels if not params.labels[name].class_of]
            labels = [name for name in labels if not params.labels[name].only_if]
        coded = [n for n in labels if params.labels[n].from_source and not params.corpus.own]
        groups = filter(None, [coded, *([name] for name in labels if name not in coded)])
        return {FINDINGS if group[1:] else group[0]: Task(labels=group) for group in groups}

    def tasks(self) -> dict[str, Task]:
        """The findings, then the study's labels with classes, then the tasks on open corpora."""
        params = self.params
        if not (few := params.few_labels):
            return {}
        own = {
            name: params.tasks[name] for name in self.study.corpus.tasks() if params.classes(name)
        }
        plain = {
            name: task for name, task in own.items() if not params.labels[task.labels[0]].only_if
        }
        return self._findings(few) | plain | few.tasks

    def _curve_jobs(self, few: Curves, tasks: Mapping[str, Task]) -> dict[tuple[Fit, int], Job]:
        params, jobs = self.params, {}
        for name, task in tasks.items():
            dataset = self.study.corpus.plan.dataset_of(task, name)
            keywords = {label: params.labels[label].keywords for label in task.labels}
            for fit, job in self._fits(few, name, task, dataset, keywords, "fit_on_few"):
                sizes = [*few.sizes, ALL]
                if fit.embedding in few.few_only.get(fit.model, ()):
                    sizes = [size for size in few.sizes if size <= FEW]
                settings = {
                    **job.settings,
                    "sizes": sizes,
                    "draws": 1 if params.models.entry(fit.model).neural else few.draws,
                    "one_of_several": bool(
                        params.labels[task.labels[0]].class_of and task.labels[1:]
                    ),
                }
                for fold in range(params.statistics.folds):
                    title = f"{job.title} for {name}, fold {fold + 1}"
                    jobs[fit, fold] = replace(job, title=title, settings=settings | {"fold": fold})
        return jobs

    def negbio_jobs(self) -> dict[tuple[Fit, int], Job]:
        """Only the models that start from keywords, as NegBio does, are set beside it."""
        if not (few := self.params.few_labels) or not few.negbio or self.params.corpus.own:
            return {}
        sources = {"labels": "negbio_labels", "test": "negbio_test"}
        checksums = [SOURCES[name].sha256 for name in sources.values()]
        settings = {"sources": sources, "checksums": checksums, "labels": list(few.negbio)}
        dataset = Job(
            NEGBIO, "read NegBio's split", settings, {"labelled": self.study.corpus.plan.reports}
        )
        return {
            (fit, 0): replace(job, title=f"{job.title} on NegBio's split")
            for fit, job in self._fits(
                few, "negbio", Task(labels=["any"]), dataset, few.negbio, "fit_on_split"
            )
            if self.params.models.entry(fit.model).keywords != "unused"
        }

    def _fits(
        self,
        few: Curves,
        name: str,
        task: Task,
        dataset: Job,
        keywords: Mapping[str, list[str]],
        function: str,
    ) -> Iterator[tuple[Fit, Job]]:
        params, plan = self.params, self.study.classification.plan
        for model in params.models.declared():
            entry = params.models.entry(model)
            lacking = entry.keywords == "required" and not all(keywords.values())
            if lacking or params.models.uses_labeller(model):
                continue
            read = []
            if not entry.neural if few.models is None else model in few.models:
                read = [NO_EMBEDDING] * ("text" in entry.reads)
                read += [
                    n
                    for n in params.read_by(model)
                    if few.embeddings is None or n in few.embeddings
                ]
            for embedding in dict.fromkeys([*read, *few.few_only.get(model, ())]):
                if task.embeddings is None or embedding in (NO_EMBEDDING, *task.embeddings):
                    job = plan.fit(dataset, keywords, _TASK, model, embedding, task.source)
                    settings = {**job.settings, "version": entry.version}
                    kind = replace(
                        kind_of_another_fit(entry, f"few_label_jobs:{function}"), version=2
                    )
                    fit = Fit(name, model, embedding, task.source, dataset)
                    yield fit, replace(job, kind=kind, settings=settings)

    def _stored(
        self, jobs: Mapping[tuple[Fit, int], Job]
    ) -> Iterator[tuple[dict, Path, list[Path]]]:
        folders: dict[Fit, list[Path]] = defaultdict(list)
        for (fit, _), stored in self.jobs.results(jobs, "Few labels").items():
            folders[fit].append(stored.folder)
        for fit, folds in folders.items():
            excluded = fit.source == "reports" and self.params.corpus.pretrain_on == "unlabelled"
            seen = not excluded and self.params.was_trained_on(fit.embedding, fit.source)
            about = {
                "task": fit.task,
                "model": fit.model,
                "embedding": fit.embedding,
                "saw_test_text": seen,
            }
            yield about, self.jobs.store.path(fit.dataset), folds
