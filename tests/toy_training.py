"""A linear regression for the training loop to fit."""

import torch
from torch import nn

from clinembed.params.base import Training
from clinembed.training.loop import Examples, fit

CPU = torch.device("cpu")


class Line(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Dropout(dropout), nn.Linear(3, 1))

    def forward(self, x, y):
        return ((self.layers(x)[:, 0] - y) ** 2).sum()


def points(n, sign=1.0):
    x = torch.randn(n, 3, generator=torch.Generator().manual_seed(n))
    y = sign * x @ torch.tensor([1.0, -2.0, 0.5])
    return Examples([1] * n, lambda rows, rng: ({"x": x[rows], "y": y[rows]}, len(rows)))


def trained(model=None, validation=None, options=None, **settings):
    model = model or Line()
    settings = Training(**{"epochs": 5, "batch_size": 8, "learning_rate": 0.1} | settings)
    history = fit(model, points(30), validation, settings, seed=0, device=CPU, **options or {})
    return model, history


def weights(model):
    return torch.cat([parameter.flatten() for parameter in model.parameters()])
