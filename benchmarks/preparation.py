"""Time preparation, de-identification included, beside stock presidio with a spaCy model.

    python benchmarks/preparation.py mtsamples.rda [SPACY_MODEL]

SPACY_MODEL is an installed model, such as en_core_web_sm, or its folder. Ours is a study's whole
import, from a file to the store, start-up included. presidio's time is its analysis alone.
"""

import argparse
import tempfile
import time
from pathlib import Path

from clinembed import deidentify, read_reports
from clinembed.params.loading import load_params
from clinembed.study.study import open_study
from open_text import openi_texts, write_recombined

# Its e-mail and address checks would fetch a list of suffixes.
_STOCK = ["PERSON", "LOCATION", "DATE_TIME", "PHONE_NUMBER", "US_SSN", "IP_ADDRESS", "NRP"]


def stock(texts: list[str], model: str) -> tuple[float, int]:
    """Return its words a second, and the texts in which it finds more than a date."""
    import spacy
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    engine = SpacyNlpEngine([{"lang_code": "en", "model_name": model}])
    engine.nlp = {"en": spacy.load(model)}
    analyser = AnalyzerEngine(nlp_engine=engine)
    analyser.analyze("A warm-up.", "en", _STOCK)
    start = time.perf_counter()
    found = [analyser.analyze(text, "en", _STOCK) for text in texts]
    rate = sum(len(text.split()) for text in texts) / (time.perf_counter() - start)
    return rate, sum(any(r.entity_type != "DATE_TIME" for r in results) for results in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mtsamples", type=Path)
    parser.add_argument("model", nargs="?")
    parser.add_argument("--reports", type=int, default=48_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        words = write_recombined(path := Path(folder, "reports.csv"), args.reports, args.mtsamples)
        study = open_study(load_params({"extends": "quick", "corpus": {"path": str(path)}}), folder)
        start = time.perf_counter()
        study.jobs.result(study.corpus.plan.reports)
        ours = words / (time.perf_counter() - start)
        study.close()
        texts = read_reports(path)["text"].tolist()
    print(f"clinembed {ours:,.0f} words/s")
    if args.model:
        theirs, _ = stock(texts[:500], args.model)
        altered = stock(openi_texts()[::4], args.model)[1]
        print(f"presidio {theirs:,.0f} words/s; it alters {altered} of every fourth Open-i report")

    deidentify("A warm-up.")
    for name, text in (
        ("prose", " ".join(texts[:5000])),
        ("digits", "1-2/3. " * 150_000),
        ("names", "Ann Lee, " * 120_000),
    ):
        for length in (100_000, 1_000_000):
            start = time.perf_counter()
            deidentify(text[:length])
            print(
                f"one report of {name}, {length:,} characters: {time.perf_counter() - start:.2f} s"
            )


if __name__ == "__main__":
    main()
