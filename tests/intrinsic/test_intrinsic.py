import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from transformers import AutoModelForMaskedLM, pipeline

import invented
from clinembed import open_study, read_pairs, score_pairs, train_vectors
from clinembed.corpus import build
from clinembed.embeddings.contextual.transformer import load_network, load_tokenizer
from clinembed.embeddings.static.vectors import Vectors
from clinembed.files import write_json
from clinembed.intrinsic.benchmarks import PairBenchmark, local_pairs, local_prompts
from clinembed.intrinsic.cloze_guesses import is_one_token, top_guesses
from clinembed.intrinsic.cloze_prompts import PROMPTS, occurring_in
from clinembed.intrinsic.cloze_results import read_cloze
from clinembed.intrinsic.pair_results import SimilarityResult, term_vector
from clinembed.jobs.job import Context
from clinembed.jobs.store import Store
from clinembed.params.loading import load_params
from clinembed.stats.resampling import PairBootstrap, resampled_ranks
from clinembed.text.tokens import fingerprint


def pairs_of(*rows):
    return pd.DataFrame(rows, columns=["term1", "term2", "score"])


def test_scores_equal_gensim_s_on_single_lower_case_words(tmp_path):
    rng = np.random.default_rng(0)
    words = [f"word{i}" for i in range(60)]
    vectors = Vectors(words[:50], rng.normal(size=(50, 10)))
    rows = [(*rng.choice(words, 2, replace=False), rng.integers(1, 8)) for _ in range(200)]
    pairs_of(*rows).to_csv(tmp_path / "pairs.tsv", sep="\t", header=False, index=False)
    theirs = KeyedVectors(10)
    theirs.add_vectors(vectors.words, vectors.matrix)
    pearson, spearman, unknown = theirs.evaluate_word_pairs(str(tmp_path / "pairs.tsv"))
    score = score_pairs(vectors, read_pairs(tmp_path / "pairs.tsv"))
    assert (score.pearson, score.spearman) == pytest.approx((pearson[0], spearman[0]), abs=1e-6)
    assert 100 * (1 - score.n_scored / score.n_pairs) == pytest.approx(unknown)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("ALL", 1),
        ("all", 2),
        ("Lung", 4),
        ("lung nodule", 6),
        ("Lung, nodule.", 6),
        ("x-ray", 16),
        ("lung-nodule", 6),
        ("lung mass", None),
        ("...", None),
    ],
)
def test_capitals_and_terms_of_several_words_are_scored(term, expected):
    vectors = Vectors(
        ["ALL", "all", "lung", "nodule", "x_ray"], np.array([[1], [2], [4], [8], [16]])
    )
    vector = term_vector(vectors, term)
    assert (None if vector is None else vector[0]) == expected


def test_composed_words_count_only_when_asked_and_too_few_pairs_give_no_number():
    vectors = train_vectors("fasttext", [invented.WORDS] * 20, dimensions=8, buckets=100)
    pairs = pairs_of(
        ("heart", "lungs", 3), *((word + "s", "lungs", i) for i, word in enumerate(invented.FILLER))
    )
    seen, composed = score_pairs(vectors, pairs), score_pairs(vectors, pairs, compose=True)
    assert (seen.n_scored, composed.n_scored) == (1, len(pairs))
    assert np.isnan([seen.pearson, seen.spearman]).all()
    assert np.isfinite(composed.spearman)


def test_a_tiny_vocabulary_does_not_empty_the_common_pairs():
    words = [f"w{i}" for i in range(100)]
    sizes = {"tiny": 25, "large": 100, "middle": 80, "small": 45}
    vectors = {name: Vectors(words[:n], np.ones((n, 2))) for name, n in sizes.items()}
    result = SimilarityResult(
        PairBenchmark("b", "b", pairs_of(*((w, "w0", 1) for w in words))), vectors
    )
    assert result.comparable(min_pairs=20) == ["large", "middle", "small"]
    assert result.comparable(min_pairs=90) == []


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 3)), min_size=1, max_size=12))
def test_ranks_within_a_resample_equal_scipy_s(items):
    values, weights = np.array(items).T
    ranks = resampled_ranks(values * 1.0, weights[None] * 1.0)[0]
    assert np.repeat(ranks, weights).tolist() == stats.rankdata(np.repeat(values, weights)).tolist()


@pytest.mark.parametrize(
    ("kind", "correlate"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]
)
def test_a_paired_interval_agrees_with_scipy_s_bootstrap(kind, correlate):
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 8, size=120) * 1.0
    a, b = ratings + rng.normal(0, 2, 120), ratings + rng.normal(0, 4, 120)
    ours = PairBootstrap(ratings, [a, b], 2000, 0).contrast([1, -1], 0.05, kind)

    def gap(r, x, y):
        return correlate(r, x)[0] - correlate(r, y)[0]

    theirs = stats.bootstrap(
        (ratings, a, b), gap, paired=True, n_resamples=800, method="percentile", rng=0
    )
    assert ours == pytest.approx((gap(ratings, a, b), *theirs.confidence_interval), abs=0.025)


@given(
    *[
        st.lists(
            st.lists(st.sampled_from(["a", "B", "ab,"]), min_size=1, max_size=n).map(" ".join),
            max_size=6,
        )
        for n in (6, 12)
    ]
)
def test_the_search_for_seen_sentences_equals_brute_force(sentences, texts):
    expected = {
        s for s in sentences if any(f" {fingerprint(s)} " in f" {fingerprint(t)} " for t in texts)
    }
    assert occurring_in(sentences, texts) == expected


def test_no_prompt_s_sentence_was_in_pre_training(openi, tmp_path):
    (tmp_path / "own.csv").write_text(
        "prompt,answer\nThe lungs are [MASK].,clear\nThe [MASK] sings a tune.,heart\n"
    )
    study = open_study({"extends": "quick", "cloze": {"prompts": str(tmp_path / "own.csv")}})
    plan, store = study.intrinsic, Store(tmp_path / "store")
    for job in store.missing([plan.prompts]):
        store.execute(job, Context())
    assert (
        study.embeddings.plan.embedding("radbert").needs["text"].key
        == plan.prompts.needs["text/reports"].key
    )
    trained, held_out = (
        " | ".join(
            f" {fingerprint(text)} "
            for text in build.stream_texts(store.path(study.embeddings.plan.text("reports")), side)
        )
        for side in (False, True)
    )
    prompts = pd.read_parquet(store.path(plan.prompts) / PROMPTS)
    drawn = prompts[prompts["set"] == "held_out"]
    assert len(drawn) > 400
    for prompt, answer in zip(drawn["prompt"], drawn["answer"], strict=True):
        sentence = f" {fingerprint(prompt.replace('[MASK]', answer))} "
        assert sentence in held_out
        assert sentence not in trained
    assert not {"the", "no", "is", "of", "xxxx"} & set(drawn["answer"])
    assert prompts.loc[prompts["set"] == "own", "seen"].tolist() == [True, False]


def test_guesses_equal_the_fill_mask_pipeline_s(public_bert):
    network, tokenizer = (
        load_network(public_bert, AutoModelForMaskedLM).eval(),
        load_tokenizer(public_bert),
    )
    prompts = ["The heart is [MASK] in size, as it was before.", "[MASK] lung."]
    fill = pipeline("fill-mask", model=network, tokenizer=tokenizer, device="cpu")
    expected = [[guess["token_str"] for guess in fill(prompt)] for prompt in prompts]
    assert top_guesses(network, tokenizer, [*prompts, "lung " * 600 + "[MASK]"]) == [*expected, []]
    assert [is_one_token(tokenizer, word) for word in ("apical", "bullae", "🫁")] == [
        True,
        False,
        False,
    ]


def test_only_new_prompts_with_a_one_token_answer_are_scored(tmp_path):
    answers = ["lung", "Base|bullae", "bullae", "lung", "heart"]
    frame = pd.DataFrame(
        {"set": "own", "prompt": "[MASK]", "answer": answers, "seen": [0, 0, 0, 1, 0]}
    )
    frame.to_parquet(tmp_path / PROMPTS)
    write_json(tmp_path / "summary.json", {"frequent": ["bullae", "heart", "lung"]})
    whole = ["lung", "base", "heart"]
    write_json(tmp_path / "a/summary.json", {"one_token": whole, "guesses": [["lung", "base"]] * 5})
    write_json(
        tmp_path / "b/summary.json", {"one_token": [*whole, "bullae"], "guesses": [["bullae"]] * 5}
    )
    cloze = read_cloze(tmp_path, {"a": tmp_path / "a", "b": tmp_path / "b"})
    assert cloze.prompts["status"].tolist() == ["scored", "scored", "split", "seen", "scored"]
    cases = [("a", 1), ("a", 5), ("b", 5), (None, 1)]
    assert [cloze.hits("own", *case).tolist() for case in cases] == [
        [1, 0, 0],
        [1, 1, 0],
        [0, 0, 0],
        [0, 0, 1],
    ]


def test_a_survey_replaces_the_model_labelled_sets(tmp_path):
    quick = load_params("quick")
    assert local_pairs(quick)["radiology"].model_labelled
    assert {name for name, _, _ in local_prompts(quick)} == {"model_labelled"}
    (tmp_path / "s.csv").write_text(
        "term1,term2,prompt,r1,r2\nlung,heart,,2,5\n,,The [MASK] is clear.,Lung,lung \n"
    )
    params = load_params({"extends": "quick", "survey": {"export": str(tmp_path / "s.csv")}})
    assert {name: b.pairs["score"].tolist() for name, b in local_pairs(params).items()} == {
        "survey": [3.5]
    }
    assert local_prompts(params) == [("survey", "The [MASK] is clear.", "lung")]
