"""A study's results on concept extraction."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from clinembed.concepts.corpora import Splits, read_splits
from clinembed.concepts.plan import ConceptPlan, sense_sentences
from clinembed.concepts.results import (
    TaggerResult,
    Tagging,
    concept_predictions,
    read_tagger_result,
)
from clinembed.concepts.scores import concept_scores, tagger_ranking
from clinembed.jobs.job import Feature, Job
from clinembed.params.schema import Params


class Corpora(NamedTuple):
    splits: dict[str, Splits]
    summaries: dict[str, dict]


class Concepts(Feature):
    offered = ("concept_predictions", "concept_scores", "tagger_ranking")

    def planned(self) -> list[Job]:
        return self.plan.everything()

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        corpora = params.concepts.corpora
        return {
            "concepts": corpora,
            "open-i-spans": any(corpus.source == "openi" for corpus in corpora.values()),
            "pretraining": corpora and params.word_encoders,
        }

    def check_inputs(self) -> None:
        self.jobs.run(map(self.plan.corpus, self.plan.obtainable), "Data")

    @cached_property
    def plan(self) -> ConceptPlan:
        return ConceptPlan(self.study)

    def concept_predictions(self) -> pd.DataFrame:
        """A row for each tagger and each test mention that is true, predicted, or both."""
        return concept_predictions(self.taggers())

    def concept_scores(self) -> pd.DataFrame:
        """A row for each tagger, kind of match and type, as in `concepts.csv`."""
        return concept_scores(self.taggers(), self.params)

    def tagger_ranking(self) -> pd.DataFrame:
        """A row for each corpus and tagger."""
        return tagger_ranking(self.taggers(), self.params)

    def concept_corpora(self) -> Corpora:
        plan = self.plan
        for name, entry in self.params.concepts.corpora.items():
            if name not in plan.obtainable:
                self.jobs.listener.not_run(
                    f"{entry.title or name} needs a signed agreement ({entry.restricted}). "
                    f"Give its files under concepts.corpora.{name}.train and .test."
                )
        stored = self.jobs.results({n: plan.corpus(n) for n in plan.obtainable}, "Concept corpora")
        return Corpora(
            {n: read_splits(s.folder) for n, s in stored.items()},
            {n: s.summary for n, s in stored.items()},
        )

    def taggers(self, *models: str) -> list[TaggerResult]:
        """Return the predictions of these kinds of tagger, or of all."""
        return list(self.tagger_results(self.plan.runs(*models)).values())

    def tagger_results(self, runs: Iterable[Tagging]) -> dict[Tagging, TaggerResult]:
        plan, params = self.plan, self.params
        stored = self.jobs.results({run: plan.tagger(run) for run in runs}, "Taggers")
        gold = {
            name: read_splits(self.jobs.result(plan.corpus(name)).folder)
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

    def checkpoint_curves(self) -> dict[str, dict[int, TaggerResult]]:
        """For each embedding, its tagger at each number of pre-training steps."""
        runs = self.plan.checkpoint_runs()
        results = self.tagger_results(run for curve in runs.values() for run in curve)
        curves = {}
        for name, stored in self.study.embeddings.stored(list(runs)).items():
            last = stored.summary["history"]["steps"][-1]
            if done := [results[run] for run in runs[name] if run in results]:
                curves[name] = {
                    (r.notes["step"] or last) if r.run.embedding == name else 0: r for r in done
                }
        return curves

    def sense_vectors(self) -> tuple[str, list[str], dict[str, np.ndarray]]:
        """Return the word, the sense of each sentence, and each encoder's vectors for it."""
        word, senses = sense_sentences(self.params)
        stored = self.jobs.results(self.plan.senses(), "Senses")
        labels = [sense for sense, sentences in senses.items() for _ in sentences]
        return word, labels, {n: np.load(s.folder / "vectors.npy") for n, s in stored.items()}
