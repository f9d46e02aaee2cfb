"""Choosing the device and the precision."""

import torch

from clinembed.errors import InputError

_PRECISIONS = {"fp32": None, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device(wish: str = "auto") -> torch.device:
    """Return CUDA, else Apple's MPS, else the CPU; or the one asked for."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if wish == "auto":
        return torch.device(next(name for name, found in present.items() if found))
    if not present[wish]:
        raise InputError(f"compute.device is '{wish}', but torch finds none; set it to auto")
    return torch.device(wish)


def pick_precision(wish: str, device: torch.device) -> torch.dtype | None:
    """Return the type for autocast, or None for full precision.

    Left to choose, it mixes precision on CUDA alone: most processors emulate 16-bit products,
    which is slower than 32-bit ones.
    """
    if wish != "auto":
        return _PRECISIONS[wish]
    if device.type != "cuda":
        return None
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16
