"""Every kind of job. Raise a version when a change to the code changes that kind's results."""

from clinembed.jobs.job import Kind

_CORPUS = "clinembed.corpus.build"
_STATIC = "clinembed.embeddings.static.jobs"
_CONTEXTUAL = "clinembed.embeddings.contextual"
_INTRINSIC = "clinembed.tasks.intrinsic"
_FOLD = "clinembed.tasks.classification.folds:run_fold"

CORPUS = Kind("corpus", 1, f"{_CORPUS}:prepare_corpus")
IMPORT = Kind("import", 1, "clinembed.corpus.importing:import_corpus", local=True)
EXAMPLES = Kind("examples", 1, f"{_CORPUS}:prepare_examples", local=True)
LABEL = Kind("label", 1, "clinembed.corpus.labels:gather_label", local=True)
LABELLED = Kind("labelled", 1, "clinembed.corpus.datasets:choose_labelled")
DATASET = Kind("dataset", 1, "clinembed.corpus.datasets:make_dataset")
TEXT = Kind("text", 1, f"{_CORPUS}:gather_text")

_ANNOTATION = "clinembed.tasks.annotation"
REPORT_TYPE = Kind("report_type", 1, f"{_ANNOTATION}.pool:keep_report_type")
POOL = Kind("pool", 1, f"{_ANNOTATION}.pool:draw_pool")
REPLAY = Kind("replay", 1, f"{_ANNOTATION}.replay:replay")

TRAINED = {
    "word2vec": Kind("word2vec", 1, f"{_STATIC}:train"),
    "fasttext": Kind("fasttext", 1, f"{_STATIC}:train"),
    "jose": Kind("jose", 1, f"{_STATIC}:train"),
    "glove": Kind("glove", 1, f"{_STATIC}:train"),
    "ppmi_svd": Kind("ppmi_svd", 1, f"{_STATIC}:train"),
    "radbert": Kind("radbert", 1, f"{_CONTEXTUAL}.masked_lm:pretrain_radbert", neural=True),
    "further": Kind("further", 1, f"{_CONTEXTUAL}.masked_lm:pretrain_further", neural=True),
    "elmo": Kind("elmo", 1, f"{_CONTEXTUAL}.elmo.jobs:pretrain_elmo", neural=True),
}
VECTOR_FILE = Kind("vector_file", 1, f"{_STATIC}:read_file")
WORDPIECE_TABLE = Kind("wordpiece_table", 1, f"{_STATIC}:read_table")
JOINED = Kind("joined", 1, f"{_STATIC}:join_parts")
ENCODER = Kind("encoder", 1, f"{_CONTEXTUAL}.public:import_encoder")
RELEASED_ELMO = Kind("released_elmo", 1, f"{_CONTEXTUAL}.elmo.jobs:import_elmo")

CLASSIFIERS = {
    "rules": Kind("rules", 1, _FOLD),
    "tfidf": Kind("tfidf", 1, _FOLD),
    "logistic": Kind("logistic", 2, _FOLD),
    "bilstm": Kind("bilstm", 1, _FOLD, neural=True),
    "bert": Kind("bert", 2, _FOLD, neural=True),
    "longformer": Kind("longformer", 2, _FOLD, neural=True),
}
EXPORT = Kind("export", 1, "clinembed.tasks.classification.export:refit", neural=True)

PAIRS = Kind("pairs", 1, f"{_INTRINSIC}.benchmarks:store_pairs")
PROMPTS = Kind("prompts", 1, f"{_INTRINSIC}.cloze_prompts:make_prompts")
CLOZE = Kind("cloze", 1, f"{_INTRINSIC}.cloze_guesses:guess", neural=True)

_CONCEPTS = "clinembed.tasks.concepts"
CONCEPTS = Kind("concepts", 1, f"{_CONCEPTS}.corpora:store_corpus")
TAGGERS = {
    "dictionary": Kind("dictionary_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger"),
    "static": Kind("static_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger", neural=True),
    "elmo": Kind("elmo_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger", neural=True),
    "bert": Kind("bert_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger", neural=True),
}
SENSES = Kind("senses", 1, f"{_CONCEPTS}.senses:embed_word", neural=True)
TAGGER_EXPORT = Kind("tagger_export", 1, f"{_CONCEPTS}.export:pack")
