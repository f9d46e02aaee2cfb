"""The optimiser, its learning rate at each step, and the checkpoint from which training resumes."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from clinembed.params.base import Training

_RISE, _START, _END = 0.3, 1 / 25, 1 / 250_000  # the shape of torch's OneCycleLR
Weights = dict[str, torch.Tensor]


def learning_rate(settings: Training, step: int, total: int) -> float:
    """Return the rate for an update, counted from zero."""
    peak = settings.learning_rate
    if settings.schedule == "one_cycle":
        top = max(_RISE * total - 1, 1e-9)
        if step <= top:
            return peak * _cosine(_START, 1, step / top)
        return peak * _cosine(1, _END, (step - top) / (total - 1 - top))
    warm = int(settings.warmup * total)
    if step < warm:
        return peak * (step + 1) / warm
    return peak if settings.schedule == "constant" else peak * (total - step) / (total - warm)


def _cosine(start: float, end: float, share: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2


def snapshot(model: torch.nn.Module) -> Weights:
    return {
        name: tensor.detach().to("cpu", copy=True) for name, tensor in model.state_dict().items()
    }


def save_state(
    path: Path, model: torch.nn.Module, optimiser: torch.optim.Optimizer, best: Weights, notes: Any
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in snapshot(model).items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor.cpu() for name, tensor in moments.items()}
    partial = path.with_suffix(".partial")
    contiguous = {name: tensor.contiguous() for name, tensor in tensors.items()}
    save_file(contiguous, partial, metadata={"notes": json.dumps(notes)})
    partial.replace(path)


def load_state(
    path: Path, model: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[Weights, Any] | None:
    """Restore model and optimiser. Return the best weights and the notes, or None to start anew."""
    parts: dict[str, Weights] = {}
    try:
        with safe_open(path, "pt") as file:
            notes = json.loads(file.metadata()["notes"])
            for key in file.keys():  # noqa: SIM118 (the file is not a mapping)
                part, name = key.split("/", 1)
                parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
    except (FileNotFoundError, SafetensorError):
        return None
    model.load_state_dict(parts.pop("model"))
    best = parts.pop("best", {})
    state = {int(index): moments for index, moments in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return best, notes


def new_optimiser(model: torch.nn.Module, settings: Training) -> torch.optim.Optimizer:
    """AdamW, with no decay on biases and normalisation weights.

    A module with a `rate_scale`, such as a pre-trained encoder, learns at that share of the rate.
    """
    scaled = (m for m in model.modules() if hasattr(m, "rate_scale"))
    scales = {id(p): module.rate_scale for module in scaled for p in module.parameters()}
    members = defaultdict(list)
    for parameter in model.parameters():
        if parameter.requires_grad:
            decay = settings.weight_decay if parameter.ndim > 1 else 0.0
            members[decay, scales.get(id(parameter), 1.0)].append(parameter)
    groups = [
        {"params": group, "weight_decay": decay, "rate_scale": scale}
        for (decay, scale), group in members.items()
    ]
    return torch.optim.AdamW(groups, lr=settings.learning_rate, fused=True)
