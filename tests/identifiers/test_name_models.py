import shutil
import socket

import pandas as pd
import pytest

import asq_phi
from clinembed import InputError, deidentify
from clinembed.corpus.build import read_documents
from clinembed.datasets.hub import fetch_model
from clinembed.errors import Unavailable
from clinembed.identifiers.engine import deidentifier
from clinembed.identifiers.name_models import for_export
from clinembed.jobs.job import Context
from clinembed.params.loading import load_params
from clinembed.study.inputs import public_inputs
from deidentification import handled

TAGS = {
    "B-PATIENT": ["zorblatt", "quux", "Foley", "Lipitor", "Bones", "Dr", "GERD", "##ington"],
    "B-HOSPITAL": ["frobnitz", "ICU", "AFib"],
    "B-ID": ["77"],
    "B-VENDOR": ["acme"],
}


def token_classifier(folder, tags):
    """A BERT whose layer adds nothing, so that each piece's own vector decides its label."""
    import torch
    from transformers import BertConfig, BertForTokenClassification, BertTokenizer

    labels = ["O", *tags]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "blarf", "k", "##q"], 0)
    pieces |= {"##77": labels.index("B-ID")} if "B-ID" in tags else {}
    pieces |= {piece: labels.index(label) for label in tags for piece in tags[label]}
    shape = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8}
    shape |= {"num_hidden_layers": 1, "max_position_embeddings": 34}
    config = BertConfig(vocab_size=len(pieces), id2label=dict(enumerate(labels)), **shape)
    model = BertForTokenClassification(config)
    with torch.no_grad():
        for name, weights in model.named_parameters():
            weights.fill_(name.endswith("LayerNorm.weight"))
        model.bert.embeddings.word_embeddings.weight[:] = torch.eye(8)[list(pieces.values())]
        model.classifier.weight[:] = torch.eye(8)[: len(labels)]
    model.save_pretrained(folder)
    vocabulary = {piece: at for at, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return token_classifier(tmp_path_factory.mktemp("names"), TAGS)


@pytest.fixture
def no_connection(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it opened a connection"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A note from zorblatt quux at frobnitz.", "A note from PERSON at LOCATION."),
        ("Ask blarfington about kq77.", "Ask PERSON about MRN."),  # a piece takes its word along
        ("Ask Dr\xa0zorb\xadlatt now \ud800.", "Ask Dr\xa0PERSON now \ud800."),
        ("Bones: The Foley is out. In ICU with GERD and AFib, on Lipitor; acme stent.", None),
        ("A zorblatt fracture, in the frobnitz trial.", None),
        ("", None),
        (" \n", None),
    ],
)
def test_a_token_classifier_adds_names_and_spares_terms(tiny, no_connection, text, expected):
    assert deidentify(text, name_model=tiny) == (expected or text)


def test_words_to_keep_bind_the_model_too(tiny):
    assert deidentify("See zorblatt, quux.", name_model=tiny, keep=["quux"]) == "See PERSON, quux."


def test_a_report_longer_than_the_model_s_window_is_read_to_its_end(tiny):
    text = "We asked zorblatt about it, and at frobnitz too. " * 120
    expected = text.replace("zorblatt", "PERSON").replace("frobnitz", "LOCATION")
    assert deidentify(text, name_model=tiny) == expected


def test_a_spacy_model_adds_names_and_a_missing_one_is_never_downloaded(tmp_path, no_connection):
    import spacy

    model = spacy.blank("en")
    patterns = [{"label": "PERSON", "pattern": word} for word in ("zorblatt", "Foley")]
    model.add_pipe("entity_ruler").add_patterns(patterns)
    model.to_disk(tmp_path)
    text, expected = "The Foley is out; ask zorblatt.", "The Foley is out; ask PERSON."
    assert deidentify(text, name_model=str(tmp_path)) == expected
    with pytest.raises(InputError, match="'en_absent' is neither"):
        deidentify(text, name_model="en_absent")


def test_a_model_that_could_find_nobody_is_refused(tiny, toy_bert, tmp_path):
    shutil.copytree(tiny, damaged := tmp_path / "damaged")
    (damaged / "model.safetensors").write_bytes(b"cut short")
    for folder, cause in (
        (toy_bert, "no trained token classifier"),
        (token_classifier(tmp_path / "drugs", {"B-DRUG": ["Lipitor"]}), "none of the labels"),
        (damaged, "cannot be read"),
    ):
        with pytest.raises(InputError, match=cause):
            deidentify("Ask zorblatt.", name_model=str(folder))


def test_a_hub_name_is_found_under_the_data_folder(tiny, tmp_path, own_study, no_connection):
    from clinembed import open_study

    table = pd.DataFrame({"id": [1], "text": ["Ask zorblatt."], "truth": [1]})
    study = own_study(table, {"deidentify": {"name_model": "invented/names"}})
    assert [found.place for found in public_inputs([study.corpus.plan.reports])] == [
        "models/invented--names"
    ]
    with pytest.raises(Exception, match="not on this machine, and the run is offline"):
        study.jobs.result(study.corpus.plan.reports)

    shutil.copytree(tiny, copy := tmp_path / "data" / "models" / "invented--names")
    params = load_params(study.params.model_dump(mode="json"))
    study = open_study(params, tmp_path, tmp_path / "data", offline=True)
    assert list(read_documents(study.jobs.result(study.corpus.plan.reports).folder)["text"]) == [
        "Ask PERSON."
    ]
    wanted = params.corpus.deidentification
    assert for_export(wanted, study.jobs.context)["name_model"] == str(copy)
    assert for_export(wanted, Context()) == wanted


@pytest.mark.slow
def test_with_a_public_model_98_5_percent_of_asq_phi_is_removed(shared):
    try:
        folder = fetch_model("dslim/bert-base-NER", "main", Context())
    except Unavailable as error:
        pytest.skip(str(error))
    find = deidentifier(name_model=str(folder)).spans
    queries = asq_phi.queries(shared / "samples" / "asq_phi" / "queries.txt")
    gone = [each for query in queries for each in handled(query, find(query.text))]
    assert sum(gone) >= 0.985 * len(gone) > 1000
    text = "Quillfeather phoned about the Foley catheter and the Hodgkin lymphoma, on Lipitor."
    assert deidentify(text, name_model=str(folder)).endswith(text.removeprefix("Quillfeather"))
