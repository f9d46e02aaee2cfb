"""Jobs that each store one set of static vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clinembed.corpus.build import stream_texts
from clinembed.corpus.tokens import tokenize
from clinembed.embeddings.static.train import train_vectors
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import Unavailable
from clinembed.jobs.job import Work
from clinembed.sources.download import fetch_url


@dataclass(frozen=True)
class _Tokenised:
    """Stored text that can be streamed any number of times."""

    folder: Path

    def __iter__(self) -> Iterator[list[str]]:
        return map(tokenize, stream_texts(self.folder))


def train(work: Work) -> None:
    documents = _Tokenised(work.inputs["text"])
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
    load_vectors(path, words=_needed_words(work), **options).save(work.out)


def read_table(work: Work) -> None:
    from clinembed.embeddings.static.wordpiece_table import wordpiece_vectors

    wordpiece_vectors(work.inputs["base"], _needed_words(work)).save(work.out)


def join_parts(work: Work) -> None:
    from clinembed.embeddings.static.joined import join

    join([Vectors.load(work.inputs[str(i)]) for i in range(len(work.inputs))]).save(work.out)
