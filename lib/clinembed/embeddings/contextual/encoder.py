"""The interface that every contextual embedding shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class Encoder(Protocol):
    """Gives each word of a sentence a vector that depends on the words around it."""

    @property
    def dimensions(self) -> int: ...

    def embed(self, sentences: Sequence[Sequence[str]]) -> list[NDArray[np.float32]]:
        """Return, for each sentence, an array with one row a word.

        No word is dropped, and a sentence's vectors do not depend on the rest of its batch.
        """
        ...

    def save(self, folder: str | Path) -> None: ...
