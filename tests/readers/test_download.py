import hashlib
import socket
import subprocess
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from clinembed.cli import main
from clinembed.datasets.catalog import SOURCES, Source
from clinembed.datasets.download import fetch, fetch_url
from clinembed.datasets.hub import fetch_model
from clinembed.errors import InputError, Unavailable
from clinembed.files import sha256
from clinembed.jobs.job import Context
from clinembed.params.loading import load_params
from clinembed.study.study import open_study

CONTENT = b"invented data"


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("CLINEMBED_CACHE", str(tmp_path / "cache"))
    (served := tmp_path / "served").mkdir()
    (served / "toy.txt").write_bytes(CONTENT)
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/toy.txt"
    yield Source("Toy", "toy/toy.txt", hashlib.sha256(CONTENT).hexdigest(), "CC0", "nobody", url)
    server.shutdown()
    server.server_close()


@pytest.fixture
def no_connection(monkeypatch):
    def refuse(*args, **kwargs):
        pytest.fail("a connection was opened or a program started")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(subprocess, "run", refuse)


def test_a_download_is_checked_kept_and_mended(source):
    path = fetch(source, Context())
    assert fetch(source, Context(offline=True)).read_bytes() == CONTENT
    path.write_bytes(b"cut")
    assert fetch(source, Context()).read_bytes() == CONTENT


def test_a_bad_download_is_unavailable_with_cause_and_remedy(source):
    with pytest.raises(Unavailable, match=r"wrong checksum.*--data-dir"):
        fetch(replace(source, sha256="0" * 64), Context())
    with pytest.raises(Unavailable, match="404"):
        fetch(replace(source, url=source.url + ".absent"), Context())


def test_the_data_dir_comes_first_and_a_wrong_file_there_is_an_error(
    source, tmp_path, no_connection
):
    (given := tmp_path / "data" / source.file).parent.mkdir(parents=True)
    given.write_bytes(CONTENT)
    assert fetch(source, Context(tmp_path / "data")) == given
    given.write_bytes(b"other")
    with pytest.raises(InputError, match="not the expected copy of Toy"):
        fetch(source, Context(tmp_path / "data"))


def test_offline_opens_no_connection(source, no_connection):
    offline = Context(offline=True)
    attempts = [
        partial(fetch, source),
        partial(fetch, SOURCES["openi"]),
        partial(fetch_url, source.url, None),
        partial(fetch_model, "nobody/nothing", "main"),
    ]
    for attempt in attempts:
        with pytest.raises(Unavailable, match="offline"):
            attempt(offline)


def test_a_folder_of_files_is_downloaded_under_one_checksum(source, tmp_path):
    checksum = sha256(tmp_path / "served")
    folder = replace(source, file="many", url=source.url.rsplit("/", 1)[0], parts=("toy.txt",))
    with pytest.raises(Unavailable, match="wrong checksum"):
        fetch(folder, Context())
    assert (fetch(replace(folder, sha256=checksum), Context()) / "toy.txt").read_bytes() == CONTENT


def test_a_file_is_taken_out_of_a_wheel(source, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "toy-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("toy/data.txt", CONTENT)
        wheel.writestr(
            "toy-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n"
        )
        wheel.writestr("toy-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    in_wheel = replace(source, url=None, wheel="toy==1.0", member="toy/data.txt")
    assert fetch(in_wheel, Context()).read_bytes() == CONTENT


def test_the_catalogue_agrees_with_the_mirror_s_list(shared):
    listed = set((shared / "data/files.csv").read_text().splitlines())
    assert {
        f"{s.file},{s.sha256},{s.url}" for s in SOURCES.values() if s.url and not s.parts
    } <= listed


def test_fetch_gathers_a_folder_from_which_a_study_runs_offline(
    source, tmp_path, monkeypatch, public_bert, capsys
):
    (tmp_path / "served/words.vec").write_text("2 2\nlung 1 0\nheart 0 1\n")
    (tmp_path / "reports.csv").write_text("text\nThe lung is clear.\n")
    (tmp_path / "study.yaml").write_text(
        "corpus: {path: reports.csv, deidentify: {enabled: false}}\nlabels: {}\ntasks: {}\n"
        "models: {}\nembeddings:\n"
        f"  words: {{method: vectors, url: '{source.url.replace('toy.txt', 'words.vec')}'}}\n"
        "  tiny: {method: encoder, hub: google/bert_uncased_L-2_H-128_A-2}\n"
        "  lost: {method: vectors, homepage: the publisher}\n"
    )
    for _ in range(2):
        assert main(["fetch", str(tmp_path / "bundle"), str(tmp_path / "study.yaml")]) == 0
    assert "By hand: embedding lost" in capsys.readouterr().out
    assert not any(path.is_symlink() for path in (tmp_path / "bundle").rglob("*"))

    for variable in ("CLINEMBED_CACHE", "HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path / "empty"))
    study = open_study(
        load_params(tmp_path / "study.yaml"), tmp_path, tmp_path / "bundle", offline=True
    )
    assert list(study.embeddings.stored(["words", "tiny"])) == ["words", "tiny"]
    study.close()
