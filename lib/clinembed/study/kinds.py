"""Every kind of job. Raise a version when a change to the code changes that kind's results."""

from clinembed.jobs.job import Kind

_CORPUS = "clinembed.corpus.build"
_STATIC = "clinembed.embeddings.static.jobs"
_CONTEXTUAL = "clinembed.embeddings.contextual"
_INTRINSIC = "clinembed.tasks.intrinsic"
_FOLD = "clinembed.tasks.classification.folds:run_fold"

CORPUS = Kind("corpus", 1, f"{_CORPUS}:prepare_corpus")
LABELLED = Kind("labelled", 1, f"{_CORPUS}:choose_labelled")
DATASET = Kind("dataset", 1, f"{_CORPUS}:make_dataset")
TEXT = Kind("text", 1, f"{_CORPUS}:gather_text")

TRAINED = {
    "word2vec": Kind("word2vec", 1, f"{_STATIC}:train"),
    "fasttext": Kind("fasttext", 1, f"{_STATIC}:train"),
    "jose": Kind("jose", 1, f"{_STATIC}:train"),
    "glove": Kind("glove", 1, f"{_STATIC}:train"),
    "ppmi_svd": Kind("ppmi_svd", 1, f"{_STATIC}:train"),
    "radbert": Kind("radbert", 1, f"{_CONTEXTUAL}.masked_lm:pretrain_radbert"),
    "further": Kind("further", 1, f"{_CONTEXTUAL}.masked_lm:pretrain_further"),
    "elmo": Kind("elmo", 1, f"{_CONTEXTUAL}.elmo.jobs:pretrain_elmo"),
}
VECTOR_FILE = Kind("vector_file", 1, f"{_STATIC}:read_file")
WORDPIECE_TABLE = Kind("wordpiece_table", 1, f"{_STATIC}:read_table")
JOINED = Kind("joined", 1, f"{_STATIC}:join_parts")
ENCODER = Kind("encoder", 1, f"{_CONTEXTUAL}.public:import_encoder")
RELEASED_ELMO = Kind("released_elmo", 1, f"{_CONTEXTUAL}.elmo.jobs:import_elmo")

CLASSIFIERS = {
    "rules": Kind("rules", 1, _FOLD),
    "tfidf": Kind("tfidf", 1, _FOLD),
    "logistic": Kind("logistic", 1, _FOLD),
    "bilstm": Kind("bilstm", 1, _FOLD),
    "bert": Kind("bert", 1, _FOLD),
    "longformer": Kind("longformer", 1, _FOLD),
}
EXPORT = Kind("export", 1, "clinembed.tasks.classification.export:refit")

PAIRS = Kind("pairs", 1, f"{_INTRINSIC}.benchmarks:store_pairs")
PROMPTS = Kind("prompts", 1, f"{_INTRINSIC}.cloze_prompts:make_prompts")
CLOZE = Kind("cloze", 1, f"{_INTRINSIC}.cloze_guesses:guess")

_CONCEPTS = "clinembed.tasks.concepts"
CONCEPTS = Kind("concepts", 1, f"{_CONCEPTS}.corpora:store_corpus")
TAGGERS = {
    "dictionary": Kind("dictionary_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger"),
    "static": Kind("static_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger"),
    "elmo": Kind("elmo_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger"),
    "bert": Kind("bert_tagger", 1, f"{_CONCEPTS}.jobs:run_tagger"),
}
SENSES = Kind("senses", 1, f"{_CONCEPTS}.senses:embed_word")
TAGGER_EXPORT = Kind("tagger_export", 1, f"{_CONCEPTS}.export:pack")
