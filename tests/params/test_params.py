import re

import pytest

from clinembed import open_study
from clinembed.cli import main
from clinembed.errors import InputError
from clinembed.jobs.job import with_needs
from clinembed.params.loading import load_params, template_dir


def study(tmp_path, text):
    path = tmp_path / "my study.yaml"
    path.write_text(text)
    return load_params(path)


def titles(params):
    return {job.key: job.title for job in with_needs(open_study(params).everything())}


def new_jobs(**changes):
    before, after = (
        titles(load_params("quick")),
        titles(load_params({"extends": "quick", **changes})),
    )
    return {title for key, title in after.items() if key not in before}


@pytest.mark.parametrize("profile", ["quick", "full", "paper"])
def test_a_profile_survives_the_trip_through_a_notebook_s_parameters(profile):
    params = load_params(profile)
    assert titles(load_params(params.model_dump(mode="json"))) == titles(params)


def test_a_study_overrides_a_few_keys_and_inherits_the_rest(tmp_path):
    params = study(
        tmp_path, "extends: quick\nmodels: {bert: {learning_rate: 1e-4}}\nembeddings: {jose: null}"
    )
    quick = load_params("quick")
    assert params.name == "my_study"
    assert (params.models.bert.learning_rate, params.models.bert.epochs) == (
        1e-4,
        quick.models.bert.epochs,
    )
    assert set(quick.embeddings) - set(params.embeddings) == {"jose"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "models: {bilstm: {epoch: 3}}",
            "models.bilstm: unknown key 'epoch'. Did you mean 'epochs'?",
        ),
        ("modles: {}", "unknown key 'modles'. Did you mean 'models'?"),
        (
            "embeddings: {jose: {dimension: 3}}",
            "embeddings.jose: unknown key 'dimension'. Did you mean 'dimensions'?",
        ),
        ("embeddings: {word2vek: {window: 3}}", "Did you mean 'word2vec'?"),
        (
            "embeddings: {new: {method: glov}}",
            "embeddings.new: 'glov' is not known. Did you mean 'glove'?",
        ),
        ("embeddings: {jos: null}", "no 'jos' to remove. Did you mean 'jose'?"),
        ("embeddings: {jose: {models: [bert]}}", "bert cannot read a jose entry"),
        ("embeddings: {bert_tiny: {method: further, base: bert_tiny_reports}}", "is built on"),
        ("embeddings: {v: {method: vectors, path: absent.vec}}", "absent.vec does not exist"),
        ("tasks: {binary: {labels: [granulomas]}}", "Did you mean 'granuloma'?"),
        ("models: {bert: {overrides: [{set: {epoks: 1}}]}}", "Did you mean 'epochs'?"),
        ("models: {bert: {epochs: 0}}", "models.bert.epochs: should be greater than 0 (it is 0)"),
        ("models: {bert: {epochs: yes}}", "should be a number"),
        ("models: {bilstn: {}}", "Did you mean 'bilstm'?"),
        ("models: {bilstn: null}", "Did you mean 'bilstm'?"),
        ("models: {bert: {estimator: a.B}}", "give yours another name"),
        ("models: {svm: {estimator: SVC}}", "models.svm.estimator: 'SVC' is no import path"),
        ("embeddings: {jose: {models: [logistik]}}", "Did you mean 'logistic'?"),
        ("name: ../up", "cannot be a name"),
        ("seed: 1\nseed: 2", "line 3: not valid YAML: 'seed' is given twice"),
        ("models: {bert: [", "not valid YAML"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_a_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=r"my study\.yaml.*" + re.escape(message)):
        study(tmp_path, "extends: quick\n" + text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extend: quick", "Did you mean 'extends'"),
        ("extends: quik", "Did you mean 'quick'"),
        ("seed: 1", "extends: quick"),
        ("extends: my study.yaml", "leads back"),
        ("", "expected keys"),
    ],
)
def test_a_file_must_extend_something_or_be_whole(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        study(tmp_path, text)


def test_bad_params_stop_the_command_before_any_work(tmp_path, capsys):
    (tmp_path / "s.yaml").write_text("extends: quick\nsead: 1")
    assert main(["run", str(tmp_path / "s.yaml"), "--output", str(tmp_path / "out")]) == 2
    assert "Did you mean 'seed'?" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_changing_one_model_s_setting_makes_jobs_for_that_model_alone():
    changed = new_jobs(models={"bilstm": {"dropout": 0.1}})
    assert len(changed) == 10
    assert all(": bilstm on " in title for title in changed)


def test_titles_thresholds_and_compute_make_no_new_job():
    changes = {"embeddings": {"jose": {"title": "J"}}, "tasks": {"binary": {"threshold": 0.3}}}
    assert new_jobs(**changes, compute={"workers": 1}, name="other") == set()


def test_a_new_embedding_joins_every_model_that_can_read_it():
    added = new_jobs(embeddings={"cbow": {"method": "word2vec", "architecture": "cbow"}})
    assert {title.split(",")[0] for title in added} == {
        "embedding cbow",
        "openi: static tagger on cbow",
    } | {
        f"{task}: {model} on cbow"
        for task in ("binary", "multilabel")
        for model in ("logistic", "hybrid", "evidence", "bilstm")
    }


def test_each_static_method_takes_its_own_settings():
    changed = new_jobs(embeddings={"jose": {"margin": 0.3}, "glove": {"x_max": 100}})
    assert "embedding jose" in changed
    assert all("jose" in title for title in changed)
    with pytest.raises(InputError, match="glove: unknown key 'margin'"):
        new_jobs(embeddings={"glove": {"margin": 0.3}})


def test_a_key_that_once_passed_unread_still_loads_with_a_warning():
    with pytest.warns(match="glove has no use for 'buckets'"):
        assert new_jobs(embeddings={"glove": {"buckets": 9}, "ppmi_svd": {"epochs": 10}}) == set()


def test_a_local_file_is_keyed_by_its_content_not_its_path(tmp_path):
    def key(name, content):
        (tmp_path / name).write_text(content)
        params = study(
            tmp_path, f"extends: quick\nembeddings: {{v: {{method: vectors, path: {name}}}}}"
        )
        return open_study(params).embeddings.plan.embedding("v").key

    assert key("a.vec", "lung 1 2") == key("b.vec", "lung 1 2") != key("c.vec", "lung 1 3")


def test_only_embeddings_from_a_task_s_own_text_saw_its_test_folds():
    task = {"source": "mtsamples", "labels": ["bones"]}
    more = {"labels": {"bones": {"codes": ["Orthopedic"]}}, "tasks": {"long_documents": task}}
    params = load_params({"extends": "full"} | more)
    names = ["word2vec", "word2vec_joined", "word2vec_clinical", "bert_tiny_table"]
    assert [params.saw_test_text(name, "binary") for name in names] == [True, True, False, False]
    assert [params.saw_test_text(name, "long_documents") for name in names] == [
        False,
        True,
        True,
        False,
    ]
    assert not load_params(
        {"extends": "full", "corpus": {"pretrain_on": "unlabelled"}}
    ).saw_test_text("word2vec", "binary")


def test_every_example_in_a_new_study_s_file_is_valid(tmp_path):
    text = (template_dir() / "params" / "new_study.yaml").read_text()
    (tmp_path / "notebooks").mkdir()
    params = study(tmp_path, re.sub(r"(?m)^# (?=\w+:$|  )", "", text))
    assert params.tasks["binary"].labels == ["cardiomegaly"]
    assert (params.statistics.repeats, params.corpus.sample) == (3, None)
