"""GPUs, Apple silicon and Windows: with stand-ins, and on a real GPU where there is one."""

import os
import subprocess
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch

import invented
from clinembed import InputError
from clinembed.classification.comparison import Comparison
from clinembed.cli import main
from clinembed.embeddings.contextual.elmo import Elmo
from clinembed.jobs import devices, pools
from clinembed.jobs.job import Context, Job, Kind
from clinembed.jobs.scheduler import Scheduler
from clinembed.jobs.store import Store
from clinembed.params.schema import Statistics
from clinembed.study import check
from clinembed.training import device
from clinembed.training.layers import BiLstmLayer


def test_every_architecture_trains_on_this_machine(capsys):
    assert main(["check"]) == 0, capsys.readouterr().out
    assert capsys.readouterr().out.count("works") == len(check.SPECIMENS) == 9


def test_the_check_names_an_architecture_that_fails_and_goes_on(capsys, monkeypatch):
    def broken(folder):
        raise RuntimeError("no such kernel")

    good = check.SPECIMENS["BiLSTM classifier"]
    monkeypatch.setattr(check, "SPECIMENS", {"Broken": broken, "Good": good})
    assert main(["check", "--device", "cpu"]) == 1
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[1:3] == ["Broken FAILS RuntimeError: no such kernel", "Good works"]


TRAIN_ON_CUDA = """
import sys
import torch, transformers
from clinembed.embeddings.contextual.transformer import load_network

if not torch.cuda.is_available():
    transformers.PreTrainedModel.device = torch.device("cuda")
    torch.cuda.get_device_capability = lambda *_: (9, 0)
network = load_network(sys.argv[1]).to("cuda" if torch.cuda.is_available() else "cpu")
ids = torch.tensor([[2, 5, 3]], device=next(network.parameters()).device)
network.train()(ids).last_hidden_state.sum().backward()
network.eval()(ids)
"""


@pytest.mark.slow
def test_a_bert_trains_on_cuda_without_asking_the_hub(toy_bert, tmp_path):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "USE_HUB"))}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": tmp_path}
        command = [sys.executable, "-c", TRAIN_ON_CUDA, toy_bert]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        hub.shutdown()
    assert (asked, done.returncode) == ([], 0), done.stderr[-2000:]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_small_gradients_pass_through_an_lstm_under_bf16():
    torch.manual_seed(0)
    layer, states = BiLstmLayer(16, 16).cuda(), torch.randn(4, 50, 16, device="cuda")
    gradients = []
    for mixed in (False, True):
        with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
            output = layer(states, torch.ones(4, 50, dtype=torch.bool, device="cuda"))
        loss = 1e-9 * output.float().sum()
        gradients.append(torch.autograd.grad(loss, layer.rightward.weight_ih_l0)[0])
    assert (gradients[1] - gradients[0]).norm() < 0.02 * gradients[0].norm()


def test_elmo_gives_the_same_vectors_where_no_lstm_can_project(tmp_path, monkeypatch):
    elmo, sentences = Elmo.load(invented.elmo(tmp_path)), [["no", "pleural", "effusion"]]
    expected = elmo.embed(sentences)
    monkeypatch.setattr(torch.Tensor, "is_mps", True)
    monkeypatch.setattr(torch.nn.LSTM, "forward", None)
    np.testing.assert_allclose(elmo.embed(sentences), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("built", "available", "advice"),
    [
        (False, False, "built without CUDA"),
        (True, False, "update the driver"),
        (True, True, "V100"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_explained(monkeypatch, built, available, advice):
    def no_code(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(device, "cuda_problem", device.cuda_problem.__wrapped__)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")
    monkeypatch.setattr(torch, "ones", no_code)
    assert device.pick_device("auto").type == "cpu"
    with pytest.raises(InputError, match=advice):
        device.pick_device("cuda")


def test_neural_jobs_use_the_cores_when_the_gpu_is_unusable(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pools, "accelerators", lambda device: ["GPU-a"])
    monkeypatch.setattr(pools, "gpu_problem", lambda: "torch is built without CUDA.")
    kind = Kind("device", 1, "toy_jobs:hold_device", neural=True)
    jobs = [Job(kind, "neural", {"n": n}, {}, {"folder": str(tmp_path)}) for n in range(2)]
    scheduler = Scheduler(Store(tmp_path / "store"), Context(), workers=1)
    scheduler.run(jobs)
    scheduler.close()
    assert {(scheduler.store.path(job) / "seen").read_text() for job in jobs} == {" 1"}
    assert capsys.readouterr().err.count("The GPU is not used, since torch is built") == 1


def test_a_quick_model_has_a_cost_under_the_coarse_clock_of_windows(monkeypatch):
    spent = []
    monkeypatch.setattr(time, "process_time", lambda: len(spent) * 0.001 // (1 / 64) / 64)
    _, seconds = devices.timed(lambda: spent.append(1), "cpu")
    assert seconds == pytest.approx(0.001, rel=0.1)


def test_times_on_different_devices_are_not_compared():
    truth = np.arange(200) % 2
    on_cpu = invented.result(truth, truth, "bilstm", seconds=5.0)
    quick = invented.result(truth, truth, "bert", seconds=0.01)
    on_gpu = replace(quick, fits=[fit | {"device": "NVIDIA H100"} for fit in quick.fits])
    assert Comparison([on_cpu, quick], Statistics(resamples=100), 0).recommendation.model is quick
    ranking = Comparison([on_gpu, on_cpu], Statistics(resamples=100), 0).ranking()
    assert ranking[["model", "device", "recommended"]].to_numpy().tolist() == [
        ["bilstm", "cpu", True],
        ["bert", "NVIDIA H100", False],
    ]
