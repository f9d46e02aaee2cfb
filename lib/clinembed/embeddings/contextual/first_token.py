"""A fast forward pass to the last state of [CLS], which is all that a classifier reads.

The last layer computes no other token's output, which saves nearly one layer's work.

Longformer's attention goes through `scaled_dot_product_attention`, with the same result.
transformers pads every batch to a multiple of the window, builds a mask that is quadratic in
length, and copies its scores several times. None of that is needed when only [CLS] is global.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

# A block scores three reaches of keys for each query. Up to about this many, scoring every key
# is cheaper than cutting blocks.
_BANDED_REACHES = 4


def first_state(encoder: Any, ids: Tensor, real: Tensor) -> Tensor:
    """Return [CLS]'s last state, after the pooler if there is one. It attends globally."""
    kind = encoder.config.model_type
    if kind not in ("bert", "longformer") or getattr(encoder.config, "is_decoder", False):
        encoded = encoder(input_ids=ids, attention_mask=real.long())
        pooled = getattr(encoded, "pooler_output", None)
        return encoded.last_hidden_state[:, 0] if pooled is None else pooled

    states, layers = encoder.embeddings(input_ids=ids), encoder.encoder.layer
    whole = _bert_layer if kind == "bert" else _longformer_layer
    for layer in layers:
        run = _last_layer if layer is layers[-1] else whole
        if encoder.training and layer.gradient_checkpointing:
            states = checkpoint(run, layer, states, real, use_reentrant=False)
        else:
            states = run(layer, states, real)
    return states[:, 0] if encoder.pooler is None else encoder.pooler(states)


def _last_layer(layer: Any, states: Tensor, real: Tensor) -> Tensor:
    attention = layer.attention.self
    if hasattr(attention, "query_global"):
        projections = (attention.query_global, attention.key_global, attention.value_global)
        heads, dropout = attention.num_heads, attention.dropout
    else:
        projections = (attention.query, attention.key, attention.value)
        heads, dropout = attention.num_attention_heads, attention.dropout.p
    attended = attend_from_first(projections, heads, states, real, dropout * layer.training)
    return _feed_forward(layer, attended[:, None], states[:, :1])


def _longformer_layer(layer: Any, states: Tensor, real: Tensor) -> Tensor:
    return _feed_forward(layer, attend(layer.attention.self, states, real), states)


def _bert_layer(layer: Any, states: Tensor, real: Tensor) -> Tensor:
    attention = layer.attention.self
    query, key, value = (
        projection(states).unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2)
        for projection in (attention.query, attention.key, attention.value)
    )
    dropout = attention.dropout.p * layer.training
    attended = scaled_dot_product_attention(query, key, value, real[:, None, None], dropout)
    return _feed_forward(layer, attended.transpose(1, 2).flatten(2), states)


def _feed_forward(layer: Any, attended: Tensor, states: Tensor) -> Tensor:
    states = layer.attention.output(attended, states)
    return layer.output(layer.intermediate(states), states)


def attend(attention: Any, states: Tensor, real: Tensor) -> Tensor:
    """Compute what a `LongformerSelfAttention` would, with the first token global."""
    dropout = attention.dropout if attention.training else 0.0
    reach = attention.one_sided_attn_window_size
    query, key, value = (
        projection(states).unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)
        for projection in (attention.query, attention.key, attention.value)
    )
    local = _banded if states.shape[1] <= _BANDED_REACHES * reach else _blocked
    output = local(query, key, value, real, reach, dropout)
    output = output.transpose(1, 2).flatten(2)
    projections = (attention.query_global, attention.key_global, attention.value_global)
    first = attend_from_first(projections, attention.num_heads, states, real, dropout)
    output = torch.cat([first[:, None].to(output.dtype), output[:, 1:]], dim=1)
    return output * real[..., None]


def attend_from_first(
    projections: tuple[Any, Any, Any], n_heads: int, states: Tensor, real: Tensor, dropout: float
) -> Tensor:
    """Let the first token read the whole text, through projections to query, key and value.

    With one query, the key projection can be applied to that query and the value projection to
    the weighted sum, which spares projecting every token twice.
    """
    to_query, key, value = projections
    heads = (n_heads, key.out_features // n_heads)
    query = to_query(states[:, 0]).unflatten(-1, heads) / heads[1] ** 0.5
    probe = torch.einsum("bhd,hdw->bhw", query, key.weight.unflatten(0, heads))
    scores = probe @ states.mT + (query * key.bias.view(heads)).sum(-1, keepdim=True)
    shares = scores.masked_fill(~real[:, None], -torch.inf).softmax(-1, dtype=torch.float32)
    shares = nn.functional.dropout(shares.to(states.dtype), dropout)
    output = torch.einsum("bhw,hdw->bhd", shares @ states, value.weight.unflatten(0, heads))
    # After dropout the shares no longer add up to one.
    return (output + shares.sum(-1, keepdim=True) * value.bias.view(heads)).flatten(1)


def _banded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    real: Tensor,
    reach: int,
    dropout: float,
) -> Tensor:
    """Score every pair of tokens, and mask those that lie too far apart."""
    positions = torch.arange(real.shape[1], device=real.device)
    near = (positions[:, None] - positions).abs() <= reach
    near[:, 0] = True
    visible = _unmask_padding(near & real[:, None, :], real)
    return scaled_dot_product_attention(query, key, value, visible[:, None], dropout)


def _blocked(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    real: Tensor,
    reach: int,
    dropout: float,
) -> Tensor:
    """Score each block of `reach` queries against itself and its two neighbours."""
    batch, length = real.shape
    visible = _block_mask(real, reach)
    output = scaled_dot_product_attention(
        _blocks(query.transpose(1, 2), reach).flatten(0, 1).transpose(1, 2),
        _key_blocks(key, reach),
        _key_blocks(value, reach),
        visible.flatten(0, 1)[:, None],
        dropout,
    )
    tokens = output.transpose(1, 2).unflatten(0, (batch, -1)).flatten(1, 2)
    return tokens[:, :length].transpose(1, 2)


def _blocks(tokens: Tensor, size: int, margin: int = 0) -> Tensor:
    """Cut the second axis into blocks, with `margin` blocks of zeros at each end."""
    ends = (margin * size, margin * size + -tokens.shape[1] % size)
    return pad(tokens, (0, 0) * (tokens.ndim - 2) + ends).unflatten(1, (-1, size))


def _neighbourhoods(tokens: Tensor, size: int) -> Tensor:
    """Give each block the first token of the text, the block before, itself and the one after."""
    blocks = _blocks(tokens, size, margin=1)
    first = tokens[:, None, :1].expand(-1, blocks.shape[1] - 2, *[-1] * (tokens.ndim - 1))
    return torch.cat([first, blocks[:, :-2], blocks[:, 1:-1], blocks[:, 2:]], dim=2)


def _key_blocks(heads: Tensor, size: int) -> Tensor:
    return _neighbourhoods(heads.transpose(1, 2), size).flatten(0, 1).transpose(1, 2)


def _block_mask(real: Tensor, reach: int) -> Tensor:
    """Say which keys of its neighbourhood each query sees: (batch, blocks, queries, keys)."""
    queries = torch.arange(reach, device=real.device)
    keys = torch.arange(-reach, 2 * reach, device=real.device)
    near = pad((queries[:, None] - keys).abs() <= reach, (1, 0), value=True)
    usable = _neighbourhoods(real, reach)
    # The first token has a column of its own, and would count twice in the two blocks near it.
    usable[:, 0, 1 + reach] = usable[:, 1, 1] = False
    return _unmask_padding(near & usable[:, :, None, :], _blocks(real, reach))


def _unmask_padding(visible: Tensor, real: Tensor) -> Tensor:
    """Let padding attend to every key, since a fully masked row is NaN in some kernels."""
    return visible | ~real[..., None]
