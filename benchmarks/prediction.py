"""Time `clinembed predict` on a file of Open-i's reports.

    python benchmarks/prediction.py MODEL [MODEL ...]
    python benchmarks/prediction.py MODEL --cores 2 [--reports 20000 80000]

The first sets a file on one core beside one report at a time; loading the model is outside both
timings. The second times the whole command, with de-identification turned on, on one core and on
several, and gives the peak memory of all its processes together. It needs Linux.
"""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

import pandas as pd
import psutil

from clinembed.apply.model_folder import HEADER, load_header, write_header
from clinembed.apply.predict import load_model, predict_file
from clinembed.files import sha256
from open_text import openi_texts


def write_reports(path: Path, texts: list[str], count: int) -> Path:
    repeated = list(itertools.islice(itertools.cycle(texts), count))
    pd.DataFrame({"text": repeated}).to_csv(path, index=False)
    return path


def against_single_calls(folder: Path, texts: list[str], scratch: Path) -> None:
    load_model(folder).predict(texts[:1])
    start = time.perf_counter()
    model = load_model(folder)
    loading, start = time.perf_counter() - start, time.perf_counter()
    for text in texts[:300]:
        model.predict([text])
    singly = 300 / (time.perf_counter() - start)
    source = write_reports(scratch / "in.csv", texts, len(texts))
    start = time.perf_counter()
    predict_file(folder, source, scratch / "out.csv", "text", workers=1)
    whole = len(texts) / (time.perf_counter() - start - loading)
    print(f"{folder}: {whole:,.0f} reports/s; one at a time {singly:,.0f}")


def run_command(arguments: Sequence[object], cores: int) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of the command, confined to so many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    command = [sys.executable, "-m", "clinembed", "predict", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        command, stdout=DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, allowed)
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(process.returncode)
    return time.perf_counter() - start, peak / 2**20


def against_one_core(
    folder: Path, texts: list[str], scratch: Path, cores: int, sizes: Sequence[int]
) -> None:
    model = shutil.copytree(folder, scratch / "model")
    header = load_header(model)
    (model / HEADER).unlink()
    write_header(model, header["kind"], header | {"deidentify": header.get("deidentify") or {}})
    for size in sizes:
        source = write_reports(scratch / "in.csv", texts, size)
        times, outputs = [], set()
        for n in (1, cores):
            arguments = [model, source, "--text-column", "text", "--output", scratch / f"{n}.csv"]
            seconds, megabytes = run_command(arguments, n)
            print(f"{folder}, {size:,} reports, cores {n}: {seconds:.1f} s, {megabytes:,.0f} MB")
            times.append(seconds)
            outputs.add(sha256(scratch / f"{n}.csv"))
        print(f"{times[0] / times[1]:.2f} times as fast; same output: {len(outputs) == 1}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--cores", type=int)
    parser.add_argument("--reports", type=int, nargs="+", default=[20_000, 80_000])
    given, texts = parser.parse_args(), openi_texts()
    for folder in given.models:
        with tempfile.TemporaryDirectory() as scratch:
            if given.cores:
                against_one_core(folder, texts, Path(scratch), given.cores, given.reports)
            else:
                against_single_calls(folder, texts, Path(scratch))


if __name__ == "__main__":
    main()
