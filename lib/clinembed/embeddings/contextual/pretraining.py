"""What all language-model pre-training shares, in one process or in several."""

import shutil
import tempfile
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from clinembed.errors import InputError, nearest
from clinembed.jobs.job import Job, Work
from clinembed.params.embeddings import Pretraining
from clinembed.training.device import pick_device
from clinembed.training.distributed import Processes, current_processes, join_processes
from clinembed.training.loop import Examples, fit

if TYPE_CHECKING:
    from clinembed.study.study import Study

_FEWEST_TOKENS = 100


class Sequences:
    """Texts as 32-bit token ids. A long text is split into equal parts, and nothing is lost."""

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
    """Return the held-out loss of a unigram model, smoothed by one count shared among all ids."""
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
    checkpoints, processes = work.scratch / "checkpoints", current_processes()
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
        processes=processes,
    )
    summary = {
        "history": asdict(history),
        "tokens": sum(train.lengths),
        "processes": processes.size,
    }
    if not processes.is_main:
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
    """Run `clinembed pretrain` in one of a launcher's processes. The main one stores the model."""
    trained = [n for n, entry in study.params.embeddings.items() if isinstance(entry, Pretraining)]
    if name not in trained:
        raise InputError(f"the study pre-trains no encoder '{name}'. {nearest(name, trained)}")
    job, processes = (
        study.embeddings.plan.embedding(name),
        join_processes(study.jobs.context.device),
    )
    if processes.size == 1:
        return f"Stored {study.jobs.result(job).folder}"
    try:
        if processes.is_main:
            return _train_as_main(study, job, processes)
        if processes.broadcast(None):
            with tempfile.TemporaryDirectory() as unused:
                study.jobs.store.perform(job, Path(unused), study.jobs.context)
        return ""
    finally:
        processes.close()


def _train_as_main(study: "Study", job: Job, processes: Processes) -> str:
    started: list[bool] = []
    try:
        for need in job.needs.values():
            study.jobs.result(need)
        study.close()
        progress = study.jobs.store.progress_file(job)
        print(f"Pre-training with {processes.size} processes. Progress: {progress}")
        study.jobs.store.execute(
            job, study.jobs.context, lambda: started.append(processes.broadcast(True))
        )
    finally:
        if not started:
            processes.broadcast(False)
    return f"Stored {study.jobs.store.path(job)}"
