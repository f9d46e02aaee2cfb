"""Annotation within a study: the pool, the desk, and the replay."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd

from clinembed.annotation import frames, sentences
from clinembed.annotation.annotating import annotate, answered_texts, with_current_digests
from clinembed.annotation.replay import CURVES
from clinembed.classification.few_labels import leaves_f1_open
from clinembed.corpus.answers import Entry
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.stats.frames import noted

POOL = Kind("pool", 1, "clinembed.annotation.pool:draw_pool")
REPLAY = Kind("replay", 5, "clinembed.annotation.replay:replay")


class Annotation(Feature):
    def planned(self) -> list[Job]:
        return [self.pool(), *self.replay_jobs().values()] if self.params.uses_reports else []

    def pool_summary(self) -> str:
        """Say how many reports the pool holds, and how well any filter chose them."""
        pool, problem = self.jobs.result_or_reason(self.pool())
        if not pool:
            self.jobs.listener.not_run(f"There is no pool yet: {problem}")
            return ""
        kind = self.study.corpus.plan.report_type
        return sentences.pool_summary(
            pool.summary, self.jobs.result(kind).summary if kind else None
        )

    def answer_counts(self) -> pd.DataFrame:
        """A row a label, which counts its answers with repeats merged."""
        return frames.answer_counts(self._entries)

    def agreement(self) -> pd.DataFrame:
        """A row for each label and each two annotators who overlap, before any review."""
        return frames.annotator_agreement(self._entries)

    def conflicts(self) -> pd.DataFrame:
        """A row for each text that was both accepted and rejected."""
        return frames.conflicts(self._entries, answered_texts(self.study, self._entries))

    @cached_property
    def _entries(self) -> list[Entry]:
        standing = self.study.answers.standing(up_to=self.params.annotation.up_to)
        return with_current_digests(self.study, standing) if standing else []

    def desk(
        self, label: str | None = None, annotator: str | None = None, reports: Iterable[str] = ()
    ) -> Any:
        """Return the widget at which reports are labelled, those of the given ids first."""
        return annotate(self.study, label, annotator, list(reports))

    def replayed(self) -> dict[str, pd.DataFrame]:
        """The outcomes of each round of replaying annotation, for each task with labels enough."""
        rounds = {}
        for task, job in self.replay_jobs().items():
            stored, problem = self.jobs.result_or_reason(job)
            if not stored:
                self.jobs.listener.not_run(f"There is no learning curve yet: {problem}")
                continue
            is_open = leaves_f1_open(self.jobs.result(self.study.corpus.plan.dataset(task)).folder)
            rounds[task] = pd.read_parquet(stored.folder / CURVES).assign(f1_open=is_open)
        return rounds

    def curves(self) -> dict[str, pd.DataFrame]:
        """For each replayed task, pooled F1 by model, strategy and number of labels."""
        settings, curves = self.params.statistics, {}
        for task, rounds in self.replayed().items():
            frame = frames.learning_curves(rounds)
            label = self.names.label(self.params.tasks[task].labels[0])
            enough = sentences.enough_labels(label, frame, settings.margin, settings.min_positives)
            finding = "" if rounds["f1_open"].any() else enough
            curves[task] = noted(frame, finding=finding, note=self.names.weighting(rounds))
        return curves

    def pool(self, label: str | None = None) -> Job:
        """The filter's own label is annotated on unfiltered reports."""
        wanted = self.params.corpus.report_type
        needs = (
            {"corpus": self.study.corpus.plan.reports}
            if wanted and label == wanted.label
            else self.study.corpus.plan.filtered()
        )
        settings = {"size": self.params.annotation.sample, "seed": self.params.seed}
        return Job(POOL, "draw the pool to annotate", settings, needs)

    def replay_jobs(self) -> dict[str, Job]:
        """Learning curves for each task with one label, or else for the first task's first."""
        params, jobs = self.params, {}
        tasks = [name for name, task in params.tasks.items() if task.source == "reports"]
        tasks = [name for name in tasks if not params.classes(name)]
        tasks = [name for name in tasks if not params.labels[params.task(name).labels[0]].only_if]
        for name in [n for n in tasks if len(params.task(n).labels) == 1] or tasks[:1]:
            label = params.task(name).labels[0]
            settings = {
                "keywords": params.labels[label].keywords,
                "options": params.mention_options(label),
                "seed": params.seed,
            }
            needs = {"dataset": self.study.corpus.plan.dataset(name)}
            jobs[name] = Job(REPLAY, f"{name}: learning curves", settings, needs)
        return jobs
