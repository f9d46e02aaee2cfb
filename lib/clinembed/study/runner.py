"""Runs a study's notebooks in order, and keeps its report up to date."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

from filelock import FileLock, Timeout

from clinembed.apply.model_writing import mark_outdated
from clinembed.errors import InputError
from clinembed.files import check_contents, close_to_others, write_json
from clinembed.jobs.job import Job
from clinembed.jobs.progress import relayed_progress
from clinembed.jobs.workers import QUIET_LIBRARIES
from clinembed.page.chapter import Chapter, read_chapter
from clinembed.page.site import write_site
from clinembed.study.chapters import (
    applies,
    check_fit,
    choose_notebooks,
    find_notebooks,
    needs_labels,
    shipped_chapters,
    unmet_tags,
)
from clinembed.study.kernels import Kernels
from clinembed.study.manifest import manifest, read_by_chapters, study_identity
from clinembed.study.notebooks import Failure, execute
from clinembed.study.publishing import Folders
from clinembed.study.study import Study
from clinembed.study.unchanged import LastRun


def run_study(study: Study, folders: Folders, only: list[str]) -> int:
    """Return the exit status: 0, 1 for a failure, or 2 for bad input."""
    notebooks = find_notebooks(study.params)
    wanted = choose_notebooks(notebooks, study.params.chapters or [], "chapters")
    unmet = unmet_tags(study.params)
    usual = [path for path in wanted if applies(path, unmet)]
    chosen = choose_notebooks(notebooks, only) if only else usual
    if not chosen:
        raise InputError("chapters: none of them applies to this study; name others")
    check_fit(chosen, study)
    os.environ.update(QUIET_LIBRARIES)
    folders.create()
    try:
        lock = FileLock(folders.report / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another run is writing {folders.report}. Wait for it, or give this one "
            "another --output."
        ) from None
    with lock:
        return _run(study, folders, notebooks, usual, chosen if only else None)


def _run(
    study: Study,
    folders: Folders,
    notebooks: list[Path],
    usual: list[Path],
    named: list[Path] | None,
) -> int:
    chosen = named or usual
    start = time.perf_counter()
    print(f"Study '{study.params.name}'", flush=True)
    settings = study_identity(study)
    study.check_data(with_folds=any(map(needs_labels, chosen)))
    study.close()
    _check_inputs(study)

    # What is answered or edited while the study runs waits for the next run, so that all
    # chapters agree.
    frozen = study.params.model_dump(mode="json")
    frozen["annotation"]["up_to"] = study.corpus.plan.last_entry
    parameters = {
        "params": frozen,
        "output": str(folders.output),
        "data_dir": study.jobs.context.data_dir and str(study.jobs.context.data_dir),
        "offline": study.jobs.context.offline,
    }
    last_run = LastRun(folders, usual, parameters | {"settings": settings})
    foreseen = _foreseen(study, chosen)
    if not named and _is_current(study, last_run, foreseen):
        print("Nothing has changed since the last run. To run a chapter anyway, give --only.")
        print(f"Report: {folders.report / 'index.html'}")
        return 0

    executed = folders.report / "notebooks"
    executed.mkdir(exist_ok=True)
    chapters = {path: read_chapter(path, executed / path.name, settings) for path in notebooks}
    for path, chapter in list(chapters.items()):
        if chapter.status == "outdated":
            folders.withdraw(chapter.name.split("_")[0])
            (executed / path.name).unlink()
        if path not in usual + chosen and not (executed / path.name).exists():
            del chapters[path]
            (folders.report / f"{path.stem}.html").unlink(missing_ok=True)
    absent, unmet = [p.stem for p in notebooks if p not in chapters], unmet_tags(study.params)

    def read(path: Path) -> Chapter:
        return read_chapter(path, executed / path.name, settings, unmet, absent)

    chapters |= {path: read(path) for path, c in chapters.items() if c.status != "outdated"}
    _publish(study, folders, list(chapters.values()))
    mark_outdated(folders.models, settings)

    failure = None
    with (
        study.checksums.shared(folders.report / ".checksums.json") as checksums,
        study.jobs.scheduler.sharing_workers(foreseen) as workers,
        relayed_progress(),
        closing(
            Kernels(chosen[0].parent, len(chosen), folders.environment() | checksums)
        ) as kernels,
    ):
        for place, path in enumerate(chosen, start=1):
            print(f"[{place}/{len(chosen)}] {path.stem}", flush=True)
            failure = execute(path, executed / path.name, kernels, parameters, settings)
            try:
                _check_inputs(study)
            except InputError as error:  # the chapter may have read the new content
                folders.withdraw(path.stem.split("_")[0])
                (executed / path.name).unlink()
                failure = Failure(str(error), bad_input=True)
            chapters[path] = read(path)
            _publish(study, folders, list(chapters.values()))
            if failure:
                break

    for model in mark_outdated(folders.models, settings):
        print(f"Outdated, since the study changed after its export: {model}")
    not_run = dict.fromkeys(reason for chapter in chapters.values() for reason in chapter.not_run)
    for reason in not_run:
        print(f"Not run: {reason}")
    minutes, seconds = divmod(round(time.perf_counter() - start), 60)
    print(f"Report, after {minutes} min {seconds} s: {folders.report / 'index.html'}", flush=True)
    if failure:
        print(f"error: {failure.message}", file=sys.stderr)
        return 2 if failure.bad_input else 1
    # Only foreseen jobs are tried again. A download that came late is missing from early chapters.
    settled = foreseen and not any(map(study.jobs.store.has, workers.retried))
    if not named and (settled or not not_run):
        last_run.note()
    return 0


def _is_current(study: Study, last_run: LastRun, foreseen: list[Job]) -> bool:
    """Data that the last run could not have is sought again. If it comes, the store changes."""
    if not last_run.stands():
        return False
    not_run = study.jobs.run(foreseen, "Missing data")
    study.close()
    if not last_run.stands():
        return False
    for reason in dict.fromkeys(not_run.values()):
        print(f"Not run: {reason}")
    return True


def _foreseen(study: Study, chosen: list[Path]) -> list[Job]:
    """The jobs that may start before a chapter asks. Only a whole study is sure to want them."""
    unmet = unmet_tags(study.params)
    shipped = [p.stem for p in shipped_chapters() if applies(p, unmet)]
    return study.everything() if set(shipped) <= {path.stem for path in chosen} else []


def _check_inputs(study: Study) -> None:
    """A job checks what it reads. This checks what the chapters read for themselves."""
    check_contents(study.checksums.of(read_by_chapters(study.params)))
    study.corpus.plan.check_answers()


def _publish(study: Study, folders: Folders, chapters: list[Chapter]) -> None:
    record = manifest(study, chapters)
    for folder in (folders.report, folders.figures):
        write_json(folder / "manifest.json", record)
    write_site(folders.report, study.params, chapters)
    close_to_others(folders.report.rglob("*"))
