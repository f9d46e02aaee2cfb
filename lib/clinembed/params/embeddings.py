"""Declarations of embeddings. Defaults are the papers' settings."""

import warnings
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from clinembed.params.base import Count, Name, Positive, Settings, Share, Training

Origin = Literal["general", "clinical", "reports"]
# In 0.1.0 every static method accepted all these keys, and had them all in its job's key.
_SHARED_IN_0_1: dict[str, Any] = {
    "dimensions": 200,
    "window": 5,
    "epochs": 10,
    "min_count": 5,
    "learning_rate": None,
    "sample": 1e-3,
    "negatives": 5,
    "architecture": "skipgram",
    "buckets": 2_000_000,
    "workers": 1,
}


class Declared(Settings):
    """These keys say how an embedding is shown and used, so changing them retrains nothing."""

    method: str
    title: str | None = None
    models: list[Name] | None = None  # None means every model that can read it
    tasks: list[Name] | None = None  # None means every classification task


class Public(Declared):
    origin: Origin = "general"


class Trained(Declared):
    text: Name = "reports"

    def job_settings(self) -> dict[str, Any]:
        """The keys that decide what is learned from the text."""
        return self.model_dump(exclude={"title", "models", "tasks", "text", "base"})


class TrainedVectors(Trained):
    dimensions: Count = 200
    window: Count = 5
    min_count: Count = 5
    workers: Count = 1

    @model_validator(mode="before")
    @classmethod
    def _ignore_other_methods_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        unused = [key for key in given if key in _SHARED_IN_0_1 and key not in cls.model_fields]
        for key in unused:
            if given[key] != _SHARED_IN_0_1[key]:
                method = given.get("method")
                warnings.warn(f"{method} has no use for '{key}'. Remove that key.", stacklevel=1)
        return {key: value for key, value in given.items() if key not in unused}

    def job_settings(self) -> dict[str, Any]:
        """Return the job's settings. Newer keys count only if changed, so job keys are stable."""
        changed = self.model_dump(exclude_defaults=True)
        own = super().job_settings().items()
        return _SHARED_IN_0_1 | {k: v for k, v in own if k in _SHARED_IN_0_1 or k in changed}


class GradientDescent(TrainedVectors):
    epochs: Count = 10
    learning_rate: Positive | None = None

    @property
    def rate(self) -> float:
        return self.learning_rate or 0.025


class NegativeSampling(GradientDescent):
    sample: Share = 1e-3
    negatives: Count = 5


class SkipgramOrCbow(NegativeSampling):
    architecture: Literal["skipgram", "cbow"] = "skipgram"


class Word2Vec(SkipgramOrCbow):
    method: Literal["word2vec"]


class FastText(SkipgramOrCbow):
    method: Literal["fasttext"]
    buckets: Count = 2_000_000


class Jose(NegativeSampling):
    method: Literal["jose"]
    margin: Positive = 0.15


class Glove(GradientDescent):
    method: Literal["glove"]
    x_max: Positive = 100.0

    @property
    def rate(self) -> float:
        return self.learning_rate or 0.05


class PpmiSvd(TrainedVectors):
    method: Literal["ppmi_svd"]


class VectorFile(Public):
    method: Literal["vectors"]
    path: str | None = None
    url: str | None = None
    sha256: str | None = None
    member: str | None = None
    strip_tags: bool = False
    # The method whose clinical vectors these are shown beside.
    family: Literal["word2vec", "glove", "fasttext"] | None = None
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
    # For reading it frozen, where its own files do not say these.
    prompt: str | None = None
    pooling: Literal["mean", "cls", "max", "lasttoken"] | None = None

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
