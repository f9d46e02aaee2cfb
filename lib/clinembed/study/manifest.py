"""What a report and its models were made from. Where the files lie is no part of it."""

import platform
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from clinembed import __version__
from clinembed.classification.plan import FOLD
from clinembed.corpus.build import read_summary
from clinembed.datasets.catalog import SOURCES, sources_named
from clinembed.files import digest
from clinembed.jobs.job import with_needs
from clinembed.jobs.workers import usable_cores
from clinembed.page.chapter import Chapter
from clinembed.params.loading import without_paths
from clinembed.params.schema import Params
from clinembed.study.study import Study


def read_by_chapters(params: Params) -> list[str]:
    """The user's files that a chapter reads for itself. Jobs read all the others."""
    survey = [params.survey.export, params.survey.dictionary] if params.survey else []
    pairs = [benchmark.path for benchmark in params.similarity.benchmarks.values()]
    paths = [*pairs, *survey, params.similarity.glossary, params.cloze.prompts]
    return [path for path in paths if path]


def study_identity(study: Study) -> str:
    """A checksum of the settings, of the jobs' keys, and of the files that no key covers."""
    params = study.params
    unused = {"compute": True, "annotation": {"database", "up_to"}}
    settings = without_paths(params.model_dump(mode="json", exclude=unused))  # type: ignore[arg-type]
    files = [study.checksums[path] for path in read_by_chapters(params)]
    return digest([settings, files, sorted(job.key for job in study.everything())])


_LIBRARIES = (
    *("gensim", "matplotlib", "numba", "numpy", "pandas", "papermill"),
    *("scikit-learn", "scipy", "tokenizers", "torch", "transformers"),
)


def _processor() -> str:
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next(line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return platform.processor() or platform.machine()


def _shareable(params: Params) -> dict[str, Any]:
    """A query, a pattern, a path or a name can itself hold an identifier: give its checksum."""
    settings = params.model_dump(mode="json")
    corpus, annotation = settings["corpus"], settings["annotation"]
    for group, keys in (
        (corpus, ["path"]),
        (corpus["sql"], ["query"]),
        (corpus["labels_file"], ["path"]),
        (corpus["deidentify"], ["patterns", "keep"]),
        (annotation, ["annotator", "database"]),
        (settings["compute"], ["scheduler"]),
        *((model, ["folder", "predictions"]) for model in settings["models"].values()),
    ):
        for key in keys:
            if group and group.get(key):
                group[key] = f"withheld, SHA-256 {digest(group[key])[:16]}"
    return settings


def manifest(study: Study, chapters: Sequence[Chapter]) -> dict[str, Any]:
    params, store = study.params, study.jobs.store
    jobs = [job for job in with_needs(study.everything()) if store.has(job)]
    records = {job: store.record(job) for job in jobs}
    used = [name for job in jobs for name in sources_named(job.settings)]
    fits = [read_summary(store.path(job)) for job in jobs if job.kind.function == FOLD]
    return {
        "format": 1,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": _shareable(params),
        "annotations_up_to": study.corpus.plan.last_entry,
        "seeds": [params.seed + repeat for repeat in range(params.statistics.repeats)],
        "versions": {"clinembed": __version__, "python": platform.python_version()}
        | {library: metadata.version(library) for library in _LIBRARIES},
        "hardware": {
            "system": f"{platform.system()} {platform.machine()}",
            "processor": _processor(),
            "cores": usable_cores(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
            "devices": sorted({fit["device"] for fit in fits}),
        },
        "data": {
            name: {key: getattr(SOURCES[name], key) for key in ("sha256", "licence", "citation")}
            for name in used
        }
        | (
            {"reports": {"sha256": study.corpus.plan.reports.settings["content"]}}
            if params.corpus.own
            else {}
        ),
        "encoders": {
            job.title: dict(job.settings)
            | {"commit": read_summary(store.path(job))["commit"], "sha256": record["files"]}
            for job, record in records.items()
            if job.kind.name == "encoder"
        },
        "chapters": {c.name: {"status": c.status, "seconds": c.seconds} for c in chapters},
        "processor_seconds": round(sum(record["processor_seconds"] for record in records.values())),
        "jobs": {
            job.title: {"key": job.key}
            | {key: record[key] for key in ("finished", "seconds", "processor_seconds")}
            for job, record in records.items()
        },
    }
