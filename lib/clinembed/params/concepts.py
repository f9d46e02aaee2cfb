"""Settings of concept extraction. Defaults are those of Si et al. 2019."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clinembed.params.base import Count, Name, Positive, Settings, Share, Training

Scheme = Literal["bio", "biohd"]


class ConceptCorpus(Settings):
    """A built-in `source`, or the user's own files. A split that is not given is drawn."""

    title: str | None = None
    source: Literal["openi", "ncbi_disease", "bc5cdr", "maccrobat", "chia"] | None = None
    train: str | None = None
    development: str | None = None
    test: str | None = None
    restricted: str | None = None  # where to apply for a corpus that cannot be downloaded
    types: Annotated[dict[str, str], Field(min_length=1)] | None = None  # keeps and renames these
    sample: Count | None = None
    schemes: Annotated[list[Scheme], Field(min_length=1)] = Field(default=["bio"])
    embeddings: list[Name] | None = None  # None means all of them

    @model_validator(mode="after")
    def _located(self) -> Self:
        own = self.train or self.development or self.test
        if (self.source and own) or not (
            self.source or self.train or (self.restricted and not own)
        ):
            raise ValueError(
                "give either a built-in 'source', or the path of your files under 'train'"
            )
        return self


class Tagger(Training):
    hidden: Count = 512
    dropout: Share = 0.5
    epochs: Count = 100
    patience: Count | None = 5
    learning_rate: Positive = 1e-3
    schedule: Literal["linear", "one_cycle", "constant"] = "constant"
    decay: Annotated[float, Field(gt=0, le=1)] = 0.9  # the rate's factor after each epoch
    weight_decay: Share = 0.0


class StaticTagger(Tagger):
    characters: Count = 25
    standardise: bool = False


class ElmoTagger(Tagger):
    pass


class BertTagger(Tagger):
    encoder_learning_rate: Positive = 3e-5
    max_length: Annotated[int, Field(ge=8)] = 512


class Taggers(Settings):
    dictionary: Settings | None = None
    static: StaticTagger | None = None
    elmo: ElmoTagger | None = None
    bert: BertTagger | None = None


class Checkpoints(Settings):
    corpus: Name
    embeddings: list[Name]
    points: Annotated[int, Field(ge=2)] = 3  # evenly spaced, the last being the finished model


class Senses(Settings):
    word: str
    sentences: Annotated[dict[str, Annotated[list[str], Field(min_length=2)]], Field(min_length=2)]

    @model_validator(mode="after")
    def _word_occurs(self) -> Self:
        for sense, sentences in self.sentences.items():
            for place, sentence in enumerate(sentences, start=1):
                if self.word.lower() not in re.findall(r"[^\W_]+", sentence.lower()):
                    raise ValueError(f"sentence {place} of '{sense}' lacks the word '{self.word}'")
        return self


class Concepts(Settings):
    corpora: dict[Name, ConceptCorpus] = Field(default={})
    taggers: Taggers = Taggers()
    checkpoints: Checkpoints | None = None
    senses: Senses | None = None  # None means the built-in sentences on "cold"
