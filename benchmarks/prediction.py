"""Time `clinembed predict` on a file, beside the same model called on one report at a time.

    python benchmarks/prediction.py MODEL [MODEL ...]

The file holds Open-i's reports. Loading the model is outside both timings.
"""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

from clinembed.tasks.predict import load_model, predict_file
from open_text import openi_texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    texts = openi_texts()
    for folder in parser.parse_args().models:
        load_model(folder).predict(texts[:1])
        start = time.perf_counter()
        model = load_model(folder)
        loading, start = time.perf_counter() - start, time.perf_counter()
        for text in texts[:300]:
            model.predict([text])
        singly = 300 / (time.perf_counter() - start)
        with tempfile.TemporaryDirectory() as scratch:
            pd.DataFrame({"text": texts}).to_csv(source := Path(scratch, "in.csv"), index=False)
            start = time.perf_counter()
            predict_file(folder, source, Path(scratch, "out.csv"))
            whole = len(texts) / (time.perf_counter() - start - loading)
        print(f"{folder}: {whole:,.0f} reports/s; one at a time {singly:,.0f}")


if __name__ == "__main__":
    main()
