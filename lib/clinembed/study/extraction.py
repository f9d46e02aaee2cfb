"""What the chapters on concept extraction ask for."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clinembed.results.concepts import TaggerResult, Tagging, read_tagger_result
from clinembed.study.concept_plan import sense_sentences
from clinembed.study.study import Study
from clinembed.tasks.concepts.corpora import Splits, read_splits


class Corpora(NamedTuple):
    splits: dict[str, Splits]
    summaries: dict[str, dict]


def concept_corpora(study: Study) -> Corpora:
    plan = study.concept_plan
    for name, entry in study.params.concepts.corpora.items():
        if name not in plan.obtainable:
            study.listener.not_run(
                f"{entry.title or name} needs a signed agreement ({entry.restricted}). "
                f"Give its files under concepts.corpora.{name}.train and .test."
            )
    stored = study.run({name: plan.corpus(name) for name in plan.obtainable}, "Concept corpora")
    return Corpora(
        {n: read_splits(s.folder) for n, s in stored.items()},
        {n: s.summary for n, s in stored.items()},
    )


def tagger_results(study: Study, runs: Iterable[Tagging]) -> dict[Tagging, TaggerResult]:
    plan, params = study.concept_plan, study.params
    stored = study.run({run: plan.tagger(run) for run in runs}, "Taggers")
    gold = {
        name: read_splits(study.need(plan.corpus(name)).folder)
        for name in {run.corpus for run in stored}
    }
    return {
        run: read_tagger_result(
            run,
            gold[run.corpus],
            result.folder,
            params.concepts.corpora[run.corpus].source == "openi"
            and not params.corpus.own
            and params.was_trained_on(run.embedding, "reports"),
        )
        for run, result in stored.items()
    }


def tag(study: Study, *models: str) -> list[TaggerResult]:
    """Return the predictions of these kinds of tagger, or of all."""
    return list(tagger_results(study, study.concept_plan.runs(*models)).values())


def checkpoint_curves(study: Study) -> dict[str, dict[int, TaggerResult]]:
    """For each embedding, its tagger at each number of pre-training steps."""
    runs = study.concept_plan.checkpoint_runs()
    results = tagger_results(study, (run for curve in runs.values() for run in curve))
    curves = {}
    for name, stored in study.embeddings(list(runs)).items():
        last = stored.summary["history"]["steps"][-1]
        done = [results[run] for run in runs[name] if run in results]
        if done:
            curves[name] = {
                (r.notes["step"] or last) if r.run.embedding == name else 0: r for r in done
            }
    return curves


def sense_vectors(study: Study) -> tuple[str, list[str], dict[str, np.ndarray]]:
    """Return the word, the sense of each sentence, and each encoder's vectors for it."""
    word, senses = sense_sentences(study.params)
    stored = study.run(study.concept_plan.senses(), "Senses")
    labels = [sense for sense, sentences in senses.items() for _ in sentences]
    return (
        word,
        labels,
        {name: np.load(result.folder / "vectors.npy") for name, result in stored.items()},
    )
