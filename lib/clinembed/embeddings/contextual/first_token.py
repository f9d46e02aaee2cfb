"""The last state of [CLS] alone, which is all that a classifier reads.

In the last layer no other token's output is needed. That spares nearly one layer's work: a
twelfth of BERT-base, and half of a model with two layers.
"""

from typing import Any

from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from clinembed.embeddings.contextual.windowed import attend, attend_from_first


def first_state(encoder: Any, ids: Tensor, real: Tensor) -> Tensor:
    """Return it after the pooler, where there is one. In a Longformer, [CLS] attends globally."""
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
