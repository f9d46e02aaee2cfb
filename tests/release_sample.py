"""Write `released/VERSION.zip`: one of everything that this version stores, and its interface.

    python tests/release_sample.py

All its text is invented. `expected.json` records what this version makes of the files.
"""

import argparse
import inspect
import shutil
import tempfile
import typing
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

import clinembed
import invented
from clinembed.cli import _parser
from clinembed.corpus.build import read_documents
from clinembed.embeddings.static.vectors import Vectors
from clinembed.files import write_json
from clinembed.params.loading import load_params
from clinembed.params.schema import Params
from clinembed.results.classification import read_result
from clinembed.sources.answers import Answers, Entry
from clinembed.study.study import open_study
from clinembed.tasks.concepts.export import pack
from clinembed.tasks.concepts.jobs import run_tagger

RELEASED = Path(__file__).parent / "released"
TEXTS = ["The heart is clear.", "<b>Left</b> granuloma stable .", "Mild chest wall granuloma ."]


def interface():
    """Every public name and argument, command and flag, and params key."""
    names = set()
    for name in set(clinembed.__all__) - {"InputError"}:
        arguments = inspect.signature(getattr(clinembed, name)).parameters.values()
        for place, argument in enumerate(arguments):
            where = "keyword" if argument.kind is argument.KEYWORD_ONLY else place
            names.add(f"{name}: argument {where} is {argument.name}")
    return names | set(_flags(_parser(Path()))) | set(params_keys())


def _flags(parser):
    for action in parser._actions:
        yield from (f"{parser.prog} {flag}" for flag in action.option_strings)
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _flags(command)


def params_keys(annotation=Params, above="params"):
    """Each key by its whole path, as in `params.corpus.sample`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield f"{above}.{name}"
            yield from params_keys(field.annotation, f"{above}.{name}")
    for part in typing.get_args(annotation):
        yield from params_keys(part, above)


def contents(folder, places):
    """What the running version makes of a sample: its facts, and its numbers."""
    facts = {
        "answers": [
            [*entry[:9], *filter(None, entry[9:])]  # the later fields, where they are filled
            for entry in Answers(folder / "answers.sqlite").standing()
        ],
        "corpus": read_documents(folder / places["corpus"])[["id", "text"]].to_numpy().tolist(),
    }
    vectors = Vectors.load(folder / places["vectors"])
    folds = {(fold, 0): folder / place for fold, place in enumerate(places["folds"])}
    result = read_result(("binary", "tfidf", "none"), folder / places["dataset"], folds, 0.5, False)
    numbers = {"vectors": vectors.table(["granuloma", "granulomas"]), "folds": result.probabilities}
    for path in (folder / "taggers").iterdir():
        found = clinembed.load_model(path).predict(TEXTS)
        facts[path.name] = [[[m.label, *m.spans[0]] for m in mentions] for mentions in found]
    for path in (folder / "classifiers").iterdir():
        numbers[path.name] = clinembed.load_model(path).predict_proba(TEXTS)
    return facts, {name: np.ravel(values).tolist() for name, values in numbers.items()}


def _write_store(sample, scratch):
    reports = invented.reports(100)
    table = pd.DataFrame({"text": reports.texts, "truth": reports.labels[:, 0]})
    table.to_csv(scratch / "reports.csv", index_label="id")
    fasttext = {"method": "fasttext", "dimensions": 4, "buckets": 100}
    settings = {
        "corpus": {"path": str(scratch / "reports.csv")},
        "labels": {"truth": {}},
        "tasks": {"binary": {"labels": ["truth"]}},
        "embeddings": {"fasttext": fasttext},
        "models": {"tfidf": {}},
    }
    study = open_study(load_params(settings | {"name": "sample"}), sample, offline=True)

    def place(job):
        return study.jobs.result(job).folder.relative_to(study.output).as_posix()

    places = {
        "corpus": place(study.plan.corpus),
        "dataset": place(study.plan.dataset("binary")),
        "vectors": place(study.plan.embedding("fasttext")),
        "folds": [place(job) for job in study.plan.classifiers("binary", "tfidf").values()],
    }
    study.close()
    shutil.rmtree(study.jobs.store.root / ".work")
    return places


def _write_answers(sample, places):
    answers, reports = Answers(sample / "answers.sqlite"), read_documents(sample / places["corpus"])
    given = zip(reports["id"], reports["digest"], ("accept", "reject", "ignore"), strict=False)
    answers.add(Entry("invented", "truth", *row, "random") for row in given)
    answers.undo(answers.log()[-1])


def _write_models(sample, scratch):
    static, bert = invented.vectors(scratch / "vectors"), invented.bert(scratch / "bert")
    elmo = invented.elmo(scratch / "elmo")
    embeddings = {"bert": bert, "longformer": bert, "elmo": elmo, "dictionary": None}
    for model in invented.SETTINGS:
        short = {"max_length": 64} if model == "longformer" else {}
        folder = invented.exported(
            scratch / "c" / model, model, embeddings.get(model, static), **short
        )
        shutil.copytree(folder, sample / "classifiers" / model)

    corpus = invented.concept_corpus(scratch)
    for model in ("dictionary", "static", "elmo", "bert"):
        job = invented.tagger_job(model)
        inputs = {"embedding": found} if (found := embeddings.get(model, static)) else {}
        tagger = invented.run(run_tagger, scratch / "t" / model, job, inputs | {"corpus": corpus})
        folder = invented.run(pack, scratch / "p" / model, job, inputs | {"tagger": tagger})
        shutil.copytree(folder, sample / "taggers" / model)


def main():
    target = RELEASED / f"{clinembed.__version__}.zip"
    if target.exists():
        raise SystemExit(f"{target} exists. A released sample is never written again.")
    with tempfile.TemporaryDirectory() as sample, tempfile.TemporaryDirectory() as scratch:
        sample, scratch = Path(sample), Path(scratch)
        places = _write_store(sample, scratch)
        _write_answers(sample, places)
        _write_models(sample, scratch)
        facts, numbers = contents(sample, places)
        expected = {"places": places, "facts": facts, "numbers": numbers}
        write_json(sample / "expected.json", expected | {"interface": sorted(interface())})
        shutil.make_archive(str(target.with_suffix("")), "zip", sample)


if __name__ == "__main__":
    main()
