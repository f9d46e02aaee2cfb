"""The job that has one masked language model fill in every prompt."""

from typing import Any

import pandas as pd
import torch
from transformers import AutoModelForMaskedLM

from clinembed.corpus.build import read_summary
from clinembed.embeddings.contextual.masked_lm import logits_at
from clinembed.embeddings.contextual.transformer import (
    load_network,
    load_tokenizer,
    pieces_of,
    position_limit,
    special_ends,
)
from clinembed.errors import Unavailable
from clinembed.files import write_json
from clinembed.intrinsic.cloze_prompts import PROMPTS
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance
from clinembed.readers.prompts import MASK, accepted_answers
from clinembed.training.batches import pad, sorted_batches
from clinembed.training.device import pick_device

_GUESSES = 5


def is_one_token(tokenizer: Any, word: str) -> bool:
    (ids,) = pieces_of(tokenizer, [" " + word])
    return len(ids) == 1 and ids[0] != tokenizer.unk_token_id


@torch.no_grad()
def top_guesses(network: Any, tokenizer: Any, prompts: list[str]) -> list[list[str]]:
    """Return the five likeliest tokens for each blank. A prompt that is too long gets none."""
    before, after = special_ends(tokenizer)
    encoded = []
    for prompt in prompts:
        left, right = prompt.split(MASK)
        first, second = pieces_of(tokenizer, [left.rstrip(), right])
        encoded.append([*before, *first, tokenizer.mask_token_id, *second, *after])
    fitting = [i for i, ids in enumerate(encoded) if len(ids) <= position_limit(network)]
    guesses: list[list[str]] = [[] for _ in prompts]
    batches = sorted_batches([len(encoded[i]) for i in fitting], 32)
    for done, rows in enumerate(batches):
        advance(done / len(batches))
        padded = pad([encoded[fitting[row]] for row in rows], tokenizer.pad_token_id)
        ids, mask = (tensor.to(network.device) for tensor in padded)
        logits = logits_at(network, ids, mask, ids == tokenizer.mask_token_id)
        logits[:, tokenizer.all_special_ids] = -torch.inf
        for row, best in zip(rows, logits.topk(_GUESSES).indices.tolist(), strict=True):
            guesses[fitting[row]] = [tokenizer.decode([token]).strip().lower() for token in best]
    return guesses


def guess(work: Work) -> None:
    folder = work.inputs["encoder"]
    if not read_summary(folder)["predicts_masks"]:
        raise Unavailable("It was published without the layer that predicts a masked word.")
    tokenizer = load_tokenizer(folder)
    network = load_network(folder, AutoModelForMaskedLM).to(pick_device(work.context.device)).eval()
    prompts = pd.read_parquet(work.inputs["prompts"] / PROMPTS)
    words = {word for answer in prompts["answer"] for word in accepted_answers(answer.lower())}
    words.update(read_summary(work.inputs["prompts"])["frequent"])
    result = {
        "guesses": top_guesses(network, tokenizer, prompts["prompt"].tolist()),
        "one_token": sorted(word for word in words if is_one_token(tokenizer, word)),
    }
    write_json(work.out / "summary.json", result)
