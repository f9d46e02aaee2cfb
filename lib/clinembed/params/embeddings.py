"""Declarations of embeddings. Defaults are the papers' settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clinembed.params.base import Count, Name, Positive, Settings, Share
from clinembed.params.training import Training

ModelName = Literal["logistic", "bilstm", "bert", "longformer", "tagger"]
Origin = Literal["general", "clinical", "reports"]


class Declared(Settings):
    """These keys say how an embedding is shown and used, so changing them retrains nothing."""

    title: str | None = None
    models: list[ModelName] | None = None  # None means every model that can read it
    tasks: list[Name] | None = None  # None means every classification task


class Public(Declared):
    origin: Origin = "general"


class Trained(Declared):
    text: Name = "reports"


class TrainedVectors(Trained):
    method: Literal["word2vec", "fasttext", "jose", "glove", "ppmi_svd"]
    dimensions: Count = 200
    window: Count = 5
    epochs: Count = 10
    min_count: Count = 5
    learning_rate: Positive | None = None
    sample: Share = 1e-3
    negatives: Count = 5
    architecture: Literal["skipgram", "cbow"] = "skipgram"
    buckets: Count = 2_000_000
    workers: Count = 1


class VectorFile(Public):
    method: Literal["vectors"]
    path: str | None = None
    url: str | None = None
    sha256: str | None = None
    member: str | None = None
    strip_tags: bool = False
    family: Literal["word2vec", "glove", "fasttext"] | None = (
        None  # its row beside clinical vectors
    )
    homepage: str | None = None  # where a person can get a file that has no direct address

    @model_validator(mode="after")
    def _located(self) -> Self:
        if not (self.path or self.url or self.homepage):
            raise ValueError("give the file's 'path' or 'url'")
        return self


class WordPieceTable(Declared):
    method: Literal["wordpiece_table"]
    base: Name


class Joined(Declared):
    method: Literal["joined"]
    parts: Annotated[list[Name], Field(min_length=2)]


class PublicEncoder(Public):
    method: Literal["encoder"]
    hub: str | None = None
    revision: str = "main"
    path: str | None = None  # a local folder, which wins over `hub`

    @model_validator(mode="after")
    def _located(self) -> Self:
        if not (self.hub or self.path):
            raise ValueError("give the model's name under 'hub', or its folder under 'path'")
        return self


class Pretraining(Trained, Training):
    learning_rate: Positive = 1e-4
    warmup: Share = 0.06
    checkpoint_every: Count = 20_000


class MaskedPretraining(Pretraining):
    max_length: Annotated[int, Field(ge=8, le=512)] = 512
    mask_rate: Annotated[float, Field(gt=0, lt=1)] = 0.15


class RadBert(MaskedPretraining):
    method: Literal["radbert"]
    vocabulary: Count = 30_522
    layers: Count = 12
    hidden: Count = 768
    heads: Count = 12
    dropout: Share = 0.1

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.hidden % self.heads:
            raise ValueError(f"hidden ({self.hidden}) must be a multiple of heads ({self.heads})")
        return self


class FurtherPretrained(MaskedPretraining):
    method: Literal["further"]
    base: Name


class TrainedElmo(Pretraining):
    method: Literal["elmo"]
    learning_rate: Positive = 1e-3
    character_dimensions: Count = 16
    filters: list[Count] = Field(default=[32, 32, 64, 128, 256, 512, 512], min_length=1)
    highways: Count = 2
    hidden: Count = 4096
    projection: Count = 512
    clip: Positive | None = 3.0
    dropout: Share = 0.1
    min_count: Count = 5
    max_length: Count = 64

    @model_validator(mode="after")
    def _projection_fits(self) -> Self:
        if self.projection >= self.hidden:
            raise ValueError(f"projection ({self.projection}) must be below hidden ({self.hidden})")
        return self


class ReleasedElmo(Public):
    method: Literal["elmo_files"]
    options: str  # each is a path or an address
    weights: str


Static = TrainedVectors | VectorFile | WordPieceTable | Joined
Transformer = PublicEncoder | RadBert | FurtherPretrained
Contextual = Transformer | TrainedElmo | ReleasedElmo
Embedding = Annotated[Static | Contextual, Field(discriminator="method")]
