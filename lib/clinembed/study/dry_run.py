"""What a run would do, found without running anything or opening a connection."""

from collections.abc import Iterator

from clinembed.jobs.job import Context, Job, with_needs
from clinembed.sources.catalog import SOURCES, sources_named
from clinembed.sources.download import find_local, remedy, url_locations
from clinembed.sources.hub import find_local_model
from clinembed.study import kinds
from clinembed.study.study import Study


def _missing_inputs(job: Job, context: Context) -> Iterator[str]:
    settings = job.settings
    for source in (SOURCES[name] for name in sources_named(settings)):
        if not find_local(source, context):
            yield f"{source.title}. {remedy(source)}"
    if "hub" in settings and not find_local_model(settings["hub"], settings["revision"], context):
        yield f"The model https://huggingface.co/{settings['hub']}"
    if job.kind in (kinds.VECTOR_FILE, kinds.RELEASED_ELMO):
        for role in ("url", "options", "weights"):
            url = None if role in job.locations else settings.get(role)
            if url and not any(path.is_file() for path in url_locations(url, context)):
                yield f"The file {url}"
        if settings.get("homepage") and not settings["url"]:
            yield (
                f"{job.title}: not downloaded by itself; see {settings['homepage']} and set 'path'"
            )


def describe(study: Study) -> Iterator[str]:
    """Yield the lines of `--dry-run`."""
    jobs = with_needs(study.everything())
    todo = {job.key: job for job in study.store.missing(jobs)}
    for job in jobs:
        yield f"{'to run' if job.key in todo else 'stored':8}{job.key[:10]}  {job.title}"
    yield f"\n{len(jobs)} jobs: {len(jobs) - len(todo)} stored, {len(todo)} to run."
    missing = dict.fromkeys(
        line for job in todo.values() for line in _missing_inputs(job, study.context)
    )
    for name, entry in study.params.concepts.corpora.items():
        if name not in study.concept_plan.obtainable:
            missing[f"{entry.title or name}: needs a signed agreement; see {entry.restricted}"] = (
                None
            )
    if missing:
        fate = "they will be shown as not run" if study.context.offline else "a run downloads them"
        yield f"\nMissing from this machine ({fate}):"
        yield from (f"  {line}" for line in missing)
