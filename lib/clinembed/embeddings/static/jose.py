"""JoSE: word, context and document vectors trained together on the unit sphere (Meng et al. 2019).

A word u should be nearer to its anchor a, a context word or its document, than a random word n is.
With f = u·a and h = n·a, the loss is max(0, margin - f + h).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinembed.embeddings.static.kernels import (
    LINE,
    Lanes,
    Span,
    aligned,
    inlined,
    kernel,
    load,
    prefetch,
    run_epochs,
    spread,
    store,
    total,
)
from clinembed.embeddings.static.stream import Corpus, Counts, Ids
from clinembed.embeddings.static.vectors import Matrix, Vectors, unit_rows
from clinembed.errors import InputError
from clinembed.params.embeddings import Jose

_BATCH = 20_000
_PROBES, _PROBE_WORDS = 100, 300
_LAST_RATE = 1e-4  # as a share of the first
_AHEAD = 2  # how many steps early a negative word's row is fetched
_ONE = np.float32(1)

Floats = NDArray[np.floating]


class Noise(NamedTuple):
    """Walker's alias table: a uniform draw w stands with chance `stay[w]`, else is `other[w]`."""

    stay: Matrix
    other: Ids


class Plan(NamedTuple):
    """What every span is trained with. Rows of `table` are words, then contexts, then documents."""

    table: Matrix
    ids: Ids
    offsets: Counts
    keep: Floats
    noise: Noise
    window: int
    negatives: int
    margin: float
    rate: float
    epochs: int


def train_jose(corpus: Corpus, settings: Jose, seed: int) -> Vectors:
    """Return unit word vectors, and in `documents` a unit vector for each document, in order.

    A document in which no word reaches the minimum count keeps its random starting vector.
    Give reports as separate documents: a single one draws every word towards its own vector.
    """
    n_words, dimensions = len(corpus.words), settings.dimensions
    plan = Plan(
        table=_random_directions(2 * n_words + corpus.n_documents, dimensions, seed),
        ids=corpus.ids,
        offsets=corpus.offsets,
        keep=keep_chances(corpus.counts, settings.sample),
        noise=Noise(*alias_table(corpus.counts**0.75)),
        window=int(settings.window),
        negatives=int(settings.negatives),
        margin=float(settings.margin),
        rate=float(settings.rate),
        epochs=int(settings.epochs),
    )

    def train(epoch: int, span: Span) -> int:
        return _train_span(plan, epoch, *span, _random_state(seed, 1 + epoch, span))[1]

    steps, losses = 0.0, []
    for taken in run_epochs(train, corpus.batches(_BATCH), settings):
        steps += taken
        if (loss := _measure_loss(plan, seed)) is not None:
            losses.append(loss)
    if not steps:
        raise InputError(
            f"The corpus is too small for JoSE: sample={settings.sample} leaves nothing to learn "
            f"from its {len(corpus.ids):,} words. Give more text, or set sample=0."
        )
    # Threads that wrote to one row at once may have left it a little off the sphere.
    words = unit_rows(plan.table[:n_words, :dimensions])
    documents = unit_rows(plan.table[2 * n_words :, :dimensions])
    return Vectors(corpus.words, words, documents=documents, losses=losses)


def _measure_loss(plan: Plan, seed: int) -> float | None:
    """Return the mean loss on a fixed sample of the training text, or None if that is empty.

    The running loss would mislead. Each step lowers the loss of the next ones on the same word,
    more so at a high rate, so it rises as the rate falls even though the vectors improve.
    """
    frozen, size = plan._replace(rate=0.0), len(plan.ids)
    starts = range(0, size, max(size // _PROBES, _PROBE_WORDS))
    spans = [(start, min(start + _PROBE_WORDS, size)) for start in starts]
    parts = [_train_span(frozen, 0, *span, _random_state(seed, 0, span)) for span in spans]
    loss, terms = np.sum(parts, axis=0)
    return float(loss / terms) if terms else None


def _random_state(seed: int, stream: int, span: Span) -> NDArray[np.uint64]:
    """Give each span draws of its own, which do not depend on the thread that takes it."""
    return np.random.default_rng([seed, stream, *span]).integers(2**64, size=1, dtype=np.uint64)


def keep_chances(counts: Counts, sample: float) -> Floats:
    """Return the chance that each word survives word2vec's subsampling."""
    if not sample:
        return np.ones(len(counts))
    rarity = sample * counts.sum() / counts
    return np.minimum(np.sqrt(rarity) + rarity, 1.0)


def alias_table(weights: Floats) -> tuple[Matrix, Ids]:
    """Lay out draws in proportion to `weights`, in a table small enough to stay in the cache."""
    stay = (weights * len(weights) / weights.sum()).tolist()
    other = list(range(len(weights)))
    short = [word for word, share in enumerate(stay) if share < 1]
    spare = [word for word, share in enumerate(stay) if share >= 1]
    while short and spare:
        word, donor = short.pop(), spare.pop()
        other[word] = donor
        stay[donor] -= 1 - stay[word]
        (short if stay[donor] < 1 else spare).append(donor)
    return np.array(stay, dtype=np.float32), np.array(other, dtype=np.int32)


def _random_directions(rows: int, dimensions: int, seed: int) -> Matrix:
    table = aligned(rows, dimensions)
    start = np.random.default_rng(seed).standard_normal((rows, dimensions), dtype=np.float32)
    table[:, :dimensions] = unit_rows(start)
    return table


@inlined
def _uniform(state: NDArray[np.uint64]) -> float:
    """Draw from [0, 1) by SplitMix64, which is several times cheaper than NumPy's generators."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def draw(noise: Noise, state: NDArray[np.uint64]) -> int:
    place = _uniform(state) * len(noise.stay)
    word = int(place)
    # Arithmetic in place of a branch, which the CPU could not predict.
    return word + (noise.other[word] - word) * (place - word >= noise.stay[word])


@inlined
def step(table: Matrix, u: int, n: int, a: int, margin: np.float32, rate: np.float32) -> np.float32:
    """Move three rows along the sphere if their loss is positive. Return that loss."""
    f_parts = h_parts = spread(0)
    for i in range(0, table.shape[1], LINE):
        f_parts += load(table, u, i) * load(table, a, i)
        h_parts += load(table, n, i) * load(table, a, i)
    f, h = total(f_parts), total(h_parts)
    loss = margin - f + h
    if loss <= 0 or rate == 0:
        return max(loss, np.float32(0))

    # Each new row is a mix of the old ones, so its length follows from their dot products and one
    # pass can both move and normalise. Lengths are measured, or rounding errors would grow.
    uu = nn = aa = dd = spread(0)
    for i in range(0, table.shape[1], LINE):
        old_u, old_n, old_a = load(table, u, i), load(table, n, i), load(table, a, i)
        uu += old_u * old_u
        nn += old_n * old_n
        aa += old_a * old_a
        dd += (old_u - old_n) * (old_u - old_n)
    u_size, n_size = rate * (_ONE - f), -rate * (h + h)
    if u == n:  # a word drawn as its own negative takes both steps
        u_size = n_size = u_size + n_size
    u_own, u_pull = _mix(u_size, f, total(uu), total(aa))
    n_own, n_pull = _mix(n_size, h, total(nn), total(aa))
    a_own, a_pull = _mix(rate * (_ONE - f + h), f - h, total(aa), total(dd))
    for i in range(0, table.shape[1], LINE):
        old_u, old_n, old_a = load(table, u, i), load(table, n, i), load(table, a, i)
        store(table, u, i, u_own * old_u + u_pull * old_a)
        store(table, n, i, n_own * old_n + n_pull * old_a)
        store(table, a, i, a_own * old_a + a_pull * (old_u - old_n))
    return loss


@inlined
def _mix(size: np.float32, xy: np.float32, xx: np.float32, yy: np.float32) -> tuple[Lanes, Lanes]:
    """Return p and q such that p x + q y is x + size (y - (x·y) x), scaled to length one."""
    own = _ONE - size * xy
    scale = _ONE / np.float32(
        math.sqrt(own * own * xx + (own + own) * size * xy + size * size * yy)
    )
    return spread(own * scale), spread(size * scale)


@inlined
def _train_document(
    plan: Plan, document: int, words: Ids, first: float, last: float, state: NDArray[np.uint64]
) -> tuple[float, int]:
    """Train on a document's surviving words, at a rate that falls from `first` to `last`."""
    table, noise, n_words = plan.table, plan.noise, len(plan.keep)
    margin = np.float32(plan.margin)
    queue = np.empty(_AHEAD, dtype=np.int64)
    for slot in range(_AHEAD):
        queue[slot] = draw(noise, state)
    loss, terms, slot = 0.0, 0, 0
    for centre in range(len(words)):
        word = words[centre]
        rate = np.float32(first + (last - first) * centre / len(words))
        reach = 1 + int(_uniform(state) * plan.window)
        for place in range(max(centre - reach, 0), min(centre + reach + 1, len(words))):
            # Neighbours are anchored to the centre's context vector, the centre to the document.
            anchor = 2 * n_words + document if place == centre else n_words + word
            for _ in range(plan.negatives):
                negative = queue[slot]
                queue[slot] = draw(noise, state)
                coming = queue[slot]
                for i in range(0, table.shape[1], LINE):
                    prefetch(table, coming, i)
                slot = (slot + 1) % _AHEAD
                if negative != word:
                    loss += float(step(table, words[place], negative, anchor, margin, rate))
                    terms += 1
    return loss, terms


@inlined
def _rate(plan: Plan, epoch: int, position: int) -> float:
    return plan.rate * max(1 - (epoch + position / len(plan.ids)) / plan.epochs, _LAST_RATE)


@kernel
def _train_span(
    plan: Plan, epoch: int, start: int, stop: int, state: NDArray[np.uint64]
) -> tuple[float, int]:
    """Train on `ids[start:stop]`. Return the summed loss and the number of its terms."""
    survivors = np.empty(stop - start, dtype=np.int32)
    document = int(np.searchsorted(plan.offsets, start, side="right")) - 1
    loss, terms = 0.0, 0
    while start < stop:
        end, kept = min(plan.offsets[document + 1], stop), 0
        for position in range(start, end):
            survivors[kept] = plan.ids[position]
            kept += _uniform(state) < plan.keep[plan.ids[position]]
        first, last = _rate(plan, epoch, start), _rate(plan, epoch, end)
        part = _train_document(plan, document, survivors[:kept], first, last, state)
        loss, terms = loss + part[0], terms + part[1]
        start, document = end, document + 1
    return loss, terms
