import csv
import itertools
import re
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.scheme import IOB2

import invented
from clinembed import InputError, load_model, score_concepts
from clinembed.apply.predict import predict_file
from clinembed.concepts.corpora import project, read_splits
from clinembed.concepts.crf import Crf
from clinembed.concepts.export import pack
from clinembed.concepts.features import windows
from clinembed.concepts.jobs import run_tagger
from clinembed.concepts.results import Tagging, disjoint_recall, read_tagger_result, round_trip
from clinembed.concepts.schemes import decode, encode, mentions_of, segment
from clinembed.concepts.scores import sense_separation
from clinembed.concepts.sentences import highlighted
from clinembed.corpus.build import read_summary
from clinembed.readers.concepts.documents import Document, Mention

seeds = st.integers(0, 10**6)


@given(seeds)
def test_the_crf_equals_brute_force(seed):
    torch.manual_seed(seed)
    crf, lengths = Crf(3), [4, 1, 3]
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    scores, tags = torch.randn(3, 4, 3), torch.randint(3, (3, 4))
    mask = torch.arange(4) < torch.tensor(lengths)[:, None]
    losses, best = crf(scores, tags, mask).tolist(), crf.decode(scores, mask).tolist()
    first, last, moves, emitted = (
        t.detach().numpy() for t in (crf.first, crf.last, crf.transitions, scores)
    )
    for row, length in enumerate(lengths):
        totals = {
            path: first[path[0]]
            + last[path[-1]]
            + sum(moves[a, b] for a, b in itertools.pairwise(path))
            + emitted[row, range(length), path].sum()
            for path in itertools.product(range(3), repeat=length)
        }
        expected = (
            np.logaddexp.reduce(list(totals.values())) - totals[tuple(tags[row, :length].tolist())]
        )
        assert losses[row] == pytest.approx(expected, abs=1e-4)
        assert tuple(best[row][:length]) == max(totals, key=totals.get)


@given(st.text())
def test_tokens_keep_their_offsets_and_lose_only_white_space(text):
    assert "".join(text[a:b] for sentence in segment(text) for a, b in sentence) == re.sub(
        r"\s", "", text
    )


def test_sentences_end_where_a_reader_would_end_them():
    text = "Seen by Dr. X. A 1.5 cm mass, e.g. in the\nlung.\nAge 18\n\nno fever"
    assert [text[s[0][0] : s[-1][1]] for s in segment(text)] == [
        "Seen by Dr. X.",
        "A 1.5 cm mass, e.g. in the\nlung.",
        "Age 18",
        "no fever",
    ]


@st.composite
def flat_mentions(draw, length=12):
    cuts = sorted(draw(st.sets(st.integers(0, length))))
    labels = (draw(st.sampled_from([None, "a", "b-c"])) for _ in cuts)
    return [
        (label, tuple(range(*pair)))
        for pair, label in zip(itertools.pairwise(cuts), labels, strict=False)
        if label
    ]


@given(flat_mentions(), st.sampled_from(["bio", "biohd"]))
def test_flat_mentions_survive_encoding(mentions, scheme):
    assert sorted(decode(encode(mentions, 12, scheme))) == sorted(mentions)


@given(st.lists(st.integers(1, 3), min_size=2, max_size=5), st.booleans(), st.booleans())
def test_biohd_keeps_mentions_that_share_a_piece_and_bio_does_not(sizes, head_first, touching):
    starts = np.cumsum(
        [0, sizes[0] + (not touching or len(sizes) == 2), *(size + 1 for size in sizes[1:])]
    )
    head, *others = (
        tuple(range(start, start + size)) for start, size in zip(starts, sizes, strict=False)
    )
    mentions = {
        ("a", tuple(sorted(t if head_first else 24 - t for t in head + other))) for other in others
    }
    assert set(decode(encode(mentions, 25, "biohd"))) == mentions
    assert set(decode(encode(mentions, 25, "bio"))) < mentions


@given(
    st.lists(
        st.tuples(
            st.sampled_from("ab"), st.sets(st.integers(0, 7), min_size=1).map(sorted).map(tuple)
        ),
        max_size=5,
    )
)
def test_any_tangle_encodes_and_decoding_keeps_exactly_the_tagged_tokens(mentions):
    tags = encode(mentions, 8, "biohd")
    covered = {(label, token) for label, tokens in decode(tags) for token in tokens}
    assert covered == {(tag.split("-")[1], token) for token, tag in enumerate(tags) if tag != "O"}
    assert covered <= {(label, token) for label, tokens in mentions for token in tokens}


def test_the_ceiling_counts_what_a_scheme_loses():
    text = "left and right atrial dilatation"
    gold = [Document(text, [Mention("p", [(0, 4), (15, 32)]), Mention("p", [(9, 32)])])]
    bio, biohd = ([round_trip(gold[0], scheme)] for scheme in ("bio", "biohd"))
    assert (score_concepts(gold, bio).recall, score_concepts(gold, biohd).recall) == (0.5, 1)
    assert (disjoint_recall(gold, bio), disjoint_recall(gold, biohd)) == ((0, 1), (1, 1))


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(flat_mentions(), flat_mentions()), min_size=1, max_size=5))
def test_strict_scores_equal_seqeval_s(pairs):
    gold, predicted = (
        [encode(pair[side], 12, "bio") for pair in pairs] + [["B-a"]] for side in (0, 1)
    )
    spans = [(2 * i, 2 * i + 1) for i in range(12)]
    ours = score_concepts(
        *([mentions_of(spans, tags) for tags in side] for side in (gold, predicted))
    )
    theirs = [
        score(gold, predicted, mode="strict", scheme=IOB2)
        for score in (precision_score, recall_score, f1_score)
    ]
    assert [ours.precision, ours.recall, ours.f1] == pytest.approx(theirs)


def test_one_prediction_over_two_gold_mentions():
    gold = [[Mention("a", [(0, 4)]), Mention("a", [(5, 9)])]]
    recalls = [
        [
            score_concepts(gold, [[Mention(label, [(0, 9)])]], match).recall
            for match in ("strict", "overlap", "relaxed")
        ]
        for label in "ab"
    ]
    assert recalls == [[0, 1, 0.5], [0, 1, 0]]


def test_relaxed_matching_serves_exact_matches_first():
    gold, exact = [[Mention("a", [(0, 6)]), Mention("a", [(4, 9)])]], Mention("a", [(4, 9)])
    assert score_concepts(gold, [[exact, Mention("a", [(0, 1)])]], "relaxed").f1 == 1


@pytest.mark.parametrize(
    "arguments", [([[]], []), ([[]], [[]], "strikt"), ([Document("a", [])], [Document("b", [])])]
)
def test_scoring_refuses_what_does_not_pair_up(arguments):
    with pytest.raises(InputError):
        score_concepts(*arguments)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=30), st.integers(1, 12))
def test_windows_hold_the_first_piece_of_every_word(sizes, room):
    words = [[(word, piece) for piece in range(size)] for word, size in enumerate(sizes)]
    split, places = windows(words, room)
    assert max(map(len, split)) <= room
    assert [split[window][at] for window, at in places] == [word[0] for word in words]


def test_codes_are_projected_onto_affirmed_words_alone():
    text = "No pleural effusion on the right. Small left effusions and calcified granulomas."
    terms = ["Pleural Effusion/left/small", "Calcified Granuloma/lung", "Cardiomegaly", "normal"]
    assert [(m.label, m.quote(text)) for m in project(text, terms)] == [
        *(
            ("qualifier", "Small"),
            ("qualifier", "left"),
            ("term", "effusions"),
            ("term", "calcified granulomas"),
        ),
    ]


def test_highlighted_text_stays_text():
    html = highlighted("<b> x", [Mention('"><i>', [(0, 3)])], ['"><i>'])
    assert re.findall(r"<(\w+)", html) == ["mark", "sub"]


def test_sense_separation_matches_a_hand_calculation():
    vectors = np.array([[1, 0], [2, 0], [0, 1], [0, 3]], dtype=np.float32)
    assert sense_separation(vectors, ["a", "a", "b", "b"]) == (1, 4)
    assert sense_separation(vectors, ["a", "b", "a", "b"]) == (-0.5, 0)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return invented.concept_corpus(tmp_path_factory.mktemp("corpus"))


def test_drawn_splits_keep_a_trial_together_and_count_what_is_set_aside(corpus):
    trials = [{d.id.split("_")[0] for d in documents} for documents in read_splits(corpus).values()]
    assert list(map(len, trials)) == [58, 6, 16]
    assert len(set.union(*trials)) == 80
    assert read_summary(corpus)["other_types"] == 160


@pytest.mark.parametrize("model", ["dictionary", "static", "elmo", "bert"])
def test_a_tagger_learns_and_its_export_gives_offsets_into_the_original_text(
    tmp_path, corpus, toy_vectors, toy_bert, model
):
    elmo = invented.elmo(tmp_path / "elmo")
    embedding = {"static": toy_vectors, "elmo": elmo, "bert": toy_bert}.get(model)
    inputs = {"embedding": embedding} if embedding else {}
    settings = invented.tagger_job(model)
    folder = invented.run(run_tagger, tmp_path / "job", settings, inputs | {"corpus": corpus})
    result = read_tagger_result(
        Tagging("toy", model, "toy", "bio"), read_splits(corpus), folder, False
    )
    assert result.f1("test") > 0.9

    exported = invented.run(pack, tmp_path / "export", settings, inputs | {"tagger": folder})
    shutil.rmtree(folder)
    tagger, texts = load_model(exported), [document.text for document in result.gold["test"]]
    assert (
        tagger.predict(texts) == result.predicted["test"] == [tagger.predict([t])[0] for t in texts]
    )
    assert tagger.predict([]) == []

    raw = "  \u200b肺 " + "the heart is clear " * 20 + "\r\nleft granuloma stable ."
    with (tmp_path / "r.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "text"], ["a", raw], ["b", ""]])
    predict_file(exported, tmp_path / "r.csv", tmp_path / "out.csv")
    start = raw.index("granuloma")
    expected = [f"a,finding,{start},{start + 9},{start} {start + 9},granuloma,", "b,,,,,,no text"]
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()[-2:] == expected
