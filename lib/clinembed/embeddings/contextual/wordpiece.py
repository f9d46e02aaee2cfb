"""Word pieces without torch: training a vocabulary, reading a stored one, and masking pieces."""

import string
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
Ids = NDArray[np.int64]


def uncased_tokenizer(vocabulary: dict[str, int] | None = None) -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def train_wordpieces(texts: Iterable[str], size: int) -> dict[str, int]:
    """Return an uncased vocabulary of at most `size` pieces, the same one at every run."""
    tokenizer = uncased_tokenizer()
    # The trainer breaks ties by piece number, and numbers "##a" pieces in hash order unless they
    # are given beforehand. Giving them all also means that no prepared text meets [UNK].
    inner = string.ascii_lowercase + string.digits
    alphabet = [*inner, *string.punctuation, *(f"##{character}" for character in inner)]
    trainer = trainers.WordPieceTrainer(
        vocab_size=size, min_frequency=2, special_tokens=SPECIAL + alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return dict(tokenizer.get_vocab())


def read_tokenizer(folder: Path) -> Tokenizer:
    """Open a stored encoder's tokenizer, set neither to pad nor to truncate."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def mask_tokens(
    ids: Ids,
    eligible: NDArray[np.bool_],
    rng: np.random.Generator,
    *,
    mask_id: int,
    replacements: Ids,
    rate: float = 0.15,
) -> tuple[Ids, NDArray[np.bool_]]:
    """Return the corrupted ids, and where the model must predict.

    Of the chosen tokens 80% become the mask, 10% a random piece, and 10% stay as they are.
    """
    draws = np.where(eligible, rng.random(ids.shape), np.inf)
    chosen = draws < rate
    if eligible.any():
        chosen.flat[draws.argmin()] = True  # even the smallest batch has a target
    fate = rng.random(ids.shape)
    corrupted = np.where(chosen & (fate < 0.8), mask_id, ids)
    corrupted = np.where(chosen & (fate >= 0.9), rng.choice(replacements, ids.shape), corrupted)
    return corrupted, chosen
