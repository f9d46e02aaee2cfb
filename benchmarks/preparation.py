"""Time preparation, de-identification included, beside stock presidio with a spaCy model.

    python benchmarks/preparation.py mtsamples.rda [SPACY_MODEL]

SPACY_MODEL is an installed model, such as en_core_web_sm, or its folder. Rates are words a
second of processor time, after a warm-up. presidio's is for its analysis alone.
"""

import argparse
import tempfile
import textwrap
import time
from pathlib import Path

from clinembed import read_reports
from clinembed.corpus.preparation import prepare_block
from clinembed.datasets.corpora import read_mtsamples
from open_text import hospital_reports, openi_texts, write_recombined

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
    start = time.process_time()
    found = [analyser.analyze(text, "en", _STOCK) for text in texts]
    rate = sum(len(text.split()) for text in texts) / (time.process_time() - start)
    return rate, sum(any(r.entity_type != "DATE_TIME" for r in results) for results in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mtsamples", type=Path)
    parser.add_argument("model", nargs="?")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_recombined(path := Path(folder, "reports.csv"), 5000, args.mtsamples)
        recombined = read_reports(path)["text"].tolist()
    notes = list(dict.fromkeys(read_mtsamples(args.mtsamples)["text"]))
    prepare_block(notes[:50], {})
    for name, texts in {
        "Open-i": list(dict.fromkeys(openi_texts())),
        "Open-i with headers and signatures": hospital_reports(3000)["text"].tolist(),
        "recombined": recombined,
        "MTSamples": notes[50::5],
        "MTSamples, wrapped and in capitals": [textwrap.fill(t, 72).upper() for t in notes[51::20]],
    }.items():
        start = time.process_time()
        prepare_block(texts, {})
        rate = sum(len(text.split()) for text in texts) / (time.process_time() - start)
        print(f"{name}: {rate:,.0f} words/s")
    if args.model:
        theirs, _ = stock(recombined[:500], args.model)
        altered = stock(openi_texts()[::4], args.model)[1]
        print(f"presidio {theirs:,.0f} words/s; it alters {altered} of every fourth Open-i report")


if __name__ == "__main__":
    main()
