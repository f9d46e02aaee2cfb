import json
import math
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch

from clinembed import InputError
from clinembed.embeddings.contextual.elmo import Elmo, ScalarMix
from clinembed.embeddings.contextual.elmo_files import load_released
from clinembed.embeddings.contextual.elmo_layers import END_ROW, START_ROW, ElmoConfig, spell
from clinembed.embeddings.contextual.elmo_pretraining import ElmoLanguageModel

TINY = ElmoConfig(4, ((1, 4), (3, 8), (5, 4)), highways=1, hidden=16, projection=8)
CLIPPED = replace(TINY, cell_clip=0.3, projection_clip=0.1)
SENTENCES = [
    ["No", "acute", "disease", "."],
    [],
    ["5×3", "µm", "", "\u200b", "\ud800", "🫁", "pneumo" * 20],
    ["a"],
]


def new_elmo(config=TINY):
    torch.manual_seed(0)
    return Elmo(config)


def assert_all_close(actual, expected, tolerance=1e-5):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


@pytest.fixture
def sample(shared):
    return shared / "samples" / "elmo"


@pytest.fixture
def released(sample):
    return load_released(sample / "options.json", sample / "lm_weights.hdf5").requires_grad_(False)


def reference(sample, number):
    """Return a list of sentences, and the authors' (direction, word, feature) for each."""
    texts = json.loads((sample / "sentences.json").read_text())[number]
    with h5py.File(sample / f"lm_embeddings_{number}.hdf5") as file:
        return [text.split() for text in texts], [file[str(n)][()] for n in range(len(texts))]


def test_released_model_matches_its_authors_from_a_zero_state(sample, released):
    lists = [reference(sample, number) for number in range(3)]
    top = released(**released.batch([sentences[0] for sentences, _ in lists]))[-1]
    for ours, (sentences, expected) in zip(top, lists, strict=True):
        assert_all_close(ours[: len(sentences[0])], np.hstack(expected[0]), 1e-4)


@pytest.mark.parametrize("number", range(3))
def test_released_model_matches_its_authors_on_every_sentence(sample, released, number):
    """Their code carries its state on, which is to read a list as one long sequence."""
    sentences, expected = reference(sample, number)
    marked = []
    for sentence in sentences:
        rows = [START_ROW, *range(2, len(sentence) + 2), END_ROW]
        marked.append(released.characters(spell(sentence, released.config))[rows])
    sizes = [len(words) for words in marked]
    forward = released.left_to_right(torch.cat(marked)[:, None])[-1][:, 0]
    backward = released.right_to_left(torch.cat([m.flip(0) for m in marked])[:, None])[-1][:, 0]
    ours = [
        np.stack([ahead[1:-1], behind.flip(0)[1:-1]])
        for ahead, behind in zip(forward.split(sizes), backward.split(sizes), strict=True)
    ]
    assert_all_close(ours, expected, 1e-4)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"dim": 64', '"dim": 32', "W_0 has the shape"),
        ('"n_layers": 2', '"n_layers": 3', "Cell2/LSTMCell/W_0 is missing"),
        ('"n_layers": 2', '"n_layers": 1', "no place for RNN_0"),
        ('"n_highway": 2', '"n_highway": 1', "no place for CNN_high_1"),
        ('"char_cnn"', '"other"', "'char_cnn' is missing"),
        ('"relu"', '"gelu"', "relu or tanh"),
        ("}\n}", "", "cannot read these ELMo options"),
    ],
)
def test_wrong_options_name_the_cause(sample, tmp_path, old, new, cause):
    options = tmp_path / "options.json"
    options.write_text((sample / "options.json").read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_released(options, sample / "lm_weights.hdf5")


def test_missing_or_cut_weights_name_the_cause(sample, tmp_path):
    weights = tmp_path / "weights.hdf5"
    with pytest.raises(InputError, match="no such file"):
        load_released(sample / "options.json", weights)
    weights.write_bytes((sample / "lm_weights.hdf5").read_bytes()[:200_000])
    with pytest.raises(InputError, match="not a whole HDF5 file"):
        load_released(sample / "options.json", weights)


@pytest.mark.parametrize("config", [TINY, CLIPPED])
def test_vectors_do_not_depend_on_the_batch(config):
    elmo = new_elmo(config)
    together = elmo.embed(SENTENCES)
    assert [vectors.shape for vectors in together] == [(len(s), 16) for s in SENTENCES]
    assert_all_close(together, [elmo.embed([sentence])[0] for sentence in SENTENCES])
    assert_all_close(together * 200, elmo.embed(SENTENCES * 200))
    assert elmo.embed([]) == []
    assert elmo.training


def test_a_word_is_known_by_its_first_48_bytes():
    a, b, c = new_elmo().embed([["x" * 48 + "a"], ["x" * 48 + "b"], ["x" * 47 + "Q"]])
    assert_all_close(a, b)
    assert not np.allclose(a, c)


def test_the_clipping_loop_equals_the_fused_kernel_until_it_clips():
    loose = replace(TINY, cell_clip=1e6, projection_clip=1e6)
    assert_all_close(new_elmo(loose).embed(SENTENCES), new_elmo().embed(SENTENCES))


def test_cells_and_projections_are_clipped():
    def first_lstm_layer(**clips):
        elmo = new_elmo(replace(TINY, **clips)).eval()
        return elmo(**elmo.batch(SENTENCES))[1].abs().max().item()

    assert first_lstm_layer() > 0.05
    assert first_lstm_layer(projection_clip=0.01) == pytest.approx(0.01)
    assert first_lstm_layer(cell_clip=1e-4) < 1e-3


def test_layers_are_zero_at_padding_and_the_first_ignores_context():
    elmo = new_elmo().eval()
    layers = elmo(**elmo.batch([["no", "mass", "seen"], ["mass"]])).detach()
    assert layers.shape == (3, 2, 3, 16)
    assert not layers[:, 1, 1:].any()
    assert torch.equal(layers[0, 0, 1], layers[0, 1, 0])
    assert not torch.allclose(layers[2, 0, 1], layers[2, 1, 0])


def test_the_mix_starts_as_the_mean_and_learns():
    mix, layers = ScalarMix(3), torch.arange(6.0).view(3, 2)
    assert mix(layers).tolist() == pytest.approx([2, 3])
    mix(layers).sum().backward()
    assert mix.logits.grad.any()
    assert mix.scale.grad


def test_save_and_load(tmp_path):
    elmo = new_elmo(CLIPPED)
    elmo.mix.logits.data[0] = 1.0
    elmo.save(tmp_path)
    loaded = Elmo.load(tmp_path)
    assert loaded.config == CLIPPED
    assert_all_close(loaded.embed(SENTENCES), elmo.embed(SENTENCES), 0)

    (tmp_path / "elmo.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="cannot read this saved ELMo"):
        Elmo.load(tmp_path)
    (tmp_path / "elmo.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer clinembed"):
        Elmo.load(tmp_path)


def loss_of(model, sentences):
    tensors, count = model.batch(sentences)
    return model(**tensors), count


@pytest.mark.parametrize("n_words", [5, 5000])
def test_the_loss_is_a_sum_that_ignores_padding(n_words):
    model = ElmoLanguageModel(new_elmo(), ["No", *map(str, range(n_words)), "disease"]).eval()
    total, count = loss_of(model, SENTENCES)
    assert count == 2 * sum(len(sentence) + 1 for sentence in SENTENCES)
    assert total.item() == pytest.approx(sum(loss_of(model, [s])[0].item() for s in SENTENCES))


def test_a_uniform_guess_has_the_perplexity_of_the_vocabulary_size():
    model = ElmoLanguageModel(new_elmo(), ["No", "acute"])
    for weight in model.softmax.parameters():
        weight.data.zero_()
    total, count = loss_of(model, SENTENCES)
    assert math.exp(total.item() / count) == pytest.approx(2 + 3, rel=1e-5)


def test_training_learns_what_is_predictable_and_cannot_see_its_target():
    sentences = [["the", side, "lung"] for side in ("left", "right")]
    words = ["the", "lung", "left", "right"]
    model = ElmoLanguageModel(new_elmo(replace(TINY, dropout=0.0)), words)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(100):
        optimizer.zero_grad()
        total, _ = loss_of(model, sentences)
        total.backward()
        optimizer.step()
    # Each direction of each sentence meets one coin toss.
    assert 4 * math.log(2) <= total.item() < 4 * math.log(2) + 0.3


@pytest.mark.parametrize("config", [TINY, CLIPPED])
def test_trains_in_bfloat16(config):
    model = ElmoLanguageModel(new_elmo(config), [*map(str, range(3000)), "acute"]).eval()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        total, _ = loss_of(model, SENTENCES)
    total.backward()
    assert total.item() == pytest.approx(loss_of(model, SENTENCES)[0].item(), rel=0.01)
