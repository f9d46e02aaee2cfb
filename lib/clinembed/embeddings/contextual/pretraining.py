"""What all language-model pre-training shares, in one process or in several."""

import shutil
import tempfile
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from clinembed.errors import InputError, nearest
from clinembed.jobs.job import Job, Work
from clinembed.params.embeddings import Pretraining
from clinembed.training.device import pick_device
from clinembed.training.loop import Examples, fit
from clinembed.training.team import Team, current_team, join_team

if TYPE_CHECKING:
    from clinembed.study.study import Study

_FEWEST_TOKENS = 100


class Sequences:
    """Token ids at four bytes each. A long text becomes several even pieces: none is cut off."""

    def __init__(self, texts: Iterable[Sequence[int]], max_length: int) -> None:
        flat, ends = array("i"), array("q", [0])
        for ids in texts:
            pieces = -(-len(ids) // max_length)
            ends.extend(len(flat) + len(ids) * (i + 1) // pieces for i in range(pieces))
            flat.extend(ids)
        self.ids = np.array(flat, dtype=np.int32)
        self._ends = np.array(ends, dtype=np.int64)
        self.lengths: list[int] = np.diff(self._ends).tolist()

    def __getitem__(self, row: int) -> list[int]:
        return list(self.ids[self._ends[row] : self._ends[row + 1]].tolist())


def unigram_loss(train: NDArray[np.int32], held_out: NDArray[np.int32], size: int) -> float:
    """The held-out loss of guessing by frequency alone, with one more count shared among all."""
    counts = np.bincount(train, minlength=size) + 1 / size
    return float(-np.log(counts / counts.sum())[held_out].mean())


def pretrain(
    work: Work,
    model: torch.nn.Module,
    train: Examples,
    held_out: Examples,
    *,
    settings: Pretraining,
    save: Callable[[Path], None],
) -> dict[str, Any]:
    """Train, saving a checkpoint at every evaluation, and return the history.

    The last weights are kept, not the best: the held-out text also supplies the cloze prompts,
    so nothing may be chosen on it.
    """
    if sum(train.lengths) < _FEWEST_TOKENS or not held_out.lengths:
        raise InputError(
            f"the text has {sum(train.lengths)} tokens to train on and {sum(held_out.lengths)} "
            f"held out; pre-training needs at least {_FEWEST_TOKENS} and 1. Give it more text."
        )
    checkpoints, team = work.scratch / "checkpoints", current_team()
    history = fit(
        model,
        train,
        held_out,
        settings,
        seed=work.settings["seed"],
        device=pick_device(work.context.device),
        keep_best=False,
        evaluate_every=settings.checkpoint_every,
        on_evaluation=lambda step: save(checkpoints / f"step-{step}"),
        resume_from=work.scratch / "state.safetensors",
        team=team,
    )
    summary = {"history": asdict(history), "tokens": sum(train.lengths), "processes": team.size}
    if not team.leads:
        return summary
    if history.diverged:
        shutil.rmtree(work.scratch)
        raise InputError("the loss stopped being finite; lower its learning_rate")
    save(work.out)
    # The last checkpoint is the model itself. The others are copied, not moved, since a run
    # killed from here on resumes with them.
    shutil.rmtree(checkpoints / f"step-{history.steps[-1]}")
    shutil.copytree(checkpoints, work.out / "checkpoints")
    return summary


def pretrain_together(study: "Study", name: str) -> str:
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


def _lead(study: "Study", job: Job, team: Team) -> str:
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
