"""Turn a BERT into a Longformer that reads long reports, with no further pre-training."""

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel, LongformerConfig, LongformerModel

from clinembed.errors import InputError

_POSITIONS = "embeddings.position_embeddings.weight"
_INHERITED_SETTINGS = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "type_vocab_size",
    "initializer_range",
    "layer_norm_eps",
)


def to_longformer(model: nn.Module, max_length: int = 4096, window: int = 512) -> LongformerModel:
    """Return a Longformer with copies of the weights of a BERT, or of the BERT inside `model`.

    The position table is repeated out to `max_length` tokens, and the global projections start
    as copies of the local ones. `window` is a total width: a token sees half of it on each side,
    so the result equals the BERT on input of up to half the window.

    Pass a `global_attention_mask` that marks `[CLS]` when classifying. Without it, a shallow
    model cannot see the end of a long report.
    """
    bert = _find_bert(model)
    if not isinstance(window, int) or window < 2 or window % 2:
        raise InputError(f"window must be a positive even number, such as 512, not {window!r}.")
    if not isinstance(max_length, int) or max_length < 1:
        raise InputError(f"max_length must be a positive whole number, not {max_length!r}.")

    config = _longformer_config(bert.config, max_length, window)
    longformer = LongformerModel(config, add_pooling_layer=bert.pooler is not None)
    longformer.to(device=bert.device, dtype=bert.dtype)

    weights = bert.state_dict()
    weights[_POSITIONS] = _repeat_positions(weights[_POSITIONS], max_length, config.pad_token_id)
    for name, target in longformer.state_dict().items():
        source = weights[name.replace("_global.", ".")]
        assert source.shape == target.shape, f"{name}: {source.shape} is not {target.shape}"
        target.copy_(source)
    return longformer.train(bert.training)


def _find_bert(model: object) -> BertModel:
    modules = model.modules() if isinstance(model, nn.Module) else ()
    berts = [module for module in modules if isinstance(module, BertModel)]
    if len(berts) != 1:
        raise InputError(
            f"to_longformer needs a BertModel, or a model that holds exactly one, but got a "
            f"{type(model).__name__}. Load a BERT checkpoint with BertModel.from_pretrained."
        )
    config = berts[0].config
    if config.is_decoder or getattr(config, "position_embedding_type", "absolute") != "absolute":
        raise InputError(
            "to_longformer needs a BERT encoder with absolute positions, but this one is a "
            "decoder or has relative positions. Choose another checkpoint."
        )
    return berts[0]


def _longformer_config(bert: BertConfig, max_length: int, window: int) -> LongformerConfig:
    padding_id = bert.pad_token_id or 0
    return LongformerConfig(
        **{name: getattr(bert, name) for name in _INHERITED_SETTINGS},
        attention_window=window,
        max_position_embeddings=padding_id + 1 + max_length,
        pad_token_id=padding_id,
        # The defaults are RoBERTa's ids, which mean other tokens in a BERT vocabulary.
        bos_token_id=None,
        eos_token_id=None,
        sep_token_id=None,
    )


def _repeat_positions(table: Tensor, max_length: int, padding_id: int) -> Tensor:
    """Longformer numbers positions from the padding id plus one, where BERT starts at zero."""
    unused = table.new_zeros(padding_id + 1, table.shape[1])
    return torch.cat([unused, table[torch.arange(max_length) % len(table)]])
