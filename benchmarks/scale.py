"""Take a large corpus through import, preparation and one epoch of each static method.

    python benchmarks/scale.py mtsamples.rda [--sizes 48000 480000]

Each step is a job of a real study, in new processes. Its times include their start, and its
memory is the highest sum over all of them. The methods have the papers' settings.
"""

import argparse
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from clinembed.jobs.job import Job
from clinembed.params.loading import load_params
from clinembed.study.study import Study, open_study
from open_text import write_recombined

METHODS = ("word2vec", "fasttext", "jose", "glove", "ppmi_svd")


def measure(study: Study, job: Job) -> tuple[float, float, float]:
    """Return the seconds on the clock, the seconds of processor time, and the gigabytes."""
    finished, peak, spent = threading.Event(), 0, dict[int, float]()
    earlier = set(psutil.Process().children(recursive=True))

    def watch() -> None:
        nonlocal peak
        while not finished.wait(0.2):
            with suppress(psutil.Error):
                workers = set(psutil.Process().children(recursive=True)) - earlier
                peak = max(peak, sum(p.memory_info().rss for p in (psutil.Process(), *workers)))
                spent.update({worker.pid: sum(worker.cpu_times()[:2]) for worker in workers})

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        study.jobs.result(job)
    finally:
        finished.set()
        watcher.join()
        study.close()
    return time.perf_counter() - start, sum(spent.values()), peak / 2**30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mtsamples", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[48_000, 480_000])
    args = parser.parse_args()
    embeddings: dict[str, dict] = {m: {"method": m, "epochs": 1} for m in METHODS}
    embeddings["glove"] |= {"dimensions": 300, "window": 15}
    del embeddings["ppmi_svd"]["epochs"]
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as folder:
            words = write_recombined(path := Path(folder, "reports.csv"), size, args.mtsamples)
            settings = {"name": "scale", "corpus": {"path": str(path)}, "embeddings": embeddings}
            study = open_study(
                load_params(settings | {"labels": {}, "tasks": {}, "models": {}}), folder
            )
            steps = {
                "import": study.corpus.plan.reports,
                "gather": study.embeddings.plan.text("reports"),
            }
            print(f"{size:,} reports, {words:,} words\n{'':10}   clock s  processor s      GB")
            for name, job in (steps | study.embeddings.plan.embeddings(METHODS)).items():
                clock, processor, memory = measure(study, job)
                print(f"{name:10}{clock:10.1f}{processor:13.1f}{memory:8.2f}", flush=True)
            print(f"{study.jobs.result(steps['gather']).summary['tokens']:,} tokens")


if __name__ == "__main__":
    main()
