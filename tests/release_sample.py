"""Write `released/VERSION.zip`: one of everything that this version stores, and what it offers.

    python tests/release_sample.py

All its text is invented. `expected.json` records what this version makes of the files.
"""

import argparse
import inspect
import shutil
import tempfile
import typing
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

import clinembed
import invented
import registry
from clinembed.annotation.strata import Strata
from clinembed.apply.exported import ExportedClassifier
from clinembed.classification.results import read_result
from clinembed.cli import _parser
from clinembed.concepts.export import ExportedTagger, pack
from clinembed.concepts.jobs import run_tagger
from clinembed.corpus.answers import Answers, Entry
from clinembed.corpus.build import read_documents
from clinembed.corpus.strata import rule_of
from clinembed.embeddings.static.vectors import Vectors
from clinembed.files import write_json
from clinembed.page.page import Page
from clinembed.params.loading import load_params
from clinembed.params.schema import Params
from clinembed.study.exporting import export_by_name
from clinembed.study.study import Study, open_study

RELEASED = Path(__file__).parent / "released"
NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
TEXTS = ["The heart is clear.", "<b>Left</b> granuloma stable .", "Mild chest wall granuloma ."]
TWO_COLUMNS = pd.DataFrame({"history": ["Granuloma?", "", "Seen 3/4/2019."], "impression": TEXTS})


def interface():
    """Every public name, method and argument, command and flag, and params key."""
    offered = {name: getattr(clinembed, name) for name in set(clinembed.__all__) - {"InputError"}}
    for kind in (Study, Page, ExportedClassifier, ExportedTagger, clinembed.EvidenceClassifier):
        for name, method in inspect.getmembers(kind, inspect.isfunction):
            if not name.startswith("_") and method.__module__.startswith("clinembed"):
                offered[f"{kind.__name__}.{name}"] = method
    study = clinembed.open_study()  # whose features offer it their methods
    offered |= {
        f"Study.{name}": method.__func__
        for name, method in vars(study).items()
        if inspect.ismethod(method)
    }
    names = set()
    for name, function in offered.items():
        for place, argument in enumerate(inspect.signature(function).parameters.values()):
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
    if "findings" in places:  # since 0.2.0
        _read_findings(folder / "findings", places["findings"], facts, numbers)
    if (folder / "registry").is_dir():  # since 0.3.0
        facts["values"] = [list(e) for e in Answers(folder / "registry/answers.sqlite").standing()]
        for path in (folder / "registry/models").iterdir():
            table = clinembed.load_model(path).table(registry.stones(8, seed=1)[["text"]])
            numbers[f"registry {path.name}"] = table.select_dtypes("floating").fillna(-1)
            facts[f"registry {path.name}"] = table.select_dtypes(exclude="floating").to_csv()
    return facts, {name: np.ravel(values).tolist() for name, values in numbers.items()}


def _read_findings(folder, places, facts, numbers):
    facts["strata"] = [list(e) for e in Answers(folder / "answers.sqlite").standing()]
    facts["patients"] = read_documents(folder / places["corpus"])["patient"].tolist()
    folds = {(fold, 0): folder / place for fold, place in enumerate(places["folds"])}
    name = ("granuloma", "evidence", "none")
    result = read_result(name, folder / places["dataset"], folds, 0.5, False)
    numbers |= {"weights": result.weights, "weighted f1": result.pooled_f1()}
    for path in (folder / "models").iterdir():
        model = clinembed.load_model(path)
        numbers[f"findings {path.name}"] = model.predict_proba(TWO_COLUMNS)
        table = model.table(TWO_COLUMNS, evidence=bool(model.explained))
        assert table.pop("skipped").isna().all()  # a column that came after 0.2.0
        facts[f"findings {path.name}"] = table.select_dtypes(exclude="floating").to_csv()


def _write_findings(folder, scratch):
    """Two text columns, patients, draws in strata, and a model for each label."""
    texts = invented.reports(200, seed=1).texts
    table = pd.DataFrame({"history": "Cough.", "impression": texts, "mrn": np.arange(200) // 2})
    table["left"] = [int("left" in text) for text in texts]
    table.to_csv(scratch / "findings.csv", index_label="id")
    columns = {"text": list(TWO_COLUMNS), "patient": "mrn"}
    corpus = {"path": str(scratch / "findings.csv"), "columns": columns}
    forest = {"estimator": "sklearn.ensemble.RandomForestClassifier", "reads": "vectors"}
    settings = {
        "extends": "findings",
        "corpus": corpus,
        "labels": {"granuloma": {"keywords": ["granulom*"]}, "left": {}},
        "embeddings": {"ppmi": {"method": "ppmi_svd", "dimensions": 4}},
        "models": {"forest": forest | {"arguments": {"n_estimators": 3}}},
    }
    with closing(open_study(load_params(settings), scratch / "study", offline=True)) as study:
        reports = read_documents(study.jobs.result(study.corpus.plan.reports).folder)
        strata = Strata(list(reports["text"]), len(reports), rule_of(study.params, "granuloma"))
        for row in strata.order[:80]:
            said = "accept" if "granuloma" in texts[row] and row % 9 else "reject"
            entry = Entry("invented", "granuloma", *reports.loc[row, ["id", "digest"]], said, "")
            study.answers.add([strata.stamp(entry, row)])

    with closing(open_study(load_params(settings), scratch / "study", offline=True)) as study:
        export_by_name(study, "all", None, None, folder / "models/all")
        for model in ("evidence", "forest"):
            export_by_name(study, "granuloma", model, None, folder / "models" / model)
        shutil.copyfile(study.answers.path, folder / "answers.sqlite")

        def kept(job):
            place = f"{job.kind.name}/{job.key}"
            shutil.copytree(study.jobs.result(job).folder, folder / place)
            return place

        folds = study.classification.plan.classifiers("granuloma", "evidence").values()
        places = {
            "corpus": study.corpus.plan.reports,
            "dataset": study.corpus.plan.dataset("granuloma"),
        }
        return {name: kept(job) for name, job in places.items()} | {"folds": list(map(kept, folds))}


def _write_registry(folder, scratch):
    """Classes and a number that depend on a finding, with answers of both kinds."""
    registry.stones().to_csv(scratch / "stones.csv", index=False)
    tied = {"only_if": "stone"}
    labels = {
        "stone": {"keywords": ["calcul*"]},
        "side": {"classes": {"left": ["left"], "right": ["right"]}} | tied,
        "size": {"number": {"unit": "mm"}, "keywords": ["calcul*"]} | tied,
    }
    settings = {"extends": "findings", "corpus": {"path": str(scratch / "stones.csv")}}
    params = load_params(settings | {"labels": labels})
    with closing(open_study(params, scratch / "stones", offline=True)) as study:
        export_by_name(study, "all", None, None, folder / "models/all")
        for model in ("evidence", "tfidf"):
            export_by_name(study, "side", model, None, folder / "models" / model)
        first = study.corpus.reports().loc[0, ["id", "digest"]]
    said = {"side": "=left", "size": "=12 mm"}
    entries = (Entry("invented", label, *first, said[label], "random") for label in said)
    Answers(folder / "answers.sqlite").add(entries)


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
        return study.jobs.result(job).folder.relative_to(sample).as_posix()

    places = {
        "corpus": place(study.corpus.plan.reports),
        "dataset": place(study.corpus.plan.dataset("binary")),
        "vectors": place(study.embeddings.plan.embedding("fasttext")),
        "folds": [
            place(job) for job in study.classification.plan.classifiers("binary", "tfidf").values()
        ],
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
    embeddings = dict.fromkeys(invented.ON_BERT, bert) | {"elmo": elmo, "dictionary": None}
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
        places["findings"] = _write_findings(sample / "findings", scratch)
        _write_registry(sample / "registry", scratch)
        shutil.copytree(NOTEBOOKS, sample / "notebooks", ignore=shutil.ignore_patterns(".*"))
        facts, numbers = contents(sample, places)
        expected = {"places": places, "facts": facts, "numbers": numbers}
        write_json(sample / "expected.json", expected | {"interface": sorted(interface())})
        shutil.make_archive(str(target.with_suffix("")), "zip", sample)


if __name__ == "__main__":
    main()
