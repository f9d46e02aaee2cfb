"""What the neural classifiers share: their losses, and their use of the training loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn

from clinembed.classification.models.classifier import Labelled, Probabilities, ranking_error
from clinembed.params.models import Neural
from clinembed.training.batches import Rows, Splitter, sorted_batches
from clinembed.training.loop import Batch, Examples, fit, steps_per_epoch

Encoded = tuple[list[int], Callable[[Rows], dict[str, Tensor]]]
# A run has not converged if it ends no lower than this share of a constant guess's loss.
_LEARNED = 0.9


def label_losses(logits: Tensor, labels: Tensor, kind: str, prevalence: Tensor) -> Tensor:
    """Return the loss for each report and label."""
    if kind == "dice":  # Li et al. 2020, smoothed by 1
        p = logits.sigmoid()
        return 1 - (2 * p * labels + 1) / (p**2 + labels**2 + 1)
    weight = (1 - prevalence) / prevalence if kind == "weighted" else None
    return nn.functional.binary_cross_entropy_with_logits(
        logits, labels, pos_weight=weight, reduction="none"
    )


def oversampled(train: Labelled, share: float) -> Labelled:
    """Weight a rare label by repeating its positives, which gradient clipping cannot undo."""
    repeats = np.maximum(share // np.maximum(train.labels.mean(axis=0), 1e-9), 1)
    copies = np.where(train.labels, repeats, 1).max(axis=1).astype(np.int64)
    rows = np.repeat(np.arange(len(copies)), copies)
    return Labelled([train.texts[row] for row in rows], train.labels[rows])


class _Objective(nn.Module):
    prevalence: Tensor

    def __init__(self, network: nn.Module, kind: str, prevalence: Tensor) -> None:
        super().__init__()
        self.network, self.kind = network, kind
        self.register_buffer("prevalence", prevalence)

    def forward(self, labels: Tensor, **inputs: Tensor) -> Tensor:
        logits = self.network(**inputs).float()
        return label_losses(logits, labels, self.kind, self.prevalence).sum()

    def constant_loss(self) -> float:
        """The training loss of the best guess that ignores the text."""
        share = self.prevalence.cpu()
        logits = torch.linspace(-12, 12, 481)[:, None].expand(-1, len(share))
        ones, zeros = (
            label_losses(logits, torch.full_like(logits, y), self.kind, share) for y in (1, 0)
        )
        return float((share * ones + (1 - share) * zeros).amin(dim=0).mean())


class NeuralClassifier(ABC):
    settings: Neural
    network: Any  # a module that returns logits, and whose last layer is `output`
    device: torch.device
    seed: int

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> Encoded:
        """Return each text's length, and a function from row numbers to the network's input."""

    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        train = oversampled(train, self.settings.oversample)
        objective = self.objective(train)
        by_rank = validation if self.settings.select == "average_precision" else None
        per_epoch = steps_per_epoch(len(train.texts), self.settings)
        epochs = max(self.settings.epochs, math.ceil(self.settings.min_steps / per_epoch))
        history = fit(
            objective,
            self.examples(train),
            self.examples(validation) if validation else None,
            self.settings.model_copy(update={"epochs": epochs}),
            seed=self.seed,
            device=self.device,
            criterion=(lambda: self._ranking_error(by_rank)) if by_rank else None,
        )
        learned = min(history.train_loss, default=np.inf) < _LEARNED * objective.constant_loss()
        return {"converged": bool(learned and not history.diverged), "history": asdict(history)}

    def objective(self, train: Labelled) -> _Objective:
        prevalence = torch.tensor(train.labels.mean(axis=0), dtype=torch.float32)
        if self.settings.loss == "cross_entropy":
            # Starting at the base rate spares a rare label its first epochs.
            self.network.output.bias.data.copy_(prevalence.logit(eps=1e-4))
        return _Objective(self.network, self.settings.loss, prevalence)

    def _ranking_error(self, labelled: Labelled) -> float:
        return ranking_error(labelled.labels, self.probabilities(labelled.texts))

    def examples(self, labelled: Labelled) -> Examples:
        lengths, inputs = self.encode(labelled.texts)
        labels = torch.tensor(labelled.labels, dtype=torch.float32)

        def collate(rows: Rows, rng: np.random.Generator) -> Batch:
            return inputs(rows) | {"labels": labels[rows]}, len(rows) * labels.shape[1]

        return Examples(lengths, collate)

    @torch.no_grad()
    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        self.network.to(self.device).eval()
        lengths, inputs = self.encode(texts)
        logits: NDArray[np.float64] = np.zeros((len(texts), self.network.output.out_features))

        def fill(batches: list[Rows]) -> None:
            for rows in batches:
                batch = {name: tensor.to(self.device) for name, tensor in inputs(rows).items()}
                logits[rows] = self.network(**batch).cpu().numpy()

        Splitter().run(fill, sorted_batches(lengths, self.settings.batch_size))
        # A model that diverged at once has no opinion. Its fold is flagged, not dropped.
        return expit(np.nan_to_num(logits, nan=-np.inf))
