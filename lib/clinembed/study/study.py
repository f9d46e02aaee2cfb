"""A study: every answer comes from the store, after running the jobs that it lacks."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from clinembed.catalogue import FEATURES
from clinembed.corpus.answers import Answers
from clinembed.corpus.checksums import Checksums
from clinembed.errors import InputError
from clinembed.jobs.job import Context, Job
from clinembed.jobs.runner import JobRunner
from clinembed.jobs.scheduler import Scheduler
from clinembed.jobs.store import Store
from clinembed.jobs.workers import count_workers
from clinembed.page.names import Names
from clinembed.params.loading import load_params
from clinembed.params.schema import Params

if TYPE_CHECKING:
    from clinembed.annotation.feature import Annotation
    from clinembed.classification.feature import Classification
    from clinembed.classification.few_labels import FewLabels
    from clinembed.classification.findings import Findings
    from clinembed.concepts.feature import Concepts
    from clinembed.corpus.feature import Corpus
    from clinembed.embeddings.feature import Embeddings
    from clinembed.intrinsic.feature import Intrinsic
    from clinembed.labellers.feature import Labellers
    from clinembed.values.feature import Values

_MOST_IMPORTERS = 16  # more would wait for the one process that reads


class Study:
    """Gathers the features. Each is an attribute, and offers its main frames as methods."""

    corpus: "Corpus"
    embeddings: "Embeddings"
    intrinsic: "Intrinsic"
    annotation: "Annotation"
    classification: "Classification"
    concepts: "Concepts"
    few_labels: "FewLabels"
    findings: "Findings"
    values: "Values"
    labellers: "Labellers"

    def __init__(self, params: Params, jobs: JobRunner, answers: Answers) -> None:
        self.params, self.jobs, self.answers, self.checksums = params, jobs, answers, Checksums()
        self.names = Names(params)
        self._features = {name: resolve_name(kind)(self) for name, kind in FEATURES.items()}
        vars(self).update(self._features)
        for feature in self._features.values():
            vars(self).update({name: getattr(feature, name) for name in feature.offered})

    def __repr__(self) -> str:
        params = self.params
        return (
            f"Study '{params.name}'\n  tasks: {', '.join(params.tasks)}\n"
            f"  models: {', '.join(params.models.declared())}\n"
            f"  embeddings: {', '.join(params.embeddings)}"
        )

    def everything(self) -> list[Job]:
        """Return the jobs of a whole run."""
        return [job for feature in self._features.values() for job in feature.planned()]

    def check_data(self, with_folds: bool = True) -> None:
        """Read the user's files and build the folds, so that bad input shows before training."""
        for feature in self._features.values():
            feature.check_inputs()
        if with_folds:
            self.jobs.run(
                map(self.corpus.plan.dataset, [*self.params.tasks, *self.params.numbers]), "Data"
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
    # Its copies name the annotators, so they are kept out of the store.
    database = Path(params.annotation.database or output / "annotations" / "answers.sqlite")
    answers = Answers(database, output / ".answers")
    return Study(params, JobRunner(scheduler), answers)
