"""Opening the tokenizer and the network in a folder that transformers saved."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from tokenizers.models import WordPiece
from transformers import AutoModel, AutoTokenizer, BertConfig, logging
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from clinembed.files import read_json

_CAPITALS = 0.01  # a cased vocabulary has tens of percent, an uncased one a few stray symbols


def load_tokenizer(folder: str | Path) -> Any:
    """A WordPiece tokenizer that does not state its case gets that of its vocabulary.

    transformers would assume one, and which depends on its version: BioBERT's capitals would be
    lost, or every capitalised word would be unknown to an uncased BERT.
    """
    load = partial(AutoTokenizer.from_pretrained, folder, local_files_only=True, **_typed(folder))
    tokenizer = load()
    stated = get_tokenizer_config(folder, local_files_only=True)
    model = tokenizer.backend_tokenizer.model if tokenizer.is_fast else None
    if "do_lower_case" in stated or not isinstance(model, WordPiece):
        return tokenizer
    pieces = tokenizer.get_vocab()
    cased = sum(piece.istitle() and piece.isalpha() for piece in pieces) > _CAPITALS * len(pieces)
    return load(do_lower_case=not cased)


def load_network(folder: str | Path, kind: Any = AutoModel, **options: Any) -> Any:
    """Load without transformers' report: an unused head or a new pooler is expected here.

    Left to itself on a GPU, transformers fetches compiled kernels from the hub and runs them.
    """
    options |= {"local_files_only": True, "use_kernels": False, "dtype": torch.float32}
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        return kind.from_pretrained(folder, **options, **_typed(folder))
    finally:
        logging.set_verbosity(verbosity)


def _typed(folder: str | Path) -> dict[str, Any]:
    """Early BERT checkpoints, BlueBERT's and BioBERT's among them, do not name their type."""
    config = read_json(Path(folder) / "config.json")
    if "model_type" in config or not (Path(folder) / "vocab.txt").is_file():
        return {}
    return {"config": BertConfig.from_dict(config)}
