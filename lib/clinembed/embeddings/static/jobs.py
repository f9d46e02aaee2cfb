"""Jobs that each store one set of static vectors."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from clinembed.corpus.build import stream_texts
from clinembed.corpus.shared_words import is_published, owned_texts, shared_terms
from clinembed.datasets.download import fetch_url
from clinembed.embeddings.static.train import train_vectors
from clinembed.embeddings.static.vectors import FOR_MODELS, Vectors, join
from clinembed.errors import Unavailable
from clinembed.jobs.job import Work
from clinembed.text.tokens import tokenize


def _shared_tokens(folder: Path) -> set[str]:
    return shared_terms((owner, tokenize(text)) for owner, text in owned_texts(folder))


def train(work: Work) -> None:
    """Train vectors without the words of a single patient, which then affect no subword."""
    shared = _shared_tokens(work.inputs["text"])
    documents = (
        [word for word in tokenize(text) if word in shared]
        for text in stream_texts(work.inputs["text"])
    )
    vectors = train_vectors(
        documents=documents, seed=work.settings["seed"], **work.settings["model"]
    )
    vectors.save(work.out)


def _needed_words(work: Work) -> set[str]:
    """The words of the corpus, in their own case, and any others that the job names."""
    words = set(work.settings["words"])
    for text in stream_texts(work.inputs["corpus"]):
        words.update(tokenize(text, lower=False))
    return words | {word.lower() for word in words}


def _rare(work: Work, words: set[str]) -> set[str]:
    """Return the words, in lower case, that too few patients share for a model to hold them.

    Loaded vectors may be public, but the choice among them would reveal words of the reports.
    """
    corpus = work.inputs["corpus"]
    return set() if is_published(corpus) else set(map(str.lower, words)) - _shared_tokens(corpus)


def read_file(work: Work) -> None:
    from clinembed.embeddings.static.files import load_vectors

    settings = work.settings
    if "path" in work.locations:
        path = Path(work.locations["path"])
    elif settings["url"]:
        path = fetch_url(settings["url"], settings["sha256"], work.context)
    else:
        raise Unavailable(
            f"These vectors have no direct address. Get them from {settings['homepage']} and "
            "give the file as this embedding's 'path'."
        )
    options = {key: settings[key] for key in ("member", "strip_tags")}
    words = _needed_words(work)
    vectors = load_vectors(path, words=words, **options)
    vectors.save(work.out)
    if rare := _rare(work, words):
        part = vectors.without(rare)
        unseen = (word for word in words if word not in part and word.lower() not in rare)
        part.subwords = part.subwords and part.subwords.only_for(unseen)
        part.save(work.out / FOR_MODELS)


def read_table(work: Work) -> None:
    words = _needed_words(work)
    vectors = wordpiece_vectors(work.inputs["base"], words)
    vectors.save(work.out)
    # Words of one piece are there whatever the corpus, so only composed ones reveal it.
    if (rare := _rare(work, words)) and vectors.composed:
        vectors.composed = vectors.composed.without(rare)
        vectors.save(work.out / FOR_MODELS)


def join_parts(work: Work) -> None:
    parts = [work.inputs[str(i)] for i in range(len(work.inputs))]
    join(map(Vectors.load, parts)).save(work.out)
    if any((part / FOR_MODELS).is_dir() for part in parts):
        join(map(Vectors.for_model, parts)).save(work.out / FOR_MODELS)


def wordpiece_vectors(folder: Path, words: Iterable[str]) -> Vectors:
    """Return vectors from an encoder's table of pieces. A longer word gets its pieces' mean."""
    from clinembed.embeddings.contextual.transformer import load_network, load_tokenizer, pieces_of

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
