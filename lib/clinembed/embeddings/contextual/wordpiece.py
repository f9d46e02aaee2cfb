"""WordPiece vocabularies: training one, and reading a stored one without loading torch."""

import string
from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def _uncased(vocabulary: dict[str, int] | None = None) -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def split_into_pieces(text: str, vocabulary: dict[str, int]) -> list[str]:
    return list(_uncased(vocabulary).encode(text).tokens)


def train_wordpieces(texts: Iterable[str], size: int) -> dict[str, int]:
    """Return an uncased vocabulary of at most `size` pieces, the same one at every run."""
    tokenizer = _uncased()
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
