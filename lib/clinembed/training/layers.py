"""Layers that several models use, written to be quick on a CPU."""

import torch
from torch import Tensor, nn


def run_lstm(lstm: nn.Module, inputs: Tensor) -> Tensor:
    """Return an LSTM's states.

    cuDNN takes any autocast for fp16. Under bf16 the loss is not scaled, so small gradients
    would round to zero: there it runs in full precision.
    """
    if inputs.is_cuda and torch.get_autocast_dtype("cuda") == torch.bfloat16:
        with torch.autocast("cuda", enabled=False):
            return lstm(inputs.float())[0]
    return lstm(inputs)[0]


class BiLstmLayer(nn.Module):
    """A bidirectional LSTM over right-padded batches, in which padding affects no token's state.

    Packed sequences do the same, but leave the CPU's fused kernel. Reversing each text within
    its own length keeps the padding last for both directions.
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, hidden, batch_first=True)
        self.leftward = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        batch, length = mask.shape
        steps = torch.arange(length, device=mask.device)
        mirrored = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - steps, steps)
        order = (mirrored + length * torch.arange(batch, device=mask.device)[:, None]).flatten()

        def reverse(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, order).unflatten(0, (batch, length))

        leftward = reverse(run_lstm(self.leftward, reverse(states)))
        return torch.cat([run_lstm(self.rightward, states), leftward], dim=2)


class Dropout(nn.Dropout):
    """Dropout that draws four 16-bit numbers at once on a CPU, where torch draws one by one."""

    def forward(self, states: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and states.device.type == "cpu"):
            return super().forward(states)
        bits = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: states.numel()].view(states.shape)
        kept = draws >= min(round(self.p * 2**16), 2**16 - 1) - 2**15
        return states * kept.to(states.dtype).div_(1 - self.p)


def use_quick_dropout(model: nn.Module) -> None:
    for module in model.modules():
        if type(module) is nn.Dropout:
            module.__class__ = Dropout
