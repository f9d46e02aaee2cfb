"""Masked-language pre-training: from scratch (RadBERT), or further from a checkpoint."""

import itertools
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, BertConfig, BertForMaskedLM, BertTokenizer

from clinembed.corpus.build import stream_texts
from clinembed.corpus.shared_words import only_shared, owned_texts, shared_words
from clinembed.embeddings.contextual.pretraining import Sequences, pretrain, unigram_loss
from clinembed.embeddings.contextual.transformer import (
    load_network,
    load_tokenizer,
    pieces_of,
    position_limit,
    special_ends,
)
from clinembed.embeddings.contextual.wordpiece import mask_tokens, train_wordpieces
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.jobs.job import Work
from clinembed.params.embeddings import FurtherPretrained, MaskedPretraining, RadBert
from clinembed.training.batches import Rows, pad
from clinembed.training.layers import use_quick_dropout
from clinembed.training.loop import Batch, Examples


def logits_at(
    network: Any, ids: torch.Tensor, mask: torch.Tensor, chosen: torch.Tensor
) -> torch.Tensor:
    """Score the vocabulary at the chosen positions alone.

    In a small model that last product outweighs all the layers, and 85% of it would go unused.
    """
    output_layer = network.get_output_embeddings()
    hook = output_layer.register_forward_pre_hook(lambda _, states: states[0][chosen])
    try:
        logits = network(input_ids=ids, attention_mask=mask.long()).logits
    finally:
        hook.remove()
    return logits[chosen] if logits.ndim == 3 else logits  # some heads bypass the layer's call


class MaskedLoss(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, chosen: torch.Tensor, targets: torch.Tensor
    ) -> torch.Tensor:
        logits = logits_at(self.network, ids, mask, chosen)
        return torch.nn.functional.cross_entropy(logits.float(), targets, reduction="sum")


def pretrain_radbert(work: Work) -> None:
    settings = RadBert.model_validate(work.settings["model"])
    shared = shared_words(owned_texts(work.inputs["text"]))
    texts = (only_shared(text, shared) for text in stream_texts(work.inputs["text"], False))
    vocabulary = train_wordpieces(texts, settings.vocabulary)
    tokenizer = BertTokenizer(vocab=vocabulary, do_lower_case=True, model_max_length=512)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=settings.hidden,
        num_hidden_layers=settings.layers,
        num_attention_heads=settings.heads,
        intermediate_size=4 * settings.hidden,
        hidden_dropout_prob=settings.dropout,
        attention_probs_dropout_prob=settings.dropout,
    )
    torch.manual_seed(work.settings["seed"])
    _pretrain(work, BertForMaskedLM(config), tokenizer, settings)


def pretrain_further(work: Work) -> None:
    settings = FurtherPretrained.model_validate({**work.settings["model"], "base": "base"})
    base = work.inputs["base"]
    whole, loading = load_network(base, output_loading_info=True)
    pooler = None if loading["missing_keys"] else getattr(whole, "pooler", None)
    del whole
    torch.manual_seed(work.settings["seed"])
    try:
        network, loading = load_network(base, AutoModelForMaskedLM, output_loading_info=True)
    except ValueError as error:
        raise InputError("its base is not a masked language model; choose a BERT") from error
    if loading["missing_keys"]:
        warnings.warn(
            "Its base was published without the layers that predict masked words, so those "
            "started from random weights. The first steps may have disturbed the encoder.",
            stacklevel=1,
        )
    if pooler is not None:  # masked words do not train it, but a classifier starts from it
        network.base_model.pooler = pooler.requires_grad_(False)
    _pretrain(work, network, load_tokenizer(base), settings)


def _pretrain(work: Work, network: Any, tokenizer: Any, settings: MaskedPretraining) -> None:
    room = min(settings.max_length, position_limit(network)) - tokenizer.num_special_tokens_to_add()
    train, held_out = (
        Sequences(_pieces(tokenizer, stream_texts(work.inputs["text"], side)), room)
        for side in (False, True)
    )

    def save(folder: Any) -> None:
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)

    use_quick_dropout(network)
    examples = (masked_examples(side, tokenizer, settings.mask_rate) for side in (train, held_out))
    summary = pretrain(work, MaskedLoss(network), *examples, settings=settings, save=save)
    summary |= {
        "unigram_loss": unigram_loss(train.ids, held_out.ids, len(tokenizer)),
        "parameters": network.base_model.num_parameters(),
        "layers": network.config.num_hidden_layers,
        "width": network.config.hidden_size,
        "limit": position_limit(network),
        "predicts_masks": True,
    }
    write_json(work.out / "summary.json", summary)


def _pieces(tokenizer: Any, texts: Iterable[str]) -> Iterable[list[int]]:
    texts = iter(texts)
    while block := list(itertools.islice(texts, 512)):
        yield from pieces_of(tokenizer, block)


def masked_examples(sequences: Sequences, tokenizer: Any, rate: float) -> Examples:
    before, after = special_ends(tokenizer)
    ordinary = np.setdiff1d(np.arange(len(tokenizer)), tokenizer.all_special_ids)
    mask_id, pad_id = tokenizer.mask_token_id, tokenizer.pad_token_id

    def collate(rows: Rows, rng: np.random.Generator) -> Batch:
        ids, mask = pad([[*before, *sequences[row], *after] for row in rows], pad_id)
        eligible = mask.numpy() & ~np.isin(ids.numpy(), before + after)
        corrupted, chosen = mask_tokens(
            ids.numpy(), eligible, rng, mask_id=mask_id, replacements=ordinary, rate=rate
        )
        where = torch.from_numpy(chosen)
        tensors = {"ids": torch.from_numpy(corrupted), "mask": mask, "chosen": where}
        return tensors | {"targets": ids[where]}, int(chosen.sum())

    return Examples(sequences.lengths, collate)
