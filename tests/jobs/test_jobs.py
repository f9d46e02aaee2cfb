import subprocess
import sys
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import toy_jobs
from clinembed.errors import InputError, Unavailable
from clinembed.files import write_json
from clinembed.jobs.job import Context, Job
from clinembed.jobs.progress import relayed_progress
from clinembed.jobs.scheduler import JobFailed, Scheduler
from clinembed.jobs.store import Store
from toy_jobs import ADD, chain, job, wait_for


@pytest.fixture
def scheduler(tmp_path):
    scheduler = Scheduler(Store(tmp_path / "store"), Context(), workers=2)
    yield scheduler
    scheduler.close()


def ran(folder):
    return (folder / "log").read_text().split() if (folder / "log").exists() else []


def test_a_key_follows_settings_needs_and_version_but_not_title_or_place():
    base = job("a", 2, job("a", 1))
    assert replace(base, title="other", locations={}).key == base.key
    others = [
        job("a", 3, job("a", 1)),
        job("a", 2, job("a", 0)),
        replace(base, kind=replace(ADD, version=2)),
    ]
    assert len({base.key, *(other.key for other in others)}) == 4


def test_a_rerun_does_nothing_and_a_change_reruns_only_what_follows_from_it(tmp_path, scheduler):
    for _ in range(2):
        scheduler.run([chain(tmp_path)])
    assert ran(tmp_path) == ["1", "2", "3"]
    changed = job(tmp_path, 3, job(tmp_path, 20, job(tmp_path, 1)))
    scheduler.run([changed])
    assert ran(tmp_path)[3:] == ["20", "3"]
    assert (scheduler.store.path(changed) / "sum").read_text() == "24"


def test_after_kill_9_only_the_running_job_is_lost_and_no_worker_lives_on(tmp_path, scheduler):
    (tmp_path / "hold-2").touch()
    process = subprocess.Popen([sys.executable, toy_jobs.__file__, tmp_path])
    wait_for(lambda: (tmp_path / "pid-2").exists() and (tmp_path / "pid-2").read_text())
    worker = psutil.Process(int((tmp_path / "pid-2").read_text()))
    process.kill()
    process.wait()

    def gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(gone)
    assert not list((tmp_path / "store" / "add").rglob("half-written"))
    (tmp_path / "hold-2").unlink()
    scheduler.run([chain(tmp_path)])
    assert ran(tmp_path) == ["1", "2", "2", "3"]


def test_a_killed_worker_is_named_and_the_next_run_goes_on(tmp_path, scheduler):
    (tmp_path / "hold-2").touch()

    def kill_its_worker(done, total):
        if done == 1.5 and (tmp_path / "hold-2").exists():
            psutil.Process(int((tmp_path / "pid-2").read_text())).kill()
            (tmp_path / "hold-2").unlink()

    with pytest.raises(JobFailed, match="add 2: its process was killed"):
        scheduler.run([chain(tmp_path)], kill_its_worker)
    scheduler.run([chain(tmp_path)])
    assert ran(tmp_path) == ["1", "2", "2", "3"]


def test_an_interrupt_ends_the_running_job(tmp_path, scheduler):
    (tmp_path / "hold-1").touch()

    def interrupt(done, total):
        if done == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scheduler.run([chain(tmp_path)], interrupt)
    wait_for(lambda: not psutil.pid_exists(int((tmp_path / "pid-1").read_text())))
    assert ran(tmp_path) == ["1"]


def test_a_worker_that_has_grown_is_not_restarted(tmp_path, scheduler):
    scheduler.workers, kind = 1, replace(ADD, function="toy_jobs:grow")
    scheduler.run([replace(job(tmp_path, n), kind=kind) for n in (1, 2, 3)])
    assert len({(tmp_path / f"pid-{n}").read_text() for n in (1, 2, 3)}) == 1


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    (tmp_path / "script.py").write_text(
        "from clinembed.jobs.workers import start_pool\n"
        "print('ran', flush=True)\n"
        "print(start_pool(1, threads=1).submit(abs, -2).result())\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["ran", "2"], "")


def test_two_runs_on_one_store_share_the_work(tmp_path):
    (tmp_path / "hold-1").touch()
    processes = [subprocess.Popen([sys.executable, toy_jobs.__file__, tmp_path]) for _ in range(2)]
    wait_for(lambda: ran(tmp_path) and all(psutil.Process(p.pid).children() for p in processes))
    (tmp_path / "hold-1").unlink()
    assert [process.wait() for process in processes] == [0, 0]
    assert ran(tmp_path) == ["1", "2", "3"]
    assert (Store(tmp_path / "store").path(chain(tmp_path)) / "sum").read_text() == "6"


@pytest.mark.parametrize("name", ["sum", "job.json"])
def test_a_damaged_result_is_named_and_made_again(tmp_path, name):
    store, one = Store(tmp_path / "store"), job(tmp_path, 1)
    (store.execute(one, Context()) / name).write_text("damaged")
    assert store.damage(one) == name
    assert (store.execute(one, Context()) / "sum").read_text() == "1"


def test_a_result_of_a_newer_format_is_refused_and_kept(tmp_path):
    store, one = Store(tmp_path / "store"), job(tmp_path, 1)
    folder = store.execute(one, Context())
    write_json(folder / "job.json", store.record(one) | {"format": 99})
    with pytest.raises(InputError, match="newer clinembed"):
        store.execute(one, Context())
    assert (folder / "sum").exists()


def test_what_needs_unavailable_data_is_not_run_and_the_rest_goes_on(tmp_path, scheduler):
    absent = job(tmp_path, 1, fail="unavailable")
    dependent, other = job(tmp_path, 2, absent), job(tmp_path, 3)
    assert scheduler.run([dependent, other]) == {
        absent.key: "the cause",
        dependent.key: "the cause",
    }
    assert sorted(ran(tmp_path)) == ["1", "3"]


@pytest.mark.parametrize(("failure", "error"), [("input", InputError), ("bug", JobFailed)])
def test_a_failure_names_its_job_and_keeps_the_others(tmp_path, scheduler, failure, error):
    good, bad = job(tmp_path, 1), job(tmp_path, 2, fail=failure)
    with pytest.raises(error, match=r"add 2: .*the cause"):
        scheduler.run([good, bad])
    assert scheduler.store.has(good)
    assert not scheduler.store.has(bad)


def test_jobs_that_are_turned_away_at_once_report_no_progress(tmp_path, scheduler, monkeypatch):
    refused, reports = Future(), []
    refused.set_exception(Unavailable("offline"))
    monkeypatch.setattr(scheduler, "_submit", lambda job: refused)
    not_run = scheduler.run([chain(tmp_path)], lambda *report: reports.append(report))
    assert (list(not_run.values()), reports) == (["offline"] * 3, [])


def test_a_child_process_s_bar_is_drawn_by_its_parent(capsys):
    script = "from clinembed.jobs.progress import show_progress; show_progress('BiLSTM', 2, 2)"
    with relayed_progress():
        child = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (child.returncode, child.stderr) == (0, "")
    assert "BiLSTM 100%" in capsys.readouterr().err


def test_progress_inside_a_job_is_reported(tmp_path, scheduler):
    (tmp_path / "hold-1").touch()
    seen = []

    def report(done, total):
        seen.append((done, total))
        if done == 0.5:
            (tmp_path / "hold-1").unlink(missing_ok=True)

    scheduler.run([job(tmp_path, 1)], report)
    assert (0.5, 1) in seen
    assert seen[-1] == (1, 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("writer", ["plain", "numpy", "parquet"])
def test_a_full_disk_is_named_and_the_next_run_recovers(tmp_path, scheduler, writer):
    kind = replace(ADD, function="toy_jobs:fill")
    filling = Job(kind, "fill", {"writer": writer}, {}, {"folder": str(tmp_path)})
    (tmp_path / "full").touch()
    with pytest.raises(InputError, match=f"fill: cannot write .*{filling.key}: the disk is full"):
        scheduler.run([job(tmp_path, 1), filling])
    assert not list(scheduler.store.root.glob(".work/*/out"))
    (tmp_path / "full").unlink()
    scheduler.run([job(tmp_path, 1), filling])
    assert (scheduler.store.has(filling), ran(tmp_path)) == (True, ["1"])


def test_shared_workers_serve_one_scheduler_after_another_and_pass_failures_on(tmp_path, scheduler):
    scheduler.workers = 1
    with scheduler.sharing_workers():
        for jobs in ([job(tmp_path, 1), job(tmp_path, 2)], [job(tmp_path, 3)]):
            guest = Scheduler(scheduler.store, Context(), workers=1)
            guest.run(jobs)
            guest.close()
        with pytest.raises(InputError, match="add 4: the cause"):
            guest.run([job(tmp_path, 4, fail="input")])
    assert len({(tmp_path / f"pid-{n}").read_text() for n in (1, 2, 3)}) == 1


def test_idle_workers_take_later_jobs_and_none_runs_twice(tmp_path, scheduler):
    (tmp_path / "hold-3").touch()
    failing = job(tmp_path, 4, fail="unavailable")
    guest = Scheduler(scheduler.store, Context(), workers=2)
    with scheduler.sharing_workers([chain(tmp_path), failing]) as pool:
        wait_for(lambda: {"3", "4"} <= set(ran(tmp_path)))
        guest.run([job(tmp_path, 5)])
        release = (tmp_path / "hold-3").unlink
        assert guest.run([chain(tmp_path), failing], lambda *_: release(True)) == {
            failing.key: "the cause"
        }
        assert (sorted(ran(tmp_path)), pool.retried) == (["1", "2", "3", "4", "5"], [])
        guest.run([failing])
        assert (ran(tmp_path).count("4"), [j.key for j in pool.retried]) == (2, [failing.key])


def test_a_job_that_nobody_asked_for_ends_with_the_run(tmp_path, scheduler):
    (tmp_path / "hold-1").touch()
    with scheduler.sharing_workers([chain(tmp_path)]):
        wait_for(lambda: (tmp_path / "pid-1").exists() and (tmp_path / "pid-1").read_text())
    wait_for(lambda: not psutil.pid_exists(int((tmp_path / "pid-1").read_text())))
    assert ran(tmp_path) == ["1"]
