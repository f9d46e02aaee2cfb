"""Which tokens masked-language training hides, and how."""

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]


def mask_tokens(
    ids: Ids,
    eligible: NDArray[np.bool_],
    rng: np.random.Generator,
    *,
    mask_id: int,
    replacements: Ids,
    rate: float = 0.15,
) -> tuple[Ids, NDArray[np.bool_]]:
    """Return the corrupted ids, and where the model must predict.

    Of the chosen tokens 80% become the mask, 10% a random piece, and 10% stay as they are.
    """
    draws = np.where(eligible, rng.random(ids.shape), np.inf)
    chosen = draws < rate
    if eligible.any():
        chosen.flat[draws.argmin()] = True  # even the smallest batch has a target
    fate = rng.random(ids.shape)
    corrupted = np.where(chosen & (fate < 0.8), mask_id, ids)
    corrupted = np.where(chosen & (fate >= 0.9), rng.choice(replacements, ids.shape), corrupted)
    return corrupted, chosen
