"""Time `clinembed predict` on a file of Open-i's reports.

    python benchmarks/prediction.py MODEL [MODEL ...]
    python benchmarks/prediction.py MODEL --cores 2 [--reports 20000 80000]
    python benchmarks/prediction.py --against CHECKOUT [--rounds 1]

The first sets a file on one core beside one report at a time; loading the model is outside both
timings. The second times the whole command, with de-identification turned on, on one core and on
several, and gives the peak memory of all its processes together. The third runs a `findings`
study of 4,000 reports and four labels, then `predict` with its model on 40,000, by this checkout
and by another. The two take turns on one core, so that other work slows both alike, and their
processor times are compared.
The last two need Linux.
"""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

import pandas as pd
import psutil
import yaml

from clinembed.apply.model_folder import HEADER, load_header, write_header
from clinembed.apply.predict import load_model, predict_file
from clinembed.files import sha256
from open_text import FINDINGS, hospital_reports, openi_texts

HERE = Path(__file__).parents[1]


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


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float  # of all its processes
    megabytes: float  # at its peak, of all its processes together


def run_command(arguments: Sequence[object], cores: int, checkout: Path = HERE) -> Cost:
    """Return what a command of the checkout's clinembed costs, confined to so many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start, peak, used = time.perf_counter(), 0, dict[int, float]()
    process = psutil.Popen(
        [sys.executable, "-m", "clinembed", *map(str, arguments)],
        stdout=DEVNULL,
        env=os.environ | {"PYTHONPATH": str(checkout.resolve() / "lib")},
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
            used |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(process.returncode)
    return Cost(time.perf_counter() - start, sum(used.values()), peak / 2**20)


def against_checkout(other: Path, scratch: Path, rounds: int) -> None:
    reports, params = hospital_reports(44_000), scratch / "study.yaml"
    reports[:4000].to_csv(labelled := scratch / "labelled.csv", index=False)
    reports[4000:][["id", "text"]].to_csv(new := scratch / "new.csv", index=False)
    labels = {name: {"keywords": [keyword]} for name, (keyword, _) in FINDINGS.items()}
    study = {"extends": "findings", "name": "study", "corpus": {"path": str(labelled)}}
    params.write_text(yaml.safe_dump(study | {"labels": labels}))

    def cost(name: str, checkout: Path, output: Path) -> float:
        arguments = {
            "findings": ["run", params, "--output", output, "--offline"],
            "predict": [
                "predict",
                output / "models/study/all",
                new,
                "--output",
                output / "new.csv",
            ],
        }
        return run_command(arguments[name], 1, checkout).processor_seconds

    for number, name in itertools.product(range(rounds), ("findings", "predict")):
        outputs = [scratch / f"{side}_{number}" for side in ("ours", "theirs")]
        with ThreadPoolExecutor(2) as threads:
            ours, theirs = threads.map(partial(cost, name), (HERE, other), outputs)
        print(
            f"{name}: {ours:.1f} s against {theirs:.1f} s, which is {ours / theirs:.2f} of the "
            f"processor time, or {theirs / ours:.2f} times as fast"
        )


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
            seconds, _, megabytes = run_command(["predict", *arguments], n)
            print(f"{folder}, {size:,} reports, cores {n}: {seconds:.1f} s, {megabytes:,.0f} MB")
            times.append(seconds)
            outputs.add(sha256(scratch / f"{n}.csv"))
        print(f"{times[0] / times[1]:.2f} times as fast; same output: {len(outputs) == 1}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--cores", type=int)
    parser.add_argument("--reports", type=int, nargs="+", default=[20_000, 80_000])
    given, texts = parser.parse_args(), openi_texts()
    if given.against:
        with tempfile.TemporaryDirectory() as scratch:
            against_checkout(given.against, Path(scratch), given.rounds)
    for folder in given.models:
        with tempfile.TemporaryDirectory() as scratch:
            if given.cores:
                against_one_core(folder, texts, Path(scratch), given.cores, given.reports)
            else:
                against_single_calls(folder, texts, Path(scratch))


if __name__ == "__main__":
    main()
