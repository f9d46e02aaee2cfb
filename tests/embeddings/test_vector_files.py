import gzip
import struct
import threading
import tracemalloc
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import load_facebook_vectors, save_facebook_model
from hypothesis import given
from hypothesis import strategies as st

from clinembed import InputError
from clinembed.embeddings.static.files import load_vectors
from clinembed.embeddings.static.vectors import Vectors

# A warning that no test expects is a false alarm.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WORDS = ["the", "ALL", "all", "lung", "Heart", "µm", "12", "肺"]
FORMATS = {
    "word2vec text": {},
    "word2vec binary": {"binary": True},
    "glove": {"write_header": False},
}
PLAIN = b"lung 0.5 -1.0 2.0\nheart 0.25 1e-3 4.0\n"


def random_matrix(n_rows, dimensions=10, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, dimensions)).astype(np.float32)


def written_by_gensim(path, kind, words=WORDS, matrix=None):
    matrix = random_matrix(len(words)) if matrix is None else matrix
    keyed = KeyedVectors(matrix.shape[1])
    keyed.add_vectors(words, matrix)
    for rank, word in enumerate(words):
        keyed.set_vecattr(word, "count", len(words) - rank)
    keyed.save_word2vec_format(str(path), **FORMATS[kind])
    return path.read_bytes()


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def packed(path, content, packing):
    if packing == "zip":
        return zipped(path, {"vectors": content})
    path.write_bytes(gzip.compress(content) if packing == "gzip" else content)
    return path


@pytest.fixture
def path(tmp_path):
    """No suffix, so the format can only be told from the content."""
    return tmp_path / "vectors"


@pytest.fixture
def load(path):
    def load(content, *args, packing=None, **options):
        return load_vectors(packed(path, content, packing), *args, **options)

    return load


@pytest.mark.parametrize("packing", [None, "gzip", "zip"])
@pytest.mark.parametrize("kind", FORMATS)
def test_reads_what_gensim_writes(path, load, kind, packing):
    content = written_by_gensim(path, kind)
    vectors = load(content, packing=packing)
    assert vectors.words == WORDS
    assert np.array_equal(vectors.matrix, random_matrix(len(WORDS)))
    assert vectors.compose("lungs") is None

    some = load(content, iter(["ALL", "Lung", "heart", "absent"]), packing=packing)
    assert some.words == ["ALL", "all", "lung"]
    assert np.array_equal(some.matrix, vectors.matrix[1:4])


keys = st.text(
    st.characters(exclude_categories=["Cc", "Cs"], exclude_characters=" \ufeff"), min_size=1
)


@given(
    words=st.lists(keys, min_size=1, max_size=8, unique=True),
    dimensions=st.integers(2, 40),
    seed=st.integers(0, 1000),
    kind=st.sampled_from(list(FORMATS)),
    packing=st.sampled_from([None, "gzip", "zip"]),
)
def test_round_trip(tmp_path_factory, words, dimensions, seed, kind, packing):
    path = tmp_path_factory.getbasetemp() / "round_trip"
    matrix = random_matrix(len(words), dimensions, seed)
    content = written_by_gensim(path, kind, words, matrix)
    vectors = load_vectors(packed(path, content, packing))
    assert vectors.words == words
    assert np.array_equal(vectors.matrix, matrix)


def test_binary_with_the_original_programs_newlines_spans_many_buffers(load):
    matrix = random_matrix(3000, 20)
    entries = [b"w%d %b\n" % (row, vector.tobytes()) for row, vector in enumerate(matrix)]
    vectors = load(b"3000 20\n" + b"".join(entries))
    assert vectors.words == [f"w{row}" for row in range(3000)]
    assert np.array_equal(vectors.matrix, matrix)


@pytest.mark.parametrize("header", [b"", b"2 3\n"])
@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace(b"\n", b" \n"),
        lambda text: text.replace(b"\n", b" \r\n"),
        lambda text: text.replace(b" ", b"\t"),
        lambda text: text.replace(b" ", b"  "),
        lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
        lambda text: b"\xef\xbb\xbf" + text,
    ],
)
def test_spacing_does_not_matter(load, header, respell):
    vectors = load(respell(header + PLAIN))
    assert vectors.words == ["lung", "heart"]
    assert np.allclose(vectors.matrix, [[0.5, -1, 2], [0.25, 0.001, 4]])


SPACED = ["type 2", "chest pain", ". . .", "no\xa0break", "low fat", "lung", "heart", "left arm"]


@pytest.mark.parametrize("kind", ["word2vec text", "glove"])
def test_a_key_may_hold_a_space(path, load, kind):
    content = written_by_gensim(path, kind, SPACED)
    assert load(content).words == SPACED
    assert load(content, ["chest pain", "type"]).words == ["chest pain"]


def test_a_binary_key_may_hold_a_space(path, load):
    with pytest.warns(UserWarning, match="hold a space.*'chest pain'"):
        vectors = load(written_by_gensim(path, "word2vec binary", SPACED))
    assert vectors.words == SPACED
    assert np.array_equal(vectors.matrix, random_matrix(len(SPACED)))


@pytest.mark.parametrize("kind", FORMATS)
def test_repeated_and_broken_keys_are_named(path, load, kind):
    content = written_by_gensim(path, kind, ["lung", "LUNG", "cafE", "cafF"])
    for old, new in [(b"LUNG", b"lung"), (b"cafE", b"caf\xe9"), (b"cafF", b"caf\xc3")]:
        content = content.replace(old, new)
    with (
        pytest.warns(UserWarning, match="repeated.*'lung'"),
        pytest.warns(match=r"UTF-8.*caf\\xe9"),
    ):
        vectors = load(content)
    assert vectors.words == ["lung", r"caf\xe9", r"caf\xc3"]
    assert np.array_equal(vectors.matrix, random_matrix(4)[[0, 2, 3]])


def test_tags_are_named_and_can_be_stripped(load):
    content = b"lung_NOUN 1 2\nscan_NOUN 3 4\nscan_VERB 5 6\nstatus_post 7 8\n"
    with pytest.warns(UserWarning, match="tags.*lung_NOUN.*strip_tags"):
        assert "lung_NOUN" in load(content)
    with pytest.warns(UserWarning, match="only 0 of the 2 words.*tags"):
        assert load(content, ["lung", "scan"]).matrix.shape == (0, 2)
    with pytest.warns(UserWarning, match="first vector.*'scan'"):
        vectors = load(content, ["scan", "status_post"], strip_tags=True)
    assert vectors.matrix.tolist() == [[3, 4], [7, 8]]


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (b"C0024109", "codes"),
        (b"/c/en/lung", "prefix"),
        (b"LUNG", "capitals"),
        (b"long", "language"),
    ],
)
def test_nearly_no_coverage_names_the_likely_cause(load, key, cause):
    with pytest.warns(UserWarning, match=f"only 0 of.*{cause}.*{key.decode()}"):
        load(key + b" 1 2\n", ["lung"])


def test_a_last_line_without_an_end_may_be_cut(load):
    with pytest.warns(UserWarning, match="cut short.*'heart'"):
        assert len(load(PLAIN[:-2])) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf", "empty"),
        (PLAIN[:-10], "line 2 has 1 values.*cut short"),
        (b"3 3\n" + PLAIN, "promises 3 words.*line 3.*cut short"),
        (b"1 3\n" + PLAIN, "promises 1 words.*Correct the header"),
        (b"2 2\n" + PLAIN, "header gives 2 dimensions"),
        (b"2 4\n" + PLAIN, "line 2 has 3 values"),
        ("2 9\nlung 0.5 1\nµm 0.5 1\n".encode(), "line 2 has 2 values"),
        (PLAIN + b"rib 0.1 0.2\n", "line 3 has 2 values after 'rib'"),
        (PLAIN + b"rib 0.1  0.2\n", "line 3 has 2 numbers"),
        (PLAIN + b"rib 0.1 0.2 0.3 0.4\n", "line 3 has 4 values"),
        (PLAIN + b"rib 0.1 0,2 0.3\n", "line 3 has '0,2'"),
        (PLAIN + b"rib 0.1 nan 0.3\n", "'rib' holds NaN"),
        (PLAIN.replace(b" ", b","), "spaces between"),
        (PLAIN.replace(b"\n", b"\r"), "carriage return"),
        (PLAIN.decode().encode("utf-16"), "UTF-16"),
        (struct.pack("<8i", 300, 5, 5, 5, 5, 1, 2, 2), "early format"),
        (b"<!DOCTYPE html>\n<html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "LFS"),
        (b"\x80\x04}\x94.", "pickle"),
        (b"1 2\na " + struct.pack("<2f", 1, 2) + b"b " + bytes(8), "data goes on at byte 14"),
    ],
)
def test_a_malformed_file_is_named_with_its_cause(path, load, content, message):
    with pytest.raises(InputError, match=message) as caught:
        load(content)
    assert str(path) in str(caught.value)


def test_wrong_arguments(path, load):
    with pytest.raises(InputError, match="no such file"):
        load_vectors(path)
    with pytest.raises(InputError, match=r"holds no vectors\.json"):
        load_vectors(path.parent)
    with pytest.raises(InputError, match="not a string"):
        load(PLAIN, "lung")
    with pytest.raises(InputError, match="not a zip"):
        load(PLAIN, member="model.txt")


def test_an_archive_of_one_model_in_two_forms_needs_no_member(path):
    binary = written_by_gensim(path, "word2vec binary")
    extras = {"README": "Model 200\nTrained on Wikipedia.\nSee meta.json.\n", "meta.json": "{}"}
    zipped(path, {**extras, "model.txt": PLAIN, "model.bin": binary})
    assert load_vectors(path).words == WORDS
    assert load_vectors(path, member="model.txt").words == ["lung", "heart"]


def test_an_archive_of_several_models_asks_which(path):
    zipped(path, {"glove.3d.txt": PLAIN, "glove.2d.txt.gz": gzip.compress(b"lung 1 2\n")})
    with pytest.raises(InputError, match=r"glove\.3d\.txt, glove\.2d.*member"):
        load_vectors(path)
    with pytest.raises(InputError, match=r"Did you mean 'glove\.3d\.txt'"):
        load_vectors(path, member="glove.3d")
    assert load_vectors(path, member="glove.2d.txt.gz").dimensions == 2


def train_fasttext(path, **settings):
    model = FastText(
        [WORDS * 3] * 5, vector_size=10, min_count=1, epochs=1, workers=1, seed=0, **settings
    )
    save_facebook_model(model, str(path))
    return path


@pytest.fixture(scope="module")
def fasttext(tmp_path_factory):
    return train_fasttext(tmp_path_factory.mktemp("fasttext") / "model.bin", bucket=10_000)


UNSEEN = ["Lungs", "lungs", "naïve", "x"]


def assert_equals_gensim(vectors, path, words):
    reference = load_facebook_vectors(str(path))
    for word in words:
        assert (word in vectors) == (word in reference.key_to_index)
        np.testing.assert_allclose(vectors[word], reference[word], atol=1e-7)


@pytest.mark.parametrize("words", [None, ["lung", "肺", "Lungs", "naïve", "x"]])
@pytest.mark.parametrize("packing", [None, "gzip", "zip"])
def test_fasttext_equals_gensim_also_after_saving(fasttext, load, tmp_path, packing, words):
    vectors = load(fasttext.read_bytes(), words, packing=packing)
    vectors.save(tmp_path / "saved")
    seen = ["lung", "肺"] if words else WORDS
    for copy in (vectors, load_vectors(tmp_path / "saved")):
        assert sorted(copy.words) == sorted(seen)
        assert_equals_gensim(copy, fasttext, seen + UNSEEN)


def test_a_part_of_fasttext_is_small_and_never_composes_from_missing_buckets(fasttext, tmp_path):
    load_vectors(fasttext).save(tmp_path / "whole")
    for source in (fasttext, tmp_path / "whole"):
        part = load_vectors(source, ["lung", "lungs"])
        assert len(part.subwords.buckets) <= 14
        assert_equals_gensim(part, fasttext, ["lung", "lungs"])
        assert part.compose("lunge") is None
        load_vectors(source, ["lung"]).save(tmp_path / "part")
        assert Vectors.load(tmp_path / "part").compose("lungs") is None


def test_fasttext_without_ngrams_cannot_compose(path):
    vectors = load_vectors(train_fasttext(path, bucket=0, max_n=0))
    assert_equals_gensim(vectors, path, WORDS)
    assert vectors.compose("lungs") is None


def test_a_fasttext_classifier_is_refused(fasttext, load):
    content = bytearray(fasttext.read_bytes())
    struct.pack_into("<i", content, 72, 2)
    with pytest.raises(InputError, match="classifier"):
        load(content)


@pytest.mark.parametrize("words", [None, ["the"]])
@pytest.mark.parametrize("packing", [None, "gzip", "zip"])
def test_a_cut_download_is_always_refused(path, fasttext, packing, words):
    for content in (written_by_gensim(path, "word2vec binary"), fasttext.read_bytes()):
        whole = packed(path, content, packing).read_bytes()
        for size in (4, 20, 100, 150, len(whole) // 2, len(whole) - 30, len(whole) - 1):
            path.write_bytes(whole[:size])
            with pytest.raises(InputError, match="cut short"):
                load_vectors(path, words)


@pytest.mark.parametrize("kind", ["text", "binary", "fasttext"])
def test_reading_a_few_words_takes_little_memory(path, kind):
    if kind == "fasttext":
        train_fasttext(path, bucket=200_000)
    else:
        vector = b"0.5 " * 499 + b"0.5\n" if kind == "text" else bytes(2000)
        others = b"".join(b"w%d %b" % (row, vector) for row in range(4000))
        path.write_bytes(b"4001 500\n" + others + b"lung " + vector)
    tracemalloc.start()
    try:
        assert load_vectors(path, ["lung", "lungs"]).words == ["lung"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 4


def test_an_address_is_downloaded(path, tmp_path, monkeypatch):
    monkeypatch.setenv("CLINEMBED_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    packed(path, PLAIN, "gzip")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            vectors = load_vectors(f"http://127.0.0.1:{server.server_port}/{path.name}")
        finally:
            server.shutdown()
    assert vectors.words == ["lung", "heart"]
