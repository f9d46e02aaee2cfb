"""Every kind of job. Raise a version when a change to the code changes that kind's results.

Classifiers and embeddings have their versions in the catalogue.
"""

from clinembed.catalogue import EMBEDDINGS, ClassifierEntry
from clinembed.jobs.job import Kind
from clinembed.params.embeddings import Declared, TrainedVectors

_CORPUS = "clinembed.corpus.build"
_INTRINSIC = "clinembed.tasks.intrinsic"
FOLD = "clinembed.tasks.classification.folds:run_fold"

CORPUS = Kind("corpus", 2, f"{_CORPUS}:prepare_corpus")
IMPORT = Kind("import", 5, "clinembed.corpus.importing:import_corpus", local=True)
EXAMPLES = Kind("examples", 5, f"{_CORPUS}:prepare_examples", local=True)
LABEL = Kind("label", 2, "clinembed.corpus.labels:gather_label", local=True)
STRATA = Kind("strata", 2, "clinembed.corpus.strata:classify_corpus")
LABELLED = Kind("labelled", 2, "clinembed.corpus.datasets:choose_labelled")
DATASET = Kind("dataset", 2, "clinembed.corpus.datasets:make_dataset")
TEXT = Kind("text", 2, f"{_CORPUS}:gather_text")

_ANNOTATION = "clinembed.tasks.annotation"
REPORT_TYPE = Kind("report_type", 1, f"{_ANNOTATION}.pool:keep_report_type")
POOL = Kind("pool", 1, f"{_ANNOTATION}.pool:draw_pool")
REPLAY = Kind("replay", 5, f"{_ANNOTATION}.replay:replay")

EXPORT = Kind("export", 4, "clinembed.tasks.classification.export:refit", neural=True)
COMBINED = Kind("combined", 2, "clinembed.tasks.classification.combined:combine")
SENTENCES = Kind("sentences", 2, "clinembed.embeddings.sentences:encode_sentences", neural=True)
TERMS = Kind("terms", 1, "clinembed.embeddings.sentences:encode_terms", neural=True)
NEGBIO = Kind("negbio", 1, "clinembed.corpus.negbio:make_split")

PAIRS = Kind("pairs", 1, f"{_INTRINSIC}.benchmarks:store_pairs")
PROMPTS = Kind("prompts", 1, f"{_INTRINSIC}.cloze_prompts:make_prompts")
CLOZE = Kind("cloze", 1, f"{_INTRINSIC}.cloze_guesses:guess", neural=True)

_CONCEPTS = "clinembed.tasks.concepts"
CONCEPTS = Kind("concepts", 3, f"{_CONCEPTS}.corpora:store_corpus")
TAGGERS = {
    "dictionary": Kind("dictionary_tagger", 2, f"{_CONCEPTS}.jobs:run_tagger"),
    "static": Kind("static_tagger", 2, f"{_CONCEPTS}.jobs:run_tagger", neural=True),
    "elmo": Kind("elmo_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger", neural=True),
    "bert": Kind("bert_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger", neural=True),
}
SENSES = Kind("senses", 1, f"{_CONCEPTS}.senses:embed_word", neural=True)
TAGGER_EXPORT = Kind("tagger_export", 3, f"{_CONCEPTS}.export:pack")


def of_classifier(entry: ClassifierEntry) -> Kind:
    return Kind(entry.name, entry.version, FOLD, entry.neural)


def of_another_fit(entry: ClassifierEntry, function: str) -> Kind:
    """Its job has the classifier's version among its settings."""
    return Kind(
        function.split(":")[1], 1, f"clinembed.tasks.classification.{function}", entry.neural
    )


def of_embedding(declared: Declared) -> Kind:
    entry, function = EMBEDDINGS[declared.method], "clinembed.embeddings.static.jobs:train"
    if not isinstance(declared, TrainedVectors):
        function = entry.implementation
    return Kind(entry.folder or entry.name, entry.version, function, entry.neural)
