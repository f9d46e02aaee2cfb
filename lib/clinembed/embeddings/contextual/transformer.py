"""Any transformers encoder: copying it into the store, and a vector for each word of a sentence."""

import itertools
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from transformers import AutoModel, AutoModelForMaskedLM

from clinembed.datasets.checkpoints import load_network, load_tokenizer
from clinembed.datasets.hub import fetch_model
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.jobs.job import Work
from clinembed.training.batches import pad, sorted_batches

# The files in which sentence-transformers keeps its list of modules, its length limit and prompts.
MODULES = "modules.json"
READING = "sentence_bert_config.json"
PROMPTS = "config_sentence_transformers.json"


@contextmanager
def reading_encoder(folder: Path) -> Iterator[None]:
    """Turn any failure in this block into an `InputError` that names the folder."""
    try:
        yield
    except Exception as error:  # a damaged file raises whatever its own parser does
        raise InputError(
            f"{folder} is not a transformers encoder with its tokenizer "
            f"({str(error).splitlines()[0]}). Give a folder written by save_pretrained."
        ) from error


def position_limit(network: Any) -> int:
    """Return the most tokens that a network reads. RoBERTa reserves its first positions."""
    config = network.config
    if config.is_encoder_decoder or not hasattr(network.base_model, "embeddings"):
        raise InputError(
            f"this is a {config.model_type} model, which is no encoder of BERT's kind. Choose "
            "one such as BERT, RoBERTa, DeBERTa, MPNet or ModernBERT."
        )
    padding = getattr(network.base_model.embeddings, "padding_idx", None)
    return int(config.max_position_embeddings - (0 if padding is None else padding + 1))


def special_ends(tokenizer: Any) -> tuple[list[int], list[int]]:
    """Return the special tokens that go before and after a text, such as [CLS] and [SEP]."""
    marked = tokenizer("a", return_special_tokens_mask=True)
    ids, special = marked["input_ids"], marked["special_tokens_mask"]
    return ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]


def pieces_of(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    """Return each text's ids, without special tokens. A literal "[SEP]" is ordinary text."""
    options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
    return list(tokenizer(list(texts), **options)["input_ids"]) if len(texts) else []


def word_pieces(tokenizer: Any, words: Sequence[str]) -> list[list[int]]:
    """Give each word at least one piece: a zero-width word has none of its own."""
    # The space matters to byte-level tokenizers.
    spaced = [" " + word.encode("utf-8", "replace").decode() for word in words]
    return [ids or [tokenizer.unk_token_id] for ids in pieces_of(tokenizer, spaced)]


class TransformerEncoder:
    """A word's vector is the mean of its pieces' vectors in the top layer."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network, self.tokenizer = network.eval(), tokenizer

    @classmethod
    def load(cls, folder: str | Path) -> "TransformerEncoder":
        return cls(load_network(folder), load_tokenizer(folder))

    @property
    def dimensions(self) -> int:
        return int(self.network.config.hidden_size)

    def embed(self, sentences: Sequence[Sequence[str]]) -> list[NDArray[np.float32]]:
        """Return a row for each word of each sentence. A long one is read in windows."""
        words = [word_pieces(self.tokenizer, sentence) for sentence in sentences]
        states = self._states([list(itertools.chain(*pieces)) for pieces in words])
        embedded = []
        for pieces, rows in zip(words, states, strict=True):
            ends = np.cumsum([0, *map(len, pieces)])
            means = [rows[start:end].mean(axis=0) for start, end in itertools.pairwise(ends)]
            embedded.append(np.array(means, dtype=np.float32).reshape(-1, self.dimensions))
        return embedded

    @torch.no_grad()
    def _states(self, texts: list[list[int]]) -> list[NDArray[np.float32]]:
        before, after = special_ends(self.tokenizer)
        room = position_limit(self.network) - len(before) - len(after)
        windows = [(i, at) for i, ids in enumerate(texts) for at in range(0, len(ids), room)]
        inputs = [before + texts[i][at : at + room] + after for i, at in windows]
        states = [np.zeros((len(ids), self.dimensions), dtype=np.float32) for ids in texts]
        for rows in sorted_batches([len(ids) for ids in inputs], 16):
            ids, mask = pad([inputs[row] for row in rows], self.tokenizer.pad_token_id)
            device = self.network.device
            output = self.network(input_ids=ids.to(device), attention_mask=mask.long().to(device))
            for row, hidden in zip(rows, output.last_hidden_state.cpu().numpy(), strict=True):
                i, at = windows[row]
                states[i][at : at + room] = hidden[len(before) : len(inputs[row]) - len(after)]
        return states


def _copy_head(source: Path, target: Path) -> None:
    """Copy the pooling and later modules unchecked, since fine-tuning does not need them."""
    for pattern in (MODULES, READING, PROMPTS, "[1-9]_*/*"):
        for file in source.glob(pattern):
            copy = target / file.relative_to(source)
            copy.parent.mkdir(exist_ok=True)
            if file.suffix in (".json", ".safetensors"):
                shutil.copyfile(file, copy)
            elif file.name == "pytorch_model.bin":  # the store holds no pickles
                save_file(
                    torch.load(file, "cpu", weights_only=True), copy.parent / "model.safetensors"
                )


def import_encoder(work: Work) -> None:
    """Store a public or local encoder as safetensors, so that later changes to it do not matter."""
    if "path" in work.locations:
        folder = Path(work.locations["path"])
    else:
        folder = fetch_model(work.settings["hub"], work.settings["revision"], work.context)
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} has no readable config.json; give a model's folder")
    with reading_encoder(folder):
        tokenizer = load_tokenizer(folder)
        network, loading = load_network(folder, AutoModel, output_loading_info=True)
        _copy_head(folder, work.out)
    limit = position_limit(network)
    if lost := [key for key in loading["missing_keys"] if not key.startswith("pooler.")]:
        raise InputError(f"{folder}: its weights lack {len(lost)} tensors, such as {min(lost)}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{folder} has no vocabulary; add its vocab.txt or tokenizer.json")

    summary = {
        "parameters": network.num_parameters(),
        "layers": network.config.num_hidden_layers,
        "width": network.config.hidden_size,
        "limit": limit,
        "predicts_masks": False,
        "commit": folder.name if folder.parent.name == "snapshots" else None,
    }
    try:
        masked, head = load_network(folder, AutoModelForMaskedLM, output_loading_info=True)
    except ValueError:
        pass  # the architecture has no masked-language head
    else:
        if not head["missing_keys"]:
            if getattr(network, "pooler", None) is not None and not loading["missing_keys"]:
                masked.base_model.pooler = network.pooler
            network, summary["predicts_masks"] = masked, True
    network.save_pretrained(work.out)
    tokenizer.save_pretrained(work.out)
    write_json(work.out / "summary.json", summary)
    if reading := work.settings.get("reading"):
        from clinembed.embeddings.contextual.frozen import FrozenEncoder  # it imports this module

        FrozenEncoder.load(work.out, "cpu", **reading).save_head(work.out)
