"""Static vectors read off an encoder's table of word pieces."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from clinembed.embeddings.contextual.transformer import load_network, load_tokenizer, pieces_of
from clinembed.embeddings.static.vectors import Vectors


def wordpiece_vectors(folder: Path, words: Iterable[str]) -> Vectors:
    """Words of one piece count as seen. The other `words` are composed, as a mean of pieces."""
    tokenizer = load_tokenizer(folder)
    table = load_network(folder).get_input_embeddings().weight.detach().numpy()
    ordinary = sorted(set(range(len(tokenizer))) - set(tokenizer.all_special_ids))
    own = [tokenizer.decode([piece]).strip() for piece in ordinary]
    # Under an uncased vocabulary, "Lung" is no second word: looking it up falls back to "lung".
    uncased = pieces_of(tokenizer, [" A"]) == pieces_of(tokenizer, [" a"])
    asked = sorted({word.lower() if uncased else word for word in words})
    candidates = [word for word in dict.fromkeys([*own, *asked]) if word]
    pieces = dict(zip(candidates, pieces_of(tokenizer, [f" {w}" for w in candidates]), strict=True))
    known = {word: ids for word, ids in pieces.items() if ids and tokenizer.unk_token_id not in ids}

    whole = [word for word, ids in known.items() if len(ids) == 1]
    split = [word for word in asked if len(known.get(word, ())) > 1]
    means = np.array([table[known[word]].mean(axis=0) for word in split], dtype=np.float32)
    composed = Vectors(split, means.reshape(len(split), table.shape[1]))
    return Vectors(whole, table[[known[word][0] for word in whole]], composed=composed)
