"""The simplest baseline: a keyword that the report affirms, after ConText (Harkema et al. 2009)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.classification.models.classifier import Labelled, Probabilities, Recipe
from clinembed.text.memory import remembering
from clinembed.text.mentions import MentionFinder


class Untrained:
    """A rule learns nothing, so it has nothing to fit, save or restore."""

    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        return {"converged": True}

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        return np.zeros(len(texts), dtype=np.int64)

    def size(self) -> int:
        return 0

    def save(self, folder: Path) -> None:
        return None

    def restore(self, folder: Path) -> None:
        return None


class KeywordClassifier(Untrained):
    def __init__(self, recipe: Recipe) -> None:
        self.finders = [
            MentionFinder(keywords, **options)
            for keywords, options in zip(recipe.keywords, recipe.mention_options(), strict=True)
        ]

    @remembering()
    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        found = [[finder.affirms(text) for finder in self.finders] for text in texts]
        return np.array(found, dtype=np.float64).reshape(len(texts), len(self.finders))

    @remembering()
    def explain(self, texts: Sequence[str], top: int = 1) -> pd.DataFrame:
        """Return each text's first `top` sentences that affirm a label's keyword."""
        rows = [
            (place, label, sentence.start, sentence.end)
            for place, text in enumerate(texts)
            for label, finder in enumerate(self.finders)
            if finder.affirms(text)
            for sentence in finder.affirming_sentences(text)[:top]
        ]
        columns = ["text_index", "label", "start", "end"]
        return pd.DataFrame(rows, columns=columns, dtype=np.int64).assign(probability=1.0)
