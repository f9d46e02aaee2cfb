"""Learning from few labels: scores against their number, and the evidence behind answers."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from clinembed.catalogue import NO_EMBEDDING
from clinembed.classification.few_label_jobs import ALL, EVIDENCE
from clinembed.classification.folds import PREDICTIONS
from clinembed.classification.plan import kind_of_another_fit
from clinembed.classification.sentences import curves_finding
from clinembed.corpus.build import label_matrix, read_documents, read_summary
from clinembed.datasets.catalog import SOURCES
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.params.schema import FewLabels as Curves
from clinembed.params.schema import Params, Task
from clinembed.stats.bootstrap import micro_f1
from clinembed.stats.frames import records, stack
from clinembed.stats.sampling import sample_scores
from clinembed.stats.scores import f1, outcomes, weights_at, weights_of

CURVE = "label all_labels labels draw positives hits false_alarms misses f1"
SENTENCES = "id label truth probability sentence"


def learning_curve(dataset: Path, folds: Sequence[Path]) -> pd.DataFrame:
    """One model's outcomes at 0.5, pooled over the folds, for each label, size and draw.

    A size that some fold had too few reports for is left out. Only `f1` is ever weighted.
    """
    reports = read_documents(dataset)
    truth, weights = label_matrix(reports).astype(bool), weights_of(reports)
    stored = pd.concat([pd.read_parquet(f / PREDICTIONS).assign(fold=f.name) for f in folds])
    rows = []
    for (size, draw), part in stored.groupby(["size", "draw"]):
        if part["fold"].nunique() == len(folds):
            known, called = truth[part["row"]], np.stack(list(part["probabilities"])) >= 0.5
            counts = outcomes(known, called).sum(axis=0)
            totals = outcomes(known, called, weights_at(weights, part["row"])).sum(axis=0)
            about = {
                "all_labels": size == ALL,
                "labels": round(part["labels"].mean()),
                "draw": draw,
                "weighted": weights is not None,
            }
            for j, label in enumerate(read_summary(dataset)["labels"]):
                tally = dict(
                    zip(("hits", "false_alarms", "misses"), counts[j].astype(int), strict=True)
                )
                scores = {
                    "label": label,
                    "positives": known[:, j].sum(),
                    "f1": float(f1(totals[j])),
                }
                rows.append(about | tally | scores)
    return records(rows, CURVE)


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
Fit = tuple[str, str, Job]  # a model, an embedding and a dataset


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

    def learning_curves(self) -> pd.DataFrame:
        """A row for each model, label, number of `labels` and draw, pooled over the test folds."""
        parts = (
            learning_curve(dataset, folds).assign(**about, f1_open=leaves_f1_open(dataset))
            for about, dataset, folds in self._stored(self.curve_jobs())
        )
        return stack(parts, f"model embedding saw_test_text {CURVE} f1_open")

    def finding(self, curves: pd.DataFrame) -> str:
        """Sum up the curves of each `name` by `size`, or nothing if the labels are too few."""
        return curves_finding(self.names, curves)

    def evidence(self, embedding: str = NO_EMBEDDING) -> pd.DataFrame:
        """A row for each held-out report and label, with the evidence model's `sentence`."""
        jobs, wanted = dict[tuple[Fit, int], Job](), ("evidence", embedding)
        for few in (
            self.params.few_labels,
            _ALL_LABELS,
        ):  # the curves' fits serve, if there are any
            jobs = jobs or {k: j for k, j in self._curve_jobs(few).items() if k[0][:2] == wanted}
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
        return self._curve_jobs(self.params.few_labels)

    def _curve_jobs(self, few: Curves | None) -> dict[tuple[Fit, int], Job]:
        """Open-i's coded labels share their reports. Any other may have reports of its own."""
        params, jobs = self.params, {}
        if not few:
            return {}
        labels = few.labels
        if labels is None:
            labels = [name for name in params.report_labels if not params.labels[name].class_of]
            labels = [name for name in labels if not params.labels[name].only_if]
        coded = (
            []
            if params.corpus.own
            else [name for name in labels if params.labels[name].from_source]
        )
        for group in filter(None, [coded, *([name] for name in labels if name not in coded)]):
            dataset = self.study.corpus.plan.dataset_of(Task(labels=group), ", ".join(group))
            keywords = {name: params.labels[name].keywords for name in group}
            for fit, job in self._fits(few, dataset, keywords, "fit_on_few"):
                for fold in range(params.statistics.folds):
                    settings = {
                        **job.settings,
                        "sizes": few.sizes,
                        "draws": few.draws,
                        "fold": fold,
                    }
                    title = f"{job.title} for {group[0]}, fold {fold + 1}"
                    jobs[fit, fold] = replace(job, title=title, settings=settings)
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
            for fit, job in self._fits(few, dataset, few.negbio, "fit_on_split")
            if self.params.models.entry(fit[0]).keywords != "unused"
        }

    def _fits(
        self, few: Curves, dataset: Job, keywords: Mapping[str, list[str]], function: str
    ) -> Iterator[tuple[Fit, Job]]:
        params = self.params
        for model in params.models.declared():
            entry = params.models.entry(model)
            wanted = not entry.neural if few.models is None else model in few.models
            if not wanted or params.models.uses_labeller(model):
                continue
            if entry.keywords == "required" and not all(keywords.values()):
                continue
            read = [
                n for n in params.read_by(model) if few.embeddings is None or n in few.embeddings
            ]
            for embedding in [NO_EMBEDDING, *read] if "text" in entry.reads else read:
                job = self.study.classification.plan.fit(dataset, keywords, _TASK, model, embedding)
                settings = {**job.settings, "version": entry.version}
                kind = kind_of_another_fit(entry, f"few_label_jobs:{function}")
                yield (model, embedding, dataset), replace(job, kind=kind, settings=settings)

    def _stored(
        self, jobs: Mapping[tuple[Fit, int], Job]
    ) -> Iterator[tuple[dict, Path, list[Path]]]:
        folders: dict[Fit, list[Path]] = defaultdict(list)
        for (fit, _), stored in self.jobs.results(jobs, "Few labels").items():
            folders[fit].append(stored.folder)
        for (model, embedding, dataset), folds in folders.items():
            excluded = self.params.corpus.pretrain_on == "unlabelled"
            seen = not excluded and self.params.was_trained_on(embedding, "reports")
            about = {"model": model, "embedding": embedding, "saw_test_text": seen}
            yield about, self.jobs.store.path(dataset), folds
