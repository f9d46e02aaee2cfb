import json

import pytest
import torch
from transformers import AutoModel, BertConfig, BertForMaskedLM, BertModel, LongformerModel

from clinembed import InputError
from clinembed.embeddings.contextual.first_token import first_state
from clinembed.embeddings.contextual.longformer import to_longformer

WINDOW = 16

# Its newer name is missing from the early releases of transformers 5.
pytestmark = pytest.mark.filterwarnings("ignore:`gradient_checkpointing_enable` is deprecated")


def tiny_bert(kind=BertModel, max_position_embeddings=32, **settings):
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=50,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=max_position_embeddings,
        # Large weights, so that a wrong position or mask moves the output far past the tolerance.
        initializer_range=0.3,
        **settings,
    )
    return kind(config).eval()


def padded(lengths, padding_id=0, first_is_global=False):
    real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    ids = torch.randint(4, 50, real.shape, generator=torch.Generator().manual_seed(1))
    inputs = {
        "input_ids": ids.masked_fill(~real, padding_id),
        "attention_mask": real.long(),
        "token_type_ids": ids % 2,
    }
    if first_is_global:
        inputs["global_attention_mask"] = torch.zeros_like(ids).index_fill(1, torch.tensor(0), 1)
    return inputs


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def assert_equals_bert(longformer, bert, first_is_global=False):
    lengths, padding_id = [WINDOW // 2, 5, 1], bert.config.pad_token_id
    inputs = padded(lengths, padding_id)
    real = inputs["attention_mask"].bool()
    actual, expected = longformer(**padded(lengths, padding_id, first_is_global)), bert(**inputs)
    assert_close(actual.last_hidden_state[real], expected.last_hidden_state[real])
    assert_close(actual.pooler_output, expected.pooler_output)


@pytest.mark.parametrize("first_is_global", [False, True])
@pytest.mark.parametrize("padding_id", [0, 3])
def test_equals_its_bert_up_to_half_the_window(padding_id, first_is_global):
    bert = tiny_bert(pad_token_id=padding_id)
    assert_equals_bert(to_longformer(bert, window=WINDOW), bert, first_is_global)


def test_saves_as_an_ordinary_longformer(tmp_path):
    bert = tiny_bert()
    model = to_longformer(bert, window=WINDOW)
    model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    saved = json.loads((tmp_path / "config.json").read_text())
    assert type(loaded) is LongformerModel
    assert saved["architectures"] == ["LongformerModel"]
    assert_equals_bert(loaded, bert, first_is_global=True)


def test_converts_the_bert_inside_a_model_without_a_pooler():
    model = tiny_bert(BertForMaskedLM)
    assert_equals_bert(to_longformer(model, window=WINDOW), model.bert)


def test_takes_4096_tokens_on_repeated_positions():
    bert = tiny_bert()
    model = to_longformer(bert, window=WINDOW)
    table = model.embeddings.position_embeddings.weight
    assert torch.equal(table[1:], bert.embeddings.position_embeddings.weight.repeat(128, 1))
    with torch.no_grad():
        states = model(**padded([4096], first_is_global=True)).last_hidden_state
    assert states.shape == (1, 4096, 16)
    assert states.isfinite().all()


def test_no_two_weights_share_storage():
    bert = tiny_bert()
    model = to_longformer(bert)
    weights = [*model.state_dict().values(), *bert.state_dict().values()]
    assert len({weight.untyped_storage().data_ptr() for weight in weights}) == len(weights)


def test_refuses_what_it_cannot_convert():
    for other in ["bert-base-uncased", torch.nn.Linear(2, 2), to_longformer(tiny_bert())]:
        with pytest.raises(InputError, match="needs a BertModel"):
            to_longformer(other)
    with pytest.raises(InputError, match="decoder"):
        to_longformer(tiny_bert(is_decoder=True))
    with pytest.raises(InputError, match="even"):
        to_longformer(tiny_bert(), window=7)
    with pytest.raises(InputError, match="max_length"):
        to_longformer(tiny_bert(), max_length=0)


@pytest.fixture(params=["bert", "longformer"])
def model(request):
    """The Longformer's global projections are unlike its local ones."""
    model = tiny_bert(max_position_embeddings=128)
    if request.param == "longformer":
        model = to_longformer(model, max_length=128, window=WINDOW)
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return model


def ours(model, inputs):
    return first_state(model, inputs["input_ids"], inputs["attention_mask"].bool())


def theirs(model, inputs):
    wanted = ["input_ids", "attention_mask"]
    wanted += ["global_attention_mask"] * isinstance(model, LongformerModel)
    return model(**{name: inputs[name] for name in wanted}).pooler_output


def state_and_gradients(way, model, inputs):
    torch.manual_seed(2)
    model.zero_grad()
    state = way(model, inputs)
    (state * torch.randn(state.shape)).sum().backward()
    weights = model.named_parameters()
    return state, {name: 0 * w if w.grad is None else w.grad for name, w in weights}


@pytest.mark.parametrize("lengths", [[1], [9, 3], [32, 20], [33, 1], [64, 64], [101, 50, 2]])
def test_the_first_state_and_its_gradients_are_transformers_own(model, lengths):
    inputs = padded(lengths, first_is_global=True)
    expected = state_and_gradients(theirs, model, inputs)
    model.encoder.forward = None  # so that falling back on transformers cannot pass
    assert_close(state_and_gradients(ours, model, inputs), expected)


def test_checkpointing_recomputes_layers_with_the_same_dropout(model):
    inputs, calls = padded([70, 9]), []
    expected = state_and_gradients(ours, model.train(), inputs)
    model.encoder.layer[0].intermediate.register_forward_pre_hook(lambda *_: calls.append(1))
    model.gradient_checkpointing_enable()
    assert_close(state_and_gradients(ours, model, inputs), expected)
    assert len(calls) == 2


@pytest.mark.parametrize("length", [20, 70])
def test_it_trains_in_bfloat16(model, length):
    inputs = padded([length, 9], first_is_global=True)
    expected = theirs(model, inputs)
    model.gradient_checkpointing_enable()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        state = ours(model, inputs)
        loss = ours(model.train(), inputs).sum()
    loss.backward()
    assert (state - expected).abs().mean() < 0.03
    assert all(w.grad.isfinite().all() for w in model.parameters() if w.grad is not None)
