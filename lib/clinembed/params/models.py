"""Settings of the classifiers. Defaults are the thesis's."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from clinembed.params.base import Count, Name, Positive, Settings, Share, Training


class Override(Settings):
    """Other settings for some embeddings or tasks. An empty list matches all of them."""

    embeddings: list[Name] = Field(default=[])
    tasks: list[Name] = Field(default=[])
    set: dict[str, Any]


class Model(Settings):
    overrides: list[Override] = Field(default=[])

    @model_validator(mode="after")
    def _overrides_are_valid(self) -> Self:
        for override in self.overrides:
            self.model_validate(self.model_dump(exclude={"overrides"}) | override.set)
        return self

    def settings_for(self, task: str, embedding: str) -> dict[str, Any]:
        settings = self.model_dump(exclude={"overrides"})
        for override in self.overrides:
            if task in (override.tasks or [task]) and embedding in (
                override.embeddings or [embedding]
            ):
                settings |= override.set
        return self.model_validate(settings).model_dump(mode="json", exclude={"overrides"})


class Rules(Model):
    negation_window: Count = 30


class Learned(Model):
    select: Literal["loss", "average_precision"] = "loss"  # on the validation fold


class Linear(Learned):
    # The inverse strengths C of the L2 penalty to choose among.
    strengths: list[Positive] = Field(default=[10.0**power for power in range(-4, 5)], min_length=1)
    unpenalised: bool = True
    class_weights: bool = False


class Tfidf(Linear):
    ngrams: Count = 2
    characters: bool = True  # whether it may choose the pieces of words instead
    # Those of an L1 penalty on the presence of each n-gram, which it may choose instead.
    l1_strengths: list[Positive] = Field(default=[0.1, 1.0, 10.0, 100.0])
    unpenalised: bool = False


class Hybrid(Linear):
    strengths: list[Positive] = Field(default=[0.3, 3.0, 100.0], min_length=1)
    unpenalised: bool = False
    class_weights: bool = True


class Logistic(Linear):
    pooling: Literal["auto", "sum", "mean"] = "auto"  # auto sums for one label, else averages
    standardise: bool = False


class Evidence(Rules):
    # Those that the validation fold may prefer to the default. A larger one is a weaker penalty.
    strengths: list[Positive] = Field(default=[0.3, 1.0, 3.0])


class Neural(Learned, Training):
    loss: Literal["cross_entropy", "weighted", "dice"] = "cross_entropy"
    min_steps: Count = 200  # with few labels, epochs are added until there are so many updates
    oversample: Share = 0.0  # a rarer label's positives are repeated up to about this share


class BiLstm(Neural):
    epochs: Count = 30
    batch_size: Count = 256
    learning_rate: Positive = 1e-3
    schedule: Literal["linear", "one_cycle", "constant"] = "one_cycle"
    hidden: Count = 128
    layers: Count = 2
    dropout: Share = 0.3
    max_length: Count = 4096
    standardise: bool = False


class Bert(Neural):
    max_length: Annotated[int, Field(ge=8)] = 512
    pooling: Literal["first", "mean"] = "first"  # a sentence encoder was trained for the mean
    head_learning_rate: Positive | None = None  # of the new last layer


class Windows(Bert):
    batch_size: Count = 8
    max_length: Annotated[int, Field(ge=8)] = 4096
    window: Annotated[int, Field(ge=8)] = 512


class Longformer(Bert):
    batch_size: Count = 8
    max_length: Annotated[int, Field(ge=8)] = 4096
    window: Annotated[int, Field(gt=0, multiple_of=2)] = 512


class Estimator(Model):
    """A scikit-learn estimator, or a function that returns one, by its import path."""

    estimator: Annotated[str, Field(pattern=r"^\w+(\.\w+)*[.:]\w+$")]
    arguments: dict[str, Any] = Field(default={})
    reads: Literal["text", "vectors"] = "text"
    title: str | None = None
    folder: str | None = None  # where its module is, if that is not installed


class Predictions(Model):
    """A file with `id` and, for each label, LABEL or LABEL_probability."""

    predictions: str
    title: str | None = None
    seconds_per_1000: Positive | None = None


class Prompted(Model):
    """A language model, by its name on the server. Only the environment gives the address."""

    prompted: Annotated[str, Field(min_length=1)]
    title: str | None = None
    context: Count = 4096  # tokens
    max_tokens: Count = 200  # of a reply
    hint: bool = False  # whether it is told what the keyword rule finds
    examples: Annotated[int, Field(ge=0)] = 0
    parallel: Count = 4
    timeout: Positive = 300.0  # seconds


class Student(Evidence):
    """The evidence model, trained also on a labeller's answers for other reports."""

    teacher: Name
    title: str | None = None
    # A teacher's errors would loosen the usual penalty, and then be learned.
    strength: Positive = 0.3
    reports: Count = 5000  # the most that the teacher labels
