"""A study's results on concept extraction."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from clinembed.concepts import scores, sentences
from clinembed.concepts.corpora import Splits, read_splits
from clinembed.concepts.plan import ConceptPlan, sense_sentences
from clinembed.concepts.results import (
    TaggerResult,
    Tagging,
    chosen_on_development,
    concept_predictions,
    read_tagger_result,
)
from clinembed.concepts.schemes import encode
from clinembed.jobs.job import Feature, Job
from clinembed.jobs.store import Stored
from clinembed.params.schema import Params
from clinembed.stats.frames import noted


class Concepts(Feature):
    offered = ("concept_predictions", "concept_scores", "tagger_ranking")
    tags = staticmethod(encode)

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
        return concept_predictions(self.taggers)

    def concept_scores(self) -> pd.DataFrame:
        """A row for each tagger, kind of match and type, as in `concepts.csv`."""
        return scores.concept_scores(self.taggers, self.params)

    def tagger_ranking(self) -> pd.DataFrame:
        """A row for each corpus and tagger."""
        return scores.tagger_ranking(self.taggers, self.params)

    def disjoint_scores(self) -> pd.DataFrame:
        """A row a tagger, with its recall of the mentions in several pieces."""
        return scores.disjoint_scores(self.taggers, self.params)

    def origin_scores(self) -> pd.DataFrame:
        """A row for each corpus and method, with F1 by the kind of text."""
        return scores.origin_scores(self.taggers, self.params)

    def caption(self, ranking: pd.DataFrame) -> str:
        """Describe one corpus's rows of `tagger_ranking`."""
        return sentences.tagger_caption(self.names, ranking)

    def verdict(self, ranking: pd.DataFrame) -> str:
        """Say which tagger to use, given one corpus's rows of `tagger_ranking`."""
        return sentences.tagger_verdict(self.names, ranking)

    def chosen(self) -> dict[str, TaggerResult]:
        """Each corpus's tagger that did best on development data."""
        return {n: chosen_on_development(own) for n, own in scores.by_corpus(self.taggers).items()}

    def examples(self, number: int = 0) -> list[dict[str, str]]:
        """One test document of each corpus, as annotated and as tagged, for `page.passage`."""
        return [sentences.tagged_example(self.names, r, number) for r in self.chosen().values()]

    def split_sizes(self) -> pd.DataFrame:
        """A row for each corpus and split."""
        summaries = {name: stored.summary for name, stored in self._corpora.items()}
        notes = (sentences.set_aside(self.names, *corpus) for corpus in summaries.items())
        frame = scores.split_sizes(self.splits(), summaries)
        return noted(frame, note=" ".join(filter(None, notes)))

    def scheme_ceilings(self) -> pd.DataFrame:
        """Strict F1 of turning each corpus's test mentions into tags and back."""
        return scores.scheme_ceilings(self.splits())

    def splits(self) -> dict[str, Splits]:
        return {name: read_splits(stored.folder) for name, stored in self._corpora.items()}

    @cached_property
    def _corpora(self) -> dict[str, Stored]:
        plan = self.plan
        for name, entry in self.params.concepts.corpora.items():
            if name not in plan.obtainable:
                self.jobs.listener.not_run(
                    f"{entry.title or name} needs a signed agreement ({entry.restricted}). "
                    f"Give its files under concepts.corpora.{name}.train and .test."
                )
        return self.jobs.results({n: plan.corpus(n) for n in plan.obtainable}, "Concept corpora")

    @cached_property
    def taggers(self) -> list[TaggerResult]:
        return list(self.tagger_results(self.plan.runs()).values())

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

    def checkpoint_scores(self) -> pd.DataFrame:
        """A row for each embedding and number of pre-training steps, with its tagger's F1."""
        runs = self.plan.checkpoint_runs()
        results = self.tagger_results(run for curve in runs.values() for run in curve)
        curves = {}
        for name, stored in self.study.embeddings.stored(list(runs)).items():
            last = stored.summary["history"]["steps"][-1]
            if done := [results[run] for run in runs[name] if run in results]:
                curves[name] = {
                    (r.notes["step"] or last) if r.run.embedding == name else 0: r for r in done
                }
        return scores.checkpoint_scores(curves, self.params)

    def sense_vectors(self) -> tuple[str, list[str], dict[str, np.ndarray]]:
        """Return the word, the sense of each sentence, and each encoder's vectors for it."""
        word, senses = sense_sentences(self.params)
        stored = self.jobs.results(self.plan.senses(), "Senses")
        labels = [sense for sense, sentences in senses.items() for _ in sentences]
        return word, labels, {n: np.load(s.folder / "vectors.npy") for n, s in stored.items()}

    def sense_scores(self) -> pd.DataFrame:
        """A row an encoder, with how well its vectors separate the word's senses."""
        _, senses, vectors = self.sense_vectors()
        rows = [
            (name, self.params.origin(name), *scores.sense_separation(own, senses))
            for name, own in vectors.items()
        ]
        columns = ["embedding", "kind_of_text", "silhouette", "nearest_has_the_same_sense"]
        return pd.DataFrame(rows, columns=columns)
