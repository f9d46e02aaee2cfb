"""The public data and models that a study needs: listing them, and fetching them for elsewhere."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from clinembed.corpus.plan import CORPUS, IMPORT
from clinembed.datasets.catalog import SOURCES, sources_named
from clinembed.datasets.download import fetch, fetch_url, find_local, remedy, url_locations
from clinembed.datasets.hub import fetch_model, find_local_model, mirror_name
from clinembed.errors import Unavailable
from clinembed.files import files_under, writing
from clinembed.identifiers.name_models import is_hub_name
from clinembed.jobs.job import Context, Job, with_needs
from clinembed.params.schema import Params
from clinembed.study.study import Study
from clinembed.words import counted


class PublicInput(NamedTuple):
    description: str
    place: str  # under --data-dir
    present: Callable[[Context], object]
    get: Callable[[Context], Path]


def public_inputs(jobs: Iterable[Job]) -> list[PublicInput]:
    return list({found.description: found for job in jobs for found in _read_by(job)}.values())


def _read_by(job: Job) -> Iterator[PublicInput]:
    settings = job.settings
    for source in (SOURCES[name] for name in sources_named(settings)):
        description = f"{source.title}. {remedy(source)}"
        yield PublicInput(
            description, source.file, partial(find_local, source), partial(fetch, source)
        )
    if "hub" in settings:
        yield _model(settings["hub"], settings["revision"])
    if job.kind in (IMPORT, CORPUS):
        wanted = settings.get("corpus", settings).get("deidentify") or {}
        if is_hub_name(wanted.get("name_model") or "") and wanted.get("enabled") is not False:
            yield _model(wanted["name_model"], "main")
    for role in ("url", "options", "weights"):
        if url := role not in job.locations and settings.get(role):
            yield PublicInput(
                f"The file {url}",
                f"models/{url_locations(url, Context())[-1].name}",
                partial(_has_file, url),
                partial(fetch_url, url, settings.get("sha256")),
            )


def _model(name: str, revision: str) -> PublicInput:
    return PublicInput(
        f"The model https://huggingface.co/{name}",
        mirror_name(name),
        partial(find_local_model, name, revision),
        partial(fetch_model, name, revision),
    )


def _has_file(url: str, context: Context) -> bool:
    return any(path.is_file() for path in url_locations(url, context))


def by_hand(params: Params, jobs: Iterable[Job]) -> list[str]:
    """Say what no program can download, and where a person gets it."""
    lines = [
        f"{job.title}: not downloaded by itself; see {job.settings['homepage']} and set 'path'"
        for job in jobs
        if job.settings.get("homepage") and not job.settings["url"]
    ]
    for name, entry in params.concepts.corpora.items():
        if not (entry.source or entry.train):
            lines.append(f"{entry.title or name}: needs a signed agreement; see {entry.restricted}")
    return list(dict.fromkeys(lines))


def gather(params: Params, jobs: list[Job], folder: Path, context: Context) -> list[str]:
    """Copy every input into the folder, and return why any could not be had."""
    jobs, failures = with_needs(jobs), []
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for found in public_inputs(jobs):
        target = folder / found.place
        try:
            if target.exists():  # getting it from there checks it
                found.get(replace(context, data_dir=folder, offline=True))
            else:
                source = found.get(context)
                with writing(target):
                    _copy(source, target)
            print(f"Ready: {found.place}", flush=True)
        except Unavailable as error:
            failures.append(str(error))
    for line in by_hand(params, jobs):
        print(f"By hand: {line}")
    return failures


def _copy(source: Path, target: Path) -> None:
    """The hub's cache is made of links, which are followed. A copy appears whole or not at all."""
    unfinished = target.with_name(f".{target.name}.partial")
    for name in files_under(source) if source.is_dir() else [""]:
        (unfinished / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, unfinished / name)
    unfinished.rename(target)


def describe(study: Study) -> Iterator[str]:
    """Yield the lines of `--dry-run`."""
    jobs = with_needs(study.everything())
    todo = {job.key: job for job in study.jobs.store.missing(jobs)}
    for job in jobs:
        yield f"{'to run' if job.key in todo else 'stored':8}{job.key[:10]}  {job.title}"
    yield f"\n{len(jobs)} jobs: {len(jobs) - len(todo)} stored, {len(todo)} to run."
    for name, count in study.labellers.requests().items():
        yield f"{counted(count, 'request')} to send for '{name}'."
    inputs = public_inputs(todo.values())
    if missing := [found.description for found in inputs if not found.present(study.jobs.context)]:
        fate = (
            "they will be shown as not run"
            if study.jobs.context.offline
            else "a run downloads them"
        )
        yield f"\nMissing from this machine ({fate}):"
        yield from (f"  {line}" for line in missing)
    if manual := by_hand(study.params, todo.values()):
        yield "\nTo be got by hand, and until then shown as not run:"
        yield from (f"  {line}" for line in manual)
