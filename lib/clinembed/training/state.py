"""Saving a run of the training loop part-way, in one safetensors file."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

Weights = dict[str, torch.Tensor]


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
