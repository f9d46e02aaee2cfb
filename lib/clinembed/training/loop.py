"""The training loop. Models differ only in how they turn a batch into a loss."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch

from clinembed.jobs.progress import advance
from clinembed.params.base import Training
from clinembed.training.batches import Rows, Splitter, shuffled_batches, sorted_batches
from clinembed.training.device import pick_precision
from clinembed.training.distributed import ONE_PROCESS, Processes
from clinembed.training.optimiser import (
    Weights,
    learning_rate,
    load_state,
    new_optimiser,
    save_state,
    snapshot,
)

Batch = tuple[dict[str, torch.Tensor], int]


@dataclass(frozen=True)
class Examples:
    """`collate(rows, rng)` gives the model's arguments, and how many predictions they ask for.

    The model returns the sum of its losses. Dividing by that count only after accumulating
    makes several small batches equal to one large one.
    """

    lengths: Sequence[int]
    collate: Callable[[Rows, np.random.Generator], Batch]


@dataclass
class History:
    """The losses at each evaluation, and the step whose weights were kept."""

    steps: list[int] = field(default_factory=list)
    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    kept_step: int = 0
    kept_merit: list[float] = field(default_factory=list)
    diverged: bool = False


def steps_per_epoch(examples: int, settings: Training) -> int:
    return math.ceil(math.ceil(examples / settings.batch_size) / settings.accumulation)


def fit(
    model: torch.nn.Module,
    train: Examples,
    validation: Examples | None,
    settings: Training,
    *,
    seed: int,
    device: torch.device,
    keep_best: bool = True,
    criterion: Callable[[], float] | None = None,
    epoch_decay: float = 1.0,
    evaluate_every: int | None = None,
    on_evaluation: Callable[[int], None] = lambda step: None,
    resume_from: Path | None = None,
    processes: Processes = ONE_PROCESS,
) -> History:
    """Train in place, and leave the model in evaluation mode.

    It is evaluated after each epoch, or every `evaluate_every` steps. With `keep_best` it ends
    with the weights of lowest `criterion`, then of lowest validation loss. With `resume_from`,
    that file holds the state at the last evaluation, and a run that finds it ends exactly as an
    unbroken one would. Each of the `processes` calls this with the same model and examples.
    """
    model.to(device)
    if settings.gradient_checkpointing:
        _enable_checkpointing(model)
    optimiser = new_optimiser(model, settings)
    precision = pick_precision(settings.precision, device)
    scaler = torch.amp.GradScaler(device.type, enabled=precision == torch.float16)
    per_epoch = steps_per_epoch(len(train.lengths), settings)
    total = settings.steps or settings.epochs * per_epoch

    history, best = History(), Weights()
    if resume_from and (saved := load_state(resume_from, model, optimiser)):
        best, history = saved[0], History(**saved[1]["history"])
        if scaler.is_enabled():
            scaler.load_state_dict(saved[1]["scaler"])
    start = history.steps[-1] if history.steps else 0
    updates = _updates(train, settings, seed, start, per_epoch)
    loss_sum, count, splitter = torch.zeros((), device=device), 0, Splitter()

    # torch's own function queues a call, with its traceback, for each kind of GPU that is absent.
    reseed = torch.default_generator.manual_seed if device.type == "cpu" else torch.manual_seed

    def backward(step: int, parts: list[Rows]) -> tuple[torch.Tensor, int]:
        # Seeding each step makes dropout and masking a function of the step alone.
        rng = np.random.default_rng([seed, 1, step, *[processes.rank] * (processes.size > 1)])
        reseed(int(rng.integers(2**63)))
        batches = [train.collate(rows, rng) for rows in parts]
        predictions, summed = sum(n for _, n in batches), torch.zeros((), device=device)
        optimiser.zero_grad()
        model.train()
        for tensors, _ in batches:
            loss = batch_loss(model, tensors, device, precision)
            scaler.scale(loss / max(predictions, 1)).backward()
            summed += loss.detach()
        return summed, predictions

    scaler.scale(loss_sum)  # a process whose first share is empty must have a scale too
    for step in range(start, total):
        if settings.patience and _evaluations_since_best(history) >= settings.patience:
            break
        summed, predictions = splitter.run(
            partial(backward, step), map(processes.share, next(updates))
        )
        processes.average_gradients(model, predictions)
        loss_sum, count = loss_sum + summed, count + predictions
        if settings.clip_norm:
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(model.parameters(), settings.clip_norm)
        rate = learning_rate(settings, step, total) * epoch_decay ** (step // per_epoch)
        for group in optimiser.param_groups:
            group["lr"] = rate * group["rate_scale"]
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        advance((step + 1) / total)

        if (step + 1) % (evaluate_every or per_epoch) and step + 1 < total:
            continue
        train_loss = _mean(float(loss_sum), count, processes)
        loss_sum, count = torch.zeros((), device=device), 0
        held_out = (
            mean_loss(model, validation, settings, device, processes) if validation else train_loss
        )
        if not math.isfinite(train_loss + held_out):
            history.diverged = True
            break
        selecting = keep_best and bool(validation or criterion)
        merit = [criterion() if selecting and criterion else 0.0, held_out]
        if not (selecting and history.kept_merit) or merit < history.kept_merit:
            history.kept_merit = merit
            history.kept_step, best = step + 1, snapshot(model) if selecting else {}
        history.steps.append(step + 1)
        history.train_loss.append(train_loss)
        history.validation_loss.append(held_out)
        if processes.is_main:
            on_evaluation(step + 1)
        if resume_from and processes.is_main and step + 1 < total:
            notes = {"history": asdict(history), "scaler": scaler.state_dict()}
            save_state(resume_from, model, optimiser, best, notes)

    if best:
        model.load_state_dict(best)
    model.eval()
    return history


@torch.no_grad()
def mean_loss(
    model: torch.nn.Module,
    examples: Examples,
    settings: Training,
    device: torch.device,
    processes: Processes = ONE_PROCESS,
) -> float:
    """Return the mean loss per prediction. Any random masking is the same at every call."""
    model.eval()
    precision = pick_precision(settings.precision, device)

    def add_up(batches: list[Rows]) -> tuple[float, int]:
        rng, total, count = np.random.default_rng(0), 0.0, 0
        for tensors, n in (examples.collate(rows, rng) for rows in batches):
            total += float(batch_loss(model, tensors, device, precision))
            count += n
        return total, count

    batches = sorted_batches(examples.lengths, settings.batch_size)
    return _mean(*Splitter().run(add_up, map(processes.share, batches)), processes)


def _mean(total: float, count: int, processes: Processes) -> float:
    total, count = processes.total(torch.tensor([total, count], dtype=torch.float64)).tolist()
    return total / max(count, 1)


def batch_loss(
    model: torch.nn.Module,
    tensors: dict[str, torch.Tensor],
    device: torch.device,
    precision: torch.dtype | None,
) -> torch.Tensor:
    with torch.autocast(device.type, precision, enabled=precision is not None):
        return model(**{name: tensor.to(device) for name, tensor in tensors.items()}).float()


def _updates(
    train: Examples, settings: Training, seed: int, start: int, per_epoch: int
) -> Iterator[list[Rows]]:
    """Yield the batches of each update from step `start` on, without end."""
    epoch, skip = divmod(start, per_epoch)
    while True:
        rng = np.random.default_rng([seed, 0, epoch])
        batches = shuffled_batches(train.lengths, settings.batch_size, rng)
        for first in range(skip * settings.accumulation, len(batches), settings.accumulation):
            yield batches[first : first + settings.accumulation]
        epoch, skip = epoch + 1, 0


def _enable_checkpointing(model: torch.nn.Module) -> None:
    # transformers renamed this method within version 5.
    names = ("activation_checkpointing_enable", "gradient_checkpointing_enable")
    methods = (getattr(module, name, None) for module in model.modules() for name in names)
    if enable := next(filter(None, methods), None):
        try:
            enable()
        except ValueError:
            warnings.warn(
                "This architecture has no gradient checkpointing, so it trained without. That "
                "takes more memory and changes no result.",
                stacklevel=1,
            )


def _evaluations_since_best(history: History) -> int:
    return sum(step > history.kept_step for step in history.steps)
