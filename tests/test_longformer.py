import copy
import json

import pytest
import torch
from transformers import AutoModel, BertConfig, BertForMaskedLM, BertModel, LongformerModel

from clinembed import InputError
from clinembed.embeddings.contextual.longformer import to_longformer
from clinembed.embeddings.contextual.windowed import use_fast_attention

WINDOW = 16

# Its newer name is missing from the early releases of transformers 5.
pytestmark = pytest.mark.filterwarnings("ignore:`gradient_checkpointing_enable` is deprecated")


def tiny_bert(kind=BertModel, **settings):
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=50,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=32,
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


@pytest.mark.parametrize("fast", [False, True])
def test_saves_as_an_ordinary_longformer(tmp_path, fast):
    bert = tiny_bert()
    model = to_longformer(bert, window=WINDOW)
    if fast:
        use_fast_attention(model)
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


@pytest.fixture
def pair():
    """transformers' Longformer and a fast copy, with global projections unlike the local ones."""
    slow = to_longformer(tiny_bert(), max_length=128, window=WINDOW)
    for weight in slow.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    fast = copy.deepcopy(slow)
    use_fast_attention(fast)
    return slow, fast


def states_and_gradients(model, inputs):
    torch.manual_seed(2)
    model.zero_grad()
    output = model(**inputs)
    states = output.last_hidden_state
    ((states * torch.randn(states.shape)).mean(1).sum() + output.pooler_output.sum()).backward()
    return states, {name: weight.grad for name, weight in model.named_parameters()}


@pytest.mark.parametrize("first_is_global", [False, True])
@pytest.mark.parametrize("lengths", [[1], [9, 3], [32, 20], [33, 1], [64, 64], [101, 50, 2]])
def test_fast_attention_gives_transformers_outputs_and_gradients(pair, lengths, first_is_global):
    slow, fast = pair
    inputs = padded(lengths, first_is_global=first_is_global)
    fast.encoder.forward = None  # so that falling back on transformers cannot pass
    assert_close(states_and_gradients(fast, inputs), states_and_gradients(slow, inputs))


def test_fast_attention_leaves_other_calls_to_transformers(pair):
    slow, fast = pair
    inputs = padded([40, 30], first_is_global=True)
    assert len(fast(**inputs, output_hidden_states=True).hidden_states) == 3
    inputs["global_attention_mask"][0, 20] = 1
    assert torch.equal(fast(**inputs).last_hidden_state, slow(**inputs).last_hidden_state)


def test_checkpointing_recomputes_layers_with_the_same_dropout(pair):
    fast, inputs = pair[1].train(), padded([70, 9], first_is_global=True)
    expected = states_and_gradients(fast, inputs)
    calls = []
    fast.encoder.layer[0].intermediate.register_forward_pre_hook(lambda *_: calls.append(1))
    fast.gradient_checkpointing_enable()
    assert_close(states_and_gradients(fast, inputs), expected)
    assert len(calls) == 2


@pytest.mark.parametrize("length", [20, 70])
def test_fast_attention_trains_in_bfloat16(pair, length):
    slow, fast = pair
    inputs = padded([length, 9], first_is_global=True)
    fast.gradient_checkpointing_enable()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        states = fast(**inputs).last_hidden_state
        loss = fast.train()(**inputs).pooler_output.sum()
    loss.backward()
    assert (states - slow(**inputs).last_hidden_state).abs().mean() < 0.03
    assert all(weight.grad.isfinite().all() for weight in fast.parameters())
