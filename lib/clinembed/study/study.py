"""A study: every answer comes from the store, after running the jobs that it lacks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clinembed.corpus.mentions import MentionFinder
from clinembed.errors import InputError
from clinembed.jobs.job import Context, Job
from clinembed.jobs.runner import JobRunner
from clinembed.jobs.scheduler import Scheduler
from clinembed.jobs.store import Store
from clinembed.jobs.workers import count_workers
from clinembed.params.loading import load_params
from clinembed.params.schema import Params
from clinembed.sources.answers import Answers
from clinembed.study.clinical import Clinical
from clinembed.study.concepts import Concepts
from clinembed.study.few_labels import FewLabels
from clinembed.study.intrinsic import Intrinsic
from clinembed.study.pairs_and_prompts import local_pairs
from clinembed.study.plan import Plan

_MOST_IMPORTERS = 16  # more would wait for the one process that reads


class Study(Clinical, FewLabels, Intrinsic, Concepts):
    """The plan says which jobs make a result, and the runner where and how they run."""

    def __init__(self, plan: Plan, jobs: JobRunner, answers: Answers) -> None:
        super().__init__(plan, jobs)
        self.answers = answers

    def __repr__(self) -> str:
        params = self.params
        return (
            f"Study '{params.name}'\n  tasks: {', '.join(params.tasks)}\n"
            f"  models: {', '.join(params.models.declared())}\n"
            f"  embeddings: {', '.join(params.embeddings)}"
        )

    def everything(self) -> list[Job]:
        return [
            *self.plan.everything(),
            *self.concept_plan.everything(),
            *self.curve_jobs().values(),
            *self.negbio_jobs().values(),
        ]

    def check_data(self, with_folds: bool = True) -> None:
        """Read the user's files and build the folds, so that bad input shows before training."""
        for name, label in self.params.labels.items():
            try:
                MentionFinder(label.keywords, **self.params.mention_options(name))
            except InputError as error:
                raise InputError(f"the params of the label '{name}': {error}") from None
        local_pairs(self.params)
        if self.params.uses_reports:
            self.jobs.result(self.plan.corpus)
            self.labels()
            self.glossary()
        folds = map(self.plan.dataset, self.params.tasks if with_folds else ())
        self.jobs.run(
            [*folds, *map(self.concept_plan.corpus, self.concept_plan.obtainable)], "Data"
        )

    def close(self) -> None:
        """Free the workers' memory. They start again when a call needs them."""
        self.jobs.scheduler.close()


def open_study(
    params: str | Path | Mapping[str, Any] | Params = "quick",
    output: str | Path = ".",
    data_dir: str | Path | None = None,
    offline: bool = False,
) -> Study:
    """Open a profile, a params file or a mapping, on the store in the folder `output`.

    A call runs the jobs that it lacks. None touches `figures/`, `reports/` or `models/`.
    """
    params = params if isinstance(params, Params) else load_params(params)
    if data_dir and not Path(data_dir).is_dir():
        raise InputError(f"--data-dir: {data_dir} is not a folder")
    output, compute = Path(output).resolve(), params.compute
    importers = min(compute.workers or count_workers(threads=1), _MOST_IMPORTERS)
    context = Context(
        Path(data_dir).resolve() if data_dir else None, offline, compute.device, importers
    )
    store = Store(output / "store")
    scheduler = Scheduler(store, context, compute.workers, compute.threads, compute.scheduler)
    answers = Answers(
        Path(params.annotation.database or output / "annotations" / "answers.sqlite"), store.root
    )
    return Study(Plan(params, answers), JobRunner(scheduler), answers)
