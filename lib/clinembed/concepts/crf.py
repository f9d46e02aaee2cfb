"""A linear-chain conditional random field (Lafferty et al. 2001)."""

import torch
from torch import Tensor, nn


class Crf(nn.Module):
    """Scores are (batch, tokens, tags), padded on the right; `mask` is true on real tokens."""

    def __init__(self, n_tags: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(n_tags, n_tags))  # from, to
        self.first = nn.Parameter(torch.zeros(n_tags))
        self.last = nn.Parameter(torch.zeros(n_tags))

    def forward(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Return each sentence's negative log-likelihood."""
        with torch.autocast(scores.device.type, enabled=False):
            scores = scores.float()
            ends = mask.sum(dim=1) - 1
            path = (scores.gather(2, tags[..., None])[..., 0] * mask).sum(dim=1)
            path = path + (self.transitions[tags[:, :-1], tags[:, 1:]] * mask[:, 1:]).sum(dim=1)
            path = path + self.first[tags[:, 0]] + self.last[tags.gather(1, ends[:, None])[:, 0]]
            return self._log_partition(scores, ends) - path

    def _log_partition(self, scores: Tensor, ends: Tensor) -> Tensor:
        """Padding is run through with the rest, and each sentence is read off at its own end."""
        steps = scores.unbind(dim=1)
        totals = [self.first + steps[0]]
        for step in steps[1:]:
            totals.append((totals[-1][:, :, None] + self.transitions).logsumexp(dim=1) + step)
        final = torch.stack(totals, dim=1)[torch.arange(len(ends), device=ends.device), ends]
        return (final + self.last).logsumexp(dim=1)

    def decode(self, scores: Tensor, mask: Tensor) -> Tensor:
        """Return the likeliest tags, by Viterbi's algorithm."""
        stay = torch.arange(len(self.first), device=scores.device).expand(len(scores), -1)
        best, pointers = self.first + scores[:, 0], []
        for at in range(1, scores.shape[1]):
            reached, came_from = (best[:, :, None] + self.transitions).max(dim=1)
            real = mask[:, at, None]
            best = torch.where(real, reached + scores[:, at], best)
            pointers.append(torch.where(real, came_from, stay))
        path = [(best + self.last).argmax(dim=1, keepdim=True)]
        for came_from in reversed(pointers):
            path.append(came_from.gather(1, path[-1]))
        return torch.cat(path[::-1], dim=1)
