"""One entry for each classifier and each embedding method.

Params keys, kinds of job, names and styles all follow from these entries. Code is named as
"module:attribute" and imported on first use, so that reading a stored result never loads torch.
Raise an entry's `version` whenever the same settings would give another result.
"""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Literal

Representation = Literal["text", "vectors", "transformer", "elmo"]
NO_EMBEDDING = "none"  # the embedding of a model that reads the text itself


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    implementation: str
    settings: str  # the class of its params keys
    _: KW_ONLY
    version: int = 1
    neural: bool = False  # it trains with torch, on a GPU if there is one
    colour: str = "#6A3D9A"


@dataclass(frozen=True, kw_only=True)
class ClassifierEntry(Entry):
    """The implementation is a `Classifier`, built from a `Recipe`.

    One that is not `neural` reads a transformer frozen. On an embedding, a model is drawn in that
    embedding's colour and shape.
    """

    reads: tuple[Representation, ...]
    description: str = ""  # for the methods of a paper, where the title would not do
    phrase: str = "{model} on {embedding}"
    baseline: bool = False  # it closes every table of the other models
    keywords: Literal["unused", "optional", "required"] = "unused"
    external: bool = False  # its answers come from outside the study, so it cannot be exported
    fixed_threshold: float | None = None  # for a model whose scores are no probabilities
    marker: str = "P"
    line: str = "-"


@dataclass(frozen=True, kw_only=True)
class EmbeddingEntry(Entry):
    """The implementation is a job's function or, if the settings are `TrainedVectors`, a trainer.

    A trainer takes a `Corpus`, the settings and a seed, and returns `Vectors`.
    """

    gives: Representation = "vectors"
    folder: str | None = None  # in the store, if it is not the name


_MODELS, _CLASSIFY = "clinembed.params.models", "clinembed.classification.models"
_CLASSIFIERS = [
    ClassifierEntry(
        name="rules",
        title="Keywords with negation",
        description="a keyword rule that reads sections and negation",
        implementation=f"{_CLASSIFY}.rules:KeywordClassifier",
        settings=f"{_MODELS}:Rules",
        version=3,
        reads=("text",),
        baseline=True,
        keywords="required",
        fixed_threshold=0.5,
        colour="#222222",
        marker="X",
    ),
    ClassifierEntry(
        name="tfidf",
        title="TF-IDF",
        description="logistic regression on n-grams (TF-IDF)",
        implementation=f"{_CLASSIFY}.tfidf:TfidfClassifier",
        settings=f"{_MODELS}:Tfidf",
        version=3,
        reads=("text",),
        baseline=True,
        colour="#8a8a8a",
        marker="D",
    ),
    ClassifierEntry(
        name="logistic",
        title="Logistic",
        description="logistic regression on pooled embeddings",
        implementation=f"{_CLASSIFY}.pooled:on_any_embedding",
        settings=f"{_MODELS}:Logistic",
        version=3,
        reads=("vectors", "transformer"),
        marker="o",
        line=":",
    ),
    ClassifierEntry(
        name="hybrid",
        title="Words and embedding",
        description="logistic regression on TF-IDF joined to a pooled embedding",
        implementation=f"{_CLASSIFY}.tfidf:HybridClassifier",
        settings=f"{_MODELS}:Hybrid",
        reads=("vectors", "transformer"),
        phrase="TF-IDF with {embedding}",
        marker="D",
        line="-.",
    ),
    ClassifierEntry(
        name="evidence",
        title="Evidence model",
        description="an evidence model that learns corrections to the keyword rule",
        implementation=f"{_CLASSIFY}.evidence.study:StudyEvidence",
        settings=f"{_MODELS}:Evidence",
        version=2,
        reads=("text", "vectors", "transformer"),
        phrase="{model} with {embedding}",
        keywords="optional",
        colour="#B2182B",
        marker="*",
        line="--",
    ),
    ClassifierEntry(
        name="bilstm",
        title="BiLSTM",
        implementation=f"{_CLASSIFY}.bilstm:BiLstmClassifier",
        settings=f"{_MODELS}:BiLstm",
        version=2,
        reads=("vectors",),
        neural=True,
    ),
    ClassifierEntry(
        name="bert",
        title="BERT",
        implementation=f"{_CLASSIFY}.bert:BertClassifier",
        settings=f"{_MODELS}:Bert",
        version=2,
        reads=("transformer",),
        neural=True,
        phrase="Fine-tuned {embedding}",
        marker="^",
        line="--",
    ),
    ClassifierEntry(
        name="longformer",
        title="Longformer",
        implementation=f"{_CLASSIFY}.bert:LongformerClassifier",
        settings=f"{_MODELS}:Longformer",
        version=2,
        reads=("transformer",),
        neural=True,
        phrase="Longformer from {embedding}",
        line="-.",
    ),
    ClassifierEntry(
        name="windows",
        title="Windows",
        description="a fine-tuned encoder that reads a report in windows, and pools them",
        implementation=f"{_CLASSIFY}.bert:WindowClassifier",
        settings=f"{_MODELS}:Windows",
        reads=("transformer",),
        neural=True,
        phrase="{embedding} in windows",
    ),
]
# What stands in for a classifier where the label is one class of several, or a number.
VARIANTS = {
    "evidence of classes": f"{_CLASSIFY}.evidence.classes:StudyClasses",
    "evidence of number": "clinembed.values.model:StudyValues",
    "rules of number": "clinembed.values.model:NearestNumber",
}
# The user's own scikit-learn estimators share this entry, each under a name of its own.
ESTIMATOR = ClassifierEntry(
    name="estimator",
    title="{name}",
    implementation=f"{_CLASSIFY}.estimator:EstimatorClassifier",
    settings=f"{_MODELS}:Estimator",
    version=2,
    reads=("text",),
)


def _method(
    name: str, title: str, code: str, keys: str, colour: str, **more: Any
) -> EmbeddingEntry:
    code, keys = f"clinembed.embeddings.{code}", f"clinembed.params.embeddings:{keys}"
    return EmbeddingEntry(name, title, code, keys, colour=colour, **more)


_bert = partial(_method, gives="transformer")
_elmo = partial(_method, gives="elmo")
# The colours are Okabe and Ito's and Paul Tol's muted ones. Both sets are colour-blind safe.
_EMBEDDINGS = [
    _method("word2vec", "word2vec", "static.gensim_models:train_word2vec", "Word2Vec", "#0072B2"),
    _method("fasttext", "fastText", "static.gensim_models:train_fasttext", "FastText", "#E69F00"),
    _method("jose", "JoSE", "static.jose:train_jose", "Jose", "#009E73"),
    _method("glove", "GloVe", "static.glove:train_glove", "Glove", "#CC79A7"),
    _method("ppmi_svd", "PPMI-SVD", "static.ppmi:train_ppmi_svd", "PpmiSvd", "#56B4E9"),
    _method(
        "vectors",
        "Vectors",
        "static.jobs:read_file",
        "VectorFile",
        "#117733",
        folder="vector_file",
        version=2,
    ),
    _method("wordpiece_table", "Pieces", "static.jobs:read_table", "WordPieceTable", "#999933"),
    _method("joined", "Joined", "static.jobs:join_parts", "Joined", "#44AA99"),
    _bert(
        "encoder",
        "Encoder",
        "contextual.transformer:import_encoder",
        "PublicEncoder",
        "#332288",
        version=2,
    ),
    _bert(
        "further",
        "BERT",
        "contextual.masked_lm:pretrain_further",
        "FurtherPretrained",
        "#AA4499",
        neural=True,
    ),
    _bert(
        "radbert",
        "RadBERT",
        "contextual.masked_lm:pretrain_radbert",
        "RadBert",
        "#D55E00",
        neural=True,
    ),
    _elmo(
        "elmo",
        "ELMo",
        "contextual.elmo_pretraining:pretrain_elmo",
        "TrainedElmo",
        "#882255",
        neural=True,
    ),
    _elmo(
        "elmo_files",
        "ELMo",
        "contextual.elmo_files:import_elmo",
        "ReleasedElmo",
        "#CC6677",
        folder="released_elmo",
    ),
]

CLASSIFIERS = {entry.name: entry for entry in _CLASSIFIERS}
EMBEDDINGS = {entry.name: entry for entry in _EMBEDDINGS}

# The models that get a name of the user's own, by the key that declares each kind. The
# implementation of an external one is a `Labeller`.
OWN_MODELS = {
    "estimator": ESTIMATOR,
    "predictions": ClassifierEntry(
        name="predictions",
        title="{name}",
        description="the model-labelled answers of “{name}” (read from a file)",
        implementation="clinembed.labellers.given:label",
        settings=f"{_MODELS}:Predictions",
        reads=("text",),
        external=True,
    ),
    "prompted": ClassifierEntry(
        name="prompted",
        title="{name}",
        description="the language model {prompted} (prompted at temperature 0)",
        implementation="clinembed.labellers.prompted:label",
        settings=f"{_MODELS}:Prompted",
        reads=("text",),
        external=True,
    ),
    "teacher": replace(
        CLASSIFIERS["evidence"],
        title="Evidence model taught by {teacher}",
        description="an evidence model that also learned from reports model-labelled by {teacher}",
        settings=f"{_MODELS}:Student",
        reads=("text",),
        colour=ESTIMATOR.colour,
    ),
}

# What a study does, in the order in which its jobs are started ahead of the chapters.
FEATURES = {
    "corpus": "clinembed.corpus.feature:Corpus",
    "embeddings": "clinembed.embeddings.feature:Embeddings",
    "intrinsic": "clinembed.intrinsic.feature:Intrinsic",
    "annotation": "clinembed.annotation.feature:Annotation",
    "classification": "clinembed.classification.feature:Classification",
    "concepts": "clinembed.concepts.feature:Concepts",
    "few_labels": "clinembed.classification.few_labels:FewLabels",
    "representations": "clinembed.classification.representations:Representations",
    "memorisation": "clinembed.memorisation.feature:Memorisation",
    "values": "clinembed.values.feature:Values",
    "findings": "clinembed.classification.findings:Findings",
    "labellers": "clinembed.labellers.feature:Labellers",
    "hypotheses": "clinembed.study.hypotheses:Hypotheses",
    "export": "clinembed.study.exporting:Export",
}
