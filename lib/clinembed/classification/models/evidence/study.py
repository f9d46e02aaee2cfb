"""The evidence model as one of the study's classifiers."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clinembed.classification.models.classifier import Labelled, Recipe
from clinembed.classification.models.evidence.features import Vocabulary
from clinembed.classification.models.evidence.finding import Weights
from clinembed.classification.models.evidence.model import EvidenceModel
from clinembed.files import read_json, write_json
from clinembed.params.models import Evidence
from clinembed.text.memory import remembering

if TYPE_CHECKING:
    from clinembed.embeddings.sentences import SentenceEncoder


class StudyEvidence(EvidenceModel):
    encoder: "SentenceEncoder | None"
    shared_only = True  # it can be exported

    def __init__(self, recipe: Recipe) -> None:
        self.settings, self._strength = Evidence.model_validate(recipe.settings), recipe.strength
        super().__init__(recipe.keywords, recipe.mention_options(), recipe.encoder())

    @remembering(lasting=True)
    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        return self.train(
            train, [self._strength] * len(self.findings), validation, self.settings.strengths
        )

    @remembering(lasting=True)
    def refit(self, train: Labelled, strengths: Sequence[float]) -> dict[str, Any]:
        """Train with each label's strength given."""
        return self.train(train, strengths)

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        return np.zeros(len(texts), dtype=np.int64)

    def size(self) -> int:
        own = self.vocabulary.idf.size + sum(part.size for f in self.findings for part in f.weights)
        return own + (self.encoder.size if self.encoder else 0)

    def save(self, folder: Path) -> None:
        header = {
            "terms": self.vocabulary.terms,
            "radius": self.vocabulary.radius,
            "labels": [{"flags": f.flags, "terms": f.terms} for f in self.findings],
        }
        write_json(folder / "evidence.json", header)
        np.save(folder / "idf.npy", self.vocabulary.idf)
        np.save(folder / "centre.npy", self.vocabulary.centre)
        for j, finding in enumerate(self.findings):
            for name, values in finding.weights._asdict().items():
                np.save(folder / f"{name}_{j}.npy", values)
        if self.encoder:
            self.encoder.save(folder / "embedding")

    def restore(self, folder: Path) -> None:
        header = read_json(folder / "evidence.json")
        idf, centre = np.load(folder / "idf.npy"), np.load(folder / "centre.npy")
        self.vocabulary = Vocabulary(header["terms"], idf, centre, header["radius"])
        for j, (finding, saved) in enumerate(zip(self.findings, header["labels"], strict=True)):
            finding.flags, finding.terms = saved["flags"], saved["terms"]
            finding.weights = Weights(*(np.load(folder / f"{n}_{j}.npy") for n in Weights._fields))
