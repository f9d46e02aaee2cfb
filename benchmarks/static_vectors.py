"""Time JoSE or GloVe beside its authors' program, on MTSamples with the papers' settings.

    python benchmarks/static_vectors.py jose  JOSE/src/jose  mtsamples.rda PAIRS.csv
    python benchmarks/static_vectors.py glove GLOVE/build    mtsamples.rda PAIRS.csv

PAIRS.csv is the modified UMNSRS similarity set. Both sides start as new processes, read the same
file of tokens and end with vectors on disk. Ours is first run on a few documents, so that numba's
one-off compilation, like the peer's, is not in the timing.
"""

import argparse
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from clinembed.embeddings.static.train import train_vectors
from clinembed.embeddings.static.vectors import Vectors

SETTINGS: dict[str, dict[str, Any]] = {
    "jose": {
        "dimensions": 200,
        "window": 5,
        "epochs": 10,
        "min_count": 5,
        "learning_rate": 0.025,
        "sample": 1e-3,
        "negatives": 5,
        "margin": 0.15,
    },
    "glove": {
        "dimensions": 300,
        "window": 15,
        "epochs": 15,
        "min_count": 5,
        "learning_rate": 0.05,
        "x_max": 100.0,
    },
}
GLOVE_STEPS = ("vocab_count", "cooccur", "shuffle", "glove")


def train_ours(method: str, tokens: Path, settings: dict[str, Any]) -> None:
    with tokens.open(encoding="utf-8") as lines:
        vectors = train_vectors(method, (line.split() for line in lines), **settings)
    vectors.save(tokens.with_name("ours"))


def run_ours(method: str, tokens: Path, settings: dict[str, Any]) -> None:
    spawn = multiprocessing.get_context("spawn")
    process = spawn.Process(target=train_ours, args=(method, tokens, settings))
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(f"clinembed's {method} failed")


def run(program: Path, options: dict[str, Any], source: Path, target: Path) -> None:
    """Run one step of a peer in the scratch folder, from one file into another."""
    command = [str(program)]
    for name, value in options.items():
        command += [f"-{name}", str(value)]
    with source.open("rb") as stdin, target.open("wb") as stdout:
        result = subprocess.run(
            command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, cwd=target.parent
        )
    if result.returncode:
        raise SystemExit(f"{program} failed:\n{result.stderr.decode(errors='replace')[-2000:]}")


def run_jose(program: Path, tokens: Path, settings: dict[str, Any]) -> None:
    options = {
        "train": tokens.name,
        "word-output": "peer.txt",
        "doc-output": "documents.txt",
        "size": settings["dimensions"],
        "window": settings["window"],
        "iter": settings["epochs"],
        "min-count": settings["min_count"],
        "alpha": settings["learning_rate"],
        "sample": settings["sample"],
        "negative": settings["negatives"],
        "margin": settings["margin"],
        "threads": settings["workers"],
        "debug": 0,
    }
    run(program, options, tokens, tokens.with_name("log"))


def run_glove(build: Path, tokens: Path, settings: dict[str, Any]) -> None:
    words, pairs, shuffled, log = map(tokens.with_name, ("words", "pairs", "shuffled", "log"))
    counting = {"vocab-file": words.name, "window-size": settings["window"]}
    fitting = {
        "vocab-file": words.name,
        "input-file": shuffled.name,
        "save-file": "peer",
        "vector-size": settings["dimensions"],
        "iter": settings["epochs"],
        "eta": settings["learning_rate"],
        "x-max": settings["x_max"],
        "threads": settings["workers"],
        "seed": settings["seed"],
    }
    run(build / "vocab_count", {"min-count": settings["min_count"]}, tokens, words)
    run(build / "cooccur", counting, tokens, pairs)
    run(build / "shuffle", {"seed": settings["seed"]}, pairs, shuffled)
    run(build / "glove", fitting, shuffled, log)


def read_peer(path: Path, dimensions: int) -> Vectors:
    rows = [line.split() for line in path.read_text(encoding="utf-8").split("\n")]
    rows = [row for row in rows if len(row) == dimensions + 1]
    return Vectors([row[0] for row in rows], np.array([row[1:] for row in rows], np.float32))


def read_tokens(path: Path) -> list[str]:
    # Imported here, as below, so that the timed process loads only what training needs.
    from clinembed.datasets.corpora import read_mtsamples
    from clinembed.text.tokens import tokenize

    return [" ".join(tokenize(text)) + "\n" for text in read_mtsamples(path)["text"]]


def similarity(vectors: Vectors, path: Path) -> str:
    import pandas as pd

    pairs = pd.read_csv(path)
    terms = zip(pairs["Term1"].str.lower(), pairs["Term2"].str.lower(), strict=True)
    unit = dict(zip(vectors.words, vectors.unit, strict=True))
    cosines = pd.Series(
        [unit[a] @ unit[b] if a in unit and b in unit else np.nan for a, b in terms]
    )
    spearman = cosines.corr(pairs["Mean"], method="spearman")
    return f"Spearman {spearman:.3f} on {cosines.count()} of {len(pairs)} pairs"


def seconds(work: Callable[..., None], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("method", choices=SETTINGS)
    parser.add_argument("peer", type=Path, help="the built jose program, or GloVe's build folder")
    parser.add_argument("mtsamples", type=Path, help="mtsamples.rda")
    parser.add_argument("pairs", type=Path, help="a CSV file with Term1, Term2 and Mean")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=42, help="the JoSE program takes none")
    parser.add_argument("--documents", type=int, help="use only the first so many, as a trial")
    args = parser.parse_args()
    programs = [args.peer] if args.method == "jose" else [args.peer / s for s in GLOVE_STEPS]
    for path in (*programs, args.mtsamples, args.pairs):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    return args


def main() -> None:
    args = parse_arguments()
    settings = SETTINGS[args.method] | {"workers": args.threads, "seed": args.seed}
    run_peer = run_jose if args.method == "jose" else run_glove
    lines = read_tokens(args.mtsamples)[: args.documents]
    print(f"{args.method}: {len(lines):,} documents, {settings}")
    print(f"{os.cpu_count()} cores, {psutil.cpu_percent(interval=1):.0f}% busy before the start")
    with tempfile.TemporaryDirectory() as scratch:
        tokens = Path(scratch, "tokens.txt")
        tokens.write_text("".join(lines[:20]), encoding="utf-8")
        print(f"warm-up {seconds(run_ours, args.method, tokens, settings):7.1f} s  not counted")
        tokens.write_text("".join(lines), encoding="utf-8")

        ours = seconds(run_ours, args.method, tokens, settings)
        vectors = Vectors.load(tokens.with_name("ours"))
        print(f"ours    {ours:7.1f} s  {similarity(vectors, args.pairs)}", flush=True)

        theirs = seconds(run_peer, args.peer.resolve(), tokens, settings)
        vectors = read_peer(tokens.with_name("peer.txt"), settings["dimensions"])
        print(f"peer    {theirs:7.1f} s  {similarity(vectors, args.pairs)}")
    print(f"ratio   {theirs / ours:7.1f}")


if __name__ == "__main__":
    main()
