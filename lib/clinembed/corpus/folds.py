"""Stratified folds that never split a group, and the roles that folds play in each round."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from clinembed.errors import InputError
from clinembed.text.tokens import fingerprint

Rows = NDArray[np.int64]


class Roles(NamedTuple):
    """Row numbers for one round of nested validation."""

    train: Rows
    validation: Rows
    test: Rows
    n_removed: int


def text_groups(texts: Iterable[str]) -> Rows:
    """Number the texts so that repeats, up to case, spacing and punctuation, share a number."""
    digests = [blake2b(fingerprint(text).encode(), digest_size=16).digest() for text in texts]
    return pd.factorize(np.array(digests, dtype=object))[0]


def make_folds(
    texts: Iterable[str],
    labels: ArrayLike,
    groups: ArrayLike | None = None,
    n_folds: int = 5,
    seed: int = 42,
) -> Rows:
    """Return each document's test fold, from 0 to `n_folds - 1`.

    This is iterative stratification (Sechidis et al. 2011) with a group as the unit: the rarest
    label is dealt out first, each group to the fold that has least of that label. Without
    `groups`, repeated texts are the groups.
    """
    texts = list(texts)
    indicators = _indicators(labels)
    group = text_groups(texts) if groups is None else pd.factorize(np.asarray(groups))[0]
    if not len(texts) == len(indicators) == len(group):
        raise InputError(
            f"there are {len(texts)} texts, {len(indicators)} labels and {len(group)} groups; "
            "give one of each for every document"
        )
    if (group < 0).any():
        raise InputError(f"document {int(np.argmin(group))} has no group; give every one a group")
    n_groups = len(set(group))
    if not 2 <= n_folds <= n_groups:
        raise InputError(f"cannot make {n_folds} folds from {n_groups} groups; ask for 2 or more")

    # The last column counts documents, so groups with no label are dealt out by size.
    counts = np.zeros((n_groups, indicators.shape[1] + 1), dtype=np.int64)
    np.add.at(counts, group, np.column_stack([indicators, np.ones(len(group), dtype=np.int64)]))
    rng = np.random.default_rng(seed)
    held = np.zeros((n_folds, counts.shape[1]), dtype=np.int64)
    fold = np.full(n_groups, -1, dtype=np.int64)
    while (fold < 0).any():
        left = counts[fold < 0].sum(axis=0)
        label = int(np.argmin(np.where(left > 0, left, left.max() + 1)))
        members = rng.permutation(np.flatnonzero((fold < 0) & (counts[:, label] > 0)))
        for member in members[np.argsort(-counts[members, label], kind="stable")]:
            emptiest = np.lexsort((rng.random(n_folds), held[:, -1], held[:, label]))[0]
            fold[member] = emptiest
            held[emptiest] += counts[member]
    return fold[group]


def _indicators(labels: ArrayLike) -> Rows:
    """Return a 0/1 column for each label, or for each class of a one-dimensional label."""
    values = np.asarray(labels)
    if pd.isna(values).any():
        raise InputError("a label is blank; leave unlabelled documents out of the folds")
    if values.ndim == 1:
        return pd.get_dummies(values).to_numpy(dtype=np.int64)
    if values.ndim != 2 or not np.isin(values, (0, 1)).all():
        raise InputError("labels must be one class a document, or a 0/1 column for each label")
    return values.astype(np.int64)


def nested_roles(
    texts: Iterable[str], folds: ArrayLike, test_fold: int, tested: ArrayLike = True
) -> Roles:
    """One fold tests, the next validates, and the rest train.

    Where groups are patients, a text can recur in another fold. Rows that repeat a test text
    are then taken out of training and validation, and counted. A row that is not `tested` only
    trains, in the rounds in which its fold does; fold -1 always does.
    """
    fold, text = np.asarray(folds), text_groups(texts)
    test, fair = fold == test_fold, np.asarray(tested, dtype=bool)
    repeats = np.isin(text, text[test & fair]) & ~test
    validation = fold == (test_fold + 1) % (fold.max() + 1)
    return Roles(
        train=np.flatnonzero(~test & ~validation & ~repeats),
        validation=np.flatnonzero(validation & fair & ~repeats),
        test=np.flatnonzero(test & fair),
        n_removed=int(repeats.sum()),
    )
