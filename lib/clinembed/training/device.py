"""Choosing the device and the precision."""

import warnings
from functools import cache

import torch

from clinembed.errors import InputError

_PRECISIONS = {"fp32": None, "bf16": torch.bfloat16, "fp16": torch.float16}
_REINSTALL = "Install the build that https://pytorch.org/get-started/locally/ gives"


@cache
def cuda_problem() -> str | None:
    """Return why torch cannot use an NVIDIA GPU and what to install, or None if it can."""
    build = f"torch {torch.__version__}"
    if not torch.backends.cuda.is_built():
        return f"{build} is built without CUDA. {_REINSTALL} for your driver's CUDA version."
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns of what is said here
        if not torch.cuda.is_available():
            return (
                f"{build} finds no GPU with a driver for CUDA {torch.version.cuda}. {_REINSTALL} "
                "for the CUDA version that nvidia-smi shows, or update the driver."
            )
        try:  # a GPU that the build has no code for is still "available"
            torch.ones(1, device="cuda").add(1).item()
        except RuntimeError as error:
            if "no kernel image" not in str(error):
                return f"{build} cannot compute on the GPU: {str(error).splitlines()[0]}"
            return (
                f"{build} has no code for the {torch.cuda.get_device_name()}. {_REINSTALL} for "
                "an older CUDA if the GPU is old (12.6 for a V100), or else for a newer one."
            )
    return None


def pick_device(requested: str = "auto") -> torch.device:
    """Return CUDA, else Apple's MPS, else the CPU; or the one asked for."""
    if requested in ("auto", "cuda") and not cuda_problem():
        return torch.device("cuda")
    if requested in ("auto", "mps") and torch.backends.mps.is_available():
        return torch.device("mps")
    if requested in ("auto", "cpu"):
        return torch.device("cpu")
    cause = cuda_problem() if requested == "cuda" else "torch finds no Apple GPU."
    raise InputError(
        f"compute.device is '{requested}', but {cause} With auto, the processor is used."
    )


def pick_precision(requested: str, device: torch.device) -> torch.dtype | None:
    """Return the type for autocast, or None for full precision.

    "auto" mixes precision on CUDA alone, and "mixed" also on a processor that has 16-bit
    products. Most emulate those, which is slower than 32-bit ones.
    """
    if requested in _PRECISIONS:
        return _PRECISIONS[requested]
    if device.type != "cuda":
        wanted = requested == "mixed" and device.type == "cpu"
        return torch.bfloat16 if wanted and torch.cpu._is_avx512_bf16_supported() else None
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16
