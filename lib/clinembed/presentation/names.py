"""What things are called in tables and figures."""

from collections import Counter

from clinembed.params import embeddings as declared
from clinembed.params.schema import Params
from clinembed.presentation.words import listing
from clinembed.results.classification import Result
from clinembed.results.concepts import Tagging
from clinembed.sources.catalog import SOURCES

MODELS = {
    "rules": "Keywords with negation",
    "tfidf": "TF-IDF",
    "logistic": "Logistic",
    "bilstm": "BiLSTM",
    "bert": "BERT",
    "longformer": "Longformer",
}
_PHRASES = {
    "logistic": "Logistic on {}",
    "bilstm": "BiLSTM on {}",
    "bert": "Fine-tuned {}",
    "longformer": "Longformer from {}",
}
_TAGGERS = {"static": "BiLSTM-CRF on {}", "elmo": "BiLSTM-CRF on {}", "bert": "{} under a BiLSTM"}
_CORPORA = {
    "openi": "Open-i",
    "ncbi_disease": "NCBI Disease",
    "bc5cdr": "BC5CDR",
    "maccrobat": "MACCROBAT",
    "chia": "Chia",
}
METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "rowwise_f1": "Row-wise F1",
    "auroc": "AUROC",
    "average_precision": "Average precision",
}
METHODS = {
    "word2vec": "word2vec",
    "fasttext": "fastText",
    "jose": "JoSE",
    "glove": "GloVe",
    "ppmi_svd": "PPMI-SVD",
    "radbert": "RadBERT",
    "elmo": "ELMo",
}


class Names:
    def __init__(self, params: Params) -> None:
        self.params = params
        titles = {name: self._title(name) for name in params.embeddings}
        uses = Counter(titles.values())
        self._titles = {n: t if uses[t] == 1 else f"{t} [{n}]" for n, t in titles.items()}

    def _title(self, name: str) -> str:
        entry = self.params.embeddings[name]
        if entry.title:
            return entry.title
        if isinstance(entry, declared.FurtherPretrained):
            return f"{self._title(entry.base)} + {entry.text}"
        if isinstance(entry, declared.Trained):
            return f"{METHODS[entry.method]} ({entry.text})"
        if isinstance(entry, declared.WordPieceTable):
            return f"{self._title(entry.base)} word pieces"
        if isinstance(entry, declared.Joined):
            return " + ".join(map(self._title, entry.parts))
        return name

    def embedding(self, name: str) -> str:
        return self._titles[name]

    def source(self, name: str) -> str:
        corpus = self.params.corpus
        if name == "reports" and corpus.own:
            return corpus.title or "the study's own reports"
        return SOURCES[corpus.source if name == "reports" else name].title

    def label(self, name: str) -> str:
        return self.params.labels[name].title or name.replace("_", " ")

    def task(self, name: str) -> str:
        labels = [self.label(label) for label in self.params.tasks[name].labels]
        if self.params.tasks[name].source == "mtsamples":
            return "the specialty of long documents"
        return listing(labels) if len(labels) <= 3 else f"the {len(labels)} labels of '{name}'"

    def result(self, result: Result, with_model: bool = True) -> str:
        if result.embedding not in self._titles or result.model in ("rules", "tfidf"):
            return MODELS[result.model]
        embedding = self.embedding(result.embedding)
        return _PHRASES[result.model].format(embedding) if with_model else embedding

    def concept_corpus(self, name: str) -> str:
        entry = self.params.concepts.corpora[name]
        title = entry.title or _CORPORA.get(entry.source or "", name)
        return (
            f"{title} (spans derived by rule, no gold standard)"
            if entry.source == "openi"
            else title
        )

    def tagger(self, run: Tagging, with_scheme: bool = True) -> str:
        if run.model == "dictionary":
            return "Dictionary"
        several = with_scheme and len(self.params.concepts.corpora[run.corpus].schemes) > 1
        return (
            _TAGGERS[run.model].format(self.embedding(run.embedding))
            + f", {run.scheme.upper()}" * several
        )
