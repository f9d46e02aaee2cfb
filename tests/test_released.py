"""What a release offered still works, and what it stored still opens."""

import shutil
from contextlib import nullcontext

import numpy as np
import pytest

import clinembed
from clinembed.files import read_json
from release_sample import RELEASED, contents, interface

# Methods that a release had and its docs did not show.
_INNER = """benchmarks checkpoint_curves choices classify cloze compare concept_corpora counts
curve_jobs datasets embeddings export_job glossary labels negbio_jobs prepared report_labels_of
reports sense_vectors similarity sizes stored_results survey tagger_results taggers texts vectors"""
NEVER_DOCUMENTED = {f"Study.{name}" for name in _INNER.split()}


@pytest.fixture(scope="module", params=sorted(RELEASED.glob("*.zip")), ids=lambda path: path.stem)
def sample(request, tmp_path_factory):
    shutil.unpack_archive(request.param, folder := tmp_path_factory.mktemp("released"))
    return folder


def test_this_version_has_a_sample():
    assert (RELEASED / f"{clinembed.__version__}.zip").is_file(), "run tests/release_sample.py"


def test_no_argument_flag_or_params_key_has_gone(sample):
    offered = read_json(sample / "expected.json")["interface"]
    promised = {line for line in offered if line.split(":")[0] not in NEVER_DOCUMENTED}
    assert promised - interface() == set()


def test_stored_answers_corpora_vectors_results_and_models_give_what_they_gave(sample):
    expected = read_json(sample / "expected.json")
    holds_its_lists = (sample / "registry").is_dir()
    with nullcontext() if holds_its_lists else pytest.warns(UserWarning, match="validating again"):
        facts, numbers = contents(sample, expected["places"])
    assert facts == expected["facts"]
    for name, values in expected["numbers"].items():
        np.testing.assert_allclose(numbers[name], values, atol=1e-4, err_msg=name)
