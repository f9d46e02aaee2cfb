"""`clinembed check`: whether each architecture trains on this machine as it does on a processor."""

import copy
import tempfile
from pathlib import Path

import numpy as np
import torch

from clinembed.jobs.devices import accelerators, device_of
from clinembed.params.base import Training
from clinembed.study.specimens import SPECIMENS, write_embeddings
from clinembed.training.device import cuda_problem, pick_device, pick_precision
from clinembed.training.loop import Examples, batch_loss, fit
from clinembed.training.optimiser import snapshot

# The largest relative error in the loss or the gradient. bf16 keeps under three digits.
_TOLERANCE = 0.05
_FP16_SCALE = 1024  # stands in for the training loop's scaling of the loss


def check_machine(requested: str = "auto") -> int:
    """Print a line for each architecture. Return 1 if one fails, or a GPU cannot be used."""
    device = pick_device(requested)
    precision = pick_precision("auto", device)
    name = device_of(torch.empty(0, device=device))
    print(f"Device: {name}, in {precision or torch.float32}, with torch {torch.__version__}.")
    unusable = (
        requested == "auto"
        and device.type == "cpu"
        and accelerators(requested) not in ([], ["mps"])
    )
    if unusable:
        print(f"The GPU is not used, since {cuda_problem()}")
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        write_embeddings(Path(folder))
        for title, build in SPECIMENS.items():
            try:
                torch.manual_seed(0)
                works, outcome = _check_model(*build(Path(folder)), device, precision)
            except Exception as error:  # any failure on the device is a result of the check
                works, outcome = False, f"{type(error).__name__}: {error}".splitlines()[0]
            print(f"{title:28}{'works' if works else 'FAILS'}  {outcome}".rstrip(), flush=True)
            if not works:
                failed.append(title)
    if failed:
        print("Set precision: fp32 for the models that fail, or else compute.device: cpu.")
    else:
        print(f"Every architecture trains on {name}.")
    return int(bool(failed) or unusable)


def _check_model(
    model: torch.nn.Module, examples: Examples, device: torch.device, precision: torch.dtype | None
) -> tuple[bool, str]:
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0  # each device draws other numbers
    errors = []
    if device.type != "cpu":
        expected = _loss_and_gradient(model, examples, torch.device("cpu"), None)
        found = _loss_and_gradient(model, examples, device, precision)
        errors = [float((f - e).norm() / e.norm()) for f, e in zip(found, expected, strict=True)]
    # fp16's loss scaler skips the first updates while it finds its scale.
    steps = 12 if precision == torch.float16 else 2
    settings = Training(steps=steps, learning_rate=1e-3, gradient_checkpointing=True)
    before = snapshot(model)
    history = fit(model, examples, examples, settings, seed=0, device=device, keep_best=False)
    if history.diverged:
        return False, "its loss is not finite"
    if all(torch.equal(before[name], weights) for name, weights in snapshot(model).items()):
        return False, "training changes no weight"
    if not errors:
        return True, ""
    outcome = f"loss within {errors[0]:.2%} of the processor's, gradient within {errors[1]:.2%}"
    return all(error <= _TOLERANCE for error in errors), outcome


def _loss_and_gradient(
    model: torch.nn.Module, examples: Examples, device: torch.device, precision: torch.dtype | None
) -> tuple[torch.Tensor, torch.Tensor]:
    model = copy.deepcopy(model).to(device).train()
    tensors, count = examples.collate(np.arange(len(examples.lengths)), np.random.default_rng(0))
    loss = batch_loss(model, tensors, device, precision) / count
    scale = _FP16_SCALE if precision == torch.float16 else 1
    (scale * loss).backward()
    parts = [p.grad.flatten().cpu() / scale for p in model.parameters() if p.grad is not None]
    return loss.detach().cpu(), torch.cat(parts)
