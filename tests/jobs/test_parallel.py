"""Jobs on several GPUs and on a Dask cluster, and one pre-training over two processes."""

import os
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
import yaml
from distributed import LocalCluster

import hospital
from clinembed import InputError
from clinembed.jobs import devices, pools
from clinembed.jobs.job import Context, Job, Kind
from clinembed.jobs.scheduler import Scheduler
from clinembed.jobs.store import Store
from clinembed.params.loading import load_params
from clinembed.study.study import open_study
from toy_jobs import wait_for
from toy_training import points, trained, weights

TESTS = Path(__file__).parents[1]


def settings(folder, **more):
    hospital.export().to_csv(folder / "reports.csv", index=False)
    return {
        "corpus": {"path": str(folder / "reports.csv"), "deidentify": {"enabled": False}},
        "name": "study",
        "labels": {"truth": {}},
        "tasks": {"binary": {"labels": ["truth"]}},
        "embeddings": {"word2vec": {"method": "word2vec", "dimensions": 8, "epochs": 2}},
        "models": {
            "logistic": {"strengths": [1]},
            "bilstm": {"hidden": 4, "epochs": 3, "batch_size": 8},
        },
        "statistics": {"folds": 3},
    } | more


def test_each_gpu_gets_one_neural_job_at_a_time_and_other_jobs_get_none(tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "accelerators", lambda device: ["GPU-a", "GPU-b"])
    monkeypatch.setattr(pools, "gpu_problem", str)
    kind = Kind("device", 1, "toy_jobs:hold_device", neural=True)
    jobs = [Job(kind, "neural", {"n": n}, {}, {"folder": str(tmp_path)}) for n in range(6)]
    jobs.append(Job(replace(kind, neural=False), "plain", {"n": 6}, {}, {"folder": str(tmp_path)}))
    scheduler = Scheduler(Store(tmp_path / "store"), Context(), workers=4, threads=3)
    scheduler.run(jobs)
    scheduler.close()
    seen = [(scheduler.store.path(job) / "seen").read_text() for job in jobs]
    assert (set(seen[:6]), seen[6]) == ({"GPU-a 3", "GPU-b 3"}, " 3")


def test_the_gpus_are_those_that_the_user_made_visible(monkeypatch):
    monkeypatch.setattr(devices.platform, "system", lambda: "Linux")
    monkeypatch.setattr(devices.shutil, "which", str)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2, 5")
    assert [devices.accelerators(device) for device in ("auto", "cpu")] == [["2", "5"], []]


@pytest.mark.slow
def test_a_cluster_gives_the_serial_predictions_though_a_worker_is_killed(tmp_path):
    serial = open_study(
        load_params(settings(tmp_path, compute={"workers": 1})), tmp_path / "serial"
    )
    expected = serial.classification.classify(["binary"])
    serial.close()
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        compute = {"scheduler": cluster.scheduler_address}
        study = open_study(load_params(settings(tmp_path, compute=compute)), tmp_path / "cluster")
        victim = next(iter(study.classification.plan.classifiers("binary", "bilstm").values()))
        killed = []

        def kill_its_worker():
            wait_for(study.jobs.store.progress_file(victim).parent.exists)
            for nanny in cluster.workers.values():
                process = psutil.Process(nanny.pid)
                if any(victim.key in file.path for file in process.open_files()):
                    process.kill()
                    killed.append(process)

        killer = threading.Thread(target=kill_its_worker)
        killer.start()
        results = study.classification.classify(["binary"])
        killer.join()
        study.close()
    assert len(killed) == 1
    assert len(results) == len(expected) == 2
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_array_equal(ours.probabilities, theirs.probabilities)
    with pytest.raises(InputError, match="Start the cluster"):
        Scheduler(study.jobs.store, Context(), address=str(tmp_path / "s.json")).run(
            [replace(victim, settings={})]
        )


def launch(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}", *map(str, arguments)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=400)
    assert result.returncode == 0, result.stderr[-3000:]


@pytest.mark.slow
def test_two_processes_make_the_updates_of_one(tmp_path):
    """With 30 points in batches of 29, the second process has no share of the last batch.

    A thread of the group that outlived it could abort the process as Python exits.
    """
    (tmp_path / "train.py").write_text(
        f"import sys; sys.path.append({str(TESTS)!r})\n"
        "import numpy, pathlib, toy_training as t\n"
        "from clinembed.training.distributed import join_processes\n"
        "processes = join_processes('cpu')\n"
        "options = {'processes': processes}\n"
        "model, _ = t.trained(validation=t.points(9), options=options, batch_size=29)\n"
        "numpy.save(f'{sys.argv[1]}/{processes.rank}.npy', t.weights(model).detach())\n"
        "processes.close()\n"
        "threads = [path.read_text() for path in pathlib.Path('/proc/self/task').glob('*/comm')]\n"
        "assert not any('gloo' in name for name in threads), threads\n"
    )
    launch(tmp_path / "train.py", tmp_path)
    alone = weights(trained(validation=points(9), batch_size=29)[0]).detach()
    for rank in (0, 1):
        torch.testing.assert_close(torch.from_numpy(np.load(tmp_path / f"{rank}.npy")), alone)


@pytest.mark.slow
def test_pre_training_on_two_processes_ends_within_5_percent_of_one_s_loss(tmp_path):
    """Masks are drawn by each process, so the two runs differ as two seeds do."""
    radbert = {"method": "radbert", "layers": 1, "hidden": 32, "heads": 2, "dropout": 0.0}
    radbert |= {"steps": 60, "batch_size": 16, "learning_rate": 0.005, "checkpoint_every": 30}
    given = settings(tmp_path, embeddings={"radbert": radbert})
    given["texts"] = {"reports": {"sources": ["reports"], "held_out": 0.5}}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(given))
    launch(
        "-m",
        "clinembed",
        "pretrain",
        "radbert",
        tmp_path / "study.yaml",
        "--output",
        tmp_path / "two",
    )
    summaries = []
    for name in ("two", "one"):
        study = open_study(load_params(given), tmp_path / name)
        summaries.append(study.jobs.result(study.embeddings.plan.embedding("radbert")).summary)
        study.close()
    assert [summary["processes"] for summary in summaries] == [2, 1]
    two, one = (summary["history"]["validation_loss"] for summary in summaries)
    assert two[-1] == pytest.approx(one[-1], rel=0.05)
    assert two[-1] < two[0]
