"""What a run would do, found without running anything or opening a connection."""

from collections.abc import Iterator

from clinembed.jobs.job import with_needs
from clinembed.study.inputs import by_hand, public_inputs
from clinembed.study.study import Study


def describe(study: Study) -> Iterator[str]:
    """Yield the lines of `--dry-run`."""
    jobs = with_needs(study.everything())
    todo = {job.key: job for job in study.jobs.store.missing(jobs)}
    for job in jobs:
        yield f"{'to run' if job.key in todo else 'stored':8}{job.key[:10]}  {job.title}"
    yield f"\n{len(jobs)} jobs: {len(jobs) - len(todo)} stored, {len(todo)} to run."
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
