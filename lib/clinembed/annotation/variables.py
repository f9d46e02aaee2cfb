"""Annotating a class or a number: its answers, and the queue that asks for them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clinembed.annotation.learner import Doubt
from clinembed.annotation.questions import Foreign
from clinembed.annotation.queue import Queue
from clinembed.annotation.tools import SUBMITTED, Response
from clinembed.classification.models.evidence.classes import ClassModel
from clinembed.corpus.answers import ACCEPT, REJECT, VALUE, Entry, verdicts
from clinembed.corpus.typed_labels import answer_value, read_cell, value_answers
from clinembed.errors import InputError
from clinembed.params.schema import Params, Statistics
from clinembed.readers.column_names import USUAL_NAMES
from clinembed.readers.report_rows import file_rows
from clinembed.readers.tables import table_from
from clinembed.readers.values import Unreadable
from clinembed.stats.diagnostics import share_of
from clinembed.text.quantities import NOT_STATED, written
from clinembed.values.model import OTHER, ValueModel
from clinembed.words import counted, interval, level, listing

_REFIT_EVERY, _MOST_LABELS, _SEARCHED, _FOLDS = 5, 500, 100, 3


class Variable:
    """A label as a person is asked it. One with classes stands for the label of each class."""

    def __init__(self, params: Params, name: str) -> None:
        own = {n: label for n, label in params.labels.items() if label.class_of == name}
        self.name, self.labels = name, own or {name: params.labels[name]}
        first_name, self.first = next(iter(self.labels.items()))
        self.classes = [value for e in own.values() for value, is_own in e.values.items() if is_own]
        self.number = self.first.number and self.first.number.model_dump()
        self.options = params.mention_options(first_name)

    def answer(self, typed: str) -> str | None:
        """Return what the database keeps of a typed answer, or None for a blank."""
        remedy = "Correct it, or leave it blank."
        values = [read_cell(typed, e.cells(n), remedy) for n, e in self.labels.items()]
        if values[0] is None:
            return None
        if self.classes:
            return VALUE + self.classes[values.index(True)]
        return (
            VALUE + written(values[0], self.number["unit"])
            if self.number
            else ACCEPT
            if values[0]
            else REJECT
        )

    def keys(self) -> dict[str, str]:
        """Return what each key answers. A class such as T2 has its own number for a key."""
        if self.number:
            return {"n": NOT_STATED}
        digits = ["".join(filter(str.isdigit, name)) for name in self.classes]
        if not all(digits) or len(set(digits)) < len(digits):
            digits = [str(at + 1) for at in range(len(digits))]
        return dict(zip(digits, self.classes, strict=True))


class ValueQueue(Queue):
    """Its draws are plain. The model's choice is the candidate of which it is least sure."""

    def __init__(self, variable: Variable, *arguments: Any) -> None:
        self.variable, keywords = variable, [label.keywords for label in variable.labels.values()]
        super().__init__(*arguments)
        self._model: Any = (
            ValueModel(keywords[0], variable.number["unit"], variable.options)
            if variable.number
            else ClassModel(keywords, variable.options, None)
        )
        self._read: dict[int, Any] = {}
        self._fitted: int | None = None

    def entries(self) -> list[Entry]:
        return self._current(
            value_answers(self.answers.standing(), self.label, self.variable.classes)
        )

    def use_terms(self, terms: Sequence[str]) -> None:
        """The label's keywords alone find its candidates."""

    def think_ahead(self, question: Any) -> None:
        """The model is refitted only with every few answers."""

    def takes(self, answer: str) -> bool:
        return self._target(answer) is not None

    def typed(self, text: str) -> str:
        """Return the answer that a key or a typed text stands for."""
        known = text.strip().lower() in map(str.lower, self.variable.classes)
        try:
            answer = self.variable.answer(
                text if known else self.variable.keys().get(text.strip(), text)
            )
        except Unreadable as error:
            raise InputError(f"Not saved: {error}") from None
        if answer is None:
            raise InputError("Not saved: give an answer, or ignore the report.")
        return answer

    def _target(self, answer: str) -> float | None:
        """Return a number or a class's place, or None for what is no answer to this label."""
        if self.variable.number:
            return answer_value(answer, self.variable.number)
        return {VALUE + name: at for at, name in enumerate(self.variable.classes)}.get(answer)

    def _labels(self, decided: Mapping[str, str]) -> dict[int, Any]:
        answers = {self._row[d]: answer for d, answer in decided.items() if d in self._row}
        targets = ((row, self._target(answer)) for row, answer in {**answers, **self.given}.items())
        return dict([pair for pair in targets if pair[1] is not None][:_MOST_LABELS])

    def _reports(self, rows: Sequence[int]) -> list[Any]:
        new = [row for row in rows if row not in self._read]
        self._read |= zip(new, self._model.read([self.texts[row] for row in new]), strict=True)
        return [self._read[row] for row in rows]

    def _fit(self, labels: Mapping[int, Any]) -> None:
        self._model.train(self._reports(list(labels)), list(labels.values()), list(labels))
        self._fitted = None

    def _doubt(self, entries: Sequence[Entry], among: Sequence[int]) -> Doubt | None:
        if not (labels := self._labels(verdicts(entries))):
            return None
        if self._fitted != len(labels) // _REFIT_EVERY:
            self._fit(labels)
            self._fitted = len(labels) // _REFIT_EVERY
        rows, doubts = list(among[:_SEARCHED]), []
        for row, weighed in zip(rows, self._model.weigh(self._reports(rows)), strict=True):
            answer, probability = weighed.best(but=OTHER)
            doubts += [
                (probability, Doubt(row, c.start, c.end)) for c in weighed.places(answer)[:1]
            ]
        return min(doubts)[1] if doubts else None

    def outlook(self, entries: Sequence[Entry], settings: Statistics) -> list[str]:
        """Return the line on when to stop, and that of the model's score on the test draws."""
        labels, drawn = self._labels(verdicts(entries)), self.drawn(entries)
        tested, right = [row for row in labels if row in drawn or row in self.given], []
        if len(tested) < 2 * _FOLDS:
            return ["When to stop: not yet.", "There are too few test draws for a score."]
        for held in (tested[fold::_FOLDS] for fold in range(_FOLDS)):
            self._fit({row: label for row, label in labels.items() if row not in held})
            said = [w.best(but=OTHER)[0] for w in self._model.weigh(self._reports(held))]
            said = [math.nan if answer == NOT_STATED else answer for answer in said]
            right += np.isclose(said, [labels[row] for row in held], 1e-6, equal_nan=True).tolist()
        score, counts = share_of(right, alpha=settings.alpha), Counter(labels[r] for r in tested)
        rare = [
            name for at, name in enumerate(self.variable.classes) if counts[at] < settings.folds
        ]
        needed = len(tested) * ((score.high - score.low) / 2 / self.settings.goal) ** 2
        more = math.ceil(max(needed, settings.min_positives) - len(tested))
        advice = f"after about {counted(more, 'more test draw')}." if more > 0 else "now."
        if rare:
            advice = f"not yet. A study needs {settings.folds} test draws of {listing(rare)}."
        if not self.left(entries):
            advice = "now, since no report is left."
        return [
            f"When to stop: {advice}",
            f"At the last count, the evidence model was exactly right for {interval(score, 2)} of "
            f"{counted(len(tested), 'report')}, with a {level(settings.alpha)} interval.",
        ]


def table_answers(
    path: Path, variables: Sequence[Variable], digests: pd.Series, id_name: str | None
) -> Iterator[Foreign]:
    """Yield the answers in a table of ids, labels and perhaps annotators. `digests` are by id."""
    ids = [*filter(None, [id_name]), *USUAL_NAMES["id"]]
    names = {v.name: [v.name, *filter(None, [v.first.column])] for v in variables}
    if not (rows := list(file_rows(path, [*ids, *names]))):
        raise InputError(f"{path}: the file is empty")
    table = table_from(path, rows, 0)
    found = [(v, at) for v in variables if (at := table.find(*names[v.name])) is not None]
    if (id_at := table.find(*ids)) is None or not found:
        wanted = f"a column '{ids[0]}', and one named as a label: {', '.join(names)}"
        raise table.error(table.header, f"the header needs {wanted}.")
    for row in table.rows:
        beside, said = (
            {"id": row.cell(id_at), "digest": digests.get(row.cell(id_at))},
            dict[Any, Any](),
        )
        response = Response(row.line, "", SUBMITTED, {}, beside, row.cell(table.find("annotator")))
        for variable, at in sorted(found, key=lambda pair: bool(pair[0].first.only_if)):
            try:
                is_asked = said.get(variable.first.only_if) != REJECT
                said[variable.name] = answer = variable.answer(row.cell(at)) if is_asked else None
            except Unreadable as error:
                raise table.error(row, str(error), at) from None
            if answer:
                yield Foreign(response, variable.name, variable.name, answer)
