"""One direction of ELMo: projected LSTM layers with skip connections and optional clipping."""

import warnings

import torch
from torch import Tensor, nn

from clinembed.embeddings.contextual.elmo.config import ElmoConfig
from clinembed.training.layers import run_lstm


class Direction(nn.Module):
    """Reads sequences from their first step on, so padding at the end reaches no real state."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.config = config
        self.dropout = nn.Dropout(config.dropout)
        self.lstms = nn.ModuleList(_new_lstm(config) for _ in range(config.layers))

    def forward(self, inputs: Tensor) -> list[Tensor]:
        """Return every layer's output. Each is (steps, sentences, projection), like the input."""
        config = self.config
        layers: list[Tensor] = []
        for lstm in self.lstms:
            below = self.dropout(layers[-1] if layers else inputs)
            if config.cell_clip or config.projection_clip or below.is_mps:
                output = _run_by_hand(lstm, below, config)
            else:
                output = _run_fused(lstm, below)
            layers.append(output + layers[-1] if layers and config.skip_connections else output)
        return layers


def _new_lstm(config: ElmoConfig) -> nn.LSTM:
    lstm = nn.LSTM(config.projection, config.hidden, proj_size=config.projection)
    for name, weight in lstm.named_parameters():
        if name.startswith("weight"):
            nn.init.xavier_uniform_(weight)
        else:
            nn.init.zeros_(weight)
    # The second quarter is the forget gate, which starts open.
    nn.init.ones_(lstm.get_parameter("bias_ih_l0")[config.hidden : 2 * config.hidden])
    return lstm


def _run_fused(lstm: nn.Module, inputs: Tensor) -> Tensor:
    with warnings.catch_warnings():
        # torch says which of its CPU kernels it picked; the user can do nothing about it.
        warnings.filterwarnings("ignore", "LSTM with projections is not supported with oneDNN")
        return run_lstm(lstm, inputs)


def _run_by_hand(lstm: nn.Module, inputs: Tensor, config: ElmoConfig) -> Tensor:
    """Step through the same weights. torch's kernels cannot clip, and Apple's cannot project."""
    weights = dict(lstm.named_parameters())
    bias = weights["bias_ih_l0"] + weights["bias_hh_l0"]
    state = inputs.new_zeros(inputs.shape[1], config.projection)
    cell = inputs.new_zeros(inputs.shape[1], config.hidden)
    states = []
    for from_input in nn.functional.linear(inputs, weights["weight_ih_l0"], bias):
        gates = torch.addmm(from_input, state, weights["weight_hh_l0"].T)
        admit, keep, candidate, emit = gates.chunk(4, dim=1)
        cell = _clip(keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh(), config.cell_clip)
        projected = (emit.sigmoid() * cell.tanh()) @ weights["weight_hr_l0"].T
        state = _clip(projected, config.projection_clip)
        states.append(state)
    return torch.stack(states)


def _clip(values: Tensor, limit: float | None) -> Tensor:
    return values if limit is None else values.clamp(-limit, limit)
