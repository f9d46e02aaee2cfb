import copy
import gc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from clinembed.errors import InputError
from clinembed.params.base import Training
from clinembed.training.batches import shuffled_batches
from clinembed.training.device import pick_device, pick_precision
from clinembed.training.layers import BiLstmLayer, Dropout
from clinembed.training.loop import mean_loss
from clinembed.training.optimiser import learning_rate
from toy_training import CPU, Line, points, trained, weights


def test_the_loop_equals_plain_adamw_with_clipping():
    model, _ = trained(batch_size=30, schedule="constant", weight_decay=0.0, clip_norm=0.5)
    plain = Line()
    optimiser = torch.optim.AdamW(plain.parameters(), lr=0.1, weight_decay=0.0)
    for _ in range(5):
        (plain(**points(30).collate(np.arange(30), None)[0]) / 30).backward()
        nn.utils.clip_grad_norm_(plain.parameters(), 0.5)
        optimiser.step()
        optimiser.zero_grad()
    torch.testing.assert_close(weights(model), weights(plain))


def test_accumulating_uneven_batches_equals_one_large_batch():
    small, large = trained(batch_size=8, accumulation=4)[0], trained(batch_size=30)[0]
    torch.testing.assert_close(weights(small), weights(large))


def test_the_weights_of_the_best_validation_epoch_are_kept_and_patience_stops():
    opposite = points(20, sign=-1.0)
    model, history = trained(validation=opposite, epochs=20, patience=2)
    assert history.steps == [4, 8, 12]
    assert history.kept_step == 4
    assert mean_loss(model, opposite, Training(), CPU) == pytest.approx(history.validation_loss[0])


def test_a_criterion_overrules_the_validation_loss():
    merits = iter([3.0, 1.0, 2.0, 2.0, 2.0])
    _, history = trained(validation=points(20), options={"criterion": lambda: next(merits)})
    assert history.kept_step == 8


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path):
    def crash(step):
        if step == 9:
            raise KeyboardInterrupt

    options = {"evaluate_every": 3, "resume_from": tmp_path / "state.safetensors"}
    with pytest.raises(KeyboardInterrupt):
        trained(Line(0.3), points(20), options | {"on_evaluation": crash})
    steps = []
    resumed, history = trained(Line(0.3), points(20), options | {"on_evaluation": steps.append})
    unbroken, expected = trained(Line(0.3), points(20), {"evaluate_every": 3})
    assert steps[0] == 9
    assert history == expected
    assert torch.equal(weights(resumed), weights(unbroken))


@pytest.mark.parametrize(
    ("precision", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.float16)]
)
def test_mixed_precision_is_used_and_still_learns(precision, dtype):
    model, seen = Line(), set()
    model.layers.register_forward_hook(lambda module, inputs, output: seen.add(output.dtype))
    _, history = trained(model, precision=precision, epochs=20)
    assert seen == {dtype}
    assert history.train_loss[-1] < 0.05


def test_divergence_is_flagged():
    assert trained(learning_rate=1e30, clip_norm=None)[1].diverged


@pytest.mark.parametrize(
    ("cuda", "mps", "name"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_device_is_the_best_present(monkeypatch, cuda, mps, name):
    monkeypatch.setattr("clinembed.training.device.cuda_problem", lambda: None if cuda else "none.")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device().type == name
    if not cuda:
        assert pick_precision("auto", pick_device()) is None
        with pytest.raises(InputError, match="is 'cuda', but none"):
            pick_device("cuda")


def test_one_cycle_equals_torch_s():
    optimiser = torch.optim.AdamW(Line().parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=50)
    for step in range(50):
        ours = learning_rate(Training(schedule="one_cycle", learning_rate=0.01), step, 50)
        assert ours == pytest.approx(schedule.get_last_lr()[0])
        optimiser.step()
        schedule.step()


def test_linear_decay_after_a_warm_up():
    settings = Training(learning_rate=1.0, warmup=0.34)
    assert [learning_rate(settings, step, 6) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]


@given(st.lists(st.integers(1, 99), min_size=1, max_size=300), st.integers(1, 9))
def test_an_epoch_has_every_example_once(lengths, size):
    batches = shuffled_batches(lengths, size, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert len(batches) == -(-len(lengths) // size)


def test_batches_are_of_like_length():
    lengths = np.random.default_rng(0).integers(1, 200, size=2000)
    batches = shuffled_batches(lengths, 16, np.random.default_rng(0))
    assert sum(lengths[rows].max() * len(rows) for rows in batches) < 1.1 * lengths.sum()


def test_the_bilstm_layer_equals_torch_s_on_packed_sequences():
    layer, reference = BiLstmLayer(4, 3), nn.LSTM(4, 3, batch_first=True, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in layer.leftward.state_dict().items()}
    reference.load_state_dict(copy.deepcopy(dict(layer.rightward.state_dict()) | backward))
    x, lengths = torch.randn(3, 6, 4), torch.tensor([6, 1, 4])
    mask = torch.arange(6) < lengths[:, None]
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    expected, _ = nn.utils.rnn.pad_packed_sequence(reference(packed)[0], batch_first=True)
    torch.testing.assert_close(layer(x, mask)[mask], expected[mask])


def test_dropout_drops_its_share_in_every_lane_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(50_000, 4))
    assert (dropped == 0).float().mean(dim=0).tolist() == pytest.approx([0.3] * 4, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)


class Cramped(Line):
    """Stands in for a GPU with room for a few points at a time."""

    def __init__(self, room):
        super().__init__()
        self.room = room

    def forward(self, x, y):
        if len(x) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return super().forward(x, y)


def test_out_of_memory_splits_the_batch_makes_the_same_updates_and_says_so(monkeypatch):
    monkeypatch.setattr(gc, "collect", int)  # each takes a second with every library loaded
    with pytest.warns(UserWarning, match="ran out of memory") as said:
        model, history = trained(Cramped(3), points(9))
    assert any("batches of 8 were taken in 4 parts" in str(w.message) for w in said)
    roomy, expected = trained(validation=points(9))
    torch.testing.assert_close(weights(model), weights(roomy))
    assert history.validation_loss == pytest.approx(expected.validation_loss, rel=1e-4)
    with pytest.raises(InputError, match="on a single text"), pytest.warns(UserWarning):
        trained(Cramped(0))
