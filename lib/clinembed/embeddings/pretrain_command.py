"""`clinembed pretrain`: one language model, trained by every process that a launcher started."""

import tempfile
from functools import partial
from pathlib import Path

from clinembed.errors import InputError, nearest
from clinembed.jobs.job import Job
from clinembed.params.embeddings import Pretraining
from clinembed.study.study import Study
from clinembed.training.team import Team, join_team


def pretrain_together(study: Study, name: str) -> str:
    """Store the embedding where a run of the study will find it. Only the first process writes."""
    trained = [n for n, entry in study.params.embeddings.items() if isinstance(entry, Pretraining)]
    if name not in trained:
        raise InputError(f"the study pre-trains no encoder '{name}'. {nearest(name, trained)}")
    job, team = study.embeddings.plan.embedding(name), join_team(study.jobs.context.device)
    if team.size == 1:
        return f"Stored {study.jobs.result(job).folder}"
    try:
        if team.leads:
            return _lead(study, job, team)
        if team.tell(None):
            with tempfile.TemporaryDirectory() as unused:
                study.jobs.store.perform(job, Path(unused), study.jobs.context)
        return ""
    finally:
        team.part()


def _lead(study: Study, job: Job, team: Team) -> str:
    started: list[bool] = []
    try:
        for need in job.needs.values():
            study.jobs.result(need)
        study.close()
        progress = study.jobs.store.progress_file(job)
        print(f"Pre-training with {team.size} processes. Progress: {progress}")
        study.jobs.store.execute(job, study.jobs.context, partial(_start, team, started))
    finally:
        if not started:
            team.tell(False)
    return f"Stored {study.jobs.store.path(job)}"


def _start(team: Team, started: list[bool]) -> None:
    started.append(team.tell(True))
