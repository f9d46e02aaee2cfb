"""Where an embedding pays: every model against the number of labels, on each task."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from clinembed.catalogue import NO_EMBEDDING
from clinembed.classification.comparison import Comparison, cost
from clinembed.classification.few_labels import FINDINGS, size_of
from clinembed.classification.results import Result
from clinembed.jobs.job import Feature
from clinembed.params.schema import FEW
from clinembed.stats.frames import records
from clinembed.words import cost as worded_cost
from clinembed.words import estimate, listing, number

PAYS, DOES_NOT, OPEN = "pays", "does not pay", "not known"
_SCORES = "f1 f1_low f1_high difference difference_low difference_high"


class Representations(Feature):
    @cached_property
    def _comparisons(self) -> list[Comparison]:
        """One for each task and size, in order, but for tasks whose labels leave F1 open."""
        groups: dict[tuple[str, int], list[Result]] = defaultdict(list)
        for result, is_open in self.study.few_labels.results():
            if not is_open:
                groups[result.task, size_of(result)["labels"]].append(result)
        order = list(self.study.few_labels.tasks())
        keys = sorted(groups, key=lambda key: (order.index(key[0]), key[1]))
        return [Comparison(groups[key], self.params.statistics, self.params.seed) for key in keys]

    def _about(self, comparison: Comparison) -> dict:
        task, labels = comparison.task, comparison.labels
        if task == FINDINGS:
            title = f"{len(labels)} findings in Open-i"
        elif parent := self.params.labels[labels[0]].class_of:
            title = self.names.label(parent)
        else:
            title = listing(map(self.names.label, labels))
        return {"task": task, "title": title} | size_of(comparison.best)

    def _row(self, comparison: Comparison, result: Result) -> dict:
        row = self._about(comparison) | result.about() | comparison.score(result).columns("f1")
        if baseline := comparison.best_of(*self.params.models.baselines):
            row |= comparison.gap(result, baseline).columns("difference")
            row["baseline"] = baseline.model
        return row | {
            "seconds_per_1000": cost(result),
            "device": result.device,
            "training_seconds": result.typical("training_seconds"),
            "constant": bool((result.predicted == result.predicted[:, :1]).all()),
        }

    def scores(self) -> pd.DataFrame:
        """A row for each task, number of `labels` and model, as in `representations.csv`.

        `f1` is the mean over a task's labels and over the draws. `difference` is from the better
        `baseline`. A `constant` model gave every report the same answer.
        """
        rows = (self._row(c, result) for c in self._comparisons for result in c.results)
        return records(
            rows,
            f"task labels model embedding {_SCORES} baseline seconds_per_1000 device "
            "training_seconds all_labels constant saw_test_text converged title",
        )

    def verdicts(self) -> pd.DataFrame:
        """A row for each task and number of labels that can support one: the recommended model.

        `gain` is the best model with an embedding minus the best without, whose F1 is `words_f1`.
        """
        rows, settings = [], self.params.statistics
        for comparison in self._comparisons:
            plain, embedded = (
                next((r for r in comparison.ranked if (r.embedding == NO_EMBEDDING) == kind), None)
                for kind in (True, False)
            )
            if comparison.truth.sum(axis=0).max() < settings.min_positives or not plain:
                continue
            row = self._row(comparison, comparison.recommendation.model)
            row |= {"words_f1": plain.pooled_f1(), "verdict": OPEN}
            if embedded:
                gain = comparison.gap(embedded, plain)
                small = DOES_NOT if gain.high <= settings.margin else OPEN
                pays = gain.low > 0 and row["embedding"] != NO_EMBEDDING
                row |= gain.columns("gain") | {"verdict": PAYS if pays else small}
            rows.append(row)
        return records(
            rows,
            f"task title labels all_labels model embedding {_SCORES} baseline gain gain_low "
            "gain_high words_f1 verdict seconds_per_1000 device saw_test_text converged",
        )

    def _at_hand(self) -> pd.DataFrame:
        """The verdicts with all of a user's own labels, or else with about `FEW`."""
        verdicts = self.verdicts()
        if self.params.corpus.own:
            return verdicts[verdicts["all_labels"].astype(bool)]
        distance = (verdicts["labels"] - FEW).abs()
        return verdicts[distance == distance.groupby(verdicts["task"]).transform("min")]

    def answer(self) -> str:
        """Say which representation to use, on a task where an embedding pays and one where not."""
        verdicts = self._at_hand()
        groups = verdicts.groupby(verdicts["verdict"] == PAYS, sort=False)
        return " ".join(" ".join(self._answer(rows.to_dict("records"))) for _, rows in groups)

    def _answer(self, rows: list[dict]) -> Iterator[str]:
        row, *others = rows
        model, time = self.names.model(row["model"], row["embedding"]), row["seconds_per_1000"]
        yield (
            f"With {row['labels']:,} labels for {row['title']}, use “{model}”: its F1 is "
            f"{number(row['f1'])}, and 1,000 texts take {worded_cost(time, row['device'])}."
        )
        if row["baseline"] == row["model"]:
            yield "It is itself a baseline."
        elif isinstance(row["baseline"], str):
            baseline = self.names.model(row["baseline"])
            yield f"Its lead over the best baseline ({baseline}) is {estimate(row, 'difference')}."
        titles = [other["title"] for other in others]
        if row["verdict"] == PAYS and titles:
            yield f"An embedding also pays for {listing(titles)}."
        elif row["verdict"] != PAYS and pd.notna(row["gain"]):
            likewise = f", nor is one shown to for {' or '.join(titles)}" if titles else ""
            gain = estimate(row, "gain")
            yield f"The best embedding adds {gain}, so is not shown to pay{likewise}."

    def advice(self) -> str:
        """Say what sets apart the tasks on which an embedding pays, and what more labels do."""
        verdicts = self._at_hand().dropna(subset="gain")
        paying, others = (verdicts[verdicts["verdict"].eq(PAYS) == kind] for kind in (True, False))
        if verdicts.empty:
            return ""
        if paying.empty:
            return (
                "No embedding is shown to pay on these tasks, so start with a model of words. The "
                f"intervals allow a gain in F1 of {number(max(others['gain_high'].max(), 0))}."
            )
        size, *other_sizes = verdicts["labels"].unique()
        text = "An" if other_sizes else f"With {size:,} labels, an"
        text += f" embedding pays for {listing(paying['title'])}"
        if len(others) and paying["words_f1"].max() < others["words_f1"].min():
            text += (
                f", where the best model of words has an F1 of at most "
                f"{number(paying['words_f1'].max(), 2)}. Where that has "
                f"{number(others['words_f1'].min(), 2)} or more, none is shown to. So start with "
                "words, and add an embedding if they score low."
            )
        else:
            text += ". Add one for tasks like that."
        final = self.verdicts().query("all_labels == True and task in @paying.task")
        if not paying["all_labels"].all() and len(final):
            gains = (f"{estimate(r, 'gain')} for {r['title']}" for r in final.to_dict("records"))
            text += f" With all labels, the best embedding adds {listing(gains)}."
        return text
