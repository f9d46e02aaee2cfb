"""Term pairs for a survey, proposed from a glossary by a vote of embeddings (Khan 2021, 3.1.5)."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError
from clinembed.intrinsic.review_sheet import FIXED_COLUMNS, check_model_names
from clinembed.readers.decoding import read_text
from clinembed.text.cleaning import prepare_text
from clinembed.text.tokens import tokenize

ALL_MODELS = "all models"
# scikit-learn's list has words that describe findings and anatomy.
_DESCRIPTIVE = {
    "back",
    "bottom",
    "empty",
    "front",
    "full",
    "side",
    "system",
    "thick",
    "thin",
    "top",
}
_STOP_WORDS = ENGLISH_STOP_WORDS - _DESCRIPTIVE
# A word starts with a letter and has a second character. A run of x marks a removed identifier.
_WORD = re.compile(r"(?!x{3,}$)[^\W\d_][\w-]*[^\W_]", re.IGNORECASE)


def read_glossary(path: str | Path) -> list[str]:
    """Return the words of a glossary in plain text."""
    if not (words := glossary_words(read_text(path))):
        raise InputError(f"{path}: the glossary has no words but stop words. Add its terms.")
    return words


def glossary_words(text: str) -> list[str]:
    """Return the distinct words in alphabetical order, prepared as the corpus is.

    Stop words, numbers, single letters and punctuation are left out.
    """
    return sorted(set(filter(_WORD.fullmatch, tokenize(prepare_text(text)))) - _STOP_WORDS)


def glossary_overlap(words: Iterable[str], models: Mapping[str, Vectors]) -> pd.DataFrame:
    """Count the glossary's words that each model saw, and in a last row those that all saw."""
    glossary = set(words)
    seen = {name: {w for w in glossary if _has(model, w)} for name, model in models.items()}
    rows = [(name, len(models[name]), len(found)) for name, found in seen.items()]
    shared = glossary.intersection(*seen.values())
    table = pd.DataFrame(
        [*rows, (ALL_MODELS, None, len(shared))], columns=["embedding", "vocabulary", "n_covered"]
    ).astype({"vocabulary": "Int64"})
    return table.assign(n_words=len(glossary), share=table["n_covered"] / len(glossary))


def propose_pairs(
    words: Iterable[str],
    own: Mapping[str, Vectors],
    others: Mapping[str, Vectors],
    seed: int,
    ranks: Sequence[int] = (1, 5, 50),
) -> pd.DataFrame:
    """Return a row for each word: `query`, `k`, a column a model, `choice`, `keep` and `note`.

    Each own model proposes its k-th nearest word, with k drawn from those ranks that every own
    vocabulary is large enough for. `choice` is the word with the most votes, given two or more and
    no tie, and is otherwise blank; a lone model decides alone. `keep` is false, and `note` says
    why, where any model lacks the query or the choice, or where the pair repeats an earlier one.
    """
    if not own:
        raise InputError("Proposing pairs needs an embedding trained on the corpus. Declare one.")
    check_model_names(own)
    pools = {name: _only_words(model) for name, model in own.items()}
    usable = _usable_ranks(ranks, pools)
    models = [*own.items(), *others.items()]
    proposed: set[frozenset[str]] = set()
    rows = []
    for query in dict.fromkeys(words):
        # A generator for each word keeps its rank the same when the glossary is edited.
        k = random.Random(f"{seed} {query}").choice(usable)
        candidates = {name: _neighbour(query, k, own[name], pools[name]) for name in own}
        choice = _vote(list(candidates.values()))
        pair = frozenset((query, choice))
        notes = _lacking([query, *candidates.values()], models)
        keep = not _lacking([query, choice], models) and pair not in proposed
        if pair in proposed:
            notes.append("repeats an earlier pair")
        if choice:
            proposed.add(pair)
        note = "; ".join(notes)
        rows.append((query, k, *candidates.values(), choice, keep, note))
    return pd.DataFrame(rows, columns=[*FIXED_COLUMNS[:2], *own, *FIXED_COLUMNS[2:]])


def _has(model: Vectors, word: str) -> bool:
    return model.find(word) is not None


def _only_words(model: Vectors) -> Vectors:
    rows = [row for row, word in enumerate(model.words) if _WORD.fullmatch(word)]
    return Vectors([model.words[row] for row in rows], model.matrix[rows])


def _usable_ranks(ranks: Sequence[int], pools: Mapping[str, Vectors]) -> list[int]:
    if not ranks or min(ranks) < 1:
        raise InputError(f"ranks must be whole numbers from 1, such as (1, 5, 50), not {ranks}.")
    name = min(pools, key=lambda name: len(pools[name]))
    if not (usable := [k for k in ranks if k < len(pools[name])]):
        raise InputError(
            f"'{name}' has {len(pools[name])} words, too few for a neighbour of rank "
            f"{min(ranks)}. Train it on more text, or give lower ranks."
        )
    return usable


def _neighbour(query: str, k: int, model: Vectors, pool: Vectors) -> str:
    """Return the k-th nearest word, or a blank if the model never saw the query."""
    if (vector := model.find(query)) is None:
        return ""
    nearest_first = (pool.words[row] for row in np.argsort(-(pool.unit @ vector), kind="stable"))
    others = (word for word in nearest_first if word.lower() != query.lower())
    return next((word for rank, word in enumerate(others, start=1) if rank == k), "")


def _vote(candidates: Sequence[str]) -> str:
    votes = Counter(filter(None, candidates))
    most = max(votes.values(), default=0)
    leaders = [word for word, count in votes.items() if count == most]
    return leaders[0] if len(leaders) == 1 and most >= min(2, len(candidates)) else ""


def _lacking(words: Sequence[str], models: Sequence[tuple[str, Vectors]]) -> list[str]:
    notes = []
    for word in dict.fromkeys(filter(None, words)):
        if names := [name for name, model in models if not _has(model, word)]:
            notes.append(f"'{word}' is not in {', '.join(names)}")
    return notes
