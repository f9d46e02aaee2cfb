"""Jobs that leave a line in a log whenever they run."""

import os
import sys
import time
from pathlib import Path

from clinembed.errors import InputError, Unavailable
from clinembed.jobs.job import Context, Job, Kind
from clinembed.jobs.progress import advance
from clinembed.jobs.scheduler import Scheduler
from clinembed.jobs.store import Store

ADD = Kind("add", 1, "toy_jobs:add")
KEPT = []
FAILURES = {"input": InputError, "unavailable": Unavailable, "bug": ZeroDivisionError}


def add(work):
    folder, n = Path(work.locations["folder"]), work.settings["n"]
    (work.out / "half-written").write_text("")
    with (folder / "log").open("a") as log:
        log.write(f"{n}\n")
    (folder / f"pid-{n}").write_text(str(os.getpid()))
    if failure := work.settings.get("fail"):
        raise FAILURES[failure]("the cause")
    while (folder / f"hold-{n}").exists():
        advance(0.5)
        time.sleep(0.02)
    total = n + sum(int((need / "sum").read_text()) for need in work.inputs.values())
    (work.out / "sum").write_text(str(total))
    (work.out / "half-written").unlink()


def hold_device(work):
    device = os.environ["CUDA_VISIBLE_DEVICES"]
    mark = Path(work.locations["folder"], f"using-{device}")
    mark.touch(exist_ok=False)  # fails if another job has this device
    time.sleep(0.1)
    mark.unlink()
    (work.out / "seen").write_text(f"{device} {os.environ['OMP_NUM_THREADS']}")


def fill(work):
    """While a file named "full" exists, write to the device that never has room."""
    target = work.out / "result.npy"
    if Path(work.locations["folder"], "full").exists():
        target.symlink_to("/dev/full")
    if work.settings["writer"] == "numpy":
        import numpy as np

        np.save(target, np.zeros(100_000))
    elif work.settings["writer"] == "parquet":
        import pandas as pd

        pd.DataFrame({"x": [1]}).to_parquet(target)
    else:
        target.write_text("x")


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError("the condition never came true")


def grow(work):
    """Keep 400 MB, as importing torch does."""
    KEPT.append(b"x" * 400_000_000 if work.settings["n"] == 2 else b"")
    time.sleep(1.1 * (work.settings["n"] == 2))  # loky looks at a worker's memory once a second
    add(work)


def job(folder, n, *needs, **settings):
    roles = {str(i): need for i, need in enumerate(needs)}
    return Job(ADD, f"add {n}", {"n": n, **settings}, roles, {"folder": str(folder)})


def chain(folder):
    return job(folder, 3, job(folder, 2, job(folder, 1)))


if __name__ == "__main__":
    Scheduler(Store(Path(sys.argv[1]) / "store"), Context(), workers=2).run([chain(sys.argv[1])])
