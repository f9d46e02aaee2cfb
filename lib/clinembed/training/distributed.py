"""The processes that train one model together, on one machine or several. Usually there is one."""

import importlib
import os
from datetime import timedelta
from typing import Any

import torch

from clinembed.training.batches import Rows
from clinembed.training.device import pick_device

_TIMEOUT = timedelta(hours=24)  # the others wait while the main process prepares the text


class Processes:
    """Data-parallel training: each process takes a share of a batch, and gradients are summed."""

    def __init__(self, state: Any = None) -> None:
        self._state = state  # accelerate's
        self.rank: int = state.process_index if state else 0
        self.size: int = state.num_processes if state else 1
        self.is_main = self.rank == 0

    def share(self, rows: Rows) -> Rows:
        return rows[self.rank :: self.size]

    def total(self, values: torch.Tensor) -> torch.Tensor:
        if self.size == 1:
            return values
        from accelerate.utils import reduce

        return reduce(values.to(self._state.device), "sum").to(values.device)

    def average_gradients(self, model: torch.nn.Module, count: int) -> None:
        """Weight each process's gradients by its count of predictions."""
        if self.size == 1:
            return
        learning = [p for p in model.parameters() if p.requires_grad]
        counts = torch.tensor([count, *(p.grad is not None for p in learning)])
        whole, *used = self.total(counts).tolist()
        # A weight that no process used must keep no gradient, or the optimiser would move it.
        learning = [p for p, uses in zip(learning, used, strict=True) if uses]
        parts = [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in learning]
        summed = self.total(torch.cat(parts) * (count / max(whole, 1)))
        for parameter, part in zip(learning, summed.split([len(p) for p in parts]), strict=True):
            parameter.grad = part.view_as(parameter)

    def broadcast(self, message: Any) -> Any:
        """Return the main process's message in every process."""
        if self.size == 1:
            return message
        from accelerate.utils import broadcast_object_list

        return broadcast_object_list([message])[0]

    def close(self) -> None:
        if self._state:
            self._state.destroy_process_group()


ONE_PROCESS = Processes()
_current = ONE_PROCESS


def join_processes(device: str) -> Processes:
    """Join the other processes that `accelerate launch` or `torchrun` started, if there are any."""
    global _current
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        # The optimiser imports this, whose default arguments would then hold on to the group.
        # Its threads would outlive `close`, and abort the process if they woke as Python exits.
        importlib.import_module("torch.distributed.nn")
        from accelerate import PartialState

        on_cpu = pick_device(device).type != "cuda"
        _current = Processes(PartialState(on_cpu, timeout=_TIMEOUT))
    return _current


def current_processes() -> Processes:
    return _current
