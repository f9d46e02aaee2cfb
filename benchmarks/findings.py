"""Score the keyword rule and the evidence model on twelve findings of Open-i.

    python benchmarks/findings.py [folds] [few] [sections] [shared] [speed] [--encoder NAME]
    python benchmarks/findings.py --negbio DIR
    python benchmarks/findings.py --write-task TASK
    python benchmarks/findings.py --peers PREDICTIONS [PREDICTIONS ...]

F1 is pooled over the test folds, with every threshold at 0.5. TASK holds Open-i's text, for
`findings_peers.py`. Times are processor seconds.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import f1_score

from clinembed.classification.models.classifier import Labelled, Probabilities, Recipe
from clinembed.classification.models.evidence.estimator import EvidenceClassifier
from clinembed.classification.models.evidence.study import StudyEvidence
from clinembed.classification.models.rules import KeywordClassifier
from clinembed.classification.models.tfidf import TfidfClassifier
from clinembed.corpus.build import DOCUMENTS, has_any_code
from clinembed.corpus.folds import Rows, make_folds, nested_roles, text_groups
from clinembed.corpus.preparation import prepare_block
from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.corpora import SECTIONS, read_openi
from clinembed.datasets.download import fetch
from clinembed.datasets.hub import fetch_model
from clinembed.embeddings.sentences import encode_sentences, open_encoder
from clinembed.files import read_json, write_json
from clinembed.jobs.job import Context, Work

# Each finding's keywords and Open-i's codes, under its name in NegBio's labels where it has one.
FINDINGS = {
    "Granuloma": (["granulom*"], ["Calcified Granuloma", "Granuloma", "Granulomatous Disease"]),
    "Pneumothorax": (["*pneumothora*"], ["Pneumothorax", "Hydropneumothorax", "Hemopneumothorax"]),
    "Atelectasis": (["atelecta*"], ["Pulmonary Atelectasis"]),
    "Cardiomegaly": (["cardiomegaly"], ["Cardiomegaly"]),
    "Effusion": (["effusion*"], ["Pleural Effusion"]),
    "Infiltration": (["infiltrat*"], ["Infiltrate"]),
    "Nodule": (["nodule*"], ["Nodule"]),
    "Pneumonia": (["pneumonia*"], ["Pneumonia"]),
    "Consolidation": (["consolidat*"], ["Consolidation"]),
    "Edema": (["edema"], ["Pulmonary Edema"]),
    "Emphysema": (["emphysem*"], ["Emphysema", "Pulmonary Emphysema"]),
    "Pleural_Thickening": (["pleural thickening"], ["Thickening"]),
}
KEYWORDS = {name: keywords for name, (keywords, _) in FINDINGS.items()}
NEGBIO = {name: keywords for name, keywords in KEYWORDS.items() if name != "Granuloma"} | {
    "Mass": ["mass", "masses"],
    "Fibrosis": ["fibrosis", "fibrotic"],
}
FEW, DRAWS = 200, 5


class Reports:
    def __init__(self, context: Context | None = None) -> None:
        archive = fetch(SOURCES["openi"], context or Context())
        plain, whole = read_openi(archive), read_openi(archive, SECTIONS)
        kept = plain["labelled"] & (plain["text"] != "")
        self.ids = plain["id"][kept].to_numpy()
        self.raw, self.raw_whole = plain["text"][kept].tolist(), whole["text"][kept].tolist()
        self.texts, self.whole = (prepare_block(t, None)[0] for t in (self.raw, self.raw_whole))
        columns = [has_any_code(plain[kept], codes) for _, codes in FINDINGS.values()]
        self.labels = np.column_stack(columns).astype(np.int8)
        folds = make_folds(self.texts, self.labels)
        self.rounds = [nested_roles(self.texts, folds, fold) for fold in range(5)]

    def few(self, fold: int, draw: int) -> Rows:
        return np.random.default_rng([draw, fold]).choice(self.rounds[fold].train, FEW, False)

    def held_out(self, model: Any, texts: list[str], draw: int | None = None) -> Probabilities:
        """With a draw, the model gets `FEW` labels in all, and so no validation fold."""
        probabilities = np.zeros(self.labels.shape)
        for fold, roles in enumerate(self.rounds):
            train, validation, test = (part(texts, self.labels, rows) for rows in roles[:3])
            if draw is None:
                notes = model.fit(train, validation)
            else:
                notes = model.fit(part(texts, self.labels, self.few(fold, draw)), None)
            if not notes["converged"]:
                print(f"The fit for fold {fold} did not converge.")
            probabilities[roles.test] = model.probabilities(test.texts)
        return probabilities

    def f1(self, probabilities: Any) -> NDArray[np.float64]:
        return f1_score(self.labels, np.asarray(probabilities) >= 0.5, average=None)


def part(texts: list[str], labels: NDArray[np.int8], rows: Any) -> Labelled:
    return Labelled([texts[row] for row in rows], labels[rows])


def rule(keywords: dict[str, list[str]] = KEYWORDS) -> KeywordClassifier:
    return KeywordClassifier(Recipe({}, list(keywords.values())))


def evidence(keywords: dict[str, list[str]] = KEYWORDS) -> StudyEvidence:
    return StudyEvidence(Recipe({}, list(keywords.values())))


def with_encoder(name: str, texts: list[str], scratch: Path) -> StudyEvidence:
    folder = Path(name) if Path(name).is_dir() else fetch_model(name, "main", Context())
    pd.DataFrame({"text": texts}).to_parquet(scratch / DOCUMENTS)
    inputs = {"embedding": folder, "labelled": scratch}
    encode_sentences(Work({}, inputs, {}, scratch, scratch, Context(device="cpu")))
    print("Encoding:", read_json(scratch / "summary.json"))
    model = evidence()
    model.encoder = open_encoder(folder, "cpu", scratch)
    return model


def show(title: str, columns: dict[str, Any], names: Sequence[str] = tuple(FINDINGS)) -> None:
    table = pd.DataFrame(columns, index=list(names))
    table.loc["Mean"] = table.mean()
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def show_calibration(truth: NDArray[np.int8], probabilities: Probabilities) -> None:
    """Most pairs of report and finding are plain negatives, so the rest get a figure too."""
    pairs = pd.DataFrame({"stated": probabilities.ravel(), "observed": truth.ravel()})
    bins = pairs.groupby(pd.cut(pairs["stated"], [-1, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]))
    table = bins.mean().assign(n=bins.size()).dropna()
    gaps = (table["stated"] - table["observed"]).abs()
    errors = [np.average(gaps.iloc[at:], weights=table["n"].iloc[at:]) for at in (0, 2)]
    print(table.round(3).to_string())
    print(f"Brier {np.mean((probabilities - truth) ** 2):.4f}; ECE {errors[0]:.4f}", end="; ")
    print(f"ECE above 0.1 {errors[1]:.3f}")


def score_folds(reports: Reports, models: dict[str, Any]) -> None:
    scores = {name: reports.held_out(model, reports.texts) for name, model in models.items()}
    show("Five nested folds", {name: reports.f1(found) for name, found in scores.items()})
    show_calibration(reports.labels, scores["words"])


def score_few(reports: Reports, models: dict[str, Any]) -> None:
    means = {}
    for name, model in models.items():
        draws = [reports.held_out(model, reports.texts, draw) for draw in range(DRAWS)]
        scores = np.array([reports.f1(found) for found in draws])
        print(f"{name}: mean F1 by draw {scores.mean(axis=1).round(3)}")
        means[name] = scores.mean(axis=0)
        if name == "words":
            show_calibration(np.tile(reports.labels, (DRAWS, 1)), np.vstack(draws))
    show(f"{FEW} random labels, mean of {DRAWS} draws", means)


class TfidfOfAllWords(TfidfClassifier):
    def kept(self, owners: list[int], ngrams: list[list[str]]) -> set[str]:
        return set().union(*ngrams)


def score_shared(reports: Reports) -> None:
    """What it costs to learn only the words that two reports have."""
    settings = {"strengths": [1, 100], "l1_strengths": [1, 10], "class_weights": True}
    settings["characters"] = False
    recipe, of_all = Recipe(settings, list(KEYWORDS.values())), evidence()
    of_all.shared_only = False
    models: dict[str, Any] = {"evidence": evidence(), "evidence, all": of_all}
    score_few(reports, models)
    models |= {"TF-IDF": TfidfClassifier(recipe), "TF-IDF, all": TfidfOfAllWords(recipe)}
    scores = {name: reports.f1(reports.held_out(m, reports.texts)) for name, m in models.items()}
    show("Five nested folds", scores)


def score_negbio(reports: Reports, folder: Path) -> None:
    gold = pd.read_csv(folder / "openi_gld_std14.csv", index_col="filename")
    listed = (folder / "openi-testset.txt").read_text(encoding="utf-8").split()
    known, tested = np.isin(reports.ids, gold.index), np.isin(reports.ids, listed)
    labels = gold.reindex(reports.ids, fill_value=0)[list(NEGBIO)].to_numpy(np.int8)
    groups = text_groups(reports.texts)
    repeats = np.isin(groups, groups[tested]) & ~tested
    train, test = (
        part(reports.texts, labels, np.flatnonzero(known & rows))
        for rows in (~tested & ~repeats, tested)
    )
    print(f"\nNegBio's split: {len(test.texts)} of its {len(listed)} test reports have text and")
    print(f"codes. {len(train.texts)} train; {repeats.sum()} that repeat a test text are left out.")
    models: dict[str, Any] = {"rule": rule(NEGBIO), "words": evidence(NEGBIO)}
    for name, model in models.items():
        model.fit(train, None)
        score = f1_score(test.labels, model.probabilities(test.texts) >= 0.5, average="micro")
        print(f"{name}: micro F1 {score:.3f} over {len(NEGBIO)} findings")
    print("Wang et al. 2017 give 0.873 for rules that learn from no labels. That these are")
    print("their test reports is inferred from the counts.")


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def show_speed(reports: Reports) -> None:
    """Preparing the raw text is inside every timing."""
    fits, rates = [], []
    for keywords, labels in zip(KEYWORDS.values(), reports.labels.T, strict=True):
        classifier = EvidenceClassifier(keywords)
        fits.append(seconds(classifier.fit, reports.raw[:3000], labels[:3000]))
        rates.append(len(reports.raw) / seconds(classifier.predict, reports.raw))
    show("One finding", {"seconds to fit 3,000": fits, "reports a second": rates})
    model = evidence()
    model.fit(part(reports.texts, reports.labels, range(3000)), None)
    times = [
        seconds(lambda: model.probabilities(prepare_block(reports.raw, None)[0])) for _ in range(3)
    ]
    print(f"All twelve at once: {len(reports.raw) / np.median(times):,.0f} reports a second")


def write_task(reports: Reports, path: Path) -> None:
    write_json(path, {"keywords": KEYWORDS, "texts": reports.raw, "whole": reports.raw_whole})


def score_peer(reports: Reports, result: dict[str, Any]) -> None:
    columns = {"medspaCy": result["plain"], "with all sections": result["whole"]}
    show("medspaCy", {name: reports.f1(found) for name, found in columns.items()})
    print(f"All twelve at once: {result['rate']:,.0f} reports a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of folds, few, sections, shared and speed")
    parser.add_argument("--encoder", help="a folder, or a name on the hub")
    parser.add_argument("--negbio", type=Path, help="the folder of NegBio's labels and test ids")
    parser.add_argument("--write-task", type=Path)
    parser.add_argument("--peers", type=Path, nargs="+", default=[])
    given = parser.parse_args()
    if unknown := set(given.parts) - {"folds", "few", "sections", "shared", "speed"}:
        parser.error(f"there is no part named {min(unknown)}")
    reports = Reports()
    models = {
        "rule": rule(),
        "words": evidence(),
        "no keywords": evidence({n: [] for n in FINDINGS}),
    }
    with tempfile.TemporaryDirectory() as scratch:
        if given.encoder:
            models["encoder"] = with_encoder(given.encoder, reports.texts, Path(scratch))
        if "folds" in given.parts:
            score_folds(reports, models)
        if "few" in given.parts:
            score_few(reports, models)
    if "sections" in given.parts:
        scores = {
            n: reports.f1(reports.held_out(models[n], reports.whole)) for n in ("rule", "words")
        }
        show("With COMPARISON and INDICATION left in", scores)
    if "shared" in given.parts:
        score_shared(reports)
    if given.negbio:
        score_negbio(reports, given.negbio)
    if "speed" in given.parts:
        show_speed(reports)
    if given.write_task:
        write_task(reports, given.write_task)
    for path in given.peers:
        score_peer(reports, read_json(path))


if __name__ == "__main__":
    main()
