"""A study's frames, and the user's own models, on invented reports with noisy labels."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from IPython.lib.pretty import pretty
from sklearn import metrics
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import invented
from clinembed import InputError, load_model, open_page, open_study
from clinembed.errors import Unavailable
from clinembed.plots import ranking_plot
from clinembed.study.exporting import export_by_name

DOCS = (Path(__file__).parents[2] / "docs/exploring.md").read_text()
MINE = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline

def make(alpha=1.0, own_code=False):
    counter = CountVectorizer(analyzer=words if own_code else "word")
    return make_pipeline(counter, BernoulliNB(alpha=alpha))

def words(text):
    return text.split()
"""


@pytest.fixture
def opened(tmp_path, own_study):
    """`own_study` makes the jobs run in this process."""
    reports, rng = invented.reports(150), np.random.default_rng(1)
    truth = reports.labels[:, 0] ^ (rng.random(150) < 0.15)
    table = pd.DataFrame({"text": reports.texts, "truth": truth})
    table["left"] = table["text"].str.contains("left").astype(int)
    table.to_csv(tmp_path / "reports.csv", index_label="id")

    def study_with(**models):
        settings = {
            "corpus": {"path": "reports.csv", "deidentify": {"enabled": False}},
            "labels": {"truth": {"keywords": ["granulom*"]}, "left": {"keywords": ["base"]}},
            "tasks": {
                "binary": {"labels": ["truth"], "threshold": 0.5},
                "both": {"labels": ["truth", "left"], "threshold": 0.5},
            },
            "embeddings": {"ppmi": {"method": "ppmi_svd", "dimensions": 8}},
            "models": {"rules": {}, "tfidf": {"strengths": [10]}} | models,
            "statistics": {"resamples": 100},
        }
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
        return open_study(tmp_path / "study.yaml", tmp_path, offline=True)

    return study_with


def test_scores_and_ranking_follow_from_the_predictions(opened, tmp_path):
    study = opened()
    predictions = study.predictions("both")
    assert predictions.groupby(["model", "label", "id"]).size().eq(1).all()
    assert len(predictions) == 2 * 2 * 150
    scores = study.fold_scores("both").set_index(["model", "fold", "label", "metric"])["value"]
    for (model, fold, label), rows in predictions.groupby(["model", "fold", "label"]):
        f1 = metrics.f1_score(rows["truth"], rows["predicted"])
        assert scores[model, fold, label, "f1"] == pytest.approx(f1)
    pooled = predictions.groupby(["label", "model"]).apply(
        lambda rows: metrics.f1_score(rows["truth"], rows["predicted"])
    )
    for label, expected in (("left", pooled["left"]), (None, pooled.groupby("model").mean())):
        ranking = study.ranking("both", label).set_index("model")
        assert ranking["f1"].to_dict() == pytest.approx(expected.to_dict())
        assert ranking["difference"].tolist() == pytest.approx(ranking["f1"] - expected.max())
        assert (ranking["standing"].iloc[0], ranking["recommended"].sum()) == ("best", 1)
    assert len(study.mistakes("both")) == (predictions["truth"] != predictions["predicted"]).sum()
    assert not {"figures", "reports", "models"} & {path.name for path in tmp_path.iterdir()}


def test_a_pipeline_scores_as_in_a_loop_by_hand_and_joins_the_ranking_and_its_figure(opened):
    study, pipeline = opened(), make_pipeline(CountVectorizer(), LogisticRegression(C=0.5))
    study.evaluate("mine", pipeline, "binary")
    reports = study.predictions("binary", "rules").merge(study.corpus.reports()[["id", "text"]])
    scores = (
        study.fold_scores("binary").query("model == 'mine'").pivot_table("value", "fold", "metric")
    )
    for fold in range(5):
        test = reports[reports["fold"] == fold]
        train = reports[~reports["fold"].isin([fold, (fold + 1) % 5])]
        assert set(study.folds("binary").query("fold == @fold and role == 'train'")["id"]) == set(
            train["id"]
        )
        fitted = clone(pipeline).fit(train["text"], train["truth"])
        f1 = metrics.f1_score(test["truth"], fitted.predict(test["text"]))
        auroc = metrics.roc_auc_score(test["truth"], fitted.predict_proba(test["text"])[:, 1])
        assert scores.loc[fold, ["f1", "auroc"]].tolist() == pytest.approx([f1, auroc])
    ranking = study.ranking("binary")
    assert set(ranking["model"]) == {"rules", "tfidf", "mine"}
    figure = ranking_plot(open_page("06", study), ranking)
    assert "mine" in [name.get_text() for name in figure.axes[0].get_yticklabels()]
    assert not hasattr(pipeline[-1], "coef_")
    assert "mine" not in set(opened().ranking("binary")["model"])


def test_an_estimator_without_probabilities_reads_an_embedding_s_mean_vectors(opened):
    study, svm = opened(), LinearSVC(C=50)
    for _ in range(2):
        study.evaluate("svm", svm, "both", embedding="ppmi")
    vectors, rows = study.embeddings.vectors()["ppmi"], study.folds("both").query("fold == 0")
    x = np.stack([vectors.table(text.split()).mean(axis=0) for text in rows["text"]])
    train, test = rows["role"] == "train", rows["role"] == "test"
    expected = svm.fit(x[train], rows["truth_left"][train]).predict(x[test])
    found = study.predictions("both", "svm").query("fold == 0 and label == 'left'")
    assert found["predicted"].tolist() == expected.tolist()
    assert set(found["embedding"]) == {"ppmi"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.ranking("binry"), "Did you mean 'binary'"),
        (lambda s: s.ranking("both", "lft"), "Did you mean 'left'"),
        (lambda s: s.predictions("both", ["tfdf"]), "Did you mean 'tfidf'"),
        (lambda s: s.evaluate("tfidf", LinearSVC(), "binary"), "give yours another name"),
        (lambda s: s.evaluate("a", LinearSVC, "binary"), r"such as LinearSVC\(\)"),
        (lambda s: s.evaluate("a", LinearSVC(), "binary", "pmi"), "Did you mean 'ppmi'"),
        (lambda s: s.evaluate("a", LinearSVC(), "binary"), "cannot read text"),
    ],
)
def test_a_wrong_call_is_explained_without_quoting_a_report(opened, call, message):
    with pytest.raises(InputError, match=message) as error:
        call(opened())
    assert not set(str(error.value).split()) & {"granuloma", "lungs", "heart"}


def test_results_print_as_short_tables(opened):
    study = opened()
    (comparison,) = study.classification.compare(study.classification.classify(["both"]))
    for shown in (study, comparison, comparison.ranked, comparison.best, comparison.recommendation):
        assert 2 < len(pretty(shown).splitlines()) < 12
        assert "lungs" not in pretty(shown)


def test_a_declared_estimator_is_stored_ranked_and_exported(opened, tmp_path):
    (tmp_path / "my_models.py").write_text(MINE)
    forest = yaml.safe_load(re.search(r"```yaml\n(.*?)```", DOCS, re.S)[1])["models"]
    study = opened(**forest, mine={"estimator": "my_models.make"})
    exec(re.search(r"```python\n(.*?)```", DOCS, re.S)[1], scope := {"study": study})
    ranking = scope["ranking"].set_index(["model", "embedding"])
    assert ranking.loc[("mine", "none"), "f1"] == ranking.loc[("bayes", "none"), "f1"]
    assert ranking.loc[("forest", "ppmi"), "f1"] > 0.4
    for name in ("mine", "forest"):
        folder = export_by_name(study, "binary", name, None, tmp_path / name)
        positive, negative = load_model(folder).predict_proba(
            ["mild granuloma .", "heart is clear ."]
        )
        assert positive > negative

    def missing(**keys):
        study = opened(mine={"estimator": "my_models.make"} | keys)
        return len(
            study.jobs.store.missing(
                list(study.classification.plan.classifiers("binary", "mine").values())
            )
        )

    assert (missing(title="Renamed"), missing(arguments={"alpha": 2})) == (0, 5)
    (tmp_path / "my_models.py").write_text(MINE + "# edited")
    assert missing() == 5


def test_an_estimator_that_cannot_be_made_or_exported_says_why(opened, tmp_path):
    with pytest.raises(InputError, match=r"cannot make the estimator sklearn\.svm\.Absent"):
        opened(a={"estimator": "sklearn.svm.Absent"}).ranking("binary")
    (tmp_path / "with_code.py").write_text(MINE)
    study = opened(a={"estimator": "with_code:make", "arguments": {"own_code": True}})
    with pytest.raises(Unavailable, match=r"holds no code.*with_code\.words"):
        export_by_name(study, "binary", "a", None, tmp_path / "model")


def test_an_estimator_of_another_scikit_learn_is_refused_with_advice(opened, tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text(MINE)
    study = opened(mine={"estimator": "my_models.make"})
    folder = export_by_name(study, "binary", "mine", None, tmp_path / "model")

    def changed_layout(self, state):
        raise TypeError("takes exactly 4 positional arguments")

    monkeypatch.setattr(CountVectorizer, "__setstate__", changed_layout)
    with pytest.raises(InputError, match=r"scikit-learn 1\.\d+.* the version that it was exported"):
        load_model(folder)


@pytest.mark.slow
def test_a_plain_script_needs_no_main_guard(opened, tmp_path):
    opened()
    script = "import clinembed; study = clinembed.open_study('study.yaml')\n"
    script += "print(len(study.predictions('binary', 'rules')))"
    (tmp_path / "script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path).split() == [b"150"]
